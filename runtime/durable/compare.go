package durable

import (
	"bytes"
	"fmt"
	"reflect"
	"time"
)

// difference finds the first place where a value and its copy from JSON differ. It is stricter
// than comparing their JSON, which hides what was dropped, and more lenient than
// reflect.DeepEqual: an empty slice or map equals a nil one, and a type that encodes itself may
// show that its copy is good, by its Equal method or else by its JSON.
func difference(a, b reflect.Value, depth int) (path string, differs bool) {
	if depth > maxDepth {
		return "", true
	}
	equal := equalMethod(a)
	if equal == nil && sameJSON(a, b) {
		return "", false
	}
	if path, differs = differenceInside(a, b, depth+1); differs && equal != nil && equal(b) {
		return "", false
	}
	return path, differs
}

func differenceInside(a, b reflect.Value, depth int) (path string, differs bool) {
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

// sameJSON reports whether b is a good copy of a struct that encodes itself: it has the same
// JSON, every exported field that was set still is, and nothing has been altered. It may hold
// them in another form, as when an SDK fills in a default.
func sameJSON(a, b reflect.Value) bool {
	if a.Kind() != reflect.Struct || !a.CanInterface() || !encodesItself(a.Type()) {
		return false
	}
	for field, value := range a.Fields() {
		if field.IsExported() && !isEmpty(value) && isEmpty(b.FieldByIndex(field.Index)) {
			return false
		}
	}
	if altered(a, b, 0) {
		return false
	}
	// JSON that the zero value has too, such as a mask over a secret, proves nothing.
	data := jsonOf(a)
	return data != nil && bytes.Equal(data, jsonOf(b)) && !bytes.Equal(data, jsonOf(reflect.Zero(a.Type())))
}

// altered reports whether a string or a number that is set in both a and b differs, as it does
// after a marshaller that masks or rounds. It follows no unexported reference, since what lies
// behind one is the type's own business.
func altered(a, b reflect.Value, depth int) bool {
	if a.Type() != b.Type() || a.IsZero() || b.IsZero() || a.CanConvert(timeType) {
		return false
	}
	switch kind := a.Kind(); {
	case depth > maxDepth:
		return true
	case kind == reflect.String, a.CanInt(), a.CanUint(), a.CanFloat():
		return !a.Equal(b)
	case kind == reflect.Struct:
		for i := range a.NumField() {
			if altered(a.Field(i), b.Field(i), depth+1) {
				return true
			}
		}
	case !a.CanInterface():
	case kind == reflect.Pointer, kind == reflect.Interface:
		return altered(a.Elem(), b.Elem(), depth+1)
	case kind == reflect.Slice, kind == reflect.Array:
		for i := range min(a.Len(), b.Len()) {
			if altered(a.Index(i), b.Index(i), depth+1) {
				return true
			}
		}
	case kind == reflect.Map:
		for key, elem := range a.Seq2() {
			if other := b.MapIndex(key); other.IsValid() && altered(elem, other, depth+1) {
				return true
			}
		}
	}
	return false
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

// equalMethod returns the Equal method of a value that encodes itself, such as a time or a
// decimal, or nil if it has none.
func equalMethod(v reflect.Value) func(reflect.Value) bool {
	if !v.CanInterface() {
		return nil
	}
	if v.Kind() == reflect.Struct && v.CanConvert(timeType) {
		v = v.Convert(timeType)
	}
	if !encodesItself(v.Type()) {
		return nil
	}
	method := v.MethodByName("Equal")
	signature := reflect.FuncOf([]reflect.Type{v.Type()}, []reflect.Type{reflect.TypeFor[bool]()}, false)
	if !method.IsValid() || method.Type() != signature {
		return nil
	}
	return func(other reflect.Value) bool { return method.Call([]reflect.Value{other.Convert(v.Type())})[0].Bool() }
}
