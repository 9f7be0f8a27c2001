package emit

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/retry"
)

// literal keeps a lone field on the line.
func literal(fields []jen.Code) jen.Code {
	if len(fields) == 1 {
		return jen.Values(fields...)
	}
	return lines(fields...)
}

// keyedFields spells the fields of a struct literal. Variables for what they share with
// other methods are named after owner if need be.
func (c *constructor) keyedFields(owner string, fields []model.Field) (codes []jen.Code) {
	for _, f := range fields {
		if f.Code != nil {
			codes = append(codes, keyed(f.Name, c.value(owner, f.Code)))
		}
	}
	return codes
}

// policy is the braces of a retry.Policy or a retry.Schedule. It always states Max, as
// the default of a directive is not the zero value.
func (c *constructor) policy(owner string, p *model.Policy) jen.Code {
	fields := c.keyedFields(owner, p.Fields())
	if p.Find("max") == nil {
		maxField := keyed("Max", jen.Lit(retry.DefaultMax))
		if p.Inherit {
			maxField = keyed("Inherit", jen.True())
		}
		if p.Find("when") != nil {
			fields = slices.Insert(fields, 1, maxField)
		} else {
			fields = slices.Insert(fields, 0, maxField)
		}
	}
	if len(p.Schedules) > 0 {
		fields = append(fields, keyed("Schedules", c.schedules(owner, p)))
	}
	return literal(fields)
}

func (c *constructor) schedules(owner string, p *model.Policy) jen.Code {
	var list []jen.Code
	for _, schedule := range p.Schedules {
		list = append(list, c.policy(owner, schedule))
	}
	if list == nil {
		return jen.Nil()
	}
	return jen.Index().Add(c.qual(model.RetryPath, "Schedule"), literal(list))
}

// rule is the braces of a freq.Rule.
func (c *constructor) rule(r *model.Rule) jen.Code {
	return lines(append([]jen.Code{keyed("Name", jen.Lit(r.Name))}, c.keyedFields("", r.Fields())...)...)
}

func (c *constructor) values(owner string, list []model.Expr) (codes []jen.Code) {
	for _, e := range list {
		codes = append(codes, c.value(owner, e))
	}
	return codes
}

func (c *constructor) value(owner string, e model.Expr) jen.Code {
	switch e := e.(type) {
	case nil:
		return jen.Nil()
	case bool, int, string:
		return jen.Lit(e)
	case float64:
		return jen.Id(strconv.FormatFloat(e, 'g', -1, 64))
	case time.Duration:
		return c.duration(e)
	case types.Object:
		return c.object(e)
	case model.Name:
		if e.Path == "" {
			return c.id(e.Name)
		}
		return c.qual(e.Path, e.Name)
	case model.Call:
		return jen.Add(c.value(owner, e.Func)).Call(c.values(owner, e.Args)...)
	case model.Instance:
		arg := c.object(e.Type)
		if e.Pointer {
			arg = jen.Op("*").Add(arg)
		}
		return jen.Add(c.value(owner, e.Func)).Types(arg)
	case model.Address:
		return jen.Op("&").Add(c.object(e.Of))
	case model.Conditions:
		list := jen.Index().Add(c.qual(model.RetryPath, "Condition"))
		if len(e) > 3 {
			return list.Add(lines(c.values(owner, e)...))
		}
		return list.Values(c.values(owner, e)...)
	case model.BeforeMethod:
		ctx := c.shared("ctx", "ctx")
		return jen.Func().Params(jen.Add(ctx, c.context()), jen.Id("_").Add(c.qual(model.RetryPath, "Attempt"))).Error().
			Values(jen.Return(c.member(jen.Add(c.wrapped), ctx).Dot(string(e)).Call(ctx)))
	case *model.State:
		return c.state(owner, e)
	}
	panic(fmt.Sprintf("emit: no spelling for a %T", e))
}

func (c *constructor) state(owner string, s *model.State) jen.Code {
	return c.use(c.states[s], model.Untitle(s.Type), owner+s.Type, func() jen.Code {
		fresh := jen.Op("&").Add(c.qual(model.RetryPath, s.Type)).Values(c.keyedFields(owner, s.Fields)...)
		if s.GroupID == "" {
			return fresh
		}
		return c.qual(model.WrapPath, "Shared").Call(c.builder, jen.Lit(s.GroupID), fresh)
	})
}

var units = []struct {
	name string
	size time.Duration
}{
	{"Hour", time.Hour}, {"Minute", time.Minute}, {"Second", time.Second},
	{"Millisecond", time.Millisecond}, {"Microsecond", time.Microsecond}, {"Nanosecond", time.Nanosecond},
}

// duration uses the largest unit that divides d.
func (s *scope) duration(d time.Duration) jen.Code {
	for _, unit := range units {
		switch {
		case d == unit.size:
			return s.qual("time", unit.name)
		case d != 0 && d%unit.size == 0:
			return jen.Id(strconv.FormatInt(int64(d/unit.size), 10)).Op("*").Add(s.qual("time", unit.name))
		}
	}
	return jen.Lit(0)
}
