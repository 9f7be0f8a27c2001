package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// rulesOf returns the sound rules that apply to a method, its own first.
func (c *wrapperChecker) rulesOf(m *member) (rules []*line) {
	exempt := map[string]*line{} // by the rule's name; "" exempts from all
	for _, l := range m.lines(directive.Freq) {
		if off := l.Word("off"); off != nil {
			c.noteExemptable(m, off)
			for _, name := range exemptions(off) {
				exempt[name] = l
			}
		}
	}
	for _, l := range slices.Concat(m.own, m.shared) {
		rule := c.rules[l.Line]
		if rule == nil {
			continue
		}
		if off := cmp.Or(exempt[""], exempt[rule.Name]); off != nil && l.shared {
			c.noteUnused(l.Line, "the line at %s exempts %s from it; remove one of them", c.place(off.Pos), m.Name())
			continue
		}
		rules = append(rules, l)
		if m.canFail() {
			c.ledger.used[l.Line] = true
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

// noteExemptable records the names of the rules that a method inherits.
func (c *wrapperChecker) noteExemptable(m *member, off *directive.Word) {
	if off.Value == "" {
		return
	}
	if c.ledger.exemptable[off] == nil {
		c.ledger.exemptable[off] = map[string]bool{}
	}
	for _, l := range m.shared {
		if word := l.Word("name"); word != nil {
			name, _ := directive.Text(word.Value)
			c.ledger.exemptable[off][name] = true
		}
	}
}

// checkExemptions refuses an off= that names no rule which its methods inherit.
func (c *checker) checkExemptions() {
	for off, known := range c.ledger.exemptable {
		for _, name := range exemptions(off) {
			switch {
			case len(known) == 0:
				c.refuse(off, fmt.Errorf("no rule that the method inherits is named %q; add name= to one, or write off alone", name))
			case !known[name]:
				c.refuse(off, directive.Unknown("inherited rule", name, slices.Sorted(maps.Keys(known)), nil))
			}
		}
	}
}
