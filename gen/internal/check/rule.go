package check

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"math"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/freq"
)

// compileRule reads a freq line into c.rules, if it is sound.
func (c *wrapperChecker) compileRule(l *line) {
	rule, sound := &model.Rule{Shared: l.shared}, l.Problems == nil
	for _, key := range directive.Keys(directive.Freq) {
		if word := l.Word(key); word != nil {
			if err := c.readRuleWord(l, rule, word); err != nil {
				c.refuse(word, err)
				sound = false
			}
		}
	}
	if !sound { // further diagnostics would only follow from the first
		return
	}
	rule.Apply(&rule.Rule)
	if !rule.Named {
		rule.Name = defaultName(l, rule)
	}
	before := len(c.problems)
	for _, cause := range causes[*freq.RuleError](rule.Validate()) {
		if word := l.Word(cause.Word); word != nil {
			c.refuse(word, errors.New(cause.Problem))
		} else {
			c.errorf(l.Words[0].Pos, "%s", cause.Problem)
		}
	}
	c.checkCombinations(l, rule)
	if len(c.problems) == before {
		c.rules[l.Line] = rule
		c.checkName(l, rule)
	}
}

func (c *wrapperChecker) readRuleWord(l *line, r *model.Rule, word *directive.Word) (err error) {
	s := c.newSetting(word)
	r.Settings = append(r.Settings, s)
	switch word.Key {
	case "key":
		_, err = directive.List(word.Value)
		r.Key = directive.Compact(word.Value)
	case "cost":
		r.Cost = directive.Compact(word.Value)
	case "name":
		r.Named = true
		r.Name, err = directive.Text(word.Value)
	default:
		s.Fields, err = c.readWord(l, word)
	}
	return err
}

// applyRules gives a method its rules, and what they read from its result.
func (c *wrapperChecker) applyRules(m *model.Method, rules []*line) {
	m.Charges = c.charges(m, rules)
	m.Settles, m.Reports = map[*model.Rule]*model.Operand{}, map[*model.Rule]*model.ResultFunc{}
	for _, l := range rules {
		rule := c.rules[l.Line]
		m.Settles[rule], m.Reports[rule] = c.settle(m, l), c.reporter(m, l)
		if m.Settles[rule] != nil {
			c.needPredeclared(l.Word("settle"), "string")
		}
		if m.Reports[rule] != nil {
			c.needPredeclared(l.Word("follow"), "string", "bool")
		}
	}
}

// defaultName leaves the count out, so that old and new releases of a program
// share an allowance while it changes.
func defaultName(l *line, r *model.Rule) string {
	name := strings.TrimRight(l.scope.Unit.Types.Path()+"."+l.target.Type+"."+l.target.Method, ".")
	if word := l.Word("for"); word != nil {
		name += "." + directive.Compact(word.Value)
	}
	if r.Quota {
		name += ":quota"
	}
	if r.Inflight > 0 {
		name += ":inflight"
	} else if r.Period > 0 {
		name += ":" + model.Duration(r.Period)
	}
	if r.Key != "" {
		name += ":key=" + r.Key
	}
	if r.Cost != "" {
		name += ":cost=" + r.Cost
	}
	return name
}

// checkCombinations finds what a freq.Rule cannot show to Validate.
func (c *wrapperChecker) checkCombinations(l *line, r *model.Rule) {
	switch n, isConstant, err := constantCost(r.Cost); {
	case r.Cost != "" && r.Smooth && r.Burst == 0 && !r.Quota:
		c.refuse(l.Word("cost"), errors.New("with smooth it needs burst=, the greatest cost that can pass at once"))
	case err != nil:
		c.refuse(l.Word("cost"), err)
	case isConstant:
		c.checkConstantCost(l, r, n)
	}
	if r.Quota && l.Word("limit") != nil {
		c.refuse(l.Word("quota"), errors.New("a rule has either limit, which is yours, or quota, which is a server's; write two rules"))
	}
	if word := l.Word("settle"); word != nil && r.Inflight > 0 {
		c.refuse(word, errors.New("needs limit or quota, not inflight"))
	}
	if word := l.Word("outage"); word != nil && r.Outage == (freq.Outage{}) && r.Mode == freq.Standalone {
		c.refuse(word, errors.New("needs mode=cluster or mode=hybrid"))
	}
}

func (c *wrapperChecker) checkConstantCost(l *line, r *model.Rule, n int) {
	if most := cmp.Or(r.Capacity(), math.MaxInt32); n < 0 || n > most {
		c.refuse(l.Word("cost"), fmt.Errorf("want 0 to %d, the most that this rule can let through, got %d", most, n))
	}
}

func constantCost(text string) (n int, isConstant bool, err error) {
	if strings.IndexAny(text, "+-.0123456789") != 0 {
		return 0, false, nil
	}
	n, err = directive.Int(text)
	return n, true, err
}

func (c *wrapperChecker) checkName(l *line, rule *model.Rule) {
	other := c.named[rule.Name]
	if other == nil {
		c.named[rule.Name] = l
		return
	}
	same := rule.AllowsSame(&c.rules[other.Line].Rule)
	if l.scope.Unit != c.unit { // report where the user can edit
		l, other = other, l
	}
	switch {
	case !rule.Named:
		c.errorf(namePos(l), "this rule and the one at %s would both be named %q; give one a name=", c.place(namePos(other)), rule.Name)
	case !same:
		c.errorf(namePos(l), "the rule at %s is also named %q, but allows something else; make them agree, or rename one", c.place(namePos(other)), rule.Name)
	}
}

// namePos finds the word that stands for a rule's name.
func namePos(l *line) token.Pos {
	return cmp.Or(l.Word("name"), l.Word("limit"), l.Word("quota"), l.Word("inflight")).Pos
}
