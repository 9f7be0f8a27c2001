package replay

import (
	"math"
	"reflect"
)

// A reference identifies a pointer, a slice or a map.
type reference struct {
	address uintptr
	length  int
	of      reflect.Type
}

func isReference(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice || v.Kind() == reflect.Map
}

func referenceTo(v reflect.Value) reference {
	ref := reference{address: v.Pointer(), of: v.Type()}
	if v.Kind() == reflect.Slice {
		ref.length = v.Len()
	}
	return ref
}

// concrete looks inside an interface.
func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}

// detach returns what a variable holds now, whatever is assigned to it later.
func detach(v reflect.Value) reflect.Value { return reflect.ValueOf(v.Interface()) }

// clone makes a shallow copy, whose parts can be set.
func clone(v reflect.Value) reflect.Value {
	var c reflect.Value
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		c = reflect.New(t.Elem()).Convert(t)
		c.Elem().Set(v.Elem())
	case reflect.Slice:
		c = reflect.MakeSlice(t, v.Len(), v.Len())
		reflect.Copy(c, v)
	case reflect.Map:
		c = reflect.MakeMapWithSize(t, v.Len())
		for key, value := range v.Seq2() {
			c.SetMapIndex(key, value)
		}
	default:
		c = reflect.New(t).Elem()
		c.Set(v)
	}
	return c
}

// identical is == for values of any type. It follows no reference, and tells
// functions apart by their code.
func identical(a, b reflect.Value) bool {
	if a, b = concrete(a), concrete(b); !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	switch a.Kind() {
	case reflect.Func, reflect.Map, reflect.Slice:
		return referenceTo(a) == referenceTo(b)
	case reflect.Float32, reflect.Float64:
		return math.Float64bits(a.Float()) == math.Float64bits(b.Float()) // so that NaN equals itself
	case reflect.Array:
		return sameElements(a, b)
	case reflect.Struct:
		for i := range a.NumField() {
			if !identical(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	}
	return a.Equal(b)
}

func sameElements(a, b reflect.Value) bool {
	for i := range a.Len() {
		if !identical(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

// A copied is a pointer, slice or map that an attempt got in place of the original.
// The attempt has after, and before keeps what that held at first.
type copied struct{ original, before, after reflect.Value }

// writeBack passes on what the attempt wrote into its copy. It writes nothing else,
// so calls may share an argument that they only read.
func (c copied) writeBack() {
	switch c.after.Kind() {
	case reflect.Pointer:
		merge(c.original.Elem(), c.before.Elem(), c.after.Elem())
	case reflect.Slice:
		mergeElements(c.original, c.before, c.after)
	default:
		for _, key := range c.changedKeys() {
			c.original.SetMapIndex(key, c.after.MapIndex(key)) // the zero Value deletes
		}
	}
}

func (c copied) changedKeys() (keys []reflect.Value) {
	for key, value := range c.after.Seq2() {
		if old := c.before.MapIndex(key); !old.IsValid() || !identical(old, value) {
			keys = append(keys, key)
		}
	}
	for key := range c.before.Seq() {
		if !c.after.MapIndex(key).IsValid() {
			keys = append(keys, key)
		}
	}
	return keys
}

func merge(original, before, after reflect.Value) {
	switch {
	case identical(before, after):
	case after.Kind() == reflect.Array:
		mergeElements(original, before, after)
	case after.Kind() == reflect.Struct:
		mergeStruct(original, before, after)
	default:
		original.Set(after)
	}
}

func mergeElements(original, before, after reflect.Value) {
	for i := range after.Len() {
		merge(original.Index(i), before.Index(i), after.Index(i))
	}
}

func mergeStruct(original, before, after reflect.Value) {
	fields := traitsOf(after.Type()).fields
	for _, f := range fields {
		if !f.exported && !identical(before.FieldByIndex(f.index), after.FieldByIndex(f.index)) {
			// Only an assignment of the whole struct can set a private field.
			whole := clone(after)
			for _, kept := range fields {
				if kept.exported {
					whole.FieldByIndex(kept.index).Set(original.FieldByIndex(kept.index))
				}
			}
			original.Set(whole)
			break
		}
	}
	for _, f := range fields {
		if f.exported {
			merge(original.FieldByIndex(f.index), before.FieldByIndex(f.index), after.FieldByIndex(f.index))
		}
	}
}
