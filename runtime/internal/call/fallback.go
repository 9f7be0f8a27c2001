package call

import (
	"context"
	"errors"

	"github.com/retrygen/retrygen/runtime/freq"
)

// wantsFallback reports whether a call that is over is one for its fallback.
func (c *call) wantsFallback(stop error) bool {
	a := &c.last
	switch {
	case stop == nil && c.Err == nil, errors.Is(c.ctx.Err(), context.Canceled):
		return false
	case c.Attempts == 0:
		return errors.Is(stop, freq.ErrLimited) || errors.Is(stop, ErrBreakerOpen) || c.turn != nil
	case a.match == unsafeMatch:
		return false // the fallback would do again what may have been done
	}
	return a.kind == refused || a.match == fullMatch || errors.Is(stop, ErrPending) ||
		a.idempotent && a.health == failing || c.turn != nil && a.member == nil
}

// fallBack lets the fallback give the outcome, unless an attempt has used up an
// argument that it would need.
func (c *call) fallBack(t *task, stop error) {
	if s := c.streams; s != nil && (c.Attempts > 0 && s.Rewind() != nil || s.Next() != nil) {
		return
	}
	err := c.err
	if err == nil { // a failed result that came without an error
		if err = c.Err; stop != nil {
			err = c.gaveUpError(stop)
		}
	}
	c.discard(t)
	if o := c.plan.Observer; o != nil {
		o.FallingBack(c.ctx, c.last.Attempt, stop)
	}
	c.err = t.fallback(c.ctx, err)
	c.last.discarded = false
	if c.turn != nil {
		c.turn.FellBack = true
	}
}
