package wire

import (
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/retry"
)

// safety is how much a wrapper knows about repeating a call. Each level is
// retried on all that the levels before it are.
type safety int

const (
	anyCall safety = iota
	keyedCall
	idempotentCall
	noCall
)

func (c client) safetyOf(r request) safety {
	switch {
	case r == get, r == keyedPost && c.seesRequest:
		return idempotentCall
	case r == keyedPost:
		return keyedCall
	}
	return anyCall
}

// A fault is one way for a request to fail.
type fault struct {
	name    string
	retried safety // the least at which it is retried

	dial       func(*network) string // the address that the dial goes to
	awaitReset bool                  // the dial returns only when the reset has arrived
	proxied    bool
	respond    http.HandlerFunc
	declines   bool // respond stands in place of the work, not after it
	redirect   int  // the status of a first hop; the fault strikes the second
}

func faults() []fault {
	refused := fault{name: "refused dial", dial: func(n *network) string { return n.refusing }}
	conn := func(r *http.Request) net.Conn { return r.Context().Value(connKey{}).(net.Conn) }
	list := []fault{
		refused,
		{name: "reset at accept", dial: func(n *network) string { return n.resetAtAccept }},
		{name: "reset in the TLS handshake", dial: func(n *network) string { return n.resetInHandshake }},
		{name: "proxy refusal", proxied: true},
		{name: "reset before the write", dial: func(n *network) string { return n.resetAfterHandshake }, awaitReset: true},
		{name: "reset after the write", retried: idempotentCall, respond: func(_ http.ResponseWriter, r *http.Request) { reset(conn(r)) }},
		{name: "closed after the write", retried: idempotentCall, respond: func(_ http.ResponseWriter, r *http.Request) { conn(r).Close() }},
		{name: "aborted by the handler", retried: idempotentCall, respond: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
	}
	for code, retried := range map[int]struct{ bare, hinted safety }{
		400: {noCall, keyedCall},
		403: {noCall, anyCall},
		408: {noCall, keyedCall},
		409: {noCall, keyedCall},
		429: {anyCall, anyCall},
		500: {noCall, keyedCall},
		502: {keyedCall, keyedCall},
		503: {idempotentCall, anyCall},
		504: {idempotentCall, keyedCall},
		529: {anyCall, anyCall},
	} {
		list = append(list, status(code, false, retried.bare), status(code, true, retried.hinted))
	}
	for _, code := range []int{http.StatusSeeOther, http.StatusTemporaryRedirect} {
		for _, f := range []fault{refused, status(429, true, anyCall), status(502, false, keyedCall)} {
			f.name, f.redirect = fmt.Sprintf("%d then %s", code, f.name), code
			list = append(list, f)
		}
	}
	return list
}

// status is a failed reply. The server has done the work first, unless the reply is a throttle.
func status(code int, hinted bool, retried safety) fault {
	f := fault{name: fmt.Sprint(code), retried: retried, declines: retried == anyCall}
	if hinted {
		f.name += " with a hint"
	}
	f.respond = func(w http.ResponseWriter, _ *http.Request) {
		if hinted {
			w.Header().Set("Retry-After", "0.01")
		}
		w.WriteHeader(code)
	}
	return f
}

// isRetried says whether the call should get past its fault.
func isRetried(c client, r request, f fault) bool {
	switch {
	case f.redirect == http.StatusSeeOther && c.wrapsHops:
		return idempotentCall >= f.retried // the second hop is a GET
	case f.redirect == http.StatusTemporaryRedirect && (c.wrapsHops || c.seesHops):
	case f.redirect != 0: // a request was answered, and may have been carried out
		return c.safetyOf(r) >= max(f.retried, keyedCall)
	}
	return c.safetyOf(r) >= f.retried
}

func TestDefaultsRepeatOnlyWhatIsSafe(t *testing.T) {
	if testing.Short() {
		t.Skip("makes over a thousand TLS connections")
	}
	for _, major := range []int{1, 2} {
		t.Run(fmt.Sprint("HTTP", major), func(t *testing.T) {
			t.Parallel()
			n := newNetwork(t, major)
			for _, c := range clients {
				checkClient(t, n, c)
			}
		})
	}
}

// checkClient runs a client's cells all at once, since a throttle with no hint
// waits a second and t.Parallel would run only a few at a time.
func checkClient(t *testing.T, n *network, c client) {
	var cells sync.WaitGroup
	for _, r := range []request{get, post, keyedPost} {
		for _, f := range faults() {
			cells.Go(func() {
				t.Run(fmt.Sprintf("%s/%s/%s", c.name, r, f.name), func(t *testing.T) { checkCell(t, n, c, r, f) })
			})
		}
	}
	cells.Wait()
}

func checkCell(t *testing.T, n *network, c client, r request, f fault) {
	call := n.newCall(f)
	defer call.transport.CloseIdleConnections()
	err := c.call(t.Context(), r, call.transport, call.url)

	assert.True(t, call.struck.Load(), "the fault never struck")
	if r == post {
		assert.LessOrEqual(t, call.carriedOut.Load(), int32(1), "an unkeyed POST was carried out twice")
	}
	if f.awaitReset && n.major == 1 && c.safetyOf(r) < idempotentCall && err != nil {
		// Over HTTP/1, net/http may report a write to its buffer before it notices that the
		// connection is dead. Trace and error are then those of "closed after the write".
		assert.Zero(t, call.carriedOut.Load())
		return
	}
	if isRetried(c, r, f) {
		assert.NoError(t, err, "it should have been retried")
		assert.Positive(t, call.carriedOut.Load())
		return
	}
	assert.Error(t, err, "it should not have been retried")
	// A Doer's failed reply is a result, which comes back as it is.
	if f.retried == anyCall && (f.respond == nil || !c.seesRequest) {
		assert.ErrorIs(t, err, retry.ErrMaybeDone)
	}
}
