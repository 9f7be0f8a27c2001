package replay

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// kinds is a set of the things that a value may be or hold.
type kinds uint8

const (
	sources   kinds = 1 << iota // readers that are no writers, and cursors
	writers                     // whether or not they can also be read
	callbacks                   // functions and channels
	unknowns                    // other interfaces, whose values may be any of these

	allKinds = sources | writers | callbacks | unknowns
)

// traits is what this package needs to know of a type. They are linked to those of
// the type's parts, so that a search through many elements looks nothing up.
type traits struct {
	of            reflect.Type
	reads, writes bool
	stream        bool // it is a reader, writer, cursor, function or channel
	byAddress     bool // it is a stream through its pointer, as a bytes.Buffer field is
	locked        bool // it is a struct that goroutines share, which is neither read nor copied
	immutable     bool // attempts that overlap may share it
	untyped       bool // it is an any, or a map[string]any by that name or another
	row           bool // it is a struct that can hold streams only in exported, untyped fields

	// holds is what a value can be or lead to. Behind a pointer less of that counts,
	// as most maps there are not searched.
	holds, holdsBehindPointer kinds

	elem     *traits // of a pointer, slice, array or map
	fields   []field // of a struct
	searched []field // those of the fields that can hold a stream
}

type field struct {
	*traits
	selector string // a dot and its name
	index    []int
	exported bool
}

var knownTraits sync.Map // reflect.Type to *traits

func traitsOf(t reflect.Type) *traits {
	if known, ok := knownTraits.Load(t); ok {
		return known.(*traits)
	}
	fresh := map[reflect.Type]*traits{}
	result := describe(t, fresh)
	// Types can lead to each other, so what they hold spreads until nothing changes.
	for changed := true; changed; {
		changed = false
		for _, tr := range fresh {
			changed = tr.inherit() || changed
		}
	}
	for _, tr := range fresh {
		tr.searched = slices.DeleteFunc(slices.Clone(tr.fields), func(f field) bool { return f.holds == 0 })
		tr.row = tr.holds == unknowns && !tr.locked && len(tr.searched) > 0 &&
			!slices.ContainsFunc(tr.searched, func(f field) bool { return !f.exported || !f.untyped })
	}
	for t, tr := range fresh {
		knownTraits.Store(t, tr)
	}
	return result
}

// describe adds t and its parts to fresh, unless they are known.
func describe(t reflect.Type, fresh map[reflect.Type]*traits) *traits {
	if known, ok := knownTraits.Load(t); ok {
		return known.(*traits)
	}
	if tr := fresh[t]; tr != nil {
		return tr
	}
	kind := t.Kind()
	tr := &traits{of: t, reads: reads(t), writes: writes(t), locked: isLocked(t)}
	fresh[t] = tr
	switch {
	case streamKind(t) != 0:
		tr.stream, tr.holds = true, streamKind(t)
	case kind == reflect.Struct && streamKind(reflect.PointerTo(t)) != 0:
		tr.byAddress, tr.holds = true, streamKind(reflect.PointerTo(t))
	case isImmutable(t):
		tr.immutable = true
	case kind == reflect.Interface:
		tr.holds, tr.untyped = unknowns, t.NumMethod() == 0
	default:
		tr.untyped = t.ConvertibleTo(objectType)
	}
	tr.holdsBehindPointer = tr.holds
	switch {
	case isService(t), isSync(t):
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		tr.elem = describe(t.Elem(), fresh)
	case kind == reflect.Struct:
		for _, f := range fieldsOf(t) {
			tr.fields = append(tr.fields, field{describe(f.Type, fresh), "." + f.Name, f.Index, f.IsExported()})
		}
	}
	return tr
}

// inherit adds what a type's parts hold to what it holds, and reports any change.
func (tr *traits) inherit() bool {
	direct, behind := tr.holds, tr.holdsBehindPointer
	switch elem := tr.elem; {
	case tr.stream, tr.byAddress, tr.of.Kind() == reflect.Array && tr.of.Len() == 0:
	case tr.of.Kind() == reflect.Struct:
		for _, f := range tr.fields {
			if tr.locked {
				behind |= f.holdsBehindPointer & f.suspects()
				direct = behind
			} else {
				direct, behind = direct|f.holds, behind|f.holdsBehindPointer
			}
		}
	case elem == nil:
	case tr.of.Kind() == reflect.Pointer:
		direct, behind = elem.holdsBehindPointer, elem.holdsBehindPointer
	case tr.of.Kind() == reflect.Map:
		direct, behind = elem.holds, elem.holdsBehindPointer&^unknowns
	default:
		direct, behind = elem.holds, elem.holdsBehindPointer
	}
	changed := direct != tr.holds || behind != tr.holdsBehindPointer
	tr.holds, tr.holdsBehindPointer = direct, behind
	return changed
}

// suspects returns the kinds that count in a field of a locked struct, where only the
// field's type can be judged. A private writer or function is taken for part of a
// shared logger or client, and an interface named as protobuf names a oneof for data.
func (f field) suspects() kinds {
	isInterface := f.of.Kind() == reflect.Interface
	switch {
	case isInterface && f.of.NumMethod() == 0:
		return allKinds
	case !f.exported, isInterface && strings.HasPrefix(f.of.Name(), "is"):
		return sources
	}
	return allKinds
}

// fieldsOf replaces an embedded private struct by its fields, as the exported ones
// among them can be set though the struct cannot.
func fieldsOf(t reflect.Type) (fields []reflect.StructField) {
	for f := range t.Fields() {
		if !f.Anonymous || f.IsExported() || f.Type.Kind() != reflect.Struct {
			fields = append(fields, f)
			continue
		}
		for _, inner := range fieldsOf(f.Type) {
			inner.Index = slices.Concat(f.Index, inner.Index)
			fields = append(fields, inner)
		}
	}
	return fields
}
