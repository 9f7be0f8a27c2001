package emit

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// A call emits a function that takes one method's parameters.
type call struct {
	*scope
	*model.Method
	w      *wrapper
	params []jen.Code
	ctx    jen.Code // the context parameter, or the name for one
}

func (w *wrapper) newCall(m *model.Method) *call {
	c := &call{scope: w.newScope(), Method: m, w: w, params: make([]jen.Code, len(m.Params))}
	for i, p := range m.Params { // the user's names have the first choice
		if p.Name != "" {
			c.params[i] = c.variable(p.Name, p.Name+"Arg")
		}
	}
	for i, p := range m.Params {
		if p.Name == "" {
			c.params[i] = c.variable(p.Label, p.Label+"Arg")
		}
	}
	if m.Context >= 0 {
		c.ctx = c.params[m.Context]
	} else {
		c.ctx = c.variable("ctx", "ctx")
	}
	return c
}

func (c *call) isVariadic(i int) bool { return c.Variadic && i == len(c.Params)-1 }

func (c *call) signature() (params []jen.Code) {
	for i, p := range c.Params {
		if c.isVariadic(i) {
			params = append(params, jen.Add(c.params[i]).Op("...").Add(c.w.top.typ(p.Type.(*types.Slice).Elem())))
		} else {
			params = append(params, jen.Add(c.params[i], c.w.top.typ(p.Type)))
		}
	}
	return params
}

// invoke calls the wrapped value, which wrapper holds, with args.
func (c *call) invoke(wrapper jen.Code, args []jen.Code) *jen.Statement {
	if last := len(args) - 1; c.Variadic {
		args = append(args[:last:last], jen.Add(args[last]).Op("..."))
	}
	return jen.Add(wrapper).Dot(c.w.next).Dot(c.Name).Call(args...)
}

// argsWith returns the parameters, with ctx in place of the call's context.
func (c *call) argsWith(ctx jen.Code) []jen.Code {
	args := append([]jen.Code(nil), c.params...)
	if c.Context >= 0 {
		args[c.Context] = ctx
	} else if c.Request >= 0 {
		args[c.Request] = c.qual(model.WrapPath, "Request").Call(ctx, args[c.Request])
	}
	return args
}

// callerContext is the context that the call came with.
func (c *call) callerContext() jen.Code {
	switch {
	case c.Context >= 0:
		return c.ctx
	case c.Request >= 0:
		return c.qual(model.WrapPath, "Context").Call(c.params[c.Request])
	}
	return c.qual("context", "Background").Call()
}

func (w *wrapper) method(m *model.Method) jen.Code {
	c := w.newCall(m)
	defer c.close()
	receiver := c.variable("w", "wrapper")
	var results []jen.Code
	for _, result := range m.Results {
		results = append(results, w.top.typ(result.Type()))
	}
	if m.ReturnsError {
		results = append(results, jen.Error())
	}
	decl := prose(m.Doc).Add(comment(m.Describe()...)).Func().Params(jen.Add(receiver).Op("*").Add(w.instance(w.top, w.Name))).
		Id(m.Name).Params(c.signature()...).Params(results...)

	if !m.Wrapped() {
		return decl.Block(c.passThrough(receiver, results != nil))
	}
	setup, method, args := c.run(receiver)
	run := jen.Add(method).Dot("Call").Call(args...)
	if len(m.Results) == 1 {
		return decl.Block(append(setup, jen.Return(run))...)
	}
	res, err := jen.Code(jen.Id("_")), c.err()
	var values []jen.Code
	if m.ResultStruct != "" {
		res, values = c.res(), c.unpacked()
	}
	return decl.Block(append(setup, jen.List(res, err).Op(":=").Add(run), jen.Return(append(values, err)...))...)
}

func (c *call) passThrough(receiver jen.Code, returns bool) jen.Code {
	args := c.params
	if c.HasContext() {
		args = c.argsWith(c.qual(model.WrapPath, "Pass").Call(c.callerContext()))
	}
	if returns {
		return jen.Return(c.invoke(receiver, args))
	}
	return c.invoke(receiver, args)
}

