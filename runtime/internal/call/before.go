package call

import (
	"context"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// beforeTimeout bounds a run, which no caller can cancel and every caller waits for.
const beforeTimeout = time.Minute

// runsEnded counts the runs of every Before. It puts attempts and runs in order, where
// a clock could give both the same instant.
var runsEnded atomic.Uint64

// A Before is the state of a retry.Before: its latest run for each member and key.
type Before struct{ latest keyed[latestRun] }

type latestRun struct {
	mu  sync.Mutex
	run *beforeRun
}

type beforeRun struct {
	done  chan struct{}
	err   error
	ended atomic.Uint64 // the value of runsEnded that it made; 0 while it runs
}

// insideRun is the context key that marks the calls made by a run.
type insideRun struct{ *latestRun }

// runBefore returns once a run that ended after the last attempt began has succeeded.
func (c *call) runBefore(s *Schedule) error {
	key, err := c.policyKey(c.last.schedule)
	if err != nil {
		return err
	}
	member := c.last.member
	key = strconv.Quote(member.Name) + key
	latest := s.Before.latest.acquire(key)
	defer s.Before.latest.release(key, idleKey)
	if c.ctx.Value(insideRun{latest}) != nil {
		return fmt.Errorf("%w: it made a call that needs it too", ErrBefore)
	}

	latest.mu.Lock()
	run := latest.run
	if run == nil || run.ended.Load() != 0 && run.ended.Load() <= c.last.runsEnded {
		run = &beforeRun{done: make(chan struct{})}
		latest.run = run
		var values scope.Values
		if c.plan.pooled {
			values.Member = &member.Member
		}
		ctx := context.WithValue(scope.With(context.WithoutCancel(c.ctx), values), insideRun{latest}, true)
		go run.do(ctx, s.BeforeFunc, c.last.Attempt, member.Policy.Errors)
	}
	latest.mu.Unlock()

	var expired <-chan time.Time
	if !c.Deadline.IsZero() {
		expired = time.After(time.Until(c.Deadline))
	}
	select {
	case <-run.done:
		return run.err
	case <-c.ctx.Done():
	case <-expired:
	}
	return c.expired()
}

func (r *beforeRun) do(ctx context.Context, fn func(context.Context, Attempt) error, failed Attempt, errs Errors) {
	ctx, cancel := context.WithTimeout(ctx, beforeTimeout)
	var err error
	returned := false
	defer func() {
		if cancel(); !returned {
			err = errs.Panic(recover(), debug.Stack())
		}
		if err != nil {
			r.err = fmt.Errorf("%w: %w", ErrBefore, err)
		}
		r.ended.Store(runsEnded.Add(1))
		close(r.done)
	}()
	err = fn(ctx, failed)
	returned = true
}
