package result

import (
	"io"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Reading this much, for this long, costs less than a new connection.
const (
	drainBytes = 64 << 10
	drainTime  = 20 * time.Millisecond
)

// A slot is an open body in a result.
type slot struct {
	body     io.ReadCloser
	variable reflect.Value  // holds the body, or the one that it embeds
	response *http.Response // nil for a body on its own
}

func (s *Shape) slots(pointer any) (found []slot) {
	result := reflect.ValueOf(pointer).Elem()
	for _, p := range s.responses {
		if r, ok := find[*http.Response](result, p); ok && !isNil(reflect.ValueOf(r.Body)) {
			found = append(found, slot{r.Body, reflect.ValueOf(&r.Body).Elem(), r})
		}
	}
	for _, p := range s.bodies {
		if body, ok := find[io.ReadCloser](result, p); ok {
			found = append(found, slot{body, follow(result, p.provider), nil})
		}
	}
	return slices.DeleteFunc(found, func(at slot) bool { return at.body == http.NoBody })
}

// Discard closes the bodies of the result that pointer leads to, which the caller
// will never see.
func (s *Shape) Discard(pointer any) {
	for _, at := range s.slots(pointer) {
		// HTTP/1 reuses a connection only if the body was read to its end.
		if r := at.response; r != nil && r.ProtoMajor == 1 && !r.Close && r.ContentLength <= drainBytes {
			drain(at.body)
		}
		at.body.Close()
	}
}

// drain gives up on a stalled body; the Close that follows ends the read.
func drain(body io.Reader) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.CopyN(io.Discard, body, drainBytes+1)
	}()
	select {
	case <-done:
	case <-time.After(drainTime):
	}
}

// OnClose changes the result that pointer leads to, so that release runs once all
// its bodies have been closed. If it reports false, there is no body to watch and
// release will not run.
func (s *Shape) OnClose(pointer any, release func()) bool {
	var (
		open     atomic.Int32
		watching []*watched
	)
	closed := func() {
		if open.Add(-1) == 0 {
			release()
		}
	}
	for _, at := range s.slots(pointer) {
		if !at.variable.CanSet() {
			continue
		}
		// One body may be in two places, and the caller closes only one.
		inner := at.variable.Interface().(io.ReadCloser)
		i := slices.IndexFunc(watching, func(w *watched) bool { return w.is(inner) })
		w := &watched{ReadCloser: inner, closed: closed}
		if i >= 0 {
			w = watching[i]
		}
		if body := reflect.ValueOf(w.withAbilities()); body.Type().AssignableTo(at.variable.Type()) {
			at.variable.Set(body)
			if i < 0 {
				watching = append(watching, w)
				open.Add(1)
			}
		}
	}
	return len(watching) > 0
}

// watched is a body that reports its closing.
type watched struct {
	io.ReadCloser
	once   sync.Once
	closed func()
}

func (w *watched) Close() error {
	defer w.once.Do(w.closed)
	return w.ReadCloser.Close()
}

func (w *watched) is(body io.ReadCloser) bool {
	return reflect.ValueOf(body).Comparable() && w.ReadCloser == body
}

// withAbilities keeps an upgraded connection writable and a file seekable. The
// generator knows these methods as streamrule.BodyMethods.
func (w *watched) withAbilities() io.ReadCloser {
	switch body := w.ReadCloser.(type) {
	case halfCloser:
		return struct {
			*watched
			halfCloser
		}{w, body}
	case io.WriteSeeker:
		return struct {
			*watched
			io.WriteSeeker
		}{w, body}
	case io.Seeker:
		return struct {
			*watched
			io.Seeker
		}{w, body}
	case io.Writer:
		return struct {
			*watched
			io.Writer
		}{w, body}
	}
	return w
}

type halfCloser interface {
	io.Writer
	CloseWrite() error
}
