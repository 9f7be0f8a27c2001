package check

import (
	"cmp"
	"fmt"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
)

// A line is a directive and where it stands.
type line struct {
	*directive.Line
	scope     load.Annotation // resolves its Go names
	target    directive.Target
	shared    bool // it stands on a type or a package
	onPackage bool
	// id names a package's line in the whole program, and order ranks it in its package.
	id    string
	order int
	// declared has the signature of each method that the line covers, as it is declared
	// next to the line. Another declaration may give the parameters other names.
	declared map[string]*types.Signature
}

func newLine(parsed *directive.Line, scope load.Annotation, target directive.Target) *line {
	return &line{
		Line: parsed, scope: scope, target: target,
		shared: target.Method == "", onPackage: target.Type == "", declared: map[string]*types.Signature{},
	}
}

// linesOf returns the lines that stand on one declaration, checked.
func (c *wrapperChecker) linesOf(scope load.Annotation, target directive.Target) (lines []*line) {
	for _, parsed := range scope.Lines {
		l := newLine(parsed, scope, target)
		c.checkLine(l)
		lines = append(lines, l)
	}
	return lines
}

// checkLine checks a line by itself, whether or not a method comes to use it.
func (c *wrapperChecker) checkLine(l *line) {
	c.reached[l.Line] = true
	c.problems = append(c.problems, l.Problems...)
	for _, word := range l.Words {
		switch {
		case l.shared:
		case word.Key == "for":
			c.errorf(word.Pos, "for= picks methods on a type's line; remove it, or move the line above the type")
		case word.Has(directive.OnWrapper):
			c.errorf(word.Pos, "%s describes the whole wrapper; move it to a line above the type", word.Key)
		}
	}
	switch off := l.Word("off"); {
	case off != nil:
		c.checkOff(l, off)
	case l.Kind == directive.Retry:
		if c.settings[l.Line] == nil {
			c.settings[l.Line] = c.compileSettings(l)
		}
	case c.rules[l.Line] == nil:
		c.compileRule(l)
	}
}

func (c *wrapperChecker) checkOff(l *line, off *directive.Word) {
	for _, word := range l.Words {
		if word != off && word.Key != "for" {
			c.errorf(word.Pos, "%s cannot share a line with off; remove one, or give it a line of its own", word.Key)
		}
	}
	if l.Kind == directive.Freq && l.shared && l.Word("for") == nil {
		c.errorf(off.Pos, "off exempts methods; put it above a method, or pick some with for=")
	}
}

// typeWord returns the last of a word about the wrapper that stands on the wrapped type
// itself, or on a package's line that names it. Embedding does not pass these on.
func (c *wrapperChecker) typeWord(key string) *directive.Word {
	for _, l := range slices.Backward(c.typeLines) {
		if word := l.Word(key); word != nil {
			if word.Value == "off" {
				break
			}
			return word
		}
	}
	return nil
}

// remedy advises a line that would give a method these words in spite of l.
func (c *wrapperChecker) remedy(l *line, method, words string) string {
	if l.onPackage && l.scope.Unit == c.unit {
		return fmt.Sprintf("write //%s:for=%s.%s %s above the package clause", l.Kind, c.Original.Name(), method, words)
	}
	return fmt.Sprintf("write //%s:for=%s %s above the type", l.Kind, method, words)
}

// selected returns the methods that the for= of a type's line matches.
func (c *wrapperChecker) selected(l *line, named map[string]*member) map[*member]bool {
	word, selected := l.Word("for"), map[*member]bool{}
	patterns, err := directive.List(word.Value)
	if err != nil {
		c.refuse(word, err)
	}
	for _, pattern := range patterns {
		matches, err := match(pattern, named)
		if err != nil {
			c.refuse(word, err)
		} else if l.Word("off") == nil && !slices.ContainsFunc(matches, (*member).canFail) {
			c.refuse(word, errCannotFail(pattern))
		}
		for _, m := range matches {
			selected[m] = true
		}
	}
	return selected
}

func errCannotFail(pattern string) error {
	return fmt.Errorf("%s matches no method whose last result is error, so nothing can be retried or refused; remove it", pattern)
}

func match(pattern string, named map[string]*member) (matches []*member, _ error) {
	if m := named[pattern]; m != nil {
		return []*member{m}, nil
	}
	var names []string
	for name, m := range named {
		ok, err := path.Match(pattern, name)
		if err != nil {
			return nil, fmt.Errorf("%q is a malformed pattern; want a method's name, with * for any run of characters", pattern)
		}
		if names = append(names, name); ok {
			matches = append(matches, m)
		}
	}
	if matches == nil {
		return nil, fmt.Errorf("%s matches no method; %s", pattern, suggest(pattern, names, "the type has"))
	}
	return matches, nil
}

// suggest points to the name that was probably meant, or else lists some after intro.
func suggest(got string, names []string, intro string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if meant := directive.Closest(got, names); meant != "" {
		return "did you mean " + meant + "?"
	}
	const shown = 10
	if len(names) > shown {
		names = append(names[:shown], "...")
	}
	return intro + " " + cmp.Or(strings.Join(names, ", "), "none")
}
