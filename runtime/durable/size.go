package durable

import (
	"fmt"
	"reflect"

	"github.com/retrygen/retrygen/internal/jsonfield"
)

var errTooDeep = fmt.Errorf("%w: it has a cycle, or nests over %d levels deep", ErrNotStorable, maxDepth)

// checkSize refuses a value that is certain to be too large or too deep. Encoding it to find
// that out would take several times its memory, or overflow the stack.
func checkSize(v reflect.Value, limit int) error {
	switch left := limit; {
	case subtractSize(v, &left, 0):
		return nil
	case left < 0:
		return tooLarge(limit)
	}
	return errTooDeep
}

func tooLarge(maxSize int) error {
	return fmt.Errorf("%w: durable.WithMaxSize allows %d bytes of JSON", ErrTooLarge, maxSize)
}

// subtractSize takes a lower bound on the size of v's JSON from *left. It stops, and returns
// false, once nothing is left or past maxDepth.
func subtractSize(v reflect.Value, left *int, depth int) bool {
	if !v.IsValid() || v.Kind() != reflect.Pointer && encodesItself(v.Type()) {
		return true
	}
	inside := func(v reflect.Value) bool { return depth <= maxDepth && subtractSize(v, left, depth+1) }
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
	case reflect.Array, reflect.Slice, reflect.Map:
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
