package emit

import (
	"go/token"
	"maps"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// spec is the wrap.Spec of a method.
func (c *constructor) spec(m *model.Method) jen.Code {
	owner := model.Untitle(m.Name)
	fields := []jen.Code{keyed("Name", jen.Lit(m.Name))}
	flag := func(name string, set bool) {
		if set {
			fields = append(fields, keyed(name, jen.True()))
		}
	}
	if m.Policy != nil {
		fields = append(fields, keyed("Policy", c.use(c.policies[m.Policy], "policy", owner+"Policy", func() jen.Code {
			return jen.Op("&").Add(c.qual(model.RetryPath, "Policy"), c.policy(owner, m.Policy))
		})))
	}
	if m.Charges != nil {
		fields = append(fields, keyed("Rules", c.ruleList(owner, m.Charges)))
	}
	fields = append(fields, c.resultReaders(m)...)
	flag("Costed", m.HasContext() && slices.ContainsFunc(m.Charges, func(charge model.Charge) bool { return charge.Cost != nil }))
	flag("Hedged", m.Hedged)
	flag("NoContext", !m.HasContext())
	flag("Streaming", m.Streaming)
	if m.Durable != nil {
		fields = append(fields, keyed("Queued", c.queued(owner, m.Durable)))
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
		preferred := "rule"
		if rule.Named && token.IsIdentifier(rule.Name) {
			preferred = model.Untitle(rule.Name) + "Rule"
		}
		rules = append(rules, c.use(c.rules[rule], preferred, owner+"Rule", func() jen.Code { return c.qual(model.FreqPath, "Rule").Add(c.rule(rule)) }))
	}
	list := jen.Index().Add(c.qual(model.FreqPath, "Rule"))
	if inPlace && len(rules) > 1 {
		return list.Add(lines(rules...))
	}
	return list.Values(rules...)
}

// resultReaders are the fields for the functions that are given a call's outcome.
func (c *constructor) resultReaders(m *model.Method) (fields []jen.Code) {
	switch {
	case m.Inspector == nil:
	case m.Inspector.Takes == model.NoResult:
		fields = append(fields, keyed("InspectError", c.object(m.Inspector.Func)))
	default:
		fields = append(fields, keyed("Inspect", c.resultFunc(m, m.Inspector, true, jen.Error())))
	}
	if m.Until != nil {
		fields = append(fields, keyed("Until", c.resultFunc(m, m.Until, false, c.id("bool"))))
	}

	var settles, reports []jen.Code
	reportTypes := func() jen.Code { return jen.Params(c.qual(model.FreqPath, "Report"), c.id("bool")) }
	for _, charge := range m.Charges {
		name := jen.Lit(charge.Rule.Name).Op(":")
		if operand := m.Settles[charge.Rule]; operand != nil {
			settles = append(settles, jen.Add(name, c.settleFunc(c.scope, m, *operand)))
		}
		if fn := m.Reports[charge.Rule]; fn != nil {
			reports = append(reports, jen.Add(name, c.resultFunc(m, fn, false, reportTypes())))
		}
	}
	byRule := func(results jen.Code, entries []jen.Code) jen.Code {
		return jen.Map(c.id("string")).Func().Params(c.result(c.scope, m)).Add(results, lines(entries...))
	}
	if settles != nil {
		fields = append(fields, keyed("Settle", byRule(c.id("int64"), settles)))
	}
	if reports != nil {
		fields = append(fields, keyed("Follow", byRule(reportTypes(), reports)))
	}
	return fields
}

// resultFunc is fn as a function of the runtime's T, and perhaps of the error.
func (c *constructor) resultFunc(m *model.Method, fn *model.ResultFunc, takesError bool, results jen.Code) jen.Code {
	if fn.Takes == model.ExactResult {
		return c.object(fn.Func)
	}
	inner := c.newScope()
	res := inner.variable("res", "result")
	first := jen.Add(res)
	if m.ResultStruct != "" {
		first.Dot(resultFields(m)[0])
	}
	params, args := []jen.Code{jen.Add(res, c.result(c.scope, m))}, []jen.Code{first}
	if takesError {
		err := inner.variable("err", "failure")
		params, args = append(params, jen.Add(err).Error()), append(args, err)
	}
	call := inner.object(fn.Func).Call(args...)
	maps.Copy(c.used, inner.used) // the constructor's variables must not hide fn either
	inner.close()
	return jen.Func().Params(params...).Add(results).Block(jen.Return(call))
}

// queued is the function that applies a method's durable lines to its queued policy.
func (c *constructor) queued(owner string, d *model.Durable) jen.Code {
	policy := jen.Op("*").Add(c.qual(model.RetryPath, "Policy"))
	if d.Changes.Fields() == nil && !d.OwnSchedules {
		return jen.Func().Params(policy).Block()
	}
	param := c.shared("p", "queued")
	var assignments []jen.Code
	for _, f := range d.Changes.Fields() {
		assignments = append(assignments, jen.Add(param).Dot(f.Name).Op("=").Add(c.value(owner, f.Code)))
	}
	if d.OwnSchedules {
		assignments = append(assignments, jen.Add(param).Dot("Schedules").Op("=").Add(c.schedules(owner, d.Policy)))
	}
	return jen.Func().Params(jen.Add(param, policy)).Block(assignments...)
}
