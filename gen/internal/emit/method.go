package emit

import (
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

// invoke calls the method on a wrapped value.
func (c *call) invoke(next *jen.Statement, args []jen.Code) *jen.Statement {
	if last := len(args) - 1; c.Variadic {
		args = append(args[:last:last], jen.Add(args[last]).Op("..."))
	}
	return next.Dot(c.Name).Call(args...)
}

// send is what one attempt does: it calls the wrapped value, which wrapper holds, with
// the attempt's context. The runtime sees each request on the way.
func (c *call) send(wrapper jen.Code, params []jen.Code) jen.Code {
	args := slices.Clone(params)
	for i, p := range c.Params {
		if i == c.Context {
			args[i] = c.ctx
		} else if p.Request {
			args[i] = c.qual(model.WrapPath, "Request").Call(c.ctx, args[i])
		}
	}
	return c.invoke(c.w.member(jen.Add(wrapper).Dot(c.w.next), c.ctx), args)
}

// fallback is the function literal that calls a fallback, with the parameters and then the error.
func (c *call) fallback(wrapper jen.Code, fallback *model.Fallback, params []jen.Code, moreParams ...jen.Code) jen.Code {
	cause := c.shared("cause", "callErr")
	args := append(slices.Clone(params), cause)
	ctx := jen.Code(jen.Id("_"))
	if c.Context >= 0 {
		ctx, args[c.Context] = c.ctx, c.ctx
	}
	var fn *jen.Statement
	if fallback.IsMethod {
		fn = c.w.firstMember(wrapper).Dot(fallback.Func.Name())
	} else {
		fn = c.object(fallback.Func)
	}
	return c.closure(fn.Call(args...), slices.Concat([]jen.Code{jen.Add(ctx, c.context())}, moreParams, []jen.Code{jen.Add(cause).Error()})...)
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
	setup, run := c.run(receiver, false)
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
	args := slices.Clone(c.params)
	if c.Context >= 0 {
		args[c.Context] = c.qual(model.WrapPath, "Pass").Call(c.ctx)
	} else if c.Request >= 0 {
		args[c.Request] = c.qual(model.WrapPath, "Request").Call(c.qual(model.WrapPath, "Pass").Call(c.callerContext()), args[c.Request])
	}
	invocation := c.invoke(c.w.firstMember(receiver), args)
	if returns {
		return jen.Return(invocation)
	}
	return invocation
}

func (w *wrapper) asyncMethod(m *model.Method) jen.Code {
	c := w.newCall(m)
	defer c.close()
	receiver := c.variable("w", "wrapper")
	setup, run := c.run(receiver, true)
	return commentf("%s is [%s.%s] in a goroutine of its own. Leave the arguments alone until the future is done.", m.AsyncName(), w.Name, m.Name).
		Func().Params(jen.Add(receiver).Op("*").Add(w.instance(w.top, w.Name))).Id(m.AsyncName()).Params(c.signature()...).
		Op("*").Add(w.top.qual(model.RetryPath, "Future")).Types(w.result(w.top, m)).
		Block(append(setup, jen.Return(run))...)
}

// run gives the one call into the runtime, and the statements that must come first.
func (c *call) run(receiver jen.Code, async bool) (setup []jen.Code, run jen.Code) {
	method := jen.Add(receiver).Dot(c.w.fields[c.Method])
	setup, charges := c.charges(slices.Concat(c.Charges, c.Keys))
	var (
		entry string
		args  []jen.Code
	)
	if c.Hedged {
		var declaration jen.Code
		declaration, args = c.hedged(receiver)
		entry, setup = "Hedge", append(setup, declaration)
	} else {
		c.watchStreams(method)
		args = []jen.Code{c.attempt(c.send(receiver, c.params))}
		if c.Fallback != nil {
			entry, args = "Or", append(args, c.fallback(receiver, c.Fallback, c.params))
		}
	}
	args = append(args, charges...)

	// A method cannot have type parameters, so Hedge, like the Go forms, is a function.
	if async {
		entry = "Go" + entry
	} else if !c.Hedged {
		return setup, method.Dot("Call" + entry).Call(slices.Insert(args, 0, c.callerContext())...)
	}
	return setup, c.qual(model.WrapPath, entry).Call(slices.Insert(args, 0, c.callerContext(), jen.Code(method))...)
}

// watchStreams has method look after the parameters that an attempt may use up.
func (c *call) watchStreams(method *jen.Statement) {
	var streams []jen.Code
	for i, p := range c.Params {
		if p.Stream {
			streams = append(streams, c.qual(model.WrapPath, "Stream").Call(jen.Lit(p.Label), jen.Op("&").Add(c.params[i])))
		}
	}
	if streams != nil {
		method.Dot("Streams").Custom(jen.Options{Open: "(", Close: ")", Separator: ",", Multi: len(streams) > 1}, streams...)
	}
}

// hedged packs the parameters into a struct, so that the runtime can give a second
// attempt copies of them. It returns the struct's declaration, and its value, the
// attempt and the fallback as arguments.
func (c *call) hedged(receiver jen.Code) (declaration jen.Code, args []jen.Code) {
	packed, own := c.variable("arguments", "hedged"), c.variable("args", "own")
	var fields, values []jen.Code
	params := make([]jen.Code, len(c.Params))
	for i, field := range argsFields(c.Method) {
		if i != c.Context {
			fields, values = append(fields, jen.Id(field).Add(c.typ(c.Params[i].Type))), append(values, c.params[i])
			params[i] = jen.Add(own).Dot(field)
		}
	}
	fallback := jen.Code(jen.Nil())
	if c.Fallback != nil {
		fallback = c.fallback(receiver, c.Fallback, params, jen.Add(own, packed))
	}
	return jen.Type().Add(packed).Struct(fields...), []jen.Code{jen.Add(packed).Values(values...), c.attempt(c.send(receiver, params), jen.Add(own, packed)), fallback}
}

// attempt is the function literal for one attempt, which takes its context first.
func (c *call) attempt(invocation jen.Code, moreParams ...jen.Code) jen.Code {
	ctx := jen.Add(c.ctx, c.context())
	switch {
	case c.HasContext() || c.w.Pool != nil:
	case moreParams == nil:
		ctx = c.context()
	default:
		ctx = jen.Id("_").Add(c.context())
	}
	return c.closure(invocation, append([]jen.Code{ctx}, moreParams...)...)
}

// closure is a function literal that gives the results of invocation as the runtime
// wants them: one value and an error.
func (c *call) closure(invocation jen.Code, params ...jen.Code) jen.Code {
	fn := jen.Func().Params(params...)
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
