package check

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// A wrapperChecker checks one interface or struct.
type wrapperChecker struct {
	*fileChecker
	*model.Wrapper
	home        *load.File             // that declares the type
	earlier     int                    // how many problems there were before it began
	methods     map[string]*types.Func // by Id, instantiated
	members     map[*types.TypeName][]*member
	typeLines   []*line // those of the package that name the type, then its own
	fromPackage map[*packageLine]*line
	settings    map[*directive.Line][]*setting
	policies    map[string]*model.Policy
	rules       map[*directive.Line]*model.Rule
	named       map[string]*line // the first rule of each name
}

func (c *fileChecker) newWrapperChecker(home *load.File, name *types.TypeName) *wrapperChecker {
	return &wrapperChecker{
		fileChecker: c,
		Wrapper:     &model.Wrapper{Original: name},
		home:        home,
		earlier:     len(c.problems),
		methods:     map[string]*types.Func{},
		members:     map[*types.TypeName][]*member{},
		fromPackage: map[*packageLine]*line{},
		settings:    map[*directive.Line][]*setting{},
		policies:    map[string]*model.Policy{},
		rules:       map[*directive.Line]*model.Rule{},
		named:       map[string]*line{},
	}
}

func (c *wrapperChecker) failed() bool { return len(c.problems) > c.earlier }

// wrappable reports whether t is a struct, or an interface that is no mere constraint.
func wrappable(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Interface:
		return u.IsMethodSet()
	case *types.Struct:
		return true
	}
	return false
}

func typeParamsOf(name *types.TypeName) []*types.TypeParam {
	if generic, ok := name.Type().(interface{ TypeParams() *types.TypeParamList }); ok {
		return slices.Collect(generic.TypeParams().TypeParams())
	}
	return nil
}

// methodsOf returns the methods that a wrapper of an interface or a struct has.
func methodsOf(name *types.TypeName) (methods []*types.Func) {
	if iface, ok := name.Type().Underlying().(*types.Interface); ok {
		return slices.Collect(iface.Methods())
	}
	for _, selection := range exportedMethods(selfInstance(name)) {
		methods = append(methods, selection.Obj().(*types.Func))
	}
	return methods
}

// selfInstance instantiates a generic type with its own type parameters. Its methods
// then use those, whatever names their receivers give them.
func selfInstance(name *types.TypeName) types.Type {
	var args []types.Type
	for _, param := range typeParamsOf(name) {
		args = append(args, param)
	}
	if args == nil {
		return name.Type()
	}
	t, _ := types.Instantiate(nil, name.Type(), args, false) // it fails only when asked to validate
	return t
}

// checkType reports whether spec declares a type that can be wrapped, and if not, why.
func (c *wrapperChecker) checkType(spec *ast.TypeSpec) bool {
	for _, a := range append(c.annotated[spec.Name.Name], annotated{directive.Decl{Node: spec}, c.home}) {
		if problem, ok := a.file.SyntaxError(a.Node); ok {
			c.problems = append(c.problems, problem)
			return false
		}
	}
	for _, err := range c.unit.Errors {
		if affects(err, spec) && !isContinuation(err) {
			c.errorf(err.Pos, "%s", oneLine(err.Msg))
		}
	}
	switch name := c.Original; {
	case c.failed():
	case name == nil:
		c.errorf(spec.Pos(), "cannot wrap %s; give it a name of its own in package %s", spec.Name.Name, c.pkg.Name())
	case isInvalid(name.Type()):
		c.errorf(spec.Pos(), "%s: %v", name.Name(), c.unresolved(spec.Pos()))
	case wrappable(name.Type()) && !types.IsInterface(name.Type()) && methodsOf(name) == nil:
		remedy := "export the methods to wrap, or declare an interface with them and annotate that"
		if origin := c.unit.Definition(name); typeName(origin) != nil && !name.IsAlias() {
			remedy = fmt.Sprintf("to wrap those of %[2]s, make it an alias: type %[1]s = %[2]s", name.Name(), c.show(origin))
		}
		c.errorf(spec.Pos(), "the struct %s has no exported method to wrap; %s", name.Name(), remedy)
	case wrappable(name.Type()):
	case types.IsInterface(name.Type()):
		c.errorf(spec.Pos(), "%s is a type constraint, which no value has as its type; annotate an interface of methods only", name.Name())
	default:
		remedy := "declare an interface with the methods to wrap, and annotate that"
		if structOf(name.Type()) != nil {
			remedy = "drop the *, as the wrapper of a struct takes a pointer to it"
		}
		for _, a := range c.annotated[name.Name()] {
			for _, l := range a.Lines {
				c.errorf(l.Pos, "misplaced %s directive: %s is neither an interface nor a struct; %s", l.Kind, name.Name(), remedy)
			}
		}
	}
	return !c.failed()
}

