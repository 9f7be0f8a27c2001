package check

import (
	"cmp"
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// charges works out the keys and costs of a method's rules, keyed rules first.
func (c *wrapperChecker) charges(m *model.Method, rules []*line) (charges []model.Charge) {
	seen := map[string]*line{}
	for _, l := range rules {
		rule := c.rules[l.Line]
		if first := seen[rule.Name]; first != nil && rule.Named {
			c.errorf(namePos(first), "%s is also under the rule %q at %s, and would pay it twice; remove one, or exempt it with off=",
				m.Name, rule.Name, c.place(namePos(l)))
		}
		seen[rule.Name] = l
		charges = append(charges, model.Charge{Rule: rule, Key: c.keys(m, l), Cost: c.cost(m, l)})
	}
	slices.SortStableFunc(charges, func(a, b model.Charge) int { return cmp.Compare(min(len(b.Key), 1), min(len(a.Key), 1)) })
	return charges
}

// keys reads a line's key= for a method. It returns nil if the line has none.
func (c *wrapperChecker) keys(m *model.Method, l *line) (keys []model.Operand) {
	word := l.Word("key")
	if word == nil {
		return nil
	}
	r := c.overParams(m, l)
	items, err := directive.List(word.Value)
	if err != nil {
		c.refuse(word, err)
	}
	for _, item := range items {
		operand, err := r.key(item)
		r.report(word, err)
		keys = append(keys, operand)
	}
	return keys
}

// cost reads a line's cost= for a method. It returns nil if the line has none.
func (c *wrapperChecker) cost(m *model.Method, l *line) *model.Operand {
	word := l.Word("cost")
	if word == nil {
		return nil
	}
	r := c.overParams(m, l)
	if n, isConstant, err := constantCost(word.Value); isConstant {
		r.report(word, err)
		return &model.Operand{Form: model.Constant, Number: n}
	}
	v, err := r.integer(word.Value)
	r.report(word, err)
	if err == nil && v.constant.Value != nil {
		n, err := directive.Int(v.constant.Value.ExactString())
		r.report(word, err)
		c.checkConstantCost(l, c.rules[l.Line], n)
	}
	return &v.Operand
}

// settle reads a line's settle= for a method. It returns nil if the line has none.
func (c *wrapperChecker) settle(m *model.Method, l *line) *model.Operand {
	word := l.Word("settle")
	if word == nil {
		return nil
	}
	r := &operandReader{wrapperChecker: c, line: l, method: m, noVariable: func(name string) error {
		return fmt.Errorf("%s is unknown; want a path from result, such as result.Usage.Tokens, or a function of the result", name)
	}}
	if len(m.Results) == 0 {
		r.report(word, fmt.Errorf("%s has no result but its error; call freq.Settle in the method instead", m.Name))
		return nil
	}
	r.variables = map[string]value{"result": variable("result", 0, m.Results[0].Type())}
	text := word.Value
	if v, err := r.read(text); err == nil && v.isBareName() {
		text += "(result)"
	}
	v, err := r.integer(text)
	if err == nil && !slices.ContainsFunc(v.Source, func(t model.Token) bool { return t.Param > 0 }) {
		err = fmt.Errorf("%s does not depend on the result; want a path from result, or a function of it", text)
	}
	r.report(word, cmp.Or(err, c.predeclared("int64")))
	return &v.Operand
}

func variable(name string, index int, t types.Type) value {
	return value{Operand: model.Operand{Source: model.Source{{Text: name, Param: index + 1}}}, typ: t, addressable: true}
}

// isBareName reports whether v is a package-level function or variable with nothing after it.
func (v value) isBareName() bool {
	return len(v.Source) == 1 && v.Source[0].Object != nil && v.constant.Value == nil
}

// overParams returns a reader of expressions over a method's parameters. If the
// method is declared more than once, the names next to the line come first.
func (c *wrapperChecker) overParams(m *model.Method, l *line) *operandReader {
	r := &operandReader{wrapperChecker: c, line: l, method: m, variables: map[string]value{}}
	var names []string
	for i, p := range m.Params {
		if p.Name != "" || i == m.Context || isHTTP(p.Type, "Request") {
			if r.variables[p.Label] = variable(p.Label, i, p.Type); i != m.Context {
				names = append(names, p.Label)
			}
		}
	}
	if declared := l.declared[m.Name]; declared != nil && declared.Params().Len() == len(m.Params) {
		for i, p := range m.Params {
			if name := declared.Params().At(i).Name(); isName(name) {
				r.variables[name] = variable(name, i, p.Type)
			}
		}
	}
	r.noVariable = func(name string) error {
		if names == nil {
			return fmt.Errorf("%s has no parameter %q; want a named parameter", m.Name, name)
		}
		return fmt.Errorf("%s has no parameter %q; want one of its parameters (%s)", m.Name, name, strings.Join(names, ", "))
	}
	return r
}

// report refuses a word that does not fit the method, unless err is nil.
func (r *operandReader) report(word *directive.Word, err error) {
	switch {
	case err == nil:
	case r.line.onPackage:
		r.refuse(word, fmt.Errorf("%w, or leave %s.%s out of for=", err, r.Original.Name(), r.method.Name))
	case r.line.shared:
		r.refuse(word, fmt.Errorf("%w, or leave %s out with for= or //%s:off", err, r.method.Name, r.line.Kind))
	default:
		r.refuse(word, err)
	}
}

// keyForms is tried in order.
var keyForms = []struct {
	form     model.Form
	accepts  func(types.Type) bool
	converts string // the predeclared type that generated code converts to
}{
	{model.AsIs, isBasic(types.String), ""},
	{model.Int, isBasic(types.Int), ""},
	{model.Int64, isBasic(types.Int64), ""},
	{model.Bool, isBool, ""},
	{model.NamedBool, hasKind(types.IsBoolean), "bool"},
	{model.NamedString, hasKind(types.IsString), "string"},
	{model.Unsigned, hasKind(types.IsUnsigned), "uint64"},
	{model.Signed, isInteger, "int64"},
}

func (r *operandReader) key(text string) (model.Operand, error) {
	const ofContext = "a func(context.Context) string"
	v, err := r.read(text)
	switch {
	case errors.As(err, new(unknownName)) && !strings.Contains(text, "("):
		return v.Operand, fmt.Errorf("%w or %s", err, ofContext)
	case err != nil:
		return v.Operand, err
	case v.constant.Value != nil:
		return v.Operand, fmt.Errorf("%s is the same for every call; want a value that depends on a parameter", text)
	case !v.isBareName():
	case !isFunc(v.typ, isBasic(types.String), isContext):
		return v.Operand, fmt.Errorf("%s has type %s; want a parameter, a call such as route(req), or %s", text, r.show(v.typ), ofContext)
	case !r.method.HasContext():
		return v.Operand, fmt.Errorf("%s needs a context, and %s has none; add a context.Context parameter", text, r.method.Name)
	default:
		v.Form = model.FromContext
		return v.Operand, nil
	}
	plain := v.deref()
	for _, f := range keyForms {
		if f.accepts(plain.typ) {
			plain.Form = f.form
			return plain.Operand, r.predeclared(f.converts)
		}
	}
	if spelled, err := r.step(v, "String()"); err == nil && isBasic(types.String)(spelled.typ) {
		return spelled.Operand, nil
	}
	return v.Operand, fmt.Errorf("%s of %s has type %s; want a string, an integer, a bool or a value with a String method", text, r.method.Name, r.show(v.typ))
}

func (r *operandReader) integer(text string) (value, error) {
	v, err := r.read(text)
	switch {
	case err != nil:
	case v.isBareName():
		err = fmt.Errorf("%s has type %s; want a parameter, a constant, or a call such as estimate(body)", text, r.show(v.typ))
	case !isInteger(types.Default(v.deref().typ)):
		err = fmt.Errorf("%s of %s has type %s; want an integer, or len(...) of a list", text, r.method.Name, r.show(v.deref().typ))
	default:
		v = v.deref()
	}
	return v, err
}
