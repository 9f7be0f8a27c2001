package durable

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/retrygen/retrygen/internal/jsonfield"
)

// A shape describes a Go type, and is stored beside each value. JSON alone cannot tell that
// the 30 it holds was an int and would now be read as a time.Duration.
//
// It is a list of nodes, the first for the value itself. A node lists the fields of a struct,
// or has one nameless member. A member's type may end in "#n", which stands for node n.
type shape [][]member

// A member holds a JSON name, a Go name and a type.
type member [3]string

func (m member) key() string  { return m[0] }
func (m member) name() string { return m[1] }
func (m member) typ() string  { return m[2] }

// shapeOf describes t. With opaque set, a struct that encodes itself is described by its name
// alone: its fields are its own affair, and those of an SDK's request would fill many kilobytes.
func shapeOf(t reflect.Type, opaque bool) shape {
	b := shapeBuilder{opaque: opaque, nodes: map[reflect.Type]int{}}
	b.node(t)
	return b.shape
}

type shapeBuilder struct {
	opaque bool
	shape  shape
	nodes  map[reflect.Type]int
}

// node describes t once, which is what ends a recursive type.
func (b *shapeBuilder) node(t reflect.Type) string {
	n, ok := b.nodes[t]
	if !ok {
		n = len(b.shape)
		b.nodes[t] = n
		b.shape = append(b.shape, nil)
		members := b.members(t)
		b.shape[n] = members
	}
	return "#" + strconv.Itoa(n)
}

func (b *shapeBuilder) members(t reflect.Type) []member {
	if t.Kind() != reflect.Struct {
		return []member{{"", "", b.literal(t)}}
	}
	var members []member
	if encodesItself(t) {
		members = append(members, member{"", "", t.Name()})
		if b.opaque {
			return members
		}
	}
	// JSON hides a field by its JSON name, not by its Go name as reflect.VisibleFields does.
	for structs, i := []reflect.Type{t}, 0; i < len(structs); i++ {
		for f := range structs[i].Fields() {
			switch role, key := jsonfield.Of(f).Role(); {
			case role == jsonfield.Inlined && !slices.Contains(structs, pointee(f.Type)):
				structs = append(structs, pointee(f.Type))
			case role == jsonfield.Keyed && indexOfKey(members, key) < 0:
				members = append(members, member{key, f.Name, b.describe(f.Type)})
			}
		}
	}
	return members
}

func (b *shapeBuilder) describe(t reflect.Type) string {
	if t.Kind() == reflect.Struct || t.PkgPath() != "" {
		return b.node(t)
	}
	return b.literal(t)
}

// literal spells out a type that is no struct. A name is part of the meaning: Cents is not Euros.
func (b *shapeBuilder) literal(t reflect.Type) string {
	var name string
	if t.PkgPath() != "" {
		name = t.Name() + " "
	}
	switch t.Kind() {
	case reflect.Pointer:
		return name + "*" + b.describe(t.Elem())
	case reflect.Slice:
		return name + "[]" + b.describe(t.Elem())
	case reflect.Array:
		return name + "[" + strconv.Itoa(t.Len()) + "]" + b.describe(t.Elem())
	case reflect.Map:
		return name + "map[" + t.Key().Name() + "]" + b.describe(t.Elem())
	default:
		return name + t.Kind().String()
	}
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func encodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// fits reports why a value stored with shape s would mean something else as now.
// The only differences allowed are new fields, their order, and the Go names of structs and
// of fields that keep their JSON name.
func (s shape) fits(now shape) error {
	type pair struct{ old, now int }
	paths := map[pair]string{{}: "the value"}
	for queue := []pair{{}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if at.old < 0 || at.old >= len(s) {
			return errors.New("its description is incomplete")
		}
		for _, old := range s[at.old] {
			path := cmp.Or(old.name(), paths[at])
			current, ok := successor(old, now[at.now])
			if !ok && old.key() != "" {
				return fmt.Errorf("%s is gone or renamed", path)
			}
			oldType, oldNode, oldRefers := strings.Cut(old.typ(), "#")
			nowType, nowNode, nowRefers := strings.Cut(current.typ(), "#")
			if !ok || oldType != nowType || oldRefers != nowRefers {
				return fmt.Errorf("%s has changed its type", path)
			}
			if !oldRefers {
				continue
			}
			var next pair
			next.now, _ = strconv.Atoi(nowNode) // we wrote it
			var err error
			if next.old, err = strconv.Atoi(oldNode); err != nil {
				return err
			}
			if _, seen := paths[next]; !seen {
				paths[next] = path
				queue = append(queue, next)
			}
		}
	}
	return nil
}

// successor finds the member that takes over the value of old: the one with its JSON name,
// unless its Go name has moved to another, as when two fields swap their tags.
func successor(old member, members []member) (member, bool) {
	sameName := func(m member) bool { return m.name() == old.name() }
	i := indexOfKey(members, old.key())
	if i < 0 || !sameName(members[i]) && slices.ContainsFunc(members, sameName) {
		return member{}, false
	}
	return members[i], true
}

func indexOfKey(members []member, key string) int {
	return slices.IndexFunc(members, func(m member) bool { return m.key() == key })
}
