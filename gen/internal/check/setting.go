package check

import (
	"errors"
	"reflect"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A setting is one word of a retry line, read. It is read once, so that the methods
// that inherit a budget or a breaker get the same one.
type setting struct {
	*model.Setting
	line *line
	err  error
}

func (c *wrapperChecker) compileSettings(l *line) (list []*setting) {
	c.checkPlaces(l)
	for _, word := range l.Words {
		if word.Form == directive.StructureForm || word.Has(directive.OnlyInSchedule) && l.Word("when") == nil {
			continue
		}
		s := &setting{Setting: c.newSetting(word), line: l}
		if s.Cleared() {
			s.Fields = zeroField(word)
		} else if s.Fields, s.err = c.readWord(l, word); s.err == nil && !word.Has(directive.OnlyInSchedule) {
			s.err = validate(s.Fields...)
		}
		if s.err != nil {
			s.Fields = nil
			// A word that was written for other types too may not suit this one. That is
			// an error only if no later line overrides it, which checkFit sees.
			if c.standsOnOriginal(l) || l.scope.Unit == c.unit && word.Form != directive.BeforeForm {
				c.refuse(word, s.err)
			}
		}
		list = append(list, s)
	}
	return list
}

// standsOnOriginal reports whether a line is on the wrapped type or one of its own methods.
func (c *wrapperChecker) standsOnOriginal(l *line) bool {
	return c.Original != nil && l.scope.Unit == c.unit && l.target.Type == c.Original.Name()
}

func (c *checker) newSetting(word *directive.Word) *model.Setting {
	return &model.Setting{Word: word, Place: c.loader.Position(word.Pos)}
}

// zeroField is what key=off sets on a queued policy, which may have a value to clear.
func zeroField(word *directive.Word) []model.Field {
	field, ok := reflect.TypeFor[retry.Policy]().FieldByName(word.Field)
	if !ok {
		return nil
	}
	zero := reflect.Zero(field.Type).Interface()
	if kind := field.Type.Kind(); kind == reflect.Pointer || kind == reflect.Slice {
		return []model.Field{{Name: word.Field, Value: zero}}
	}
	return []model.Field{{Name: word.Field, Code: zero, Value: zero}}
}

// validate has the runtime judge one word, on a policy that has no other. The policy
// is idempotent, as whether a call may be hedged depends on its method.
func validate(fields ...model.Field) error {
	p := retry.Policy{Idempotent: true}
	model.Settings{{Fields: fields}}.Apply(&p)
	if list := causes[*retry.PolicyError](p.Validate()); list != nil {
		return errors.New(list[0].Problem)
	}
	return nil
}

// causes returns the errors of type E that Validate joined.
func causes[E error](err error) (list []E) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			if cause, ok := errors.AsType[E](err); ok {
				list = append(list, cause)
			}
		}
	}
	return list
}

func isDurable(l *line) bool { return sets(l.Line, "durable") }

// checkPlaces refuses the words that cannot stand on this kind of retry line.
func (c *wrapperChecker) checkPlaces(l *line) {
	when := l.Word("when")
	isLead := func(w *directive.Word) bool { return w.Key == "for" || w.Key == "durable" || w == when }
	for i, word := range l.Words {
		late := slices.ContainsFunc(l.Words[:i], func(w *directive.Word) bool { return !isLead(w) })
		switch {
		case late && word.Key == "durable" && isDurable(l):
			c.errorf(word.Pos, "durable must start its line, whose words then describe queued calls; give it a line of its own")
			return
		case late && word == when:
			c.errorf(word.Pos, "when must start its line, whose words then apply to those failures; give it a line of its own")
			return
		}
	}
	for _, word := range l.Words {
		switch {
		case isDurable(l) && word.Has(directive.DirectOnly):
			c.errorf(word.Pos, "%s cannot be set for queued calls alone; move it to a line without durable", word.Key)
		case when == nil && word.Has(directive.OnlyInSchedule):
			c.errorf(word.Pos, "%s needs the failures that it is for; start the line with when=, as in when=401 %s", word.Key, word)
		case when != nil && when.Value == "off" && !isLead(word):
			c.errorf(word.Pos, "%s cannot share a line with when=off; remove one, or give it a line of its own", word.Key)
		case when != nil && !word.Has(directive.InSchedule|directive.OnlyInSchedule):
			c.errorf(word.Pos, "%s cannot be set for some failures alone; a when= line takes max, backoff, cap, jitter, before and key", word.Key)
		case word.Key == "key" && word.Value == "off":
			c.errorf(word.Pos, "a key belongs to the breaker or the before= on its line; to do without it, repeat that word with no key=")
		case word.Key == "key" && !sets(l.Line, "breaker") && !sets(l.Line, "before"):
			c.errorf(word.Pos, "key gives each value a breaker or a before= run of its own; put it on the line of one, or on a //freq: line")
		case word.Has(directive.OnWrapper) && l.Word("for") != nil && !l.onPackage:
			c.errorf(word.Pos, "%s describes the whole wrapper; move it to a line without for=", word.Key)
		case word.Key == "pool" && !slices.Contains([]string{"", "spread", "off"}, word.Value):
			c.refuse(word, directive.Unknown("choice", word.Value, []string{"spread"}, nil))
		}
	}
}

// sets reports whether a line has a word that does more than clear an inherited one.
func sets(l *directive.Line, key string) bool {
	word := l.Word(key)
	return word != nil && word.Value != "off"
}
