package emit

import (
	"cmp"
	"go/token"
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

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
