package replay

import (
	"reflect"
	"slices"
	"time"
)

const (
	maxDepth = 10_000

	// The scanner remembers a reference only if it may be part of a cycle, took long
	// to search, or led to a stream. So a list of ordinary rows needs no memory.
	cycleDepth  = 12
	costlySteps = 256

	dataDepth    = 8  // how deep isData looks, as it knows nothing of cycles
	maxSelectors = 32 // in the path that an error gives
)

// A scanner searches a call's arguments for streams. A value is private if it lies
// behind an unexported field: a stream there can be seen, but not replaced or watched.
type scanner struct {
	reusable bool
	onlyArg  bool // what the parameter refers to cannot be met again, except in a cycle
	streams  []*found
	refused  error
	visited  map[visitKey]*visited
	leaves   map[reference]*found // so that a stream given twice has one stand-in

	at           position
	depth, steps int
	boxes        int     // the interfaces around the value, which can nest with no reference between them
	stop         refusal // ends the search of one argument
	stopPath     string

	last *traits // saves a lookup for each of many values of one type
}

// A position says what lies between a parameter and the value being searched.
type position struct {
	behindPointer bool
	// ignored is what does not count here. The functions and channels behind a private
	// pointer belong to a client, not to the call.
	ignored kinds
}

type visitKey struct {
	reference
	position
	private bool
}

type visited struct {
	node        *node
	open, cycle bool
}

func (s *scanner) scanArg(name string, variable reflect.Value) *node {
	s.stop, s.stopPath = "", ""
	from := len(s.streams)
	n := s.scan(variable, traitsOf(variable.Type()))
	s.qualify(from, name)
	if s.stop != "" && s.refused == nil {
		s.refused = explain(s.stopPath, s.stop)
	}
	return n
}

// scan returns nil if nothing in v, whose type has the traits, has to be replaced.
func (s *scanner) scan(v reflect.Value, tr *traits) *node {
	s.steps++
	switch {
	case tr.untyped && v.CanInterface() && s.isData(v.Interface(), dataDepth):
		return nil
	case v.Kind() != reflect.Interface:
		return s.scanValue(v, tr, tr)
	case v.IsNil():
		return nil
	case !v.CanInterface() && tr.holds == unknowns && tr.of.NumMethod() > 0:
		return nil // a private store or handler, through which half the program is reachable
	case s.boxes >= maxDepth:
		return s.unwatched(errTooDeep)
	}
	s.boxes++
	n := s.scanValue(v.Elem(), s.lookUp(v.Elem().Type()), tr)
	s.boxes--
	return n
}

// isData is a quick test for the usual JSON values, which reflection would search
// slowly and with an allocation for each entry of a map. False means only that the
// value needs the full search.
func (s *scanner) isData(value any, depth int) bool {
	switch v := value.(type) {
	case nil, string, int, int64, float64, bool, time.Time:
		return true
	case []any:
		for _, item := range v {
			if depth == 0 || !s.isData(item, depth-1) {
				return false
			}
		}
		return true
	case map[string]any:
		if s.at.behindPointer {
			return true
		}
		for _, item := range v {
			if depth == 0 || !s.isData(item, depth-1) {
				return false
			}
		}
		return true
	}
	tr := s.lookUp(reflect.TypeOf(value))
	return tr.holds == 0 || tr.untyped && s.isData(reflect.ValueOf(value).Convert(objectType).Interface(), depth)
}

func (s *scanner) isDataRow(row reflect.Value, tr *traits) bool {
	s.steps++
	for i := range tr.searched {
		if !s.isData(row.FieldByIndex(tr.searched[i].index).Interface(), dataDepth) {
			return false
		}
	}
	return true
}

func (s *scanner) lookUp(t reflect.Type) *traits {
	if s.last == nil || s.last.of != t {
		s.last = traitsOf(t)
	}
	return s.last
}

