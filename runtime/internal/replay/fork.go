package replay

import (
	"iter"
	"net/http"
	"reflect"
	"slices"
	"sync"
)

// A Forked makes private arguments for the attempts of a hedged call, but for the
// first, which has the caller's own. Goroutines may share it.
type Forked[A any] struct {
	args A
	fork fork
}

// A fork is the part of a Forked that does not depend on the type of its arguments.
type fork struct {
	// saved holds a shallow copy of each pointer, slice and map as it was before the
	// first attempt, which may be writing to the original when a second one starts.
	saved  map[reference]savedValue
	shares bool // a struct with a lock is among the arguments

	mu       sync.Mutex
	attempts []forkedAttempt
}

type savedValue struct{ original, contents reflect.Value }

type forkedAttempt struct {
	args   reflect.Value
	copies []copied
}

// Fork prepares a call for attempts that overlap, and has to run before the first.
// A is a struct with an exported field for each parameter. If ok is false, the
// arguments cannot be made private and the call must not be hedged. If the fork is nil,
// they hold nothing that an attempt could write to, and may be shared.
func Fork[A any](args *A) (_ *Forked[A], ok bool) {
	if traitsOf(reflect.TypeFor[A]()).immutable {
		return nil, true
	}
	f := &Forked[A]{args: *args}
	params := reflect.ValueOf(&f.args).Elem()
	for i := range params.NumField() {
		if !f.fork.save(params.Field(i), false, 0) {
			return nil, false
		}
	}
	if f.fork.saved == nil && !f.fork.shares {
		return nil, true
	}
	return f, true
}

// Shares reports whether copies still point at something of the caller's that can
// change, which is any struct with a lock. The call must then not return before all
// its attempts have ended. The fork may be nil.
func (f *Forked[A]) Shares() bool { return f != nil && f.fork.shares }

// Copy returns the arguments as they were before the first attempt, for one more.
func (f *Forked[A]) Copy() A {
	args := f.args
	f.fork.copyArgs(reflect.ValueOf(&args).Elem())
	return args
}

// Adopt takes the arguments that Copy gave to the attempt that won. The first attempt
// must have ended. The caller's arguments are made to hold the same as the winner's,
// which undoes what the first attempt wrote. Only what differs is written.
func (f *Forked[A]) Adopt(won A) { f.fork.adopt(reflect.ValueOf(won)) }

// save records what v leads to, and reports whether each attempt can have its own.
func (f *fork) save(v reflect.Value, behindPointer bool, depth int) bool {
	tr := traitsOf(v.Type())
	switch kind := v.Kind(); {
	case tr.immutable, isNil(v):
		return true
	case kind == reflect.Interface:
		return v.IsNil() || f.save(v.Elem(), behindPointer, depth+1)
	case tr.stream, tr.byAddress, depth > maxDepth:
		return false
	case tr.guardsItself():
		f.shares = true
		return tr.holds == 0
	case kind == reflect.Struct:
		return !slices.ContainsFunc(tr.fields, func(part field) bool { return !f.save(v.FieldByIndex(part.index), behindPointer, depth) })
	case kind != reflect.Array:
		// A private reference cannot be replaced, and a map behind a pointer cannot be read.
		if !v.CanInterface() || kind == reflect.Map && (behindPointer || !traitsOf(tr.of.Key()).immutable) {
			return false
		}
		ref := referenceTo(v)
		if _, known := f.saved[ref]; known {
			return true
		}
		if req, ok := reflect.TypeAssert[*http.Request](v); ok {
			put(&f.saved, ref, savedValue{contents: reflect.ValueOf(req.Clone(req.Context()))})
			return !hasBody(req)
		}
		put(&f.saved, ref, savedValue{detach(v), clone(v)})
	}
	if !tr.elem.immutable {
		for _, part := range parts(v) {
			if !f.save(part, behindPointer || v.Kind() == reflect.Pointer, depth+1) {
				return false
			}
		}
	}
	return true
}

// parts yields what a pointer, slice, array or map holds. Only a map's parts have a key.
func parts(v reflect.Value) iter.Seq2[reflect.Value, reflect.Value] {
	return func(yield func(key, part reflect.Value) bool) {
		switch v.Kind() {
		case reflect.Pointer:
			yield(reflect.Value{}, v.Elem())
		case reflect.Map:
			v.Seq2()(yield)
		default:
			for i := range v.Len() {
				if !yield(reflect.Value{}, v.Index(i)) {
					return
				}
			}
		}
	}
}

func (f *fork) copyArgs(args reflect.Value) {
	c := copier{saved: f.saved, made: map[reference]reflect.Value{}}
	for _, param := range args.Fields() {
		c.replace(param)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.attempts = append(f.attempts, forkedAttempt{detach(args), c.copies})
}

// A copier makes the arguments of one attempt from what a fork has saved.
type copier struct {
	saved  map[reference]savedValue
	made   map[reference]reflect.Value
	copies []copied
}

// replace puts copies in place of the saved references in the variable v.
func (c *copier) replace(v reflect.Value) {
	switch tr := traitsOf(v.Type()); {
	case tr.immutable, tr.guardsItself():
	case isReference(v):
		v.Set(c.copyOf(v))
	case v.Kind() == reflect.Interface:
		if !v.IsNil() {
			v.Set(c.replaced(v.Elem()))
		}
	case v.Kind() == reflect.Struct:
		for _, part := range tr.fields {
			if part.exported {
				c.replace(v.FieldByIndex(part.index))
			}
		}
	case v.Kind() == reflect.Array:
		for _, part := range parts(v) {
			c.replace(part)
		}
	}
}

// replaced is replace for a value that is no variable.
func (c *copier) replaced(v reflect.Value) reflect.Value {
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	c.replace(variable)
	return variable
}

func (c *copier) copyOf(v reflect.Value) reflect.Value {
	ref := referenceTo(v)
	if made, ok := c.made[ref]; ok {
		return made
	}
	saved, ok := c.saved[ref]
	if !ok {
		return v // it is nil
	}
	if req, ok := reflect.TypeAssert[*http.Request](saved.contents); ok {
		c.made[ref] = reflect.ValueOf(req.Clone(req.Context()))
		return c.made[ref]
	}
	made := clone(saved.contents)
	c.made[ref] = made
	if !traitsOf(v.Type()).elem.immutable {
		for key, part := range parts(made) {
			if key.IsValid() {
				made.SetMapIndex(key, c.replaced(part))
			} else {
				c.replace(part)
			}
		}
	}
	c.copies = append(c.copies, copied{original: saved.original, before: clone(made), after: made})
	return made
}

func (f *fork) adopt(won reflect.Value) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, attempt := range f.attempts {
		if !identical(attempt.args, won) {
			continue
		}
		for _, c := range attempt.copies {
			undo := copied{original: c.original, before: clone(c.original), after: f.saved[referenceTo(c.original)].contents}
			undo.writeBack()
			c.writeBack()
		}
	}
}

// guardsItself reports a locked struct, or a pointer or slice that leads straight to one.
func (tr *traits) guardsItself() bool {
	return tr.locked || tr.elem != nil && tr.of.Kind() != reflect.Map && tr.elem.locked
}
