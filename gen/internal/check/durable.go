package check

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/internal/callname"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// storedBy is the durable word and the method that a stored name belongs to. Types that
// embed one method may all use its name.
type storedBy struct {
	word   token.Pos
	method string
}

func (c *wrapperChecker) durable(m *model.Method, p *plan) *model.Durable {
	word, iface := p.durable, c.Stem
	if c.Queue == nil {
		c.Queue = &model.Queue{
			Name:        c.declare(word.Pos, iface+"Queue"),
			Constructor: c.declare(word.Pos, constructorOf(iface+"Queue")),
			Callbacks:   c.declare(word.Pos, iface+"Callbacks"),
		}
	}
	name, err := directive.Text(word.Value)
	if err != nil {
		c.refuse(word, err)
	}
	name = cmp.Or(name, c.pkg.Path()+"."+c.Original.Name()+"."+m.Name)
	if callname.Check(name) != nil {
		c.refuse(word, fmt.Errorf("calls cannot be stored as %.80q; want at most 1,024 bytes of UTF-8 with no control character", name))
	}
	if first, taken := c.stored[name]; taken && first != (storedBy{word.Pos, m.Name}) {
		c.refuse(word, fmt.Errorf("calls of %s would be stored as %q, as are another method's by %s; give each method its own name", m.Name, name, c.place(first.word)))
	} else {
		c.stored[name] = storedBy{word.Pos, m.Name}
	}

	for i, param := range m.Params {
		if i == m.Context {
			continue
		}
		if param.Name == "" {
			c.refuse(word, fmt.Errorf("arguments are stored by name, and parameter %d of %s has none; name it", i+1, m.Name))
		} else if err := c.storable(param.Name, param.Type, map[types.Type]bool{}); err != nil {
			c.refuse(word, fmt.Errorf("the arguments of %s would not come back from storage unchanged: %w", m.Name, err))
		}
	}

	d := &model.Durable{Name: name, Args: c.declare(word.Pos, iface+model.Title(m.Name)+"Args")}
	c.applyQueued(m, p, d)
	return d
}

// inherited returns the words of direct calls that queued calls keep.
func (p *plan) inherited() settings {
	return p.direct.without(func(s *setting) bool { return !s.Has(directive.KeptWhenQueued) || p.queued[s.Key] != nil })
}

// applyQueued works out the policy of a method's queued calls.
func (c *wrapperChecker) applyQueued(m *model.Method, p *plan, d *model.Durable) {
	// Cleared, these fall back to the queued default, not to the zero value.
	own := p.queued.without(func(s *setting) bool {
		return s.Cleared() && slices.Contains([]string{"max", "backoff", "max-retry-after"}, s.Key)
	})
	words := p.inherited().without((*setting).Cleared)
	maps.Copy(words, own)
	schedules := c.queuedSchedules(p)
	c.checkFit(m, schedules...)

	var direct retry.Policy
	if m.Policy != nil {
		direct, d.Changes, d.OwnSchedules = m.Policy.Values, own.ordered(), p.queuedWhen != nil
	} else { // there is no direct policy to bring what is inherited
		d.Changes, d.OwnSchedules = words.ordered(), len(schedules) > 0
	}
	d.Policy = newPolicy(words, schedules)
	d.Policy.Queued, d.Policy.Values = true, wrap.QueuedPolicy(direct)
	d.Changes.Apply(&d.Policy.Values)
	for i, schedule := range schedules {
		d.Policy.Schedules[i].Inherit = followsQueue(schedule)
	}
	d.Keys, d.Words = c.retryKeys(m, words, schedules), c.inForce(words, schedules)
	if s := words.get("fallback"); s != nil {
		d.Fallback = c.fallback(m, s)
	}
}
