package check

import (
	"fmt"
	"go/token"
	"go/types"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
)

// A packageLine is a directive above a package clause.
type packageLine struct {
	*directive.Line
	scope    load.Annotation // with this line alone
	id       string
	order    int
	patterns []*pattern
	err      error // of its for=
}

// A pattern is one item of a package line's for=, and what it has matched so far.
type pattern struct {
	directive.Pattern
	line                       *packageLine
	types                      []*types.TypeName
	matchesAny, matchesFailing bool
}

// packageLines holds the lines of one unit. Patterns that spell a type's name out are
// indexed by it, as a package may have one for each of its types.
type packageLines struct {
	all       []*packageLine
	byType    map[string][]*pattern
	wildcards []*pattern
}

func (c *checker) packageLinesOf(unit *load.Unit) *packageLines {
	if lines := c.packages[unit]; lines != nil {
		return lines
	}
	lines := &packageLines{byType: map[string][]*pattern{}}
	c.packages[unit] = lines
	for _, scope := range unit.OnPackage() {
		for i, parsed := range scope.Lines {
			l := &packageLine{Line: parsed, scope: scope, order: len(lines.all)}
			l.id = fmt.Sprintf("%s/%s#%d", unit.Types.Path(), filepath.Base(c.loader.Fset.File(parsed.Pos).Name()), i+1)
			lines.add(l)
		}
	}
	return lines
}

func (p *packageLines) add(l *packageLine) {
	var patterns []directive.Pattern
	patterns, l.err = directive.Patterns(l.Line)
	for _, parsed := range patterns {
		added := &pattern{Pattern: parsed, line: l}
		if l.patterns = append(l.patterns, added); token.IsIdentifier(parsed.Type) {
			p.byType[parsed.Type] = append(p.byType[parsed.Type], added)
		} else {
			p.wildcards = append(p.wildcards, added)
		}
	}
	p.all = append(p.all, l)
}

// patternsNaming returns the patterns whose first part fits an interface or a struct,
// in the order of their lines. The lines of test files cover the types of test files
// and no others, so that a fake in a test gets no wrapper by accident.
func (c *checker) patternsNaming(unit *load.Unit, name *types.TypeName) []*pattern {
	lines := c.packageLinesOf(unit)
	if lines.all == nil || !wrappable(name.Type()) {
		return nil
	}
	inTest := func(pos token.Pos) bool {
		return pos.IsValid() && strings.HasSuffix(c.loader.Fset.File(pos).Name(), "_test.go")
	}
	patterns := slices.DeleteFunc(slices.Concat(lines.byType[name.Name()], lines.wildcards), func(p *pattern) bool {
		return !directive.Matches(p.Type, name.Name()) || inTest(p.line.Pos) != inTest(name.Pos())
	})
	slices.SortStableFunc(patterns, func(a, b *pattern) int { return a.line.order - b.line.order })
	return patterns
}

// coveredByPackage reports whether the package's lines call for a wrapper of a type:
// one of them covers a method that can fail, and no later one of its kind says off.
func (c *fileChecker) coveredByPackage(name *types.TypeName) (covered bool) {
	patterns := c.patternsNaming(c.unit, name)
	if patterns == nil {
		return false
	}
	canFail := map[string]bool{}
	for _, method := range methodsOf(name) {
		canFail[method.Name()] = returnsError(method.Signature())
	}
	type target struct {
		method string
		kind   directive.Kind
	}
	governed, matched := map[target]bool{}, map[*packageLine]bool{}
	for _, p := range patterns {
		p.types = append(p.types, name)
		off := p.line.Word("off")
		for method, fails := range matching(p.Method, canFail) {
			p.matchesAny, p.matchesFailing = true, p.matchesFailing || fails
			if fails && (off == nil || off.Value == "") {
				governed[target{method, p.line.Kind}], matched[p.line] = off == nil, true
			}
		}
	}
	covered = slices.Contains(slices.Collect(maps.Values(governed)), true)
	if !covered && c.annotated[name.Name()] == nil { // no wrapper will judge these lines
		for l := range matched {
			if l.Word("off") == nil {
				c.noteUnused(l.Line, "for %s, a later line turns it off; remove one of them", name.Name())
			}
		}
	}
	return covered
}

// coverFromPackage gives members the lines of their type's package, and returns those.
func (c *wrapperChecker) coverFromPackage(unit *load.Unit, name *types.TypeName, members []*member) (lines []*line) {
	named := byName(members)
	for _, p := range c.patternsNaming(unit, name) {
		for _, m := range matching(p.Method, named) {
			l := c.packageLine(p.line)
			// Another pattern of the line may have matched m, here or where it is embedded from.
			if !slices.Contains(m.shared, l) {
				m.cover(l)
			}
			lines = append(lines, l)
		}
	}
	return slices.Compact(lines)
}

// matching yields the entries whose names fit one part of a pattern. A name that is
// spelled out is looked up, as there may be a pattern for each method.
func matching[T any](part string, named map[string]T) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		if token.IsIdentifier(part) {
			if value, ok := named[part]; ok {
				yield(part, value)
			}
			return
		}
		for name, value := range named {
			if directive.Matches(part, name) && !yield(name, value) {
				return
			}
		}
	}
}

// packageLine checks a package's line for this wrapper, once.
func (c *wrapperChecker) packageLine(source *packageLine) *line {
	if c.fromPackage[source] == nil {
		l := newLine(source.Line, source.scope, directive.Target{})
		l.id, l.order, c.fromPackage[source] = source.id, source.order, l
		c.checkLine(l)
	}
	return c.fromPackage[source]
}

// checkPackageLines judges the lines above a file's package clause, after every type
// has been matched against them.
func (c *fileChecker) checkPackageLines(f *load.File, neighbours []*load.File) {
	for _, l := range c.packageLinesOf(c.unit).all {
		if l.scope.File != f.Syntax {
			continue
		}
		word := l.Word("for")
		c.newWrapperChecker(f, nil).packageLine(l)
		switch {
		case l.err != nil && word != nil:
			c.errorf(word.Pos, "%v", l.err)
		case l.err != nil && l.Problems == nil:
			c.errorf(l.Pos, "%v", l.err)
		}
		for _, p := range l.patterns {
			if err := c.checkPattern(p, neighbours); err != nil {
				c.refuse(word, err)
			}
		}
	}
}

func (c *fileChecker) checkPattern(p *pattern, neighbours []*load.File) error {
	inOtherBuild := func(f *load.File) bool { return f.Excluded() && f.DeclaresMatch(p.Type) }
	var names []string
	switch {
	case p.matchesFailing, p.matchesAny && p.line.Word("off") != nil, slices.ContainsFunc(neighbours, inOtherBuild):
		return nil
	case p.matchesAny:
		return errCannotFail(p.String())
	case p.types != nil:
		for _, name := range p.types {
			for _, method := range methodsOf(name) {
				names = append(names, method.Name())
			}
		}
		return fmt.Errorf("%s matches no method; %s", p, suggest(p.Method, names, p.Type+" has"))
	}
	for _, name := range c.pkg.Scope().Names() {
		if t, ok := c.pkg.Scope().Lookup(name).(*types.TypeName); ok && wrappable(t.Type()) && len(methodsOf(t)) > 0 {
			if directive.Matches(p.Type, name) {
				return fmt.Errorf("%s cannot cover %s, as only one of the two is in a test file; move the line to a file like the type's", p, name)
			}
			names = append(names, name)
		}
	}
	return fmt.Errorf("%s matches no interface or struct; %s", p, suggest(p.Type, names, "the package has"))
}
