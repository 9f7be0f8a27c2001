package check

import (
	"fmt"
	"go/token"
	"maps"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
)

// A ledger finds the lines that have no effect. A line may cover the methods of many
// wrappers, so it is judged when the whole package has been checked.
type ledger struct {
	used map[*directive.Line]bool
	// unused says, for each line that had no effect on some method, why it had none.
	unused map[*directive.Line]string
	// exemptable has, for each off=, the names of the rules that it could have meant.
	exemptable map[*directive.Word]map[string]bool
}

func newLedger() ledger {
	return ledger{map[*directive.Line]bool{}, map[*directive.Line]string{}, map[*directive.Word]map[string]bool{}}
}

// noteUnused records why a line has no effect on one method.
func (c *checker) noteUnused(l *directive.Line, format string, args ...any) {
	if c.ledger.unused[l] == "" {
		c.ledger.unused[l] = fmt.Sprintf(format, args...)
	}
}

// noteRetryLines records which of a method's retry lines have an effect on it.
func (c *wrapperChecker) noteRetryLines(m *member, p *plan) {
	if p.retried {
		c.noteWinners(m, p.direct, c.schedules(p))
	}
	if p.durable != nil {
		words := p.inherited()
		maps.Copy(words, p.queued)
		c.noteWinners(m, words, c.queuedSchedules(p))
	}

	lines := m.lines(directive.Retry)
	for i, l := range lines {
		onlyStarts := c.settings[l.Line] == nil && !isDurable(l) // as default does
		if c.ledger.used[l.Line] || onlyStarts && p.retried || slices.ContainsFunc(l.Words, p.needs) {
			c.ledger.used[l.Line] = true
		} else if later := overriderOf(l, lines[i+1:]); later != nil {
			c.noteUnused(l.Line, "for %s, the line at %s overrides it; %s", m.Name(), c.place(later.Pos), howToWin(l, later))
		} else {
			c.noteUnused(l.Line, "for %s, other lines override it; remove it", m.Name())
		}
	}
}

// noteWinners records the lines that decide the policy of a method's direct or queued calls.
func (c *wrapperChecker) noteWinners(m *member, words settings, schedules []settings) {
	winners := []settings{words}
	for _, schedule := range schedules {
		if !isExcepted(schedule, words) {
			winners = append(winners, schedule)
			continue
		}
		for _, s := range schedule {
			c.noteUnused(s.line.Line, "for %s, %s at %s rules its failures out; remove one of them", m.Name(), words["except"].Word, c.place(words["except"].Pos))
		}
	}
	for _, words := range winners {
		for _, s := range words {
			c.ledger.used[s.line.Line] = true
		}
	}
}

// howToWin advises the author of a line that a later one overrides.
func howToWin(l, later *line) string {
	if l.shared && l.Word("for") == nil && later.shared && later.target != l.target {
		return "remove it, or add for=* to rank it above the lines of " + later.target.Type
	}
	return "remove one of them"
}

// needs reports whether a word has an effect other than by setting a value, as off has.
func (p *plan) needs(word *directive.Word) bool {
	switch word.Key {
	case "durable":
		return word == p.durable || word.Value == "off"
	case "when":
		return word.Value == "off"
	}
	return word.Key == "off" || word.Has(directive.OnWrapper)
}

// overriderOf returns the first of the later lines that undoes some of l, or nil.
func overriderOf(l *line, later []*line) *line {
	for _, other := range later {
		var undoes bool
		switch when := other.Word("when"); {
		case other.Word("off") != nil, isDurable(l) && other.Word("durable") != nil && !isDurable(other):
			undoes = true
		case when != nil:
			undoes = l.Word("when") != nil && (when.Value == "off" || covers(itemSet(when), itemSet(l.Word("when"))))
		case l.Word("when") == nil:
			undoes = slices.ContainsFunc(l.Words, func(w *directive.Word) bool { return w.Key != "for" && other.Word(w.Key) != nil })
		}
		if undoes {
			return other
		}
	}
	return nil
}

// noteTypeLines records the lines of a type that has no method for them to govern.
func (c *wrapperChecker) noteTypeLines(members []*member) {
	if c.failed() || slices.ContainsFunc(members, (*member).canFail) {
		return
	}
	for _, l := range c.typeLines {
		hasUse := len(members) > 0 && slices.ContainsFunc(l.Words, new(plan).needs)
		if !l.onPackage && !hasUse {
			c.noteUnused(l.Line, "%s has none whose last result is error; remove it, or put it above a type that has one", c.Original.Name())
		}
	}
}

// checkEffects refuses the lines that have no effect. It leaves alone a line that has
// another mistake, as mending that may give it one.
func (c *checker) checkEffects(files []*load.File) {
	c.checkExemptions()
	var faults []token.Pos
	for _, problem := range c.problems {
		faults = append(faults, problem.Pos)
	}
	slices.Sort(faults)
	isFaulty := func(l *directive.Line) bool {
		i, _ := slices.BinarySearch(faults, l.Pos)
		return l.Problems != nil || i < len(faults) && faults[i] <= l.Words[len(l.Words)-1].Pos
	}
	for _, f := range files {
		if f.Unit == nil {
			continue
		}
		for _, decl := range f.Decls {
			lines := slices.DeleteFunc(slices.Clone(decl.Lines), isFaulty)
			c.checkRepeatedKeys(lines)
			for _, l := range lines {
				if why := c.ledger.unused[l]; why != "" && !c.ledger.used[l] {
					c.errorf(l.Pos, "this line governs no method: %s", why)
				}
			}
		}
	}
}

// checkRepeatedKeys refuses a key that two retry lines of one declaration set for the
// same calls, as the first would be dead.
func (c *checker) checkRepeatedKeys(lines []*directive.Line) {
	type target struct {
		methods, failures string
		queued            bool
		key               string
	}
	first := map[target]*directive.Line{}
	for _, l := range lines {
		t := target{methods: fmt.Sprint(itemSet(l.Word("for"))), failures: fmt.Sprint(itemSet(l.Word("when"))), queued: sets(l, "durable")}
		for _, word := range l.Words {
			if l.Kind != directive.Retry || word.Key == "when" || word.Form == directive.StructureForm && !word.Has(directive.OnWrapper) {
				continue
			}
			t.key = word.Key
			earlier := first[t]
			if earlier == nil {
				first[t] = l
				continue
			}
			remedy, dead := "keep one", earlier.Word(word.Key)
			if l.Word("on") != nil || earlier.Word("on") != nil {
				remedy += ", or give some failures a schedule of their own with when= in place of on="
			}
			c.errorf(word.Pos, "%s overrides %s at %s, which then has no effect; %s", word, dead, c.place(dead.Pos), remedy)
			c.ledger.used[earlier] = true // it needs no second report
		}
	}
}
