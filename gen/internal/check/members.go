package check

import (
	"cmp"
	"fmt"
	"go/token"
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
	scope  load.Annotation // resolves its Go names
	owner  string          // "import/path.Interface", and ".Method" unless shared
	shared bool            // it stands on an interface
	// packageID is empty unless the line stands above a package clause. It then
	// tells the line from every other in the program.
	packageID string
}

// A member is a method and the lines that cover it, the weakest first.
type member struct {
	*types.Func
	shared, own []*line
}

func (m *member) lines(kind directive.Kind) []*line {
	return slices.DeleteFunc(slices.Concat(m.shared, m.own), func(l *line) bool { return l.Kind != kind })
}

// membersOf lists the methods of an interface type in the order of the source,
// embedded ones first. Owner is the declaration that t is part of.
func (c *wrapperChecker) membersOf(t types.Type, owner string) []*member {
	iface, ok := t.Underlying().(*types.Interface)
	if !ok {
		c.errorf(c.Interface.Pos(), "%s embeds an interface that %v", c.Interface.Name(), c.unresolved(token.NoPos))
		return nil
	}
	if name := typeName(t); name != nil && name.Pkg() != nil {
		if _, seen := c.members[name]; !seen {
			c.members[name] = nil // in case it embeds itself
			c.members[name] = c.declaredMembers(name)
		}
		return c.members[name]
	}

	var all []*member
	for embedded := range iface.EmbeddedTypes() {
		all = append(all, c.membersOf(embedded, owner)...)
	}
	bySource := func(a, b *types.Func) int { return cmp.Compare(a.Pos(), b.Pos()) }
	for _, method := range slices.SortedStableFunc(iface.ExplicitMethods(), bySource) {
		if c.methods[method.Id()] == nil {
			continue // the type checker dropped it, and has said why
		}
		m := &member{Func: c.methods[method.Id()]}
		if unit := c.unitOf(method.Pkg()); unit != nil {
			m.own = c.linesOf(unit.OnMethod(method), owner+"."+method.Name(), false)
		}
		all = append(all, m)
	}
	return merge(all)
}

// merge joins the entries of methods that are declared or embedded more than once.
// It returns copies.
func merge(all []*member) (merged []*member) {
	byFunc := map[*types.Func]*member{}
	for _, m := range all {
		first := byFunc[m.Func]
		if first == nil {
			first = &member{Func: m.Func}
			byFunc[m.Func], merged = first, append(merged, first)
		}
		first.shared, first.own = union(first.shared, m.shared), union(first.own, m.own)
	}
	return merged
}

func union(lines, more []*line) []*line {
	before := lines
	for _, l := range more {
		if !slices.ContainsFunc(before, func(other *line) bool { return other.Line == l.Line }) {
			lines = append(lines, l)
		}
	}
	return lines
}

// declaredMembers puts a declaration's plain lines before those of what it
// embeds, and its for= lines after them.
func (c *wrapperChecker) declaredMembers(name *types.TypeName) []*member {
	unit := c.unitOf(name.Pkg())
	if unit == nil {
		return nil
	}
	owner := name.Pkg().Path() + "." + name.Name()
	lines := c.linesOf(unit.OnType(name), owner, true)
	members := merge(c.membersOf(unit.Definition(name), owner))
	byName := map[string]*member{}
	for _, m := range members {
		byName[m.Name()] = m
	}
	var plain []*line
	for _, l := range lines {
		if l.Word("for") == nil {
			plain = append(plain, l)
			continue
		}
		for m := range c.selected(l, byName) {
			m.shared = append(m.shared, l)
		}
	}
	for _, m := range members {
		m.shared = slices.Concat(plain, m.shared)
	}
	return members
}

// selected returns the methods that a line's for= matches.
func (c *wrapperChecker) selected(l *line, byName map[string]*member) map[*member]bool {
	word, selected := l.Word("for"), map[*member]bool{}
	patterns, err := directive.List(word.Value)
	if err != nil {
		c.refuse(word, err)
	}
	for _, pattern := range patterns {
		matches, err := match(pattern, byName)
		if err != nil {
			c.refuse(word, err)
		} else if l.Word("off") == nil && !slices.ContainsFunc(matches, (*member).canFail) {
			c.refuse(word, fmt.Errorf("%s matches no method whose last result is error, so nothing can be retried or refused; remove it", pattern))
		}
		for _, m := range matches {
			selected[m] = true
		}
	}
	return selected
}

func (m *member) canFail() bool { return returnsError(m.Signature()) }

func match(pattern string, byName map[string]*member) (matches []*member, _ error) {
	if m := byName[pattern]; m != nil {
		return []*member{m}, nil
	}
	var names []string
	for name, m := range byName {
		ok, err := path.Match(pattern, name)
		if err != nil {
			return nil, fmt.Errorf("%q is a malformed pattern; want a method's name, with * for any run of characters", pattern)
		}
		if names = append(names, name); ok {
			matches = append(matches, m)
		}
	}
	if matches != nil {
		return matches, nil
	}
	slices.Sort(names)
	if meant := directive.Closest(pattern, names); meant != "" {
		return nil, fmt.Errorf("%s matches no method; did you mean %s?", pattern, meant)
	}
	const shown = 10
	if len(names) > shown {
		names = append(names[:shown], "...")
	}
	return nil, fmt.Errorf("%s matches no method; the interface has %s", pattern, cmp.Or(strings.Join(names, ", "), "none"))
}

// linesOf checks each line by itself, whether or not a method comes to use it.
func (c *wrapperChecker) linesOf(scope load.Annotation, owner string, shared bool) (lines []*line) {
	for _, parsed := range scope.Lines {
		l := &line{Line: parsed, scope: scope, owner: owner, shared: shared}
		c.problems = append(c.problems, l.Problems...)
		if word := l.Word("for"); word != nil && !shared {
			c.errorf(word.Pos, "for= picks methods on an interface's line; remove it, or move the line above the interface")
		}
		switch off := l.Word("off"); {
		case off != nil:
			c.checkOff(l, off)
		case l.Kind == directive.Retry:
			c.settings[parsed] = c.compileSettings(l)
		case c.rules[parsed] == nil:
			c.compileRule(l)
		}
		lines = append(lines, l)
	}
	return lines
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

// unitOf returns nil for the universe, and for a package that cannot be read.
func (c *wrapperChecker) unitOf(pkg *types.Package) *load.Unit {
	if pkg == nil {
		return nil
	}
	unit, err := c.loader.UnitOf(pkg)
	if err != nil {
		c.errorf(c.Interface.Pos(), "cannot read the directives of package %s: %v", pkg.Path(), err)
	}
	return unit
}

// position returns where to report on a declaration: there, unless it is in
// another package.
func (c *wrapperChecker) position(object types.Object) token.Pos {
	if object.Pkg() == c.pkg {
		return object.Pos()
	}
	return c.Interface.Pos()
}
