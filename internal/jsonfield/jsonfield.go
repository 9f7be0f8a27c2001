// Package jsonfield says what encoding/json does with a struct's field. The generator, which
// sees types through go/types, and the runtime, which sees them through reflect, both ask here.
package jsonfield

import (
	"cmp"
	"reflect"
	"strings"
)

// A Role is what JSON does with a field.
type Role int

// The roles of a field.
const (
	Keyed      Role = iota // stored under a key
	Inlined                // an embedded struct, whose fields join those of the outer one
	Excluded               // tagged json:"-"
	Unexported             // out of JSON's reach
)

// A Field is the part of a field's declaration that JSON looks at.
type Field struct {
	Name         string
	Tag          reflect.StructTag
	Exported     bool
	EmbedsStruct bool // it is an embedded struct, or an embedded pointer to one
}

// Of describes a field that reflect has found.
func Of(f reflect.StructField) Field {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return Field{Name: f.Name, Tag: f.Tag, Exported: f.IsExported(), EmbedsStruct: f.Anonymous && t.Kind() == reflect.Struct}
}

// Role returns what JSON does with the field, and its key if it is [Keyed].
func (f Field) Role() (role Role, key string) {
	tag := f.Tag.Get("json")
	key, _, _ = strings.Cut(tag, ",")
	switch {
	case tag == "-":
		return Excluded, ""
	case !f.Exported && !f.EmbedsStruct:
		return Unexported, ""
	case f.EmbedsStruct && key == "":
		return Inlined, ""
	}
	return Keyed, cmp.Or(key, f.Name)
}
