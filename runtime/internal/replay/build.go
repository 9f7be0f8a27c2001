package replay

import "reflect"

// A node is a stream, or a value on the way to one. A pointer, slice or map that is
// reached twice has one node.
type node struct {
	value    reflect.Value // the caller's
	stream   *found
	children []child
}

type child struct {
	*node
	field []int         // in a struct
	index int           // in a slice or array
	key   reflect.Value // in a map
}

// in returns the place of c in v, a value of its parent's type.
func (c child) in(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Pointer:
		return v.Elem()
	case reflect.Struct:
		return v.FieldByIndex(c.field)
	case reflect.Map:
		return v.MapIndex(c.key)
	}
	return v.Index(c.index)
}

// inPlace reports whether v still has every stream where the search found it.
func (n *node) inPlace(v reflect.Value, checked map[*node]bool) bool {
	if v = concrete(v); !v.IsValid() || v.Type() != n.value.Type() {
		return false
	}
	if (n.stream != nil || isReference(v)) && !identical(v, n.value) {
		return false
	}
	if !checked[n] {
		checked[n] = true
		for _, c := range n.children {
			if !c.inPlace(c.in(v), checked) {
				return false
			}
		}
	}
	return true
}

// A builder makes the arguments of one attempt.
type builder struct {
	built  map[*node]reflect.Value // the zero Value where the caller's own will do
	copies []copied
}

// build returns v, which n describes, with the current stand-ins in it. It copies
// what lies on the way to them, so that the caller's values keep their own streams.
func (b *builder) build(n *node, v reflect.Value) (_ reflect.Value, changed bool) {
	if n.stream != nil && n.stream.current != nil {
		return reflect.ValueOf(n.stream.current), true
	}
	v = concrete(v)
	result, known := b.built[n]
	if !known {
		result = b.copyIfNeeded(n, v)
	}
	if !result.IsValid() {
		return v, false
	}
	return result, true
}

func (b *builder) copyIfNeeded(n *node, v reflect.Value) (result reflect.Value) {
	for _, c := range n.children {
		inner, changed := b.build(c.node, c.in(v))
		if !changed {
			continue
		}
		if !result.IsValid() {
			result = clone(v)
		}
		if v.Kind() == reflect.Map {
			result.SetMapIndex(c.key, inner)
		} else {
			c.in(result).Set(inner)
		}
	}
	if isReference(v) && n.stream == nil {
		put(&b.built, n, result)
		if result.IsValid() {
			b.copies = append(b.copies, copied{original: n.value, before: clone(result), after: result})
		}
	}
	return result
}

// put is an assignment to a map that most calls never need.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
