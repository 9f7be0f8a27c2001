package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// rulesOf returns the sound rules that apply to a method, its own first.
func (c *wrapperChecker) rulesOf(m *member) (rules []*line) {
	var exempt []string // "" exempts from all
	for _, l := range m.lines(directive.Freq) {
		if off := l.Word("off"); off != nil {
			exempt = append(exempt, exemptions(off)...)
		}
	}
	for _, l := range slices.Concat(m.own, m.shared) {
		rule := c.rules[l.Line]
		if rule != nil && (!l.shared || !slices.Contains(exempt, "") && !slices.Contains(exempt, rule.Name)) {
			rules = append(rules, l)
		}
	}
	return rules
}

// exemptions returns the names after off=, or "" for off alone. One that is
// malformed comes back as it was written, and so matches no rule.
func exemptions(off *directive.Word) []string {
	items, err := directive.List(off.Value)
	if err != nil {
		return []string{off.Value}
	}
	for i, item := range items {
		if name, err := directive.Text(item); err == nil {
			items[i] = name
		}
	}
	return items
}

// checkExemptions refuses an off= that names none of the interface's rules.
func (c *wrapperChecker) checkExemptions(members []*member) {
	known, offs := map[string]bool{}, map[*directive.Word]bool{}
	for _, m := range members {
		for _, l := range m.lines(directive.Freq) {
			if word := l.Word("name"); word != nil && l.shared {
				name, _ := directive.Text(word.Value)
				known[name] = true
			}
			if off := l.Word("off"); off != nil && off.Value != "" {
				offs[off] = true
			}
		}
	}
	for off := range offs {
		for _, name := range exemptions(off) {
			switch {
			case len(known) == 0:
				c.refuse(off, fmt.Errorf("no rule on the interface is named %q; add name= to one, or write off alone", name))
			case !known[name]:
				c.refuse(off, directive.Unknown("interface rule", name, slices.Sorted(maps.Keys(known)), nil))
			}
		}
	}
}

// checkIdleRules looks at the keys and costs of rules that no method pays, which
// must still fit one of the methods that they would have covered.
func (c *wrapperChecker) checkIdleRules(members []*member) {
	fits := map[*model.Rule]bool{}
	for _, m := range c.Methods {
		for _, charge := range m.Charges {
			fits[charge.Rule] = true
		}
	}
	misfits := map[*model.Rule][]directive.Problem{}
	for _, member := range members {
		for _, l := range member.shared {
			rule := c.rules[l.Line]
			if rule == nil || fits[rule] || l.scope.Unit != c.unit || l.onPackage {
				continue
			}
			before := len(c.problems)
			c.charges(describeSignature(member.Func), []*line{l})
			c.problems, misfits[rule] = c.problems[:before], slices.Clone(c.problems[before:])
			fits[rule] = len(misfits[rule]) == 0
		}
	}
	for _, problems := range misfits {
		c.problems = append(c.problems, problems...)
	}
}
