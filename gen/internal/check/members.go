package check

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
)

// A member is a method and the lines that cover it, the weakest first.
type member struct {
	*types.Func
	shared, own []*line
}

func (m *member) lines(kind directive.Kind) []*line {
	return slices.DeleteFunc(slices.Concat(m.shared, m.own), func(l *line) bool { return l.Kind != kind })
}

func (m *member) canFail() bool { return returnsError(m.Signature()) }

// cover adds a type's or a package's line, as the strongest so far.
func (m *member) cover(l *line) {
	m.shared, l.declared[m.Name()] = append(m.shared, l), m.Signature()
}

// wrappedMembers lists the methods of the wrapper, with their type arguments filled
// in, and with the lines of packages below all others.
func (c *wrapperChecker) wrappedMembers() []*member {
	rank := func(l *line) int {
		switch {
		case !l.onPackage:
			return 2
		case l.scope.Unit == c.unit:
			return 1
		}
		return 0
	}
	members := merge(c.membersOf(c.Original.Type(), nil))
	for _, m := range members {
		m.Func = c.methods[m.Id()]
		slices.SortStableFunc(m.shared, func(a, b *line) int {
			if a.onPackage && b.onPackage && a.scope.Unit == b.scope.Unit {
				return a.order - b.order
			}
			return rank(a) - rank(b)
		})
	}
	// If the type checker dropped a method, it has said why.
	return slices.DeleteFunc(members, func(m *member) bool { return m.Func == nil })
}

// membersOf lists the methods of a type that is written in the declaration of owner.
func (c *wrapperChecker) membersOf(t types.Type, owner *types.TypeName) []*member {
	if isInvalid(t) {
		c.errorf(c.Original.Pos(), "%s embeds an interface that %v", c.Original.Name(), c.unresolved(token.NoPos))
		return nil
	}
	if name := typeName(t); name != nil && name.Pkg() != nil {
		if _, seen := c.members[name]; !seen {
			c.members[name] = nil // in case it embeds itself
			c.members[name] = c.declaredMembers(name)
		}
		return c.members[name]
	}
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return c.membersOf(u.Elem(), owner)
	case *types.Interface:
		return c.interfaceMembers(u, owner)
	}
	return c.structMembers(t, owner)
}

// interfaceMembers follows the order of the source, with embedded methods first.
func (c *wrapperChecker) interfaceMembers(iface *types.Interface, owner *types.TypeName) (all []*member) {
	for embedded := range iface.EmbeddedTypes() {
		all = append(all, c.membersOf(embedded, owner)...)
	}
	bySource := func(a, b *types.Func) int { return cmp.Compare(a.Pos(), b.Pos()) }
	for _, method := range slices.SortedStableFunc(iface.ExplicitMethods(), bySource) {
		all = append(all, c.ownMember(method, owner))
	}
	return all
}

// structMembers lists the exported methods of *t by name, as they may be declared in
// many files. A promoted method keeps the lines that it has in the embedded field.
func (c *wrapperChecker) structMembers(t types.Type, owner *types.TypeName) (all []*member) {
	promoted := map[int]map[string]*member{}
	for _, selection := range exportedMethods(t) {
		method, field := selection.Obj().(*types.Func), selection.Index()[0]
		if len(selection.Index()) == 1 {
			all = append(all, c.ownMember(method, owner))
			continue
		}
		if promoted[field] == nil {
			promoted[field] = byName(c.membersOf(structOf(t).Field(field).Type(), owner))
		}
		all = append(all, cmp.Or(promoted[field][method.Name()], &member{Func: method}))
	}
	return all
}

func exportedMethods(t types.Type) []*types.Selection {
	all := slices.Collect(types.NewMethodSet(types.NewPointer(t)).Methods())
	return slices.DeleteFunc(all, func(s *types.Selection) bool { return !s.Obj().Exported() })
}

func (c *wrapperChecker) ownMember(method *types.Func, owner *types.TypeName) *member {
	m := &member{Func: method}
	if unit := c.unitOf(method.Pkg()); unit != nil {
		target := directive.Target{Type: owner.Name(), Method: method.Name()}
		m.own = c.linesOf(unit.On(target), target)
	}
	for _, l := range m.own {
		l.declared[method.Name()] = method.Signature()
	}
	return m
}

func byName(members []*member) map[string]*member {
	named := make(map[string]*member, len(members))
	for _, m := range members {
		named[m.Name()] = m
	}
	return named
}

// merge joins the entries of methods that are declared or embedded more than once.
// It returns copies, each with the signature of its last declaration.
func merge(all []*member) (merged []*member) {
	byID := make(map[string]*member, len(all))
	for _, m := range all {
		first := byID[m.Id()]
		if first == nil {
			first = new(member)
			byID[m.Id()], merged = first, append(merged, first)
		}
		first.Func, first.shared, first.own = m.Func, union(first.shared, m.shared), union(first.own, m.own)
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

// declaredMembers adds the lines that cover a declaration to those of its methods.
// Its plain lines go before those of what it embeds, and its for= lines after them.
func (c *wrapperChecker) declaredMembers(name *types.TypeName) []*member {
	unit := c.unitOf(name.Pkg())
	if unit == nil {
		return nil
	}
	target := directive.Target{Type: name.Name()}
	lines := c.linesOf(unit.On(target), target)
	var members []*member
	if name.IsAlias() || types.IsInterface(name.Type()) {
		members = merge(c.membersOf(unit.Definition(name), name))
	} else {
		members = merge(c.structMembers(name.Type(), name))
	}
	if members == nil && lines != nil && unit != c.unit { // in this package, checkEffects says so
		c.errorf(lines[0].Pos, "this line governs no method: %s has none, and its lines do not pass to %s; move them there", name.Name(), c.Original.Name())
	}

	for _, m := range members {
		embedded := m.shared
		m.shared = nil
		for _, l := range lines {
			if l.Word("for") == nil {
				m.cover(l)
			}
		}
		m.shared = append(m.shared, embedded...)
	}
	named := byName(members)
	for _, l := range lines {
		if l.Word("for") != nil {
			for m := range c.selected(l, named) {
				m.cover(l)
			}
		}
	}
	lines = append(c.coverFromPackage(unit, name, members), lines...)
	if name == c.Original {
		c.typeLines = lines
	}
	return members
}

// unitOf returns nil for the universe, and for a package that cannot be read.
func (c *wrapperChecker) unitOf(pkg *types.Package) *load.Unit {
	if pkg == nil {
		return nil
	}
	unit, err := c.loader.UnitOf(pkg)
	if err != nil {
		c.errorf(c.Original.Pos(), "cannot read the directives of package %s: %v", pkg.Path(), err)
	}
	return unit
}

// position returns where to report on a declaration: there, unless it is in
// another package.
func (c *wrapperChecker) position(object types.Object) token.Pos {
	if object.Pkg() == c.pkg {
		return object.Pos()
	}
	return c.Original.Pos()
}