func (w *wrapper) asyncMethod(m *model.Method) jen.Code {
	c := w.newCall(m)
	defer c.close()
	receiver := c.variable("w", "wrapper")
	setup, method, args := c.run(receiver)
	run := c.qual(model.WrapPath, "Go").Call(slices.Insert(args, 1, method)...)
	return commentf("%s is [%s.%s] in a goroutine of its own. Leave the arguments alone until the future is done.", m.AsyncName(), w.Name, m.Name).
		Func().Params(jen.Add(receiver).Op("*").Add(w.instance(w.top, w.Name))).Id(m.AsyncName()).Params(c.signature()...).
		Op("*").Add(w.top.qual(model.RetryPath, "Future")).Types(w.result(w.top, m)).
		Block(append(setup, jen.Return(run))...)
}

// run gives the parts of the one call into the runtime, and the statements that
// must come first.
func (c *call) run(receiver jen.Code) (setup []jen.Code, method jen.Code, args []jen.Code) {
	target := jen.Add(receiver).Dot(c.w.fields[c.Method])
	var streams []jen.Code
	for i, p := range c.Params {
		if p.Stream {
			streams = append(streams, c.qual(model.WrapPath, "Stream").Call(jen.Lit(p.Label), jen.Op("&").Add(c.params[i])))
		}
	}
	if streams != nil {
		target.Dot("Streams").Custom(jen.Options{Open: "(", Close: ")", Separator: ",", Multi: len(streams) > 1}, streams...)
	}
	setup, charges := c.charges(c.Charges)
	attempt := c.attempt(c.invoke(receiver, c.argsWith(c.ctx)))
	return setup, target, append([]jen.Code{c.callerContext(), attempt}, charges...)
}

// attempt is a function literal that gives the results of invocation as the
// runtime wants them: one value and an error.
func (c *call) attempt(invocation jen.Code, moreParams ...jen.Code) jen.Code {
	ctx := jen.Add(c.ctx, c.context())
	switch {
	case c.HasContext():
	case moreParams == nil:
		ctx = c.context()
	default:
		ctx = jen.Id("_").Add(c.context())
	}
	fn := jen.Func().Params(append([]jen.Code{ctx}, moreParams...)...)
	result := c.w.result(c.scope, c.Method)
	switch len(c.Results) {
	case 0:
		return fn.Params(result, jen.Error()).Block(jen.Return(jen.Struct().Values(), invocation))
	case 1:
		return fn.Params(result, jen.Error()).Block(jen.Return(invocation))
	}
	return fn.Params(jen.Add(c.res(), result), jen.Add(c.err()).Error()).Block(
		jen.List(append(c.unpacked(), c.err())...).Op("=").Add(invocation),
		jen.Return(c.res(), c.err()),
	)
}

func (c *call) res() jen.Code { return c.shared("res", "result") }
func (c *call) err() jen.Code { return c.shared("err", "callErr") }

func (c *call) unpacked() (fields []jen.Code) {
	for _, name := range resultFields(c.Method) {
		fields = append(fields, jen.Add(c.res()).Dot(name))
	}
	return fields
}

// result is the runtime's T for a method.
func (w *wrapper) result(s *scope, m *model.Method) jen.Code {
	switch len(m.Results) {
	case 0:
		return jen.Struct()
	case 1:
		return s.typ(m.Results[0].Type())
	}
	return w.instance(s, m.ResultStruct)
}

func (w *wrapper) resultStruct(m *model.Method) jen.Code {
	var fields []jen.Code
	for i, name := range resultFields(m) {
		fields = append(fields, jen.Id(name).Add(w.top.typ(m.Results[i].Type())))
	}
	return commentf("%s holds the results of %s.", m.ResultStruct, m.Name).Type().Add(w.generic(m.ResultStruct)).Struct(fields...)
}

// resultFields names each result as the source does, or else after its type.
func resultFields(m *model.Method) (fields []string) {
	names := fieldNames{}
	for _, result := range m.Results {
		name := result.Name()
		if name == "_" || !token.IsIdentifier(name) {
			name = cmp.Or(noun(result.Type()), "Value")
		}
		fields = append(fields, names.addExported(name))
	}
	return fields
}

func noun(t types.Type) string {
	switch t := t.(type) {
	case *types.Pointer:
		return noun(t.Elem())
	case *types.Slice:
		if element := noun(t.Elem()); element != "" {
			return element + "List"
		}
	case interface{ Obj() *types.TypeName }:
		return t.Obj().Name()
	}
	return ""
}
