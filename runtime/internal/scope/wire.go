package scope

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
)

// traced has a value for one key only, which is how a Scope recognises that
// net/http is asking for a trace.
var traced = httptrace.WithClientTrace(context.Background(), new(httptrace.ClientTrace))

// A Stage is how far a request got.
type Stage uint8

// The stages.
const (
	Unseen     Stage = iota // no trace has fired
	Connecting              // a connection was sought
	Connected
	Written // the headers were handed to the connection
	Answered
)

// Traffic is what one attempt was seen to send and receive.
type Traffic struct {
	// These come from net/http/httptrace.
	Stage   Stage // of the latest request
	Written int   // the requests that reached the stage Written
	Uploads int   // those of them that are still being written
	Replies int   // the requests that were answered

	// These come from wrap.Transport, and are zero without it.
	Request  *http.Request // the latest
	Status   int           // of the reply to Request; 0 if there was none
	Header   http.Header
	Effects  int  // the requests that may have changed something
	Accepted bool // Request is one of them, and was answered with a success
}

// A Wire collects the Traffic of an attempt. Goroutines may share it.
type Wire struct {
	mu      sync.Mutex
	traffic Traffic
	trace   httptrace.ClientTrace
	value   any // the trace, joined with the caller's
}

// Update changes the Traffic under its lock.
func (w *Wire) Update(change func(*Traffic)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.traffic)
}

func (w *Wire) snapshot() Traffic {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.traffic
}

func (w *Wire) clientTrace(parent context.Context, traceKey any) any {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.value != nil {
		return w.value
	}
	w.trace.GetConn = func(string) { w.Update(func(t *Traffic) { t.Stage = Connecting }) }
	w.trace.GotConn = func(httptrace.GotConnInfo) { w.Update(func(t *Traffic) { t.Stage = Connected }) }
	w.trace.WroteHeaders = func() { w.Update(func(t *Traffic) { t.Stage = Written; t.Written++; t.Uploads++ }) }
	w.trace.WroteRequest = func(httptrace.WroteRequestInfo) { w.Update(func(t *Traffic) { t.Uploads = max(t.Uploads-1, 0) }) }
	w.trace.GotFirstResponseByte = func() { w.Update(func(t *Traffic) { t.Stage = Answered; t.Replies++ }) }
	w.value = &w.trace
	if httptrace.ContextClientTrace(parent) != nil {
		w.value = httptrace.WithClientTrace(parent, &w.trace).Value(traceKey)
	}
	return w.value
}
