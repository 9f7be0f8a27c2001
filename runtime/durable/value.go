package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// The reasons for which arguments are refused when a call is queued.
var (
	ErrTooLarge    = errors.New("too large to store")
	ErrNotStorable = errors.New("would not come back unchanged from JSON")
)

// maxDepth is how deeply a stored value may nest.
const maxDepth = 1000

// A value is stored arguments, or a stored result: two lines of JSON.
type value struct {
	shape []byte
	json  []byte
}

// A codec stores values of type T, and refuses to store or load one inexactly.
type codec[T any] struct {
	shape   shape  // with every field, as a value may have been stored before its type had JSON methods
	encoded []byte // the shape that is stored
}

func newCodec[T any]() codec[T] {
	t := reflect.TypeFor[T]()
	encoded, _ := marshal(shapeOf(t, true)) // strings always encode
	return codec[T]{shape: shapeOf(t, false), encoded: encoded}
}

func (c codec[T]) store(v T, maxSize int) (value, error) {
	if err := checkSize(reflect.ValueOf(&v), maxSize); err != nil {
		return value{}, err
	}
	var data []byte
	err := catch(func() (err error) { // a type's own methods may panic, on its zero value above all
		if data, err = marshal(&v); err != nil || len(data) > maxSize {
			return err
		}
		return readBack(data, &v)
	})
	switch {
	case err != nil:
		return value{}, fmt.Errorf("%w: %w", ErrNotStorable, err)
	case len(data) > maxSize:
		return value{}, tooLarge(maxSize)
	}
	return value{shape: c.encoded, json: data}, nil
}

// readBack says why data does not decode to *v, if it does not.
func readBack[T any](data []byte, v *T) error {
	var back T
	if err := json.Unmarshal(data, &back); err != nil {
		return err
	}
	if path, differs := difference(reflect.ValueOf(v).Elem(), reflect.ValueOf(&back).Elem(), 0); differs {
		return fmt.Errorf("see %s", strings.TrimPrefix(path, "."))
	}
	return nil
}

func (c codec[T]) load(stored value) (T, error) {
	var v T
	if !bytes.Equal(stored.shape, c.encoded) {
		var old shape
		if err := json.Unmarshal(stored.shape, &old); err != nil {
			return v, err
		}
		if err := old.fits(c.shape); err != nil {
			return v, err
		}
	}
	if err := json.Unmarshal(stored.json, &v); err != nil {
		return v, err
	}
	// A shape says nothing of what a type's own JSON methods now drop.
	again, err := marshal(&v)
	if err != nil || bytes.Equal(again, stored.json) {
		return v, err
	}
	var before, after any
	if err := errors.Join(json.Unmarshal(stored.json, &before), json.Unmarshal(again, &after)); err != nil {
		return v, err
	}
	if !keepsMembers(before, after) {
		return v, errors.New("decoding drops part of it")
	}
	return v, nil
}

// marshal returns one line of JSON. Escaping HTML would alter a json.RawMessage.
func marshal(v any) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), newline), err
}

// keepsMembers reports whether every member and element of one decoded JSON value, unless
// empty, is still there in another. It compares no scalars: a set may be written in any order.
func keepsMembers(before, after any) bool {
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for key, member := range before {
			if !keepsMembers(member, after[key]) {
				return false
			}
		}
	case []any:
		after, _ := after.([]any)
		if len(after) != len(before) {
			return false
		}
		for i := range before {
			if !keepsMembers(before[i], after[i]) {
				return false
			}
		}
	default:
		return after != nil || before == nil || reflect.ValueOf(before).IsZero()
	}
	return true
}
