package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/retry"
)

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
		own := newPolicy(schedule, nil)
		own.Excepted = isExcepted(schedule, words)
		p.Schedules = append(p.Schedules, own)
	}
	if key := keyOf(words.get("breaker")); key != nil {
		p.BreakerKey = directive.Compact(key.Value)
	}
	return p
}

// inForce lists the words that decide a policy.
func (c *checker) inForce(words settings, schedules []settings) (list model.Settings) {
	for _, s := range append(schedules, words) {
		list = append(list, s.ordered()...)
		if key := keyOf(cmp.Or(s.get("breaker"), s.get("before"))); key != nil {
			list = append(list, c.newSetting(key))
		}
	}
	return list
}

// keyOf returns the key= on the line of a breaker or a before=, which may be nil.
func keyOf(s *setting) *directive.Word {
	if s == nil || !sets(s.line.Line, "key") {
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
