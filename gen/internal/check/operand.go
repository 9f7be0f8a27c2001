package check

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// An operandReader reads the expressions of key=, cost= and settle= for one method.
// Each is a literal, or a name followed by fields and calls.
type operandReader struct {
	*wrapperChecker
	line   *line
	method *model.Method
	// variables holds the parameters or the result. noVariable is the error for a name
	// that is not among them.
	variables  map[string]value
	noVariable func(name string) error
}

// An unknownName is a name that is neither a variable nor declared.
type unknownName struct{ error }

// An errorIn is a mistake inside an expression. Of nested expressions, only the
// innermost is cited.
type errorIn struct{ error }

// A value is an expression that has been read, or the start of one.
type value struct {
	model.Operand
	typ         types.Type
	addressable bool
	constant    types.TypeAndValue // its Value is nil unless the value is a constant
}

// read resolves an expression such as req.User.ID or route(req.URL, "v2").
func (r *operandReader) read(text string) (value, error) {
	if v, ok := literal(text); ok {
		return v, nil
	}
	steps := directive.Steps(text)
	v, used, err := r.root(steps)
	if err != nil {
		return v, err
	}
	if name, args, called := directive.Call(steps[used-1]); called {
		v, err = r.call(v, name, args)
	}
	for _, step := range steps[used:] {
		if err == nil {
			v, err = r.step(v, step)
		}
	}
	switch {
	case errors.As(err, new(unknownName)), errors.As(err, new(errorIn)):
		return v, err
	case err != nil:
		return v, errorIn{fmt.Errorf("in %s of %s, %w", text, r.method.Name, err)}
	case v.typ == nil:
		return v, fmt.Errorf("%s is a built-in function; call it, as in %[1]s(...)", text)
	case isInvalid(v.deref().typ):
		return v, fmt.Errorf("the type of %s %w", text, r.unresolved(token.NoPos))
	}
	return v, nil
}

func literal(text string) (value, bool) {
	if n, err := directive.Int(text); err == nil && strings.ContainsAny(text, "kKM") {
		text = strconv.Itoa(n)
	}
	unsigned := strings.TrimPrefix(text, "-")
	expr, _ := parser.ParseExpr(unsigned)
	if lit, ok := expr.(*ast.BasicLit); !ok || lit.Value != unsigned {
		return value{}, false
	}
	constant, err := types.Eval(token.NewFileSet(), nil, token.NoPos, text)
	return value{Operand: model.Operand{Source: model.Source{{Text: text}}}, typ: constant.Type, constant: constant}, err == nil
}

// root resolves the name that an expression starts with, and says how many steps
// that name is. One of another package is two, or more if its path has dots.
func (r *operandReader) root(steps []string) (v value, used int, err error) {
	var names []string
	for i, step := range steps {
		name, _, called := directive.Call(step)
		if !called {
			name = step
		}
		if names = append(names, name); strings.Contains(name, "/") {
			used = i + 1
		}
		if called {
			break
		}
	}
	if used == 0 && !token.IsIdentifier(names[0]) || used == len(names) {
		return v, 0, fmt.Errorf("cannot read %s; want a parameter, a path such as req.From, or a call such as route(req), with no operator", strings.Join(steps, "."))
	}
	if v, ok := r.variables[names[0]]; ok && used == 0 && names[0] == steps[0] {
		return v, 1, nil
	}
	object, err := r.lookup(r.line, names[0])
	_, isConversion := types.Universe.Lookup(names[0]).(*types.TypeName)
	switch {
	case isConversion && names[0] != steps[0] && err != nil:
		return v, 0, fmt.Errorf("%s converts a value; write the value alone, as any integer or string type will do", steps[0])
	case used == 0 && slices.Contains([]string{"len", "min", "max", "true", "false"}, names[0]) && err != nil:
		object, used, err = types.Universe.Lookup(names[0]), 1, r.predeclared(names[0])
	case used == 0 && err == nil || len(names) == 1:
		used = 1
	default:
		used = max(used, 1) + 1
		object, err = r.lookup(r.line, strings.Join(names[:used], "."))
	}
	text := strings.Join(names[:used], ".")
	if errors.Is(err, load.ErrUndefined) || errors.Is(err, load.ErrNoPackage) && !strings.Contains(text, "/") {
		if len(names) == 1 && names[0] != steps[0] {
			return v, used, err // a function, whose error suggests the right name
		}
		return v, used, unknownName{r.noVariable(names[0])}
	} else if err != nil {
		return v, used, err
	}

	v.Source = model.Source{{Text: text, Object: object}}
	switch object := object.(type) {
	case *types.TypeName:
		return v, used, fmt.Errorf("%s is a type; want a parameter, a function or a constant", text)
	case *types.Const:
		v.typ, v.constant = object.Type(), types.TypeAndValue{Type: object.Type(), Value: object.Val()}
	case *types.Var:
		v.typ, v.addressable = object.Type(), true
	case *types.Func:
		v.typ = object.Type()
	}
	return v, used, nil
}

// with appends source text to the expression.
func (v value) with(text string) value {
	v.Source = append(slices.Clip(v.Source), model.Token{Text: text})
	return v
}

// guarded adds a check for nil, if v can be that.
func (v value) guarded() value {
	if mayBeNil(v.typ) {
		v.Guards = append(slices.Clip(v.Guards), v.Source)
	}
	return v
}

// deref goes through a pointer, as to the string of a *string.
func (v value) deref() value {
	if pointer, ok := v.typ.Underlying().(*types.Pointer); ok {
		v = v.guarded()
		v.typ, v.Source = pointer.Elem(), slices.Concat(model.Source{{Text: "*"}}, v.Source)
	}
	return v
}

func mayBeNil(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Interface, *types.Signature:
		return !isTypeParam(t)
	}
	return false
}
