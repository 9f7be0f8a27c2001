package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A plan is what remains of a method's retry lines when the later ones have won.
type plan struct {
	retried        bool
	off            bool // the last line to speak of retrying turned it off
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
		case list != nil || l.Word("default") != nil || l.Problems != nil:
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
	schedules := c.schedules(p.when)
	c.checkFit(m, append(schedules, p.direct, p.queued)...)
	if s := p.direct.get("inspect"); s != nil {
		m.Inspector = c.inspector(m, s)
	}
	if p.retried {
		c.applyDirect(m, member, p.direct, schedules)
	}
	if p.durable != nil {
		m.Durable = c.durable(m, p)
	}
}

func (c *wrapperChecker) applyDirect(m *model.Method, member *member, words settings, schedules []settings) {
	m.Policy, m.Keys = c.sharedPolicy(words, schedules), c.retryKeys(m, words, schedules)
	m.Words = inForce(words, schedules)
	if s := words.get("until"); s != nil {
		m.Until = c.until(m, s)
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
			c.errorf(s.Pos, "async adds the method %s, which %s already has; rename that, or set async=off for %s", other.Name(), c.Interface.Name(), m.Name)
		}
	}
}

// checkFit refuses the words that are wrong, or are sound but not for this method.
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

// sharedPolicy gives one policy to all methods that the same words decide.
func (c *wrapperChecker) sharedPolicy(words settings, schedules []settings) *model.Policy {
	var key strings.Builder
	for _, s := range slices.Concat(schedules, []settings{words}) {
		for _, setting := range s.ordered() {
			if setting.Field != "" && !setting.Cleared() {
				fmt.Fprint(&key, setting.Pos, " ")
			}
		}
	}
	if c.policies[key.String()] == nil {
		c.policies[key.String()] = newPolicy(words.without(func(s *setting) bool { return s.Field == "" }), schedules)
	}
	return c.policies[key.String()]
}

func newPolicy(words settings, schedules []settings) *model.Policy {
	p := &model.Policy{Values: retry.Policy{Max: retry.DefaultMax}, Settings: words.without((*setting).Cleared).ordered()}
	p.Apply(&p.Values)
	for _, schedule := range schedules {
		p.Schedules = append(p.Schedules, newPolicy(schedule, nil))
	}
	if key := keyOf(words.get("breaker")); key != nil {
		p.BreakerKey = directive.Compact(key.Value)
	}
	return p
}

func inForce(words settings, schedules []settings) model.Settings {
	list := words.ordered()
	for _, schedule := range schedules {
		list = append(list, schedule.ordered()...)
	}
	return list
}

// keyOf returns the key= on the line of a breaker or a before=, which may be nil.
func keyOf(s *setting) *directive.Word {
	if s == nil {
		return nil
	}
	return s.line.Word("key")
}

// retryKeys works out the keys of a method's breaker and schedules, if any has one.
func (c *wrapperChecker) retryKeys(m *model.Method, words settings, schedules []settings) []model.Charge {
	owners := []*setting{words.get("breaker")}
	for _, schedule := range schedules {
		owners = append(owners, schedule.get("before"))
	}
	var keys []model.Charge
	for i, owner := range owners {
		if keyOf(owner) != nil {
			keys = append(append(keys, make([]model.Charge, i-len(keys))...), model.Charge{Key: c.keys(m, owner.line)})
		}
	}
	return keys
}

// pool returns what the word pool adds to the wrapper, or nil.
func (c *wrapperChecker) pool() *model.Pool {
	word := c.typeWord("pool")
	if word == nil {
		return nil
	}
	builder := model.Unique("build"+model.Title(c.Name), func(name string) bool { return c.declared(name) || c.isTypeParam(name) })
	return &model.Pool{
		Constructor: c.declare(word.Pos, constructorOf(c.Stem+"Pool")),
		Builder:     c.declare(word.Pos, builder),
		Spread:      word.Value == "spread",
	}
}

// needsCloseIdle reports a wrapper that is an http.RoundTripper, and that would keep
// http.Client.CloseIdleConnections from the transport inside it.
func (c *wrapperChecker) needsCloseIdle() bool {
	const name = "CloseIdleConnections"
	if c.methods[name] != nil || c.declared(c.Name+"."+name) {
		return false
	}
	return slices.ContainsFunc(c.Methods, func(m *model.Method) bool {
		return m.Name == "RoundTrip" && len(m.Params) == 1 && m.Request == 0 && m.ReturnsError && len(m.Results) == 1 && isHTTP(m.Results[0].Type(), "Response")
	})
}
