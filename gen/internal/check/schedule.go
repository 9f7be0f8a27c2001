package check

import (
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// schedules returns what a method's when= lines come to, the last to apply last. Lines
// for the same conditions are one schedule, in which the later wins key by key.
func (c *wrapperChecker) schedules(lines []*line) (list []settings) {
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
