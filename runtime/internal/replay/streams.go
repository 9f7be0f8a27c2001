package replay

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
)

// scanStream records v, a reader, writer, cursor, function or channel.
func (s *scanner) scanStream(v reflect.Value, tr, declared *traits) *node {
	switch {
	case tr.of == reflect.TypeOf(http.NoBody), tr.of == reflect.TypeOf(io.Discard):
		return nil
	case !declared.reads && !declared.writes && implements[io.ReaderAt](declared.of):
		return nil // it is read at offsets, so it has no position
	case !v.CanInterface():
		return s.unwatched(errUnseen)
	case onlyWrapsReader(v, tr, declared):
		return s.scanStruct(v, tr)
	}
	if v = detach(v); v.Kind() != reflect.Pointer {
		return s.leaf(v, s.newStream(v, tr, declared))
	}
	if f := s.leaves[referenceTo(v)]; f != nil {
		if f.declared == declared.of {
			return &f.leaf
		}
		return s.refuse(errTwice)
	}
	n := s.leaf(v, s.newStream(v, tr, declared))
	if n != nil {
		n.stream.declared = declared.of
		put(&s.leaves, referenceTo(v), n.stream)
	}
	return n
}

// newStream chooses how to replay or watch v. The declared type says what an attempt
// does with something that is both reader and writer. The result is nil if v is to be
// passed as it is.
func (s *scanner) newStream(v reflect.Value, tr, declared *traits) stream {
	role, value := declared, v.Interface()
	if !role.reads && !role.writes {
		role = tr
	}
	switch r := value.(type) {
	case *bytes.Reader:
		return snapshot(r)
	case *strings.Reader:
		return snapshot(r)
	case *io.SectionReader:
		return snapshot(r)
	case *bytes.Buffer:
		if role.reads {
			return s.newBuffer(r, role.writes)
		}
	case *os.File:
		if role.writes {
			if f := newFile(r, role.reads, s.reusable); f != nil {
				return f
			}
		}
	}
	// Only a declared reader or writer gets a view: code that is given an any goes by its type.
	if g := newGuard(value, declared); g != nil && (g.seeker != nil || !s.reusable) {
		return g
	}
	switch {
	case s.reusable:
		return newSeekBack(value, role)
	case v.Kind() == reflect.Func && tr.holds == callbacks:
		return &callback{fn: v}
	}
	s.refuse(errUnseen)
	return nil
}

func (s *scanner) leaf(v reflect.Value, st stream) *node {
	if st == nil {
		return nil
	}
	return s.add(new(found), v, st)
}

func (s *scanner) add(f *found, v reflect.Value, st stream) *node {
	f.stream, f.leaf = st, node{value: v, stream: f}
	s.streams = append(s.streams, f)
	return &f.leaf
}

// refuse rules out a retry. Like unwatched and unsearched, it always returns nil.
func (s *scanner) refuse(why refusal) *node {
	s.stop = why
	return nil
}

// unwatched records something whose use cannot be seen, and so must be assumed.
func (s *scanner) unwatched(why refusal) *node {
	if s.reusable {
		return nil
	}
	return s.refuse(why)
}

// unsearched records a locked struct or a map that may hold a stream. A reader there
// cannot be made to start over, which the word replay would lead its author to expect.
func (s *scanner) unsearched(holdsReader bool) *node {
	if holdsReader {
		return s.refuse(errShared)
	}
	return s.unwatched(errUnseen)
}

// onlyWrapsReader reports whether v is a struct that only puts a name or a Close method on
// the reader that it embeds, so that a copy around another reader is as good.
func onlyWrapsReader(v reflect.Value, tr, declared *traits) bool {
	if len(tr.searched) != 1 || !tr.searched[0].exported || !tr.of.FieldByIndex(tr.searched[0].index).Anonymous {
		return false
	}
	for f := range tr.of.Fields() {
		if !f.Anonymous && f.Type.Kind() != reflect.String {
			return false
		}
	}
	return !tr.locked && (tr.of == declared.of || tr.of.PkgPath() == "io" || describesItself(v.Interface()))
}

// inMemory replays a reader by copies of the same type, so that net/http still knows
// its length. The first attempt gets the caller's own, and may go on reading it after
// it has failed, so only [Set.CatchUp] touches that one again.
type inMemory[R any] struct {
	passive
	own, latest *R
	start       R
}

// snapshot replays a reader whose whole state is in its struct.
func snapshot[R any](own *R) stream { return &inMemory[R]{own: own, start: *own} }

func (m *inMemory[R]) next(first bool) (any, error) {
	if first {
		return nil, nil
	}
	m.latest = new(m.start)
	return m.latest, nil
}

func (m *inMemory[R]) isBehind() bool { return m.latest != nil }
func (m *inMemory[R]) catchUp()       { *m.own = *m.latest }

// lagging is an inMemory of any type.
type lagging interface {
	isBehind() bool
	catchUp()
}

// CatchUp leaves each of the caller's readers in memory where the last attempt left its
// copy, as the bare call would have. If there is any such reader, it first asks idle
// whether the attempts have stopped reading.
func (s *Set) CatchUp(idle func() bool) {
	asked := false
	for _, f := range s.streams {
		if r, ok := f.stream.(lagging); ok && r.isBehind() {
			if !asked && !idle() {
				return
			}
			asked = true
			r.catchUp()
		}
	}
}

// newBuffer tells input from output. A buffer that may be written to and already holds
// data could be either, and cannot be looked at while a failed upload may be reading it.
func (s *scanner) newBuffer(b *bytes.Buffer, writable bool) stream {
	switch data := slices.Clip(b.Bytes()); {
	case !writable, len(data) > 0 && s.reusable:
		return &inMemory[bytes.Buffer]{own: b, start: *bytes.NewBuffer(data)}
	case len(data) > 0:
		s.refuse(errBuffer)
	case !s.reusable:
		return emptyBuffer{buffer: b}
	}
	return nil
}

// emptyBuffer watches a buffer that can only be the call's output.
type emptyBuffer struct {
	passive
	buffer *bytes.Buffer
}

func (b emptyBuffer) check() error {
	if b.buffer.Len() > 0 {
		return errWritten
	}
	return nil
}

// seekBack rewinds a reader that no view can stand in for. The word replay says that
// a failed attempt is done with it.
type seekBack struct {
	passive
	seeker io.Seeker
	start  int64
}

func newSeekBack(value any, role *traits) stream {
	if seeker, start := offsetOf(value); seeker != nil && role.reads {
		return seekBack{seeker: seeker, start: start}
	}
	return nil
}

func (s seekBack) rewind() error {
	_, err := s.seeker.Seek(s.start, io.SeekStart)
	return err
}

// callback watches a func, which may be an iterator.
type callback struct {
	passive
	fn     reflect.Value
	called atomic.Bool
}

func (c *callback) next(bool) (any, error) {
	return reflect.MakeFunc(c.fn.Type(), func(args []reflect.Value) []reflect.Value {
		c.called.Store(true)
		if c.fn.Type().IsVariadic() {
			return c.fn.CallSlice(args)
		}
		return c.fn.Call(args)
	}).Interface(), nil
}

func (c *callback) check() error {
	if c.called.Load() {
		return errCalled
	}
	return nil
}