// affects reports whether a type error may change the methods of spec. One in a
// struct's named field does not: that field may well hold the generated wrapper.
func affects(err types.Error, spec *ast.TypeSpec) bool {
	inside := func(node ast.Node) bool { return node.Pos() <= err.Pos && err.Pos < node.End() }
	if literal, ok := ast.Unparen(spec.Type).(*ast.StructType); ok && inside(literal) {
		return slices.ContainsFunc(literal.Fields.List, func(f *ast.Field) bool { return f.Names == nil && inside(f) })
	}
	return inside(spec)
}

func (c *wrapperChecker) check() {
	pos := c.Original.Pos()
	c.Pointer, c.TypeParams = !types.IsInterface(c.Original.Type()), typeParamsOf(c.Original)
	for _, method := range methodsOf(c.Original) {
		c.methods[method.Id()] = method
	}
	members := c.wrappedMembers()
	c.name()
	c.Pool = c.pool()
	for _, name := range []string{"error", "nil", "true"} {
		if err := c.predeclared(name); err != nil {
			c.errorf(pos, "%s: %v", c.Original.Name(), err)
		}
	}
	if c.isTypeParam(c.Original.Name()) {
		c.errorf(pos, "a type parameter hides the name %s; rename it", c.Original.Name())
	}
	for _, param := range c.TypeParams {
		if err := c.spellable(param.Constraint(), param.Obj().Pos()); err != nil {
			c.errorf(param.Obj().Pos(), "type parameter %s: %v", param, err)
		}
	}
	for _, member := range members {
		if m := c.method(member); m != nil {
			c.checkAdditions(m)
			c.Methods = append(c.Methods, m)
		}
	}
	c.noteTypeLines(members)
	c.ForwardsIdle = c.needsCloseIdle()
}

// name names the wrapper and its constructor. In wrapper=, a * stands for the type's
// name, so that one line of a package can name many wrappers.
func (c *wrapperChecker) name() {
	pos, name := c.Original.Pos(), c.Original.Name()+"Wrapper"
	if word := c.typeWord("wrapper"); word != nil {
		before, after, starred := strings.Cut(word.Value, "*")
		chosen := before
		if starred && before == "" {
			chosen = c.Original.Name() + after
		} else if starred {
			chosen = before + model.Title(c.Original.Name()) + after
		}
		if isName(chosen) && chosen != "init" && chosen != "main" && types.Universe.Lookup(chosen) == nil {
			pos, name = word.Pos, chosen
		} else {
			c.refuse(word, fmt.Errorf("%s cannot be the name of a type; want one such as limited, or limited* to add the name of the wrapped type", word.Value))
		}
	}
	c.Name, c.Constructor = c.declare(pos, name), c.declare(pos, constructorOf(name))
	c.Stem = cmp.Or(strings.TrimSuffix(name, "Wrapper"), name)
}

func constructorOf(name string) string {
	if token.IsExported(name) {
		return "New" + name
	}
	return "new" + model.Title(name)
}

// declare claims a package-level name for what the source at pos generates.
func (c *wrapperChecker) declare(pos token.Pos, name string) string {
	key := c.pkg.Name() + "." + name
	switch other := cmp.Or(c.imported[name], c.names[name]); {
	case other.IsValid():
		c.errorf(pos, "this generates %s, which is already declared at %s; rename one of them", name, c.place(other))
	case c.generated[key] == pos:
		c.errorf(pos, "this generates %s for more than one type; put a * in the name, which stands for the name of each", name)
	case c.generated[key].IsValid():
		c.errorf(pos, "this generates %s, and so does %s; rename one of them", name, c.place(c.generated[key]))
	case c.isTypeParam(name):
		c.errorf(pos, "this generates %s, which is also a type parameter; rename that", name)
	default:
		c.generated[key] = pos
	}
	return name
}

func (c *wrapperChecker) isTypeParam(name string) bool {
	return slices.ContainsFunc(c.TypeParams, func(p *types.TypeParam) bool { return p.Obj().Name() == name })
}
