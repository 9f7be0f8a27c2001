package check

import (
	"maps"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// A plan is what remains of a method's retry lines when the later ones have won.
type plan struct {
	retried        bool
	off            bool // a line turned retries off, and no later one turned them on
	durable        *directive.Word
	direct, queued settings
	// The when= lines of direct calls, and those that only queued calls have.
	when, queuedWhen []*line
}

// settings holds the winning setting of each word, which may be a cleared one.
type settings map[string]*setting

// get returns the setting of a word, unless it is cleared or wrong.
func (s settings) get(key string) *setting {
	if s[key] == nil || s[key].Cleared() || s[key].err != nil {
		return nil
	}
	return s[key]
}

func (s settings) add(list []*setting) {
	for _, setting := range list {
		s[setting.Key] = setting
	}
}

func (s settings) without(drop func(*setting) bool) settings {
	rest := maps.Clone(s)
	maps.DeleteFunc(rest, func(_ string, setting *setting) bool { return drop(setting) })
	return rest
}

func (s settings) ordered() (list model.Settings) {
	for _, usage := range directive.Usages(directive.Retry) {
		if setting := s[usage.Key]; setting != nil && setting.err == nil {
			list = append(list, setting.Setting)
		}
	}
	return list
}

func (p *plan) active() bool { return p.retried || p.durable != nil }

// startsRetries reports whether a line for direct calls makes them retry. All do,
// even one with only for=, unless they speak only of the wrapper or of its queue.
func startsRetries(l *line) bool {
	isAside := func(w *directive.Word) bool { return w.Key == "durable" || w.Has(directive.OnWrapper) }
	return !slices.ContainsFunc(l.Words, isAside) ||
		slices.ContainsFunc(l.Words, func(w *directive.Word) bool { return !isAside(w) && w.Key != "for" })
}

func (c *wrapperChecker) planRetries(m *member) *plan {
	p := &plan{direct: settings{}, queued: settings{}}
	for _, l := range m.lines(directive.Retry) {
		durable, list := l.Word("durable"), c.settings[l.Line]
		if l.Word("off") != nil || durable != nil && durable.Value == "off" {
			p.durable, p.queued, p.queuedWhen = nil, settings{}, nil
		}
		target, when := p.direct, &p.when
		switch {
		case l.Word("off") != nil:
			p.retried, p.off = false, true
			delete(p.direct, "async")
		case isDurable(l):
			if p.durable == nil || durable.Value != "" {
				p.durable = durable
			}
			target, when = p.queued, &p.queuedWhen
		case startsRetries(l):
			p.retried, p.off = true, false
		}
		if l.Word("when") != nil {
			*when = append(*when, l)
		} else {
			target.add(list)
		}
	}
	return p
}

// applyPlan gives a method what its retry lines come to.
func (c *wrapperChecker) applyPlan(m *model.Method, member *member, p *plan) {
	c.noteRetryLines(member, p)
	m.Pooled = c.Pool != nil && !p.off
	if !p.active() {
		return
	}
	if !p.retried { // only queued calls are left to use the words
		p.direct = p.direct.without(func(s *setting) bool { return !s.Has(directive.KeptWhenQueued) })
	}
	schedules := c.schedules(p)
	c.checkFit(m, append(schedules, p.direct, p.queued)...)
	if s := p.direct.get("inspect"); s != nil {
		m.Inspector = c.inspector(m, s)
	}
	if p.retried {
		c.applyDirect(m, member, p.direct, schedules)
	} else if s := p.direct.get("until"); s != nil {
		c.errorf(s.Pos, "until cannot poll the queued calls of %s while its direct calls are off; write max=0 in place of off, or until=off before it", m.Name)
	}
	if p.durable != nil {
		m.Durable = c.durable(m, p)
	}
}

func (c *wrapperChecker) applyDirect(m *model.Method, member *member, words settings, schedules []settings) {
	m.Policy, m.Keys = c.sharedPolicy(words, schedules), c.retryKeys(m, words, schedules)
	m.Words = c.inForce(words, schedules)
	if s := words.get("until"); s != nil {
		m.Until = c.until(m, s)
		c.needPredeclared(s.Word, "bool")
	}
	if s := words.get("fallback"); s != nil {
		m.Fallback = c.fallback(m, s)
	}
	if s := words.get("hedge"); s != nil {
		m.Hedged = true
		c.checkHedge(m, s)
	}
	if s := words.get("async"); s != nil {
		m.Async = true
		if other := c.methods[methodID(member, m.AsyncName())]; other != nil {
			c.errorf(s.Pos, "async adds the method %s, which %s already has; rename that, or set async=off for %s", other.Name(), c.Original.Name(), m.Name)
		}
	}
}

// checkFit refuses the words that could not be read, or that do not suit this method.
func (c *wrapperChecker) checkFit(m *model.Method, all ...settings) {
	for _, words := range all {
		for _, s := range words {
			remedy := ", or remove the word"
			if s.line.shared {
				remedy = c.orClear(m, s)
			}
			switch {
			case s.err != nil:
				c.refuse(s.Word, s.err)
			case s.Cleared():
			case s.Has(directive.NeedsContext) && !m.HasContext():
				c.errorf(s.Pos, "%s needs a context, and %s has none; add a context.Context parameter%s", s.Key, m.Name, remedy)
			case s.Has(directive.CutsStreams) && m.Streaming:
				c.errorf(s.Pos, "%s would cut off the stream that %s returns; return an io.ReadCloser%s", s.Key, m.Name, remedy)
			}
		}
	}
}

// orClear ends a message with how to keep a word from a method, if that inherits it.
func (c *wrapperChecker) orClear(m *model.Method, s *setting) string {
	switch {
	case !s.line.shared:
		return ""
	case isDurable(s.line):
		return ", or " + c.remedy(s.line, m.Name, "durable "+s.Key+"=off")
	}
	return ", or " + c.remedy(s.line, m.Name, s.Key+"=off")
}
