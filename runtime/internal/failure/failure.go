// Package failure reads what an error or a reply says about the call that
// failed: its HTTP status, the server's wait hint, whether it was a throttle,
// and how far the request got. It knows other parties' errors by their fields
// and methods, and imports none of them.
package failure

import (
	"errors"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/header"
)

// Facts is what an error chain or a reply says. In a chain, the outermost
// status, header and hint win.
type Facts struct {
	Status     int           // 400 to 599, or 0
	Header     http.Header   // of the reply, if the error holds it
	RetryAfter time.Duration // the server's hint, if Hinted
	Hinted     bool

	Throttled    bool          // the server declined the request for now, and did not carry it out
	ThrottleWait time.Duration // the least wait after this throttle when it has no hint
	Spent        bool          // the account's balance is spent, which is no throttle and has no hint
	ShouldRetry  Advice

	// Permanent means that the chain holds a [*Permanent], or that it is
	// unsound, so that errors.Is and errors.As may hang or panic on it.
	Permanent bool
	// Refused means that every branch of the chain holds a [Refusal], so nothing was sent.
	Refused bool
	// Final forbids a retry: the error is Permanent, or some branch holds a [Refusal].
	Final bool
}

// Advice is a server's own word on whether to retry.
type Advice uint8

// The values of a should-retry header.
const (
	Unsaid Advice = iota
	Retry
	DoNotRetry
)

// Permanent marks Err as not to be retried.
type Permanent struct{ Err error }

func (e *Permanent) Error() string { return e.Err.Error() }
func (e *Permanent) Unwrap() error { return e.Err }

// Hint attaches a server's wait to Err. Zero is a hint; a negative wait is none.
type Hint struct {
	Err        error
	RetryAfter time.Duration
}

func (e *Hint) Error() string { return e.Err.Error() }
func (e *Hint) Unwrap() error { return e.Err }

// Refusal is embedded in the errors of this program's own limiters and breakers.
// It tells an enclosing call that their RetryAfter is no server's hint.
type Refusal struct{}

func (Refusal) refusedLocally() {}

type refusal interface{ refusedLocally() }

// statusOverloaded is Anthropic's status for a busy server.
const statusOverloaded = 529

var plainType = reflect.TypeOf(errors.New(""))

// Read returns what err's chain says.
func Read(err error) Facts {
	if err == nil || reflect.TypeOf(err) == plainType {
		return Facts{}
	}
	var r reader
	sound := walk(err, r.addLink)
	r.conclude()
	r.Refused = sound && r.Final && refusedOnEveryBranch(err)
	r.Permanent = r.Permanent || !sound
	r.Final = r.Final || r.Permanent
	if r.Throttled && r.joined && sound {
		r.Throttled = furthestBranch(err) < mayHaveRun
	}
	return r.Facts
}

// ReadReply returns what a reply's status and headers say. One with a status
// below 400 says nothing but its Header.
func ReadReply(status int, h http.Header) Facts {
	var r reader
	r.addStatus(status)
	r.addHeader(status, h)
	r.conclude()
	return r.Facts
}

// A reader gathers facts link by link. A throttle's status, code and headers
// may be on different links, so it concludes only at the end.
type reader struct {
	Facts
	statedWait bool      // the hint is the error's own, not a header's
	resetAt    time.Time // an SDK's reading of the reset header, for when the header itself is lost
	joined     bool      // the chain forks
}

func (r *reader) addLink(link error) {
	switch e := link.(type) { //nolint:errorlint // one link of a chain that is being walked
	case *Permanent:
		r.Permanent = true
	case *Hint:
		r.addStatedWait(e.RetryAfter, e.RetryAfter >= 0)
	case refusal:
		r.Final = true
	default:
		if _, ok := link.(joinedError); ok {
			r.joined = true
		}
		layoutOf(reflect.TypeOf(link)).read(link, r)
	}
}

// addStatus takes only failures, which keeps out exit codes and unset fields.
func (r *reader) addStatus(status int) {
	if r.Status == 0 && status >= 400 && status <= 599 {
		r.Status = status
	}
}

func (r *reader) addHint(wait time.Duration, ok bool) {
	if ok && !r.Hinted {
		r.RetryAfter, r.Hinted = wait, true
	}
}

func (r *reader) addStatedWait(wait time.Duration, ok bool) {
	r.statedWait = r.statedWait || ok
	r.addHint(wait, ok)
}

// addHeader reads a reply's headers. The status is 0 if it is not known.
func (r *reader) addHeader(status int, h http.Header) {
	if r.Header == nil {
		r.Header = h
	}
	if len(h) == 0 || status > 0 && status < 400 {
		return // on a 202 or a redirect, Retry-After does not invite the same request again
	}
	if !r.Hinted {
		r.addHint(header.RetryAfter(h, time.Now()))
	}
	for _, key := range [...]string{"X-Should-Retry", "Stripe-Should-Retry"} {
		switch value := header.Get(h, key); {
		case strings.EqualFold(value, "false"):
			r.ShouldRetry = DoNotRetry
		case strings.EqualFold(value, "true") && r.ShouldRetry == Unsaid:
			r.ShouldRetry = Retry
		}
	}
}

// conclude decides whether the failure is a throttle, and finds the hint that
// a throttle's reset headers imply.
func (r *reader) conclude() {
	if r.Spent {
		r.Throttled, r.ThrottleWait, r.RetryAfter, r.Hinted = false, 0, 0, false
		return
	}
	r.Throttled = r.Throttled || r.Status == http.StatusTooManyRequests || r.Status == statusOverloaded
	if !r.Hinted && (r.Throttled || r.Status == http.StatusForbidden) {
		r.addHint(header.UntilReset(r.Header, time.Now()))
	}
	if !r.resetAt.IsZero() {
		r.addHint(max(time.Until(r.resetAt), 0), true)
	}
	switch r.Status {
	case http.StatusForbidden, http.StatusServiceUnavailable:
		r.Throttled = r.Throttled || r.Hinted
	case http.StatusTooManyRequests:
		if !r.Hinted && header.Get(r.Header, "X-Github-Request-Id") != "" {
			r.ThrottleWait = secondaryLimitWait
		}
	case 0:
		r.Throttled = r.Throttled || r.statedWait
	}
}
