package call

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/failure"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// A verdict keeps apart the questions that an attempt answers.
type verdict struct {
	kind kind
	// match says whether the call may be repeated, and schedule under which of the
	// policy's schedules.
	match    match
	schedule int
	// health says whether the upstream is ill.
	health health
	// idempotent says that the call may be carried out twice, by any account.
	idempotent bool
	// noEffect says that the attempt is known to have changed nothing, and neverSent
	// that it did not even use quota.
	noEffect, neverSent bool
}

type kind uint8

const (
	succeeded kind = iota
	pending        // succeeded, but until= wants another result
	failed
	refused // by a limiter or a breaker inside the function, which sent nothing
)

// evidence is what the conditions need to know of a failure, besides its Attempt.
type evidence struct {
	unsent         bool // nothing of the request that failed was written
	unanswered     bool // an HTTP request is known to have had no reply
	nothingWritten bool // no request of the attempt was seen to be written
	maybeDone      bool // an earlier request of the attempt may have taken effect
	idempotent     bool // repeating the call on this account is harmless
	repeatable     bool // idempotent, keyed or queued
	advice         failure.Advice
}

// slowAttempt is how long an attempt must have run for the caller's deadline to
// count against the upstream. A shorter deadline says more about the caller.
const slowAttempt = time.Second

// judge works out what the outcome in c.last means.
func (c *call) judge(t *task) {
	a := &c.last
	policy := a.member.Policy
	a.Method, a.Member, a.Request = c.plan.Name, a.member.Name, a.scope.Request()
	a.idempotent = policy.Idempotent || isSafeMethod(a.Request)
	if c.Err = a.Err; a.Err == nil {
		if a.health = healthy; t.done != nil && a.returned == nil && !t.done() {
			a.kind, a.health, c.polled = pending, unknown, true
			c.stamp()
		}
		return
	}
	c.stamp()

	var e evidence
	facts := failure.Read(a.Err)
	c.readFailure(t, &facts, &e)
	if a.kind = failed; facts.Refused && !facts.Permanent && e.nothingWritten {
		a.kind, a.noEffect, a.neverSent = refused, true, true
		return
	}
	e.idempotent = a.idempotent || hasIdempotencyKey(a.scope.Request())
	e.repeatable = e.idempotent || policy.Keyed || c.turn != nil
	a.noEffect = !e.maybeDone && (e.unsent || a.Throttled || a.Status/100 == 4)
	a.neverSent = e.unsent && e.nothingWritten

	named := noMatch // by on=
	if !facts.Final && policy.Except.match(c.ctx, &e, &a.Attempt) == noMatch {
		named = policy.On.match(c.ctx, &e, &a.Attempt)
		a.match = named
		for i := len(policy.Schedules); i > 0; i-- {
			if m := policy.schedule(i).On.match(c.ctx, &e, &a.Attempt); m != noMatch && m >= named {
				a.match, a.schedule = m, i
				break
			}
		}
		if e.advice == failure.DoNotRetry {
			a.match = noMatch
		}
	}
	if policy.Breaker != nil || t.fallback != nil {
		a.health = c.health(&e, &facts, named != noMatch)
	}
}

func (c *call) stamp() {
	if c.plan.readsClock {
		c.last.At = time.Now()
		c.last.Elapsed = c.last.At.Sub(c.Start)
	}
}

// readFailure adds what the result and the wire say to the facts of an error.
func (c *call) readFailure(t *task, facts *failure.Facts, e *evidence) {
	a := &c.last
	var seen scope.Traffic
	if !a.scope.Silent() {
		seen = a.scope.Traffic()
	}
	if facts.Header == nil && !facts.Refused {
		// Some clients return the reply beside an error that says less, or not at all.
		status, header := seen.Status, seen.Header
		if t.response != nil {
			if resp := t.response(); resp != nil {
				status, header = resp.StatusCode, resp.Header
			} else if h := t.header(); h != nil && status == 0 {
				status, header = facts.Status, h
			}
		}
		if status >= http.StatusBadRequest && (facts.Status == 0 || facts.Status == status) {
			addReply(facts, status, header)
		}
	}
	if a.Request == nil {
		a.Request = seen.Request
	}
	a.Status, a.RetryAfter, a.Hinted, a.Throttled = facts.Status, facts.RetryAfter, facts.Hinted, facts.Throttled
	if a.header = facts.Header; a.RetryAfter == 0 {
		a.RetryAfter = facts.ThrottleWait
	}
	e.advice, e.nothingWritten = facts.ShouldRetry, seen.Written == 0 && seen.Replies == 0 && seen.Effects == 0
	if !facts.Permanent && (a.member.watched || a.member.Gate != nil) {
		c.readTraffic(e, &seen)
	}
}