func (s *scanner) scanValue(v reflect.Value, tr, declared *traits) *node {
	held := tr.holds
	if s.at.behindPointer {
		held = tr.holdsBehindPointer
	}
	held &^= s.at.ignored
	switch kind := v.Kind(); {
	case held == 0 && !declared.reads, s.stop != "", isNil(v):
		return nil
	case tr.stream, declared.reads:
		return s.scanStream(v, tr, declared)
	case tr.byAddress && v.CanAddr():
		return s.unwatched(errUnseen)
	case kind == reflect.Struct && tr.locked:
		if !v.CanInterface() && held&sources == 0 {
			return nil // part of a client
		}
		return s.unsearched(slices.ContainsFunc(tr.fields, func(f field) bool { return f.exported && (f.reads || f.holds&sources != 0) }))
	case kind == reflect.Struct:
		return s.scanStruct(v, tr)
	case kind == reflect.Map && s.at.behindPointer && !tr.elem.stream:
		// Reading a map while another goroutine writes to it ends the process.
		return s.unsearched(held&sources != 0)
	case kind == reflect.Array:
		return s.scanElements(v, tr)
	}
	return s.scanReference(v, tr)
}

func isNil(v reflect.Value) bool {
	return (isReference(v) || v.Kind() == reflect.Func || v.Kind() == reflect.Chan) && v.IsNil()
}

// scanReference keeps cycles and shared parts from being searched again.
func (s *scanner) scanReference(v reflect.Value, tr *traits) *node {
	key := func() visitKey {
		at := position{s.at.behindPointer || v.Kind() == reflect.Pointer, s.at.ignored}
		return visitKey{referenceTo(v), at, !v.CanInterface()}
	}
	if s.visited != nil {
		if seen := s.visited[key()]; seen != nil {
			seen.cycle = seen.cycle || seen.open
			return seen.node
		}
	}
	if s.depth >= maxDepth {
		return s.unwatched(errTooDeep)
	}
	var entry *visited
	if s.depth >= cycleDepth {
		entry = &visited{open: true}
		put(&s.visited, key(), entry)
	}
	steps := s.steps
	s.depth++
	n := s.scanElements(v, tr)
	s.depth--
	switch {
	case entry != nil:
		if entry.node, entry.open = n, false; entry.cycle && n != nil && s.stop == "" {
			s.stop = errCycle
		}
	case n != nil && (s.depth > 0 || !s.onlyArg), s.steps-steps > costlySteps:
		put(&s.visited, key(), &visited{node: n})
		s.steps = steps
	}
	return n
}

func (s *scanner) scanElements(v reflect.Value, tr *traits) *node {
	var children []child
	switch v.Kind() {
	case reflect.Pointer:
		if tr.of == requestType && v.CanInterface() {
			return s.scanRequest(v)
		}
		outer := s.at
		if s.at.behindPointer = true; !v.CanInterface() {
			s.at.ignored = callbacks
		}
		if n := s.scan(v.Elem(), tr.elem); n != nil {
			children = []child{{node: n}}
		}
		if s.at = outer; children != nil && !v.CanInterface() {
			return s.unwatched(errUnseen) // an embedded private pointer shows its fields, but cannot be replaced
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			if n := s.scan(entry.Value(), tr.elem); n != nil {
				children = append(children, child{node: n, key: entry.Key()})
			}
		}
	default:
		for i := range v.Len() {
			element := v.Index(i)
			if tr.elem.row && element.CanInterface() && s.isDataRow(element, tr.elem) {
				continue
			}
			if n := s.scan(element, tr.elem); n != nil {
				children = append(children, child{node: n, index: i})
			}
		}
	}
	return parent(v, children)
}

func (s *scanner) scanStruct(v reflect.Value, tr *traits) *node {
	var children []child
	for i := range tr.searched {
		f, from := &tr.searched[i], len(s.streams)
		if n := s.scan(v.FieldByIndex(f.index), f.traits); n != nil || s.stop != "" {
			if max(s.depth, s.boxes) < maxSelectors {
				s.qualify(from, f.selector)
			}
			if s.stop != "" {
				return nil
			}
			children = append(children, child{node: n, field: f.index})
		}
	}
	return parent(v, children)
}

// qualify puts a prefix before the paths of what was found since the stream at from.
func (s *scanner) qualify(from int, prefix string) {
	for _, f := range s.streams[from:] {
		f.path = prefix + f.path
	}
	if s.stop != "" {
		s.stopPath = prefix + s.stopPath
	}
}

func parent(v reflect.Value, children []child) *node {
	if children == nil {
		return nil
	}
	if isReference(v) {
		v = detach(v)
	}
	return &node{value: v, children: children}
}
