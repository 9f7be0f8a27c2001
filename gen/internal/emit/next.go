package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// This file reaches the wrapped value, of which a pool has several.

// fieldType is the type of the field that holds the wrapped value.
func (w *wrapper) fieldType(s *scope) *jen.Statement {
	if w.Pool == nil {
		return w.nextType(s)
	}
	return s.qual(model.WrapPath, "Pool").Types(w.nextType(s))
}

// member is the value in that field which the attempt with this context is to call.
func (w *wrapper) member(field *jen.Statement, ctx jen.Code) *jen.Statement {
	if w.Pool == nil {
		return field
	}
	return field.Dot("For").Call(ctx)
}

// firstMember is the value to call outside an attempt, as for a fallback.
func (w *wrapper) firstMember(receiver jen.Code) *jen.Statement {
	field := jen.Add(receiver).Dot(w.next)
	if w.Pool == nil {
		return field
	}
	return field.Index(jen.Lit(0))
}

func (w *wrapper) closeIdleConnections() jen.Code {
	s := w.newScope()
	defer s.close()
	receiver := s.variable("w", "wrapper")
	field, forward := jen.Add(receiver).Dot(w.next), s.qual(model.WrapPath, "CloseIdleConnections")
	var body jen.Code
	if w.Pool == nil {
		body = forward.Call(field)
	} else {
		next := s.variable("next", "member")
		body = jen.For(jen.List(jen.Id("_"), next).Op(":=").Range().Add(field)).Block(forward.Call(next))
	}
	return comment("CloseIdleConnections closes those of the wrapped transport, if it can.").
		Func().Params(jen.Add(receiver).Op("*").Add(w.instance(w.top, w.Name))).Id("CloseIdleConnections").Params().Block(body)
}
