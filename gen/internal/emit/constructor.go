package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// A constructor emits NewXWrapper. What several methods share gets a variable.
type constructor struct {
	*wrapper
	*scope
	builder, wrapped jen.Code // its variables for these
	setup            []jen.Code
	policies         sharing[model.Policy]
	rules            sharing[model.Rule]
	states           sharing[model.State]
}

// sharing tracks which policies, rules or states several methods use.
type sharing[T any] map[*T]*share

type share struct {
	uses     int
	variable jen.Code
}

// count notes a use of value, and reports whether it is the first.
func (s sharing[T]) count(value *T) bool {
	if s[value] == nil {
		s[value] = new(share)
	}
	s[value].uses++
	return s[value].uses == 1
}

// use returns the value in place, or a variable that it declares on first use.
func (c *constructor) use(s *share, preferred, fallback string, value func() jen.Code) jen.Code {
	if s.uses == 1 {
		return value()
	}
	if s.variable == nil {
		code := value()
		s.variable = c.variable(preferred, fallback)
		c.setup = append(c.setup, jen.Add(s.variable).Op(":=").Add(code))
	}
	return s.variable
}

// constructors returns NewXWrapper, and for a pool also NewXPool and the function in
// which both end.
func (w *wrapper) constructors() []jen.Code {
	c := &constructor{
		wrapper: w, scope: w.newScope(),
		policies: sharing[model.Policy]{}, rules: sharing[model.Rule]{}, states: sharing[model.State]{},
	}
	defer c.close()
	c.countUses()
	c.wrapped = c.variable("next", "impl")
	opts := c.variable("opts", "options")
	c.builder = c.variable("b", "builder")

	label := jen.Lit(w.Original.Pkg().Name() + "." + w.Original.Name())
	checked := jen.Add(c.wrapped)
	if w.Pointer {
		checked = c.qual(model.WrapPath, "Struct").Call(c.wrapped)
	}
	newBuilder := c.qual(model.WrapPath, "NewBuilder").Call(label, checked, opts)
	options := jen.Add(opts).Op("...").Add(w.top.qual(model.WrapPath, "Option"))
	declare := func(name, doc string, params ...jen.Code) *jen.Statement {
		return comment(name, doc).Func().Add(w.generic(name)).Params(params...).Params(jen.Op("*").Add(w.instance(w.top, w.Name)), jen.Error())
	}
	single := declare(w.Constructor, "wraps next. Options can share a limiter, change the values below, and report what happens; a wrong one is an error.",
		jen.Add(c.wrapped, w.nextType(w.top)), options)
	if w.Pool == nil {
		return []jen.Code{single.Block(append([]jen.Code{jen.Add(c.builder).Op(":=").Add(newBuilder)}, c.body()...)...)}
	}

	build := func(args ...jen.Code) jen.Code { return jen.Return(w.instance(c.scope, w.Pool.Builder).Call(args...)) }
	members, choice := c.variable("members", "pool"), "A call goes to the first that is well and has quota left."
	if w.Pool.Spread {
		choice = "Calls are spread over those that are well, by the quota that each has left."
	}
	return []jen.Code{
		single.Block(build(newBuilder, jen.Add(w.fieldType(c.scope)).Values(c.wrapped))),
		declare(w.Pool.Constructor, "wraps several members as one. "+choice+" A retry goes to one that has not been tried.",
			jen.Add(members).Index().Add(w.top.qual(model.WrapPath, "Member")).Types(w.nextType(w.top)), options).
			Block(build(c.qual(model.WrapPath, "NewPoolBuilder").Call(label, jen.Lit(w.Pool.Spread), members, opts))),
		declare(w.Pool.Builder, "defines the methods, for one wrapped value or for several.",
			jen.Add(c.builder).Op("*").Add(w.top.qual(model.WrapPath, "Builder")), jen.Add(c.wrapped, w.fieldType(w.top))).
			Block(c.body()...),
	}
}

// body defines the methods on the builder, and returns the wrapper.
func (c *constructor) body() []jen.Code {
	fields := []jen.Code{keyed(c.next, c.wrapped)}
	for _, m := range c.Methods {
		if m.Wrapped() {
			fields = append(fields, keyed(c.fields[m], c.qual(model.WrapPath, "Define").Call(c.builder, c.spec(m))))
		}
	}
	return append(c.setup, jen.Return(c.qual(model.WrapPath, "Finish").Call(c.builder, jen.Op("&").Add(c.instance(c.scope, c.Name), lines(fields...)))))
}

// countUses counts how often spec will write each value, so that one which is used
// more than once can get a variable.
func (c *constructor) countUses() {
	for _, m := range c.Methods {
		if m.Policy != nil && c.policies.count(m.Policy) {
			c.countStates(m.Policy.Settings, m.Policy.Schedules)
		}
		if d := m.Durable; d != nil && d.OwnSchedules {
			c.countStates(d.Changes, d.Policy.Schedules)
		} else if d != nil {
			c.countStates(d.Changes, nil)
		}
		for _, charge := range m.Charges {
			c.rules.count(charge.Rule)
		}
	}
}

func (c *constructor) countStates(settings model.Settings, schedules []*model.Policy) {
	for _, f := range settings.Fields() {
		if state, ok := f.Code.(*model.State); ok {
			c.states.count(state)
		}
	}
	for _, schedule := range schedules {
		c.countStates(schedule.Settings, nil)
	}
}
