package check

import (
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// schedules returns what the when= lines of direct calls come to.
func (c *wrapperChecker) schedules(p *plan) []settings { return c.addSchedules(nil, p.when) }

// queuedSchedules returns those of queued calls. It follows [wrap.QueuedPolicy]: most
// inherited schedules keep only their conditions.
func (c *wrapperChecker) queuedSchedules(p *plan) []settings {
	list := c.schedules(p)
	for i, schedule := range list {
		if schedule.get("before") == nil && newPolicy(schedule, nil).Values.Max != 0 {
			list[i] = settings{"when": schedule["when"]}
		}
	}
	return c.addSchedules(list, p.queuedWhen)
}

// followsQueue reports whether one of the queuedSchedules has only inherited conditions.
func followsQueue(schedule settings) bool {
	return len(schedule) == 1 && !isDurable(schedule["when"].line)
}

// isExcepted reports whether the except= among words leaves a schedule no failure.
func isExcepted(schedule, words settings) bool {
	except := words.get("except")
	return except != nil && covers(itemSet(except.Word), itemSet(schedule["when"].Word))
}

// addSchedules applies when= lines to a list in which the last match wins. Lines for
// the same conditions are one schedule, in which the later wins key by key.
func (c *wrapperChecker) addSchedules(list []settings, lines []*line) []settings {
	for _, l := range lines {
		if !sets(l.Line, "when") {
			list = nil
			continue
		}
		schedule, conditions := settings{}, itemSet(l.Word("when"))
		list = slices.DeleteFunc(list, func(earlier settings) bool {
			theirs := itemSet(earlier["when"].Word)
			if slices.Equal(theirs, conditions) {
				schedule = earlier
			}
			return covers(conditions, theirs)
		})
		schedule.add(c.settings[l.Line])
		list = append(list, schedule)
	}
	return slices.Clip(list)
}

// itemSet returns the items of a word, which may be nil, in a fixed order.
func itemSet(word *directive.Word) []string {
	if word == nil {
		return nil
	}
	items, _ := directive.List(word.Value)
	slices.Sort(items)
	return slices.Compact(items)
}

// covers reports whether some conditions plainly match every failure that others do.
func covers(conditions, others []string) bool {
	return !slices.ContainsFunc(others, func(other string) bool {
		return !slices.ContainsFunc(conditions, func(c string) bool {
			class, isClass := strings.CutSuffix(strings.ToLower(c), "xx")
			return c == other || c == "any" || isClass && !directive.IsName(c) && strings.HasPrefix(other, class)
		})
	})
}
