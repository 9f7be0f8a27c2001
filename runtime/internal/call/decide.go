package call

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/header"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// decide returns the wait before the next attempt, or the reason to make none. It
// comes before the last result is closed, so that giving up can still return that.
func (c *call) decide() (wait time.Duration, stop error) {
	a := &c.last
	if a.match == unsafeMatch {
		return 0, ErrMaybeDone
	}
	if stop = scope.Ended(c.ctx); stop != nil {
		return 0, stop
	}
	if a.kind == pending {
		wait, a.waitReason = draw(a.member.Policy.Waits.Poll(c.Polls+1, a.Attempt)), ForPoll
	} else if wait, stop = c.retryWait(); stop != nil {
		return 0, stop
	}
	if !c.hasTime(wait) {
		return 0, ErrDeadline
	}

	// A queued call can wait for the breaker and the budget, so it asks them when its turn comes.
	if c.turn == nil {
		if stop = c.checkBreakers(wait); stop != nil {
			return 0, stop
		}
		if c.streams != nil {
			if err := c.streams.Rewind(); err != nil {
				return 0, fmt.Errorf("%w: %w", ErrNotReplayable, err)
			}
		}
		if c.payForRetry() > 0 {
			return 0, ErrBudget
		}
	}
	c.countNext()
	return wait, nil
}

// retryWait applies the schedule that the last failure matched.
func (c *call) retryWait() (wait time.Duration, stop error) {
	a := &c.last
	policy := a.member.Policy
	schedule := policy.schedule(a.schedule)
	made := c.retriesUnder(a.schedule)
	if made >= schedule.Max || c.Attempts-c.Polls-c.hedges > MaxRetries {
		return 0, ErrExhausted
	}
	backoff := draw(schedule.Waits.Retry(made+1, a.Attempt))
	if a.member.follows && a.Hinted && header.OnlyAReset(a.header, time.Now()) {
		// The reset may be when a bucket is full, long after it has room. The quota knows
		// which, and the retry will wait for its permit.
		a.RetryAfter, a.Hinted = 0, false
	}
	if a.RetryAfter == 0 && !a.Hinted && !c.plan.pooled {
		return backoff, nil
	}
	// Without jitter, callers that were throttled together would come back together.
	wait = max(backoff, draw(a.RetryAfter, a.RetryAfter+scale(a.RetryAfter, schedule.Jitter)))
	tooLong := a.RetryAfter > policy.MaxRetryAfter
	if c.plan.pooled {
		wait = c.waitInPool(wait, schedule.Before != nil)
		tooLong = tooLong && wait > policy.MaxRetryAfter
	}
	if a.Hinted && wait >= a.RetryAfter && a.RetryAfter >= backoff {
		a.waitReason = ForHint
	}
	if tooLong {
		return 0, ErrRetryAfterTooLong
	}
	return wait, nil
}

// retriesUnder returns how many retries the call has made under one schedule.
func (c *call) retriesUnder(schedule int) int {
	if schedule > len(c.Retries) {
		return 0
	}
	if schedule > 0 {
		return c.Retries[schedule-1]
	}
	own := c.Attempts - 1 - c.Polls - c.hedges
	for _, n := range c.Retries {
		own -= n
	}
	return own
}

// countNext enters the coming attempt in the count that it belongs to. What is in
// no count is a retry under the policy's own schedule.
func (c *call) countNext() {
	if c.last.kind == pending {
		c.Polls++
	} else if i := c.last.schedule; i > 0 {
		c.Retries = slices.Concat(c.Retries, make([]int, max(i-len(c.Retries), 0)))
		c.Retries[i-1]++
	}
}

// hasTime reports whether an attempt could start after wait.
func (c *call) hasTime(wait time.Duration) bool {
	if !c.Deadline.IsZero() && wait >= time.Until(c.Deadline) {
		return false
	}
	deadline, ok := c.ctx.Deadline()
	return !ok || c.turn != nil || wait < time.Until(deadline)
}

// checkBreakers spares a call the wait if every member that it may use would then refuse it.
func (c *call) checkBreakers(wait time.Duration) error {
	least := forever
	for _, m := range c.plan.Members {
		if !c.mayUse(m) {
			continue
		}
		left := c.openFor(m)
		if left <= wait {
			return nil
		}
		least = min(least, left)
	}
	return c.plan.Policy.Errors.BreakerOpen(least)
}

// openFor returns how much longer m's breaker is open to this call.
func (c *call) openFor(m *Member) time.Duration {
	if m.Policy.Breaker == nil {
		return 0
	}
	key, _ := c.policyKey(0) // the first attempt has checked it
	p := m.Policy.Breaker.acquire(key, m.Policy.BreakerSize)
	defer p.leave(unknown)
	return p.circuit.openFor()
}

// payForRetry charges the budget, if the next attempt is a retry. It returns 0, or
// how long it is until the budget is renewed.
func (c *call) payForRetry() (renewedIn time.Duration) {
	if p := c.plan.Policy; p.Budget != nil && c.Err != nil {
		c.receipt, renewedIn = p.Budget.withdraw(p.BudgetShare)
	}
	return renewedIn
}

func draw(least, most time.Duration) time.Duration {
	if most <= least {
		return least
	}
	return least + rand.N(most-least)
}

// scale returns a share of d, but no more than can be added to d.
func scale(d time.Duration, share float64) time.Duration {
	return time.Duration(float64(min(d, forever-d)) * share)
}
