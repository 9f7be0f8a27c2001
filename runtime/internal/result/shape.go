// Package result finds the HTTP response and the open bodies in a call's
// result, so that a failed one can be read and closed and a returned one can
// outlive the call.
package result

import (
	"io"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/retrygen/retrygen/internal/streamrule"
)

type headerer interface{ Header() http.Header }

var (
	responseType   = reflect.TypeFor[*http.Response]()
	requestType    = reflect.TypeFor[*http.Request]()
	readCloserType = reflect.TypeFor[io.ReadCloser]()
	headererType   = reflect.TypeFor[headerer]()
)

// A Shape says where the values of one type keep responses, bodies and headers. It
// is not generic, so that its code is not compiled again for each result type of a
// large client. Goroutines may share it.
type Shape struct {
	responses, bodies, headers []place
}

// A place holds the field indexes that lead from a result to a value. If that value
// has its methods from a field that it embeds, provider leads on to the field.
type place struct{ value, provider []int }

// Of returns T's shape, or nil if a T can hold no response, body or header.
func Of[T any]() *Shape { return shapeOf(reflect.TypeFor[T]()) }

// HasBody reports whether a result can hold something to close. The shape may be nil.
func (s *Shape) HasBody() bool { return s != nil && len(s.responses)+len(s.bodies) > 0 }

// Response returns the first response in *v, or nil. The shape must be T's. It
// allocates nothing if T is a pointer, and otherwise at most a copy of *v.
func Response[T any](s *Shape, v *T) *http.Response {
	if response, ok := any(v).(**http.Response); ok {
		return *response
	}
	if len(s.responses) == 0 {
		return nil
	}
	return s.response(reflect.ValueOf(*v))
}

// Header returns the header of the first response in *v, or else what a Header
// method in it returns, or nil. It allocates as [Response] does.
func Header[T any](s *Shape, v *T) http.Header {
	if len(s.responses)+len(s.headers) == 0 {
		return nil
	}
	return s.header(reflect.ValueOf(*v))
}

func (s *Shape) response(result reflect.Value) *http.Response {
	for _, p := range s.responses {
		if response, ok := find[*http.Response](result, p); ok {
			return response
		}
	}
	return nil
}

func (s *Shape) header(result reflect.Value) http.Header {
	if response := s.response(result); response != nil {
		return response.Header
	}
	for _, p := range s.headers {
		if h, ok := find[headerer](result, p); ok {
			return h.Header()
		}
	}
	return nil
}

var shapes sync.Map // reflect.Type to *Shape

func shapeOf(t reflect.Type) *Shape {
	if k := t.Kind(); k != reflect.Pointer && k != reflect.Struct && k != reflect.Interface {
		return nil
	}
	if s, ok := shapes.Load(t); ok {
		return s.(*Shape)
	}
	s := new(Shape)
	s.search(t, nil, streamrule.Reach, nil)
	if !s.HasBody() && s.headers == nil {
		s = nil
	}
	shapes.Store(t, s)
	return s
}

// search looks in the t that index leads to, which lies inside the outer types.
func (s *Shape) search(t reflect.Type, index []int, reach int, outer []reflect.Type) {
	if t == requestType || slices.Contains(outer, t) { // a request's body is not the result's to close
		return
	}
	if t.Implements(headererType) || t.Kind() == reflect.Struct && reflect.PointerTo(t).Implements(headererType) {
		s.headers = append(s.headers, place{index, provider(t, headererType, index, nil)})
	}
	switch {
	case t == responseType:
		s.responses = append(s.responses, place{index, index})
	case t.Implements(readCloserType):
		s.bodies = append(s.bodies, place{index, provider(t, readCloserType, index, nil)})
	default:
		for _, f := range fields(t) {
			if left, ok := streamrule.Enter(reach, f.IsExported(), f.Anonymous); ok && left >= 0 {
				s.search(f.Type, slices.Concat(index, f.Index), left, append(outer, t))
			}
		}
	}
}

// provider extends index through the embedded fields that give t the methods of iface.
func provider(t, iface reflect.Type, index []int, outer []reflect.Type) []int {
	for _, f := range fields(t) {
		if f.Anonymous && f.Type.Implements(iface) && !slices.Contains(outer, f.Type) {
			return provider(f.Type, iface, slices.Concat(index, f.Index), append(outer, t))
		}
	}
	return index
}

// fields lists those of the struct that t is or points to.
func fields(t reflect.Type) []reflect.StructField {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return slices.Collect(t.Fields())
}

// find returns the value at p, unless it is private or a call of its methods would
// meet a nil.
func find[V any](result reflect.Value, p place) (value V, ok bool) {
	v := follow(result, p.value)
	if isNil(follow(result, p.provider)) || !v.CanInterface() {
		return value, false
	}
	if value, ok = reflect.TypeAssert[V](v); !ok && v.Kind() == reflect.Struct {
		// The methods are its pointer's, as those of go-openai's results are.
		pointer := reflect.New(v.Type())
		pointer.Elem().Set(v)
		return reflect.TypeAssert[V](pointer)
	}
	return value, ok
}

// follow returns the zero Value if there is a nil on the way.
func follow(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		if v = reflect.Indirect(v); !v.IsValid() {
			break
		}
		v = v.Field(i)
	}
	return v
}

func isNil(v reflect.Value) bool {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}
