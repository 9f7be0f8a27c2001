// Package replay keeps a retry from sending less or delivering twice. It finds the
// streams in a call's arguments, gives each attempt a stand-in where it needs one,
// and refuses a retry once a stream that cannot start over has been used. For
// attempts that run at the same time, [Fork] makes private arguments.
//
// docs/arguments.md states the rules for users.
package replay

import (
	"fmt"
	"reflect"
	"slices"
)

// An Arg is one parameter of a call.
type Arg struct {
	name     string
	variable any // a pointer
}

// NewArg describes the parameter held in variable, which [Set.Next] assigns to.
func NewArg[P any](name string, variable *P) Arg { return Arg{name, variable} }

// A stream is anything in an argument that an attempt can use up.
type stream interface {
	// next returns the value for the next attempt, or nil for the caller's own.
	next(first bool) (any, error)
	// check says why the stream cannot be used again, and changes nothing.
	check() error
	// rewind takes the stream away from the last attempt and returns it to its start.
	rewind() error
	// finish runs when the call ends.
	finish()
}

// passive is embedded by streams for the steps that they do not need.
type passive struct{}

func (passive) next(bool) (any, error) { return nil, nil }
func (passive) check() error           { return nil }
func (passive) rewind() error          { return nil }
func (passive) finish()                {}

// A refusal says why an argument forbids a retry. The argument's name goes in front.
type refusal string

func (r refusal) Error() string { return string(r) }

// The author can lift these refusals with the word replay.
const (
	advice = "; if it is safe to use again, add replay to the //retry: line"

	errRead     refusal = "was read and cannot seek back" + advice
	errWritten  refusal = "was written to" + advice
	errCalled   refusal = "was called" + advice
	errUnseen   refusal = "may have been used" + advice
	errTooDeep  refusal = "is too deep to search for streams" + advice
	errOverlaps refusal = "may take its bytes from another of the call's readers" + advice
	errBuffer   refusal = "may have been read or written; declare it as an io.Reader or io.Writer, or add replay to the //retry: line if it is only read"
)

// These hold in any case, as a retry could send other bytes than the first attempt.
const (
	errShared refusal = "may hold a reader, and is not searched because a lock may guard it"
	errCycle  refusal = "holds a stream inside a cycle of pointers"
	errTwice  refusal = "is also passed as another type"
	errMoved  refusal = "had a stream moved or replaced by the failed attempt"
)

// A Set holds the streams of one call, which is its only user.
type Set struct {
	roots   []root
	streams []*found
	// refused is set if no retry can follow. The only attempt then gets no stand-ins.
	refused error
	copies  []copied // made for the current attempt
	started bool

	room [1]root // most calls have one
}

// A root is a parameter that leads to streams.
type root struct {
	name     string
	variable reflect.Value
	own      reflect.Value // what the caller passed
	node     *node
}

// A found is a stream and its place in the arguments.
type found struct {
	stream
	leaf     node
	path     string // the parameter and the fields that lead to it, but never a map key
	declared reflect.Type
	current  any // what next returned
}

// Open finds the streams in args, and returns nil if there are none. If reusable is
// set, the author has declared with the word replay that those which cannot start
// over may be used again, and they are left alone.
func Open(args []Arg, reusable bool) *Set {
	roots := make([]root, 0, 1)
	s := scanner{reusable: reusable, onlyArg: len(args) == 1}
	for _, arg := range args {
		variable := reflect.ValueOf(arg.variable).Elem()
		if n := s.scanArg(arg.name, variable); n != nil {
			roots = append(roots, root{arg.name, variable, detach(variable), n})
		}
	}
	if s.streams == nil && s.refused == nil {
		return nil
	}
	if s.refused == nil && !reusable {
		s.refused = overlap(s.streams)
	}
	set := &Set{streams: s.streams, refused: s.refused}
	set.roots = append(set.room[:0], roots...)
	return set
}

// overlap refuses a call that has both a reader which retries get a copy of and one
// whose source is unknown. The second may be an io.LimitReader around the first, and
// would go on reading from the original.
func overlap(streams []*found) error {
	unknown := slices.IndexFunc(streams, func(f *found) bool {
		g, ok := f.stream.(*guard)
		return ok && g.wrapsUnknownReader()
	})
	if unknown >= 0 && slices.ContainsFunc(streams, func(f *found) bool { return has[lagging](f.stream) || has[*file](f.stream) }) {
		return explain(streams[unknown].path, errOverlaps)
	}
	return nil
}

// Next sets the parameters to their values for the attempt that is about to start.
func (s *Set) Next() error {
	first := !s.started
	s.started = true
	if first && s.refused != nil {
		return nil
	}
	if !first {
		// Nothing stops the last attempt from calling back during the wait.
		if err := s.check(); err != nil {
			return err
		}
	}
	replaced := !first
	for _, f := range s.streams {
		var err error
		if f.current, err = f.next(first); err != nil {
			return explain(f.path, err)
		}
		replaced = replaced || f.current != nil
	}
	if replaced {
		var b builder
		for _, r := range s.roots {
			v, _ := b.build(r.node, r.own)
			r.variable.Set(v)
		}
		s.copies = b.copies
	}
	return nil
}

// Rewind cuts off the stand-ins of a failed attempt, or says which argument
// forbids another.
func (s *Set) Rewind() error {
	s.writeBack()
	// Check all first: if there is to be no retry, the attempt keeps its stand-ins.
	if err := s.check(); err != nil {
		return err
	}
	return s.each(stream.rewind)
}

// Close ends the call. The last attempt's stand-ins stay usable, as an upload may
// outlast its reply.
func (s *Set) Close() {
	s.writeBack()
	for _, f := range s.streams {
		if r, ok := f.stream.(*request); ok && !s.started {
			r.closeBody()
		}
		f.finish()
	}
}

func (s *Set) writeBack() {
	for _, c := range s.copies {
		c.writeBack()
	}
	s.copies = nil
}

func (s *Set) check() error {
	if s.refused != nil {
		return s.refused
	}
	for _, r := range s.roots {
		if !r.node.inPlace(r.own, map[*node]bool{}) {
			return explain(r.name, errMoved)
		}
	}
	return s.each(stream.check)
}

func (s *Set) each(step func(stream) error) error {
	for _, f := range s.streams {
		if err := step(f.stream); err != nil {
			return explain(f.path, err)
		}
	}
	return nil
}

func explain(path string, err error) error {
	if has[refusal](err) {
		return fmt.Errorf("argument %s %w", path, err)
	}
	return fmt.Errorf("argument %s cannot start over: %w", path, err)
}
