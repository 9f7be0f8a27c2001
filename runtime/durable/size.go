package durable

import (
	"reflect"

	"github.com/retrygen/retrygen/internal/jsonfield"
)

// exceeds reports whether v's JSON is certain to be longer than limit. Encoding a huge value
// to find that out would take several times its memory.
func exceeds(v reflect.Value, limit int) bool {
	left := limit
	subtractSize(v, &left, 0)
	return left < 0
}

// subtractSize takes a lower bound on the size of v's JSON from *left. It reports whether to
// go on, which is pointless once nothing is left and endless in a cycle.
func subtractSize(v reflect.Value, left *int, depth int) bool {
	if !v.IsValid() || v.Kind() != reflect.Pointer && encodesItself(v.Type()) {
		return true
	}
	inside := func(v reflect.Value) bool { return depth < maxDepth && subtractSize(v, left, depth+1) }
	switch v.Kind() {
	case reflect.String:
		*left -= v.Len()
	case reflect.Pointer, reflect.Interface:
		return inside(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			role, _ := jsonfield.Of(field).Role()
			if (role == jsonfield.Keyed || role == jsonfield.Inlined) && !inside(value) {
				return false
			}
		}
	case reflect.Slice, reflect.Map:
		if *left -= v.Len(); *left < 0 || v.Type().Elem().Kind() == reflect.Uint8 {
			break
		}
		for _, element := range v.Seq2() {
			if !inside(element) {
				return false
			}
		}
	}
	return *left >= 0
}
