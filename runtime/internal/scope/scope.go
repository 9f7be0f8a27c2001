// Package scope keeps all that the runtime puts in a context under one key, so
// that a call which finds nothing there has paid for one lookup.
package scope

import (
	"context"
	"net/http"
	"sync/atomic"
)

// A Scope is a context that describes an attempt, or the caller's wishes for the
// next call.
type Scope struct {
	context.Context
	Values
	request atomic.Pointer[http.Request]
	wire    atomic.Pointer[Wire] // made when first needed, as most methods never read it
}

// Values are the parts of a Scope that a child starts from.
type Values struct {
	Previous error   // what the attempt before this one failed with
	Key      string  // the idempotency key
	Member   *Member // nil outside a pool
	Earlier  int32   // the attempts before this one
	Supplied bool    // Key is for the next call, not from an attempt under way
	Disabled bool    // calls make no retries
	Watched  bool    // the attempt wants to know what it sent; a child does not inherit this
}

// A Member is the member of a pool that an attempt goes to.
type Member struct {
	Name  string
	Index int
}

type key struct{}

// Value implements context.Context.
func (s *Scope) Value(k any) any {
	if k == (key{}) {
		return s
	}
	if s.Watched && traced.Value(k) != nil {
		return s.Wire().clientTrace(s.Context, k)
	}
	return s.Context.Value(k)
}

// Find returns the nearest Scope of ctx, or nil.
func Find(ctx context.Context) *Scope {
	s, _ := ctx.Value(key{}).(*Scope)
	return s
}

// Enclosing yields s and each Scope around it, from the inside out. s may be nil.
func (s *Scope) Enclosing(yield func(*Scope) bool) {
	for s != nil && yield(s) {
		s = Find(s.Context)
	}
}

// Of returns what ctx says.
func Of(ctx context.Context) Values {
	s := Find(ctx)
	if s == nil {
		return Values{}
	}
	v := s.Values
	v.Watched = false
	return v
}

// ForCall is Of without the parts that belong to an enclosing attempt.
func ForCall(ctx context.Context) Values {
	outer := Of(ctx)
	v := Values{Disabled: outer.Disabled}
	if outer.Supplied {
		v.Key = outer.Key
	}
	return v
}

// With returns a child of ctx that says v.
func With(ctx context.Context, v Values) *Scope { return &Scope{Context: ctx, Values: v} }

// SetRequest notes that req is an argument of the attempt.
func (s *Scope) SetRequest(req *http.Request) { s.request.Store(req) }

// Request returns the attempt's *http.Request argument, or nil. s may be nil.
func (s *Scope) Request() *http.Request {
	if s == nil {
		return nil
	}
	return s.request.Load()
}

// Wire returns the record of what the attempt sends.
func (s *Scope) Wire() *Wire {
	if s.wire.Load() == nil {
		s.wire.CompareAndSwap(nil, new(Wire))
	}
	return s.wire.Load()
}

// Silent reports whether nothing has looked at the attempt's Wire. s may be nil.
func (s *Scope) Silent() bool { return s == nil || s.wire.Load() == nil }

// Traffic returns what the attempt has sent and received so far. s may be nil.
func (s *Scope) Traffic() Traffic {
	if s.Silent() {
		return Traffic{}
	}
	return s.wire.Load().snapshot()
}