// addReply completes the facts of an error from the reply that caused it.
func addReply(facts *failure.Facts, status int, header http.Header) {
	reply := failure.ReadReply(status, header)
	facts.Status, facts.Header, facts.ShouldRetry = status, header, reply.ShouldRetry
	if facts.Spent {
		return
	}
	facts.Throttled = facts.Throttled || reply.Throttled
	if !facts.Hinted {
		facts.RetryAfter, facts.Hinted = reply.RetryAfter, reply.Hinted
	}
}

// readTraffic says whether the failed request was sent, and whether one before it was.
func (c *call) readTraffic(e *evidence, seen *scope.Traffic) {
	a := &c.last
	declined := false
	if a.Status == 0 {
		e.unanswered = seen.Stage != scope.Unseen && seen.Stage != scope.Answered || seen.Stage == scope.Unseen && a.Request != nil && seen.Status == 0
		declined = e.unanswered && failure.StreamDeclined(a.Err)
		e.unsent = failure.Connect(a.Err) || declined ||
			c.ctx.Err() == nil && WroteNothing(seen.Stage, a.Err, a.TimedOut) && !failure.Untrusted(a.Err)
	}
	switch {
	case seen.Request != nil: // wrap.Transport knows each request's method and status
		// A reply can be a success with a throttle in its body.
		e.maybeDone = seen.Effects > 1 || seen.Effects == 1 && (!a.Throttled || !seen.Accepted)
	case e.unsent:
		e.maybeDone = seen.Replies > 0 || seen.Written > 0 && !declined
	default:
		e.maybeDone = seen.Replies > 1 || seen.Written > 1
	}
	e.maybeDone = e.maybeDone || errors.Is(a.Err, ErrMaybeDone)
}

// WroteNothing reports whether a trace proves that a request which failed with err at
// this stage was not written.
func WroteNothing(stage scope.Stage, err error, timedOut bool) bool {
	// HTTP/2 writes in a goroutine of its own, which a caller that gives up does not wait for.
	return stage == scope.Connecting ||
		stage == scope.Connected && !timedOut && !failure.Timeout(err) && !errors.Is(err, context.Canceled)
}

// health says what a failure shows of the upstream. Named is set if on= names it.
func (c *call) health(e *evidence, facts *failure.Facts, named bool) health {
	a := &c.last
	switch ended := scope.Ended(c.ctx); {
	case a.Throttled:
		return unknown
	case a.TimedOut || a.Status >= http.StatusInternalServerError && ended == nil:
		return failing
	case ended != nil:
		if errors.Is(ended, context.DeadlineExceeded) && a.sentAt != 0 && c.plan.clock()-a.sentAt >= slowAttempt {
			return failing
		}
		return unknown
	case named || e.isIO(&a.Attempt) || failure.Untrusted(a.Err) || c.expired() != nil:
		return failing
	case facts.Spent && c.plan.pooled:
		return failing // so that the pool moves on to an account that has a balance
	case a.Status == 0 && !facts.Permanent && (facts.Final || errors.Is(a.Err, context.Canceled)):
		return unknown // this program stopped it: a nested limiter, or a cancellation
	}
	return healthy
}

func isThrottle(seen *scope.Traffic) bool {
	return seen.Status >= http.StatusBadRequest && failure.ReadReply(seen.Status, seen.Header).Throttled
}

// isSafeMethod and hasIdempotencyKey together say whether net/http would send req again.
func isSafeMethod(req *http.Request) bool {
	if req == nil {
		return false
	}
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return false
}

// hasIdempotencyKey differs from net/http over a key with no value, which is not sent
// and so cannot help the server.
func hasIdempotencyKey(req *http.Request) bool {
	return req != nil && (req.Header.Get("Idempotency-Key") != "" || req.Header.Get("X-Idempotency-Key") != "")
}
