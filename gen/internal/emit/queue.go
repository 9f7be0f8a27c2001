package emit

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// A queue emits what an interface's durable methods give.
type queue struct {
	*wrapper
	methods  []*model.Method
	handlers map[*model.Method]string // field names
}

func (w *wrapper) queueDeclarations() []jen.Code {
	q := &queue{wrapper: w, handlers: map[*model.Method]string{}}
	names := fieldNames{}
	for _, m := range w.Methods {
		if m.Durable != nil {
			q.methods, names[m.Name] = append(q.methods, m), true
		}
	}
	for _, m := range q.methods {
		q.handlers[m] = q.field(q.Queue.Name, names, names.preferredFor(m.Name))
	}
	decls := []jen.Code{q.structType(), q.callbacks(), q.constructor()}
	for _, m := range q.methods {
		decls = append(decls, q.method(m), q.argsStruct(m))
	}
	return decls
}

func (q *queue) structType() jen.Code {
	var fields []jen.Code
	for _, m := range q.methods {
		handler := q.top.qual(model.DurablePath, "Handler").Types(q.instance(q.top, m.Durable.Args), q.result(q.top, m))
		fields = append(fields, jen.Id(q.handlers[m]).Op("*").Add(handler))
	}
	return commentf("%s makes calls of [%s] that survive a restart. Goroutines may share it.", q.Queue.Name, q.documented()).
		Type().Add(q.generic(q.Queue.Name)).Struct(fields...)
}

// documented is the type that the queue's doc comment links to. A public queue does not
// name a private type.
func (q *queue) documented() string {
	if q.Original.Exported() {
		return q.Original.Name()
	}
	return q.Name
}

func (q *queue) callbacks() jen.Code {
	var fields []jen.Code
	for _, m := range q.methods {
		fields = append(fields, jen.Id(m.Name).Func().Params(
			q.top.context(),
			q.top.qual(model.DurablePath, "Call").Types(q.instance(q.top, m.Durable.Args)),
			q.top.qual(model.RetryPath, "Result").Types(q.result(q.top, m)),
		).Error())
	}
	return commentf("%s are given the outcome of each queued call, at least once. Any of them may be nil.", q.Queue.Callbacks).
		Type().Add(q.generic(q.Queue.Callbacks)).Struct(fields...)
}

func (q *queue) constructor() jen.Code {
	s := q.newScope()
	defer s.close()
	client, runner, callbacks := s.variable("client", "wrapper"), s.variable("runner", "r"), s.variable("callbacks", "cb")
	queue, args, ctx, err := s.variable("q", "queue"), s.variable("args", "stored"), s.variable("ctx", "ctx"), s.shared("err", "callErr")

	var fields, handlers []jen.Code
	for _, m := range q.methods {
		c := &call{scope: s, Method: m, w: q.wrapper, ctx: ctx}
		stored := jen.Add(args, q.instance(s, m.Durable.Args))
		for _, field := range argsFields(m) {
			c.params = append(c.params, jen.Add(args).Dot(field))
		}
		attempt := c.attempt(c.send(client, c.params), stored)
		handler := s.qual(model.DurablePath, "NewHandler").Call(
			jen.Lit(m.Durable.Name), jen.Add(client).Dot(q.fields[m]), jen.Line().Add(attempt), jen.Add(callbacks).Dot(m.Name))
		if fallback := m.Durable.Fallback; fallback != nil {
			handler.Dot("WithFallback").Call(jen.Line().Add(c.fallback(client, fallback, c.params, stored)))
		}
		fields = append(fields, keyed(q.handlers[m], handler))
		handlers = append(handlers, jen.Add(queue).Dot(q.handlers[m]))
	}
	return commentf("%s has runner make queued calls through client, those that an earlier process left too.", q.Queue.Constructor).
		Func().Add(q.generic(q.Queue.Constructor)).
		Params(
			jen.Add(client).Op("*").Add(q.instance(q.top, q.Name)),
			jen.Add(runner).Op("*").Add(q.top.qual(model.DurablePath, "Runner")),
			jen.Add(callbacks, q.instance(q.top, q.Queue.Callbacks)),
		).
		Params(jen.Op("*").Add(q.instance(q.top, q.Queue.Name)), jen.Error()).
		Block(
			jen.If(jen.Add(client).Op("==").Nil()).Block(jen.Return(jen.Nil(), s.qual(model.DurablePath, "ErrNoClient"))),
			jen.Add(queue).Op(":=").Op("&").Add(q.instance(s, q.Queue.Name), lines(fields...)),
			jen.If(jen.Add(err).Op(":=").Add(runner).Dot("Register").Call(handlers...), jen.Add(err).Op("!=").Nil()).
				Block(jen.Return(jen.Nil(), err)),
			jen.Return(queue, jen.Nil()),
		)
}

func (q *queue) method(m *model.Method) jen.Code {
	c := q.newCall(m)
	defer c.close()
	receiver := c.variable("q", "queue")
	params := c.signature()
	if m.Context < 0 {
		params = slices.Insert(params, 0, jen.Code(jen.Add(c.ctx, q.top.context())))
	}
	var values []jen.Code
	for i, field := range argsFields(m) {
		if i != m.Context {
			values = append(values, keyed(field, c.params[i]))
		}
	}
	setup, charges := c.charges(slices.Concat(m.Charges, m.Durable.Keys))
	args := append([]jen.Code{c.ctx, q.instance(c.scope, m.Durable.Args).Values(values...)}, charges...)

	intro := fmt.Sprintf("%s queues a call of [%s.%[1]s], which is stored by the time it returns.", m.Name, q.Name)
	return comment(append([]string{intro}, m.DescribePolicy("The call", m.Durable.Policy)...)...).
		Func().Params(jen.Add(receiver).Op("*").Add(q.instance(q.top, q.Queue.Name))).Id(m.Name).Params(params...).
		Params(q.top.qual(model.DurablePath, "ID"), jen.Error()).
		Block(append(setup, jen.Return(jen.Add(receiver).Dot(q.handlers[m]).Dot("Enqueue").Call(args...)))...)
}

func (q *queue) argsStruct(m *model.Method) jen.Code {
	var fields []jen.Code
	for i, field := range argsFields(m) {
		if p := m.Params[i]; i != m.Context {
			fields = append(fields, jen.Id(field).Add(q.top.typ(p.Type)).Tag(map[string]string{"json": p.Name}))
		}
	}
	return commentf("%s holds the stored arguments of %s.", m.Durable.Args, m.Name).Type().Add(q.generic(m.Durable.Args)).Struct(fields...)
}

// argsFields names a field for each parameter but the context.
func argsFields(m *model.Method) []string {
	names, fields := fieldNames{}, make([]string, len(m.Params))
	for i, p := range m.Params {
		if i != m.Context {
			fields[i] = names.addExported(p.Label)
		}
	}
	return fields
}
