package failure

import "reflect"

// A path leads through exported fields and pointers. The nil path leads nowhere.
type path []int

// find returns the path of the named fields, if it ends in an accepted type.
func find(t reflect.Type, accept func(reflect.Type) bool, names ...string) path {
	var p path
	for _, name := range names {
		if t = indirect(t); t.Kind() != reflect.Struct {
			return nil
		}
		field, ok := t.FieldByName(name)
		if !ok || !field.IsExported() {
			return nil
		}
		p, t = append(p, field.Index...), field.Type
	}
	if !accept(indirect(t)) {
		return nil
	}
	return p
}

// appendPath appends those of the paths that lead somewhere.
func appendPath(list []path, paths ...path) []path {
	for _, p := range paths {
		if p != nil {
			list = append(list, p)
		}
	}
	return list
}

// in returns the value that p leads to from v, or false if there is a nil on the way.
func (p path) in(v reflect.Value) (reflect.Value, bool) {
	if p == nil {
		return reflect.Value{}, false
	}
	for _, i := range p {
		if v = reflect.Indirect(v); !v.IsValid() {
			return v, false
		}
		v = v.Field(i)
	}
	v = reflect.Indirect(v)
	return v, v.IsValid()
}

// text returns the string that p leads to from v, or "".
func (p path) text(v reflect.Value) string {
	if v, ok := p.in(v); ok {
		return v.String()
	}
	return ""
}

// elem returns the element type of the slice that p leads to from t.
func (p path) elem(t reflect.Type) reflect.Type {
	return indirect(indirect(t).FieldByIndex(p).Type).Elem()
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func is[T any](t reflect.Type) bool { return t == reflect.TypeFor[T]() }
func isInt(t reflect.Type) bool     { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64 }
func isString(t reflect.Type) bool  { return t.Kind() == reflect.String }
func isSlice(t reflect.Type) bool   { return t.Kind() == reflect.Slice }
