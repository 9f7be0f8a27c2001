package call

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"
)

// invokeInTime makes the attempt under its own timeout or the call's deadline,
// whichever is first.
func (c *call) invokeInTime(ctx context.Context, t *task) {
	deadline, own := c.Deadline, false
	if timeout := c.last.member.Policy.Timeout; timeout > 0 {
		if end := time.Now().Add(timeout); deadline.IsZero() || end.Before(deadline) {
			deadline, own = end, true
		}
	}
	if shape := c.plan.shape; shape.HasBody() {
		// The deadline is lifted when the attempt returns, so that the body can be read at leisure.
		ctx, link := newBodyContext(ctx)
		timer := time.AfterFunc(time.Until(deadline), func() { link.cancel(context.DeadlineExceeded) })
		defer func() {
			timer.Stop()
			link.closeWithBody(func(release func()) bool {
				return !c.last.discarded && t.edit(func(pointer any) bool { return shape.OnClose(pointer, release) })
			})
		}()
		c.invoke(ctx, t)
	} else {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		c.invoke(ctx, t)
	}
	// The clock is asked, not the context: a socket's deadline can fire first.
	c.last.TimedOut = own && c.last.Err != nil && time.Until(deadline) <= 0
}

// A bodyLink ties an attempt's context to the caller's for as long as a body lives.
type bodyLink struct {
	cancel context.CancelCauseFunc
	unlink func() bool
	linked bool // the parent can end, and so keeps a reference
}

// newBodyContext returns a context that can outlive its attempt without being kept
// by its parent for ever.
func newBodyContext(parent context.Context) (context.Context, *bodyLink) {
	inner, cancelInner := context.WithCancelCause(context.WithoutCancel(parent))
	signal, cancelSignal := context.WithCancelCause(context.Background())
	cancel := func(cause error) {
		cancelInner(cause)
		cancelSignal(cause)
	}
	if parent.Err() != nil {
		cancel(context.Cause(parent))
	}
	unlink := context.AfterFunc(parent, func() { cancel(context.Cause(parent)) })
	return &bodyContext{inner, parent, signal}, &bodyLink{cancel, unlink, parent.Done() != nil}
}

// closeWithBody ends the context when the bodies that onClose watches are closed, or
// at once if there are none.
func (b *bodyLink) closeWithBody(onClose func(release func()) bool) {
	if !onClose(b.close) {
		b.close()
		return
	}
	// Many SDKs return a response whose body they have read, which no caller closes.
	// A long-lived parent must not collect their contexts.
	if b.linked {
		runtime.AddCleanup(b, func(unlink func() bool) { unlink() }, b.unlink)
	}
}

func (b *bodyLink) close() {
	b.unlink()
	b.cancel(nil)
}

// A bodyContext shows only the parent's deadline: a client would set the attempt's
// on its connection, where it could not be lifted. Though a timer cancels it, it
// and its children then report context.DeadlineExceeded.
type bodyContext struct {
	context.Context
	parent context.Context
	// signal gives Done a channel of its own, without which package context would
	// tie children to the inner context and not ask Err.
	signal context.Context
}

func (b *bodyContext) Deadline() (time.Time, bool) { return b.parent.Deadline() }

func (b *bodyContext) Done() <-chan struct{} { return b.signal.Done() }

func (b *bodyContext) AfterFunc(f func()) (stop func() bool) { return context.AfterFunc(b.signal, f) }

func (b *bodyContext) Err() error {
	switch {
	case b.signal.Err() == nil:
		return nil
	case errors.Is(context.Cause(b.signal), context.DeadlineExceeded):
		return context.DeadlineExceeded
	}
	return cmp.Or(b.parent.Err(), context.Canceled)
}
