// Package emit writes the Go source of a checked model.
package emit

import (
	"bytes"
	"go/token"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// File returns the formatted source of a generated file that starts with header.
func File(header string, file *model.File) ([]byte, error) {
	imports := newImports(file)
	top := &scope{imports: imports, used: map[string]bool{}}
	decls := []jen.Code{
		comment("If this does not compile, the retrygen runtime does not match the retrygen that wrote this file. " +
			"Use one version of both, and run go generate.").
			Const().Id("_").Op("=").Add(top.qual(model.WrapPath, "SupportsVersion2")),
	}
	for _, w := range file.Wrappers {
		decls = append(decls, newWrapper(top, w).declarations()...)
	}

	out := jen.NewFile(file.Package.Name())
	out.HeaderComment(header)
	if file.Constraint != "" {
		out.HeaderComment("//go:build " + file.Constraint)
	}
	out.Add(imports.declaration())
	for _, decl := range decls {
		out.Line().Add(decl)
	}
	var source bytes.Buffer
	err := out.Render(&source)
	return source.Bytes(), err
}

// A wrapper emits what one interface or struct gives.
type wrapper struct {
	*model.Wrapper
	top        *scope // for code outside function bodies
	typeParams []string
	next       string                   // the field that holds the wrapped value
	fields     map[*model.Method]string // for wrapped methods
}

func newWrapper(top *scope, source *model.Wrapper) *wrapper {
	w := &wrapper{Wrapper: source, top: top, typeParams: typeParamNames(source), fields: map[*model.Method]string{}}
	names := fieldNames{}
	for _, m := range w.Methods {
		names[m.Name] = true
		names[m.AsyncName()] = names[m.AsyncName()] || m.Async
	}
	w.next = w.field(w.Name, names, "next")
	for _, m := range w.Methods {
		if m.Wrapped() {
			w.fields[m] = w.field(w.Name, names, names.preferredFor(m.Name))
		}
	}
	return w
}

// field names a field of a generated type, on which the user may declare methods.
func (w *wrapper) field(owner string, names fieldNames, preferred string) string {
	return names.add(model.Unique(preferred, func(name string) bool { return names[name] || w.top.imports.file.Declared(owner+"."+name) }))
}

// typeParamNames also names the blank ones, which generated code has to pass on.
func typeParamNames(w *model.Wrapper) []string {
	var names []string
	for _, param := range w.TypeParams {
		names = append(names, param.Obj().Name())
	}
	for i, name := range names {
		if name == "_" {
			names[i] = model.Unique("_T", func(name string) bool { return slices.Contains(names, name) })
		}
	}
	return names
}

func (w *wrapper) declarations() []jen.Code {
	decls := []jen.Code{w.structType()}
	if !w.Pointer {
		decls = append(decls, w.assertion())
	}
	decls = append(decls, w.constructors()...)
	for _, m := range w.Methods {
		decls = append(decls, w.method(m))
		if m.Async {
			decls = append(decls, w.asyncMethod(m))
		}
		if m.ResultStruct != "" {
			decls = append(decls, w.resultStruct(m))
		}
	}
	if w.ForwardsIdle {
		decls = append(decls, w.closeIdleConnections())
	}
	if w.Queue != nil {
		decls = append(decls, w.queueDeclarations()...)
	}
	return decls
}

func (w *wrapper) structType() jen.Code {
	fields := []jen.Code{jen.Id(w.next).Add(w.fieldType(w.top))}
	for _, m := range w.Methods {
		if m.Wrapped() {
			fields = append(fields, jen.Id(w.fields[m]).Op("*").Add(w.top.qual(model.WrapPath, "Method")).Types(w.result(w.top, m)))
		}
	}
	wrapped := "another [" + w.Original.Name() + "]"
	switch {
	case token.IsExported(w.Name) && !w.Original.Exported():
		wrapped = "the value that it wraps"
	case w.Pointer:
		wrapped = "the methods of [" + w.Original.Name() + "]"
	}
	return commentf("%s adds retries and limits to %s. Goroutines may share it.", w.Name, wrapped).
		Type().Add(w.generic(w.Name)).Struct(fields...)
}

// nextType is the type of the wrapped value.
func (w *wrapper) nextType(s *scope) *jen.Statement {
	if w.Pointer {
		return jen.Op("*").Add(w.instance(s, w.Original.Name()))
	}
	return w.instance(s, w.Original.Name())
}

// assertion breaks the build when the interface changes and the output does not.
func (w *wrapper) assertion() jen.Code {
	check := jen.Var().Id("_").Add(w.instance(w.top, w.Original.Name())).Op("=").
		Parens(jen.Op("*").Add(w.instance(w.top, w.Name))).Call(jen.Nil())
	if w.typeParams == nil {
		return check
	}
	return jen.Func().Add(w.generic("_")).Params().Block(check)
}

func (w *wrapper) newScope() *scope {
	s := &scope{imports: w.top.imports, byName: map[string]jen.Code{}, used: map[string]bool{"error": true, "nil": true, "true": true}}
	for _, name := range w.typeParams {
		s.used[name] = true
	}
	return s
}

// generic declares name with the wrapped type's type parameters.
func (w *wrapper) generic(name string) *jen.Statement {
	var params []jen.Code
	for i, param := range w.TypeParams {
		constraint := w.top.typ(param.Constraint())
		if strings.HasPrefix(param.Constraint().String(), "*") { // [P *T] would read as an array
			constraint = jen.Id("interface{").Add(constraint).Id("}")
		}
		params = append(params, jen.Id(w.typeParams[i]).Add(constraint))
	}
	return jen.Id(name).Types(params...)
}

// instance refers to what generic declared.
func (w *wrapper) instance(s *scope, name string) *jen.Statement {
	var args []jen.Code
	for _, param := range w.typeParams {
		args = append(args, jen.Id(param))
	}
	return s.id(name).Types(args...)
}

// lines is a composite literal's braces, with one element a line.
func lines(elements ...jen.Code) jen.Code {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, elements...)
}

func keyed(key string, value jen.Code) jen.Code { return jen.Id(key).Op(":").Add(value) }
