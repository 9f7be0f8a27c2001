package emit

import (
	"go/token"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A constructor emits NewXWrapper. What several methods share gets a variable.
type constructor struct {
	*wrapper
	*scope
	setup    []jen.Code
	policies sharing[model.Policy]
	rules    sharing[model.Rule]
	budgets  sharing[retry.Budget]
	breakers sharing[retry.Breaker]
}

// sharing tracks the values of one kind.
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
func (c *constructor) use(s *share, wish, fallback string, value func() jen.Code) jen.Code {
	if s.uses == 1 {
		return value()
	}
	if s.variable == nil {
		code := value()
		s.variable = c.variable(wish, fallback)
		c.setup = append(c.setup, jen.Add(s.variable).Op(":=").Add(code))
	}
	return s.variable
}

func (w *wrapper) constructor() jen.Code {
	c := &constructor{
		wrapper: w, scope: w.newScope(),
		policies: sharing[model.Policy]{}, rules: sharing[model.Rule]{},
		budgets: sharing[retry.Budget]{}, breakers: sharing[retry.Breaker]{},
	}
	defer c.close()
	c.countUses()
	next, opts, b := c.variable("next", "impl"), c.variable("opts", "options"), c.variable("b", "builder")

	fields := []jen.Code{keyed(w.next, next)}
	for _, m := range w.Methods {
		if m.Wrapped() {
			fields = append(fields, keyed(w.fields[m], c.qual(model.WrapPath, "Define").Call(b, c.spec(m))))
		}
	}
	label := w.Interface.Pkg().Name() + "." + w.Interface.Name()
	body := []jen.Code{jen.Add(b).Op(":=").Add(c.qual(model.WrapPath, "NewBuilder")).Call(jen.Lit(label), next, opts)}
	body = append(body, c.setup...)
	body = append(body, jen.Return(c.qual(model.WrapPath, "Finish").Call(b, jen.Op("&").Add(w.instance(c.scope, w.Name), lines(fields...)))))

	return commentf("%s wraps next. Options can share a limiter, change the values below, and report what happens; a wrong one is an error.", w.Constructor).
		Func().Add(w.generic(w.Constructor)).
		Params(jen.Add(next, w.nextType(w.top)), jen.Add(opts).Op("...").Add(w.top.qual(model.WrapPath, "Option"))).
		Params(jen.Op("*").Add(w.instance(w.top, w.Name)), jen.Error()).
		Block(body...)
}

func (c *constructor) countUses() {
	for _, m := range c.Methods {
		if m.Policy != nil && c.policies.count(m.Policy) {
			c.budgets.count(m.Policy.Values.Budget)
			c.breakers.count(m.Policy.Values.Breaker)
		}
		if d := m.Durable; d != nil && slices.Contains(d.Policy.Words, "budget") {
			c.budgets.count(d.Policy.Values.Budget)
		}
		if d := m.Durable; d != nil && slices.Contains(d.Policy.Words, "breaker") {
			c.breakers.count(d.Policy.Values.Breaker)
		}
		for _, charge := range m.Charges {
			c.rules.count(charge.Rule)
		}
	}
}

func (c *constructor) spec(m *model.Method) jen.Code {
	owner := model.Untitle(m.Name)
	fields := []jen.Code{keyed("Name", jen.Lit(m.Name))}
	if m.Policy != nil {
		policy := c.use(c.policies[m.Policy], "policy", owner+"Policy", func() jen.Code { return c.policy(owner, m.Policy) })
		fields = append(fields, keyed("Policy", policy))
	}
	if m.Charges != nil {
		fields = append(fields, keyed("Rules", c.ruleList(owner, m.Charges)))
	}
	if m.Inspector != nil {
		fields = append(fields, c.inspector(m))
	}
	if !m.HasContext() {
		fields = append(fields, keyed("NoContext", jen.True()))
	}
	if m.Streaming {
		fields = append(fields, keyed("Streaming", jen.True()))
	}
	if m.Durable != nil {
		fields = append(fields, keyed("Queued", c.queued(owner, m.Durable.Policy)))
	}
	return c.qual(model.WrapPath, "Spec").Types(c.result(c.scope, m)).Add(lines(fields...))
}

func (c *constructor) ruleList(owner string, charges []model.Charge) jen.Code {
	var rules []jen.Code
	inPlace := false
	for _, charge := range charges {
		rule := charge.Rule
		if c.rules[rule].uses == 1 {
			rules, inPlace = append(rules, c.rule(rule)), true
			continue
		}
		wish := "rule"
		if rule.Named && token.IsIdentifier(rule.Name) {
			wish = model.Untitle(rule.Name) + "Rule"
		}
		rules = append(rules, c.use(c.rules[rule], wish, owner+"Rule", func() jen.Code { return c.qual(model.FreqPath, "Rule").Add(c.rule(rule)) }))
	}
	list := jen.Index().Add(c.qual(model.FreqPath, "Rule"))
	if inPlace && len(rules) > 1 {
		return list.Add(lines(rules...))
	}
	return list.Values(rules...)
}

func (c *constructor) inspector(m *model.Method) jen.Code {
	switch m.Inspector.Form {
	case model.InspectError:
		return keyed("InspectError", c.object(m.Inspector.Func))
	case model.InspectResult:
		return keyed("Inspect", c.object(m.Inspector.Func))
	}
	inner := c.newScope()
	res, err := inner.variable("res", "result"), inner.variable("err", "failure")
	first := jen.Add(res)
	if m.ResultStruct != "" {
		first.Dot(resultFields(m)[0])
	}
	call := inner.object(m.Inspector.Func).Call(first, err)
	inner.close()
	c.object(m.Inspector.Func) // the constructor's variables must not hide it either
	return keyed("Inspect", jen.Func().Params(jen.Add(res, c.result(c.scope, m)), jen.Add(err).Error()).Error().Block(jen.Return(call)))
}

// queued sets a durable line's words.
func (c *constructor) queued(owner string, p *model.Policy) jen.Code {
	policy := jen.Op("*").Add(c.qual(model.RetryPath, "Policy"))
	if p.Words == nil {
		return jen.Func().Params(policy).Block()
	}
	param := c.shared("p", "queued")
	var assignments []jen.Code
	for _, word := range p.Words {
		field, value := c.policyField(owner, p, word)
		assignments = append(assignments, jen.Add(param).Dot(field).Op("=").Add(value))
	}
	return jen.Func().Params(jen.Add(param, policy)).Block(assignments...)
}
