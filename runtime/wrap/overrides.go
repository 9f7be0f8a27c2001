package wrap

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// overrides are the options of one kind, and the targets that they were offered.
type overrides[V any] struct {
	option  string
	noun    string // what a selector selects, for errors
	glob    bool
	list    []override[V]
	targets []target
}

type override[V any] struct {
	parts   []string // of the selector
	change  func(*V)
	inGroup bool // it may match in another wrapper instead
}

// A target is a method of a type, or a rule, which has no type.
type target struct{ typeName, name string }

func (o *overrides[V]) add(s *settings, selector string, change func(*V)) {
	if change == nil {
		s.fail(fmt.Errorf("%s(%q): the function is nil", o.option, selector))
		return
	}
	parts := []string{selector}
	if o.glob {
		parts = strings.Split(selector, ",")
	}
	o.list = append(o.list, override[V]{parts, change, s.inGroup})
}

func (o *overrides[V]) apply(typeName, name string, value *V) {
	t := target{typeName, name}
	o.targets = append(o.targets, t)
	for _, each := range o.list {
		if slices.ContainsFunc(each.parts, func(part string) bool { return o.matches(part, t) }) {
			each.change(value)
		}
	}
}

// offer adds the targets of other to o's.
func (o *overrides[V]) offer(other *overrides[V]) { o.targets = append(o.targets, other.targets...) }

// unmatched returns an error for the first selector, or part of one, that
// selected nothing.
func (o *overrides[V]) unmatched() error {
	for _, each := range o.list {
		for _, part := range each.parts {
			if !each.inGroup && !slices.ContainsFunc(o.targets, func(t target) bool { return o.matches(part, t) }) {
				return fmt.Errorf("%s: %q matches no %s; there are %q", o.option, part, o.noun, o.names())
			}
		}
	}
	return nil
}

func (o *overrides[V]) names() (names []string) {
	for _, t := range o.targets {
		names = append(names, t.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (o *overrides[V]) matches(part string, t target) bool {
	if !o.glob {
		return part == t.name
	}
	name := t.name
	if strings.Contains(part, ".") {
		name = t.typeName + "." + name
	}
	matched, _ := path.Match(strings.TrimSpace(part), name) // a malformed pattern matches nothing
	return matched
}
