package durable

import (
	"bytes"
	"fmt"
	"reflect"
	"time"
)

// difference finds the first place where a value and its copy from JSON differ. It is stricter
// than comparing their JSON, which hides what was dropped, and more lenient than
// reflect.DeepEqual: an empty slice or map equals a nil one, and a type that encodes itself
// is judged by what it shows.
func difference(a, b reflect.Value, depth int) (path string, differs bool) {
	if depth++; depth > maxDepth {
		return "", true
	}
	if a.CanInterface() {
		if equal, ok := equalByMethod(a, b); ok {
			return "", !equal
		}
		if a.Kind() == reflect.Struct && encodesItself(a.Type()) {
			// JSON that the zero value has too, such as a mask over a secret, proves nothing.
			if data := jsonOf(a); !bytes.Equal(data, jsonOf(reflect.Zero(a.Type()))) {
				return opaqueDifference(a, b, data)
			}
		}
	}

	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		if a.IsNil() || b.IsNil() {
			return "", a.IsNil() != b.IsNil()
		}
		if a.Elem().Type() != b.Elem().Type() {
			return "", true
		}
		return difference(a.Elem(), b.Elem(), depth)
	case reflect.Struct:
		for i := range a.NumField() {
			if path, differs := difference(a.Field(i), b.Field(i), depth); differs {
				return "." + a.Type().Field(i).Name + path, true
			}
		}
	case reflect.Slice, reflect.Array:
		if a.Len() != b.Len() {
			return "", true
		}
		if a.Kind() == reflect.Slice && a.Type().Elem().Kind() == reflect.Uint8 {
			return "", !bytes.Equal(a.Bytes(), b.Bytes())
		}
		for i := range a.Len() {
			if path, differs := difference(a.Index(i), b.Index(i), depth); differs {
				return fmt.Sprintf("[%d]%s", i, path), true
			}
		}
	case reflect.Map:
		if a.Len() != b.Len() {
			return "", true
		}
		for key, elem := range a.Seq2() {
			other := b.MapIndex(key)
			if !other.IsValid() {
				return "", true
			}
			if path, differs := difference(elem, other, depth); differs {
				return "[key]" + path, true // the key itself is the caller's data
			}
		}
	case reflect.Func:
		return "", !a.IsNil() || !b.IsNil()
	default:
		return "", !a.Equal(b)
	}
	return "", false
}

// opaqueDifference compares two structs that encode themselves, the first as data. The copy
// must have the same JSON, and every exported field that was set must still be. It may hold
// them in another form, as when an SDK fills in a default.
func opaqueDifference(a, b reflect.Value, data []byte) (path string, differs bool) {
	for field, value := range a.Fields() {
		if field.IsExported() && !isEmpty(value) && isEmpty(b.FieldByIndex(field.Index)) {
			return "." + field.Name, true
		}
	}
	return "", data == nil || !bytes.Equal(data, jsonOf(b))
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

// jsonOf returns v's JSON, or nil if its methods fail or panic.
func jsonOf(v reflect.Value) []byte {
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	var data []byte
	if catch(func() (err error) { data, err = marshal(pointer.Interface()); return err }) != nil {
		return nil
	}
	return data
}

var timeType = reflect.TypeFor[time.Time]()

// equalByMethod asks a type that encodes itself, such as a time or a decimal, whether two forms
// are one value. It reports false for ok if the type has no Equal method.
func equalByMethod(a, b reflect.Value) (equal, ok bool) {
	if a.Kind() == reflect.Struct && a.CanConvert(timeType) {
		a, b = a.Convert(timeType), b.Convert(timeType)
	}
	if !encodesItself(a.Type()) {
		return false, false
	}
	method := a.MethodByName("Equal")
	signature := reflect.FuncOf([]reflect.Type{a.Type()}, []reflect.Type{reflect.TypeFor[bool]()}, false)
	if !method.IsValid() || method.Type() != signature {
		return false, false
	}
	return method.Call([]reflect.Value{b})[0].Bool(), true
}
