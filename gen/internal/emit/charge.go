package emit

import (
	"maps"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// charges returns the arguments for some charges, and the statements that work them
// out.
func (c *call) charges(charges []model.Charge) (setup, args []jen.Code) {
	for len(charges) > 0 && isPlain(charges[len(charges)-1]) {
		charges = charges[:len(charges)-1]
	}
	for _, charge := range charges {
		value := c.charge(charge)
		if guards := guardsOf(charge); guards != nil {
			variable := c.variable("charge", "charge")
			setup, value = append(setup, c.guard(variable, value, guards)...), variable
		}
		args = append(args, value)
	}
	return setup, args
}

func isPlain(charge model.Charge) bool { return charge.Key == nil && charge.Cost == nil }

func (c *call) charge(charge model.Charge) jen.Code {
	if isPlain(charge) {
		return c.qual(model.FreqPath, "Charge").Values()
	}
	var (
		name string
		args []jen.Code
	)
	if charge.Key != nil {
		name = "Key"
	}
	if charge.Cost != nil {
		name, args = name+"Cost", append(args, c.operand(*charge.Cost))
	}
	for _, part := range charge.Key {
		args = append(args, c.operand(part))
	}
	return c.qual(model.FreqPath, name).Call(args...)
}

func guardsOf(charge model.Charge) (guards []model.Source) {
	operands := slices.Clone(charge.Key)
	if charge.Cost != nil {
		operands = append(operands, *charge.Cost)
	}
	for _, operand := range operands {
		for _, guard := range operand.Guards {
			if !slices.ContainsFunc(guards, func(other model.Source) bool { return other.String() == guard.String() }) {
				guards = append(guards, guard)
			}
		}
	}
	return guards
}

// guard sets variable to value, or to the charge that names the first nil.
func (c *call) guard(variable, value jen.Code, guards []model.Source) []jen.Code {
	missing := func(guard model.Source) jen.Code {
		return c.qual(model.FreqPath, "Missing").Call(jen.Lit(guard.String()))
	}
	assign := func(value jen.Code) jen.Code { return jen.Add(variable).Op("=").Add(value) }
	if len(guards) == 1 {
		return []jen.Code{
			jen.Add(variable).Op(":=").Add(missing(guards[0])),
			jen.If(c.expr(guards[0], c.params).Op("!=").Nil()).Block(assign(value)),
		}
	}
	var cases []jen.Code
	for _, guard := range guards {
		cases = append(cases, jen.Case(c.expr(guard, c.params).Op("==").Nil()).Block(assign(missing(guard))))
	}
	return []jen.Code{
		jen.Var().Add(variable, c.qual(model.FreqPath, "Charge")),
		jen.Switch().Block(append(cases, jen.Default().Block(assign(value)))...),
	}
}

// expr spells an expression over these variables.
func (s *scope) expr(e model.Source, variables []jen.Code) *jen.Statement {
	code := new(jen.Statement)
	for _, token := range e {
		switch {
		case token.Param > 0:
			code.Add(variables[token.Param-1])
		case token.Object == nil:
			code.Id(token.Text)
		case token.Object.Pkg() == nil:
			code.Add(s.id(token.Text))
		default:
			code.Add(s.object(token.Object))
		}
	}
	return code
}

func (c *call) operand(o model.Operand) jen.Code {
	const decimal = 10
	switch value := c.expr(o.Source, c.params); o.Form {
	case model.Constant:
		return jen.Lit(o.Number)
	case model.FromContext:
		return value.Call(c.callerContext())
	case model.NamedString:
		return c.id("string").Call(value)
	case model.Int:
		return c.qual("strconv", "Itoa").Call(value)
	case model.Int64:
		return c.qual("strconv", "FormatInt").Call(value, jen.Lit(decimal))
	case model.Signed:
		return c.qual("strconv", "FormatInt").Call(c.id("int64").Call(value), jen.Lit(decimal))
	case model.Unsigned:
		return c.qual("strconv", "FormatUint").Call(c.id("uint64").Call(value), jen.Lit(decimal))
	case model.Bool:
		return c.qual("strconv", "FormatBool").Call(value)
	case model.NamedBool:
		return c.qual("strconv", "FormatBool").Call(c.id("bool").Call(value))
	default:
		return value
	}
}

// settleFunc is the func(T) int64 of settle=, for use in the outer scope. A nil on the
// way gives 0, which keeps the estimate.
func (w *wrapper) settleFunc(outer *scope, m *model.Method, o model.Operand) jen.Code {
	s := w.newScope()
	res := s.variable("res", "result")
	first := jen.Add(res)
	if m.ResultStruct != "" {
		first.Dot(resultFields(m)[0])
	}
	var body []jen.Code
	for _, guard := range guardsOf(model.Charge{Cost: &o}) {
		body = append(body, jen.If(s.expr(guard, []jen.Code{first}).Op("==").Nil()).Block(jen.Return(jen.Lit(0))))
	}
	body = append(body, jen.Return(s.id("int64").Call(s.expr(o.Source, []jen.Code{first}))))
	maps.Copy(outer.used, s.used) // the outer variables must not hide these names either
	s.close()
	return jen.Func().Params(jen.Add(res, w.result(outer, m))).Int64().Block(body...)
}
