package call_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func when(code, retries int, backoff retry.Backoff) retry.Schedule {
	return retry.Schedule{When: []retry.Condition{retry.Status(code)}, Max: retries, Backoff: backoff}
}

func TestSchedules(t *testing.T) {
	locked, conflict := status(423), status(409)
	policy := retry.Policy{Max: 2, Backoff: retry.Table(ms, 2*ms), Schedules: []retry.Schedule{
		when(423, 9, retry.Fixed(time.Hour)),
		when(409, 1, retry.Fixed(time.Minute)),
		when(423, 2, retry.Table(time.Second, 2*time.Second)),
	}}
	bubble(t, "each has its own count and waits, and the last match applies", func(t *testing.T) {
		d := newDiary()
		_, err := retry.Do(t.Context(), policy, d.inTurn(unreachable, locked, conflict, unreachable, locked, locked))
		require.ErrorIs(t, err, retry.ErrExhausted)
		assert.Equal(t, "@0s @1ms @1.001s @1m1.001s @1m1.003s @1m3.003s", d.take())
	})
	bubble(t, "except wins", func(t *testing.T) {
		policy := policy
		policy.Except = []retry.Condition{retry.StatusClass(4)}
		_, err := retry.Do(t.Context(), policy, failing(locked))
		assert.Same(t, locked, err)
	})
	bubble(t, "128 retries in all", func(t *testing.T) {
		attempts, _ := retry.Do(t.Context(), retry.Policy{Max: 100, Schedules: []retry.Schedule{when(423, 100, nil)}},
			func(ctx context.Context) (int, error) {
				n := retry.AttemptNumber(ctx)
				return n, []error{locked, unreachable}[n%2]
			})
		assert.Equal(t, 129, attempts)
	})
}

// tokens is an upstream whose token expires, and the function that renews it.
type tokens struct {
	valid     atomic.Bool
	refreshes atomic.Int64
	refresh   func(context.Context) error
}

func (s *tokens) policy() *retry.Policy {
	schedule := when(401, 1, nil)
	schedule.Before = &retry.Before{Run: func(ctx context.Context, _ retry.Attempt) error {
		s.refreshes.Add(1)
		time.Sleep(time.Second)
		if s.refresh != nil {
			return s.refresh(ctx)
		}
		s.valid.Store(true)
		return ctx.Err()
	}}
	return &retry.Policy{Schedules: []retry.Schedule{schedule}}
}

func (s *tokens) taking(d time.Duration) func(context.Context) (int, error) {
	return func(context.Context) (int, error) {
		valid := s.valid.Load()
		if time.Sleep(d); !valid {
			return 0, status(401)
		}
		return 0, nil
	}
}

func TestBefore(t *testing.T) {
	// crowd makes 1,000 calls, some of which fail only after the run has ended.
	crowd := func(t *testing.T, s *tokens, check func(error)) {
		method := define(t, wrap.Spec[int]{Policy: s.policy()})
		var wg sync.WaitGroup
		for i := range 1000 {
			wg.Go(func() {
				_, err := method.Call(t.Context(), s.taking(time.Duration(i+1)*3*ms))
				check(err)
			})
		}
		wg.Wait()
		assert.EqualValues(t, 1, s.refreshes.Load())
	}
	bubble(t, "one expired token is refreshed once", func(t *testing.T) {
		crowd(t, new(tokens), func(err error) { assert.NoError(t, err) })
	})
	bubble(t, "its error ends the calls", func(t *testing.T) {
		crowd(t, &tokens{refresh: func(context.Context) error { return errPlain }}, func(err error) { assert.ErrorIs(t, err, errPlain) })
	})
	bubble(t, "and so does its panic", func(t *testing.T) {
		crowd(t, &tokens{refresh: func(context.Context) error { panic("boom") }}, func(err error) {
			assert.ErrorContains(t, err, "panicked: boom")
		})
	})
	bubble(t, "and a run that hangs", func(t *testing.T) {
		crowd(t, &tokens{refresh: func(ctx context.Context) error { return sleep(ctx, time.Hour) }}, func(err error) {
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
	})
	bubble(t, "the next expiry needs another run, at the same instant too", func(t *testing.T) {
		s := new(tokens)
		method := define(t, wrap.Spec[int]{Policy: s.policy()})
		for range 3 {
			s.valid.Store(false)
			_, err := method.Call(t.Context(), s.taking(0))
			require.NoError(t, err)
		}
		assert.EqualValues(t, 3, s.refreshes.Load())
	})
	bubble(t, "the caller that began it may leave", func(t *testing.T) {
		s := new(tokens)
		method := define(t, wrap.Spec[int]{Policy: s.policy()})
		ctx, cancel := context.WithTimeout(t.Context(), 10*ms)
		defer cancel()
		_, err := method.Call(ctx, s.taking(0))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = method.Call(t.Context(), s.taking(0))
		require.NoError(t, err)
		assert.EqualValues(t, 1, s.refreshes.Load())
	})
	bubble(t, "total-timeout ends the wait for it", func(t *testing.T) {
		s := new(tokens)
		policy := s.policy()
		policy.TotalTimeout = ms
		_, err := retry.Do(t.Context(), *policy, s.taking(0))
		require.ErrorIs(t, err, retry.ErrDeadline)
		assert.False(t, s.valid.Load())
		time.Sleep(time.Second)
	})
	bubble(t, "each key and each member has its own", func(t *testing.T) {
		s := new(tokens)
		var refreshed sync.Map
		s.refresh = func(ctx context.Context) error { refreshed.Store(wrap.MemberName(ctx), true); return nil }
		method := definePool(t, true, members("a", "b"), wrap.Spec[int]{Policy: s.policy()})
		var wg sync.WaitGroup
		for i := range 12 {
			wg.Go(func() { _, _ = method.Call(t.Context(), s.taking(ms), freq.Charge{}, freq.Key(string(rune('x'+i/4)))) })
			synctest.Wait()
		}
		wg.Wait()
		assert.EqualValues(t, 6, s.refreshes.Load())
		_, ok := refreshed.Load("b")
		assert.True(t, ok)
	})
	bubble(t, "it does not wait for itself", func(t *testing.T) {
		s := new(tokens)
		method := define(t, wrap.Spec[int]{Policy: s.policy()})
		s.refresh = func(ctx context.Context) error { _, err := method.Call(ctx, s.taking(0)); return err }
		start := time.Now()
		_, err := method.Call(t.Context(), s.taking(0))
		require.ErrorContains(t, err, "needs it too")
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestUntil(t *testing.T) {
	poll := func(t *testing.T, policy retry.Policy, enough int, fn func(context.Context) (int, error)) (int, error) {
		r, err := retry.New(retry.Config[int]{Policy: policy, Until: func(n int) bool { return n >= enough }})
		require.NoError(t, err)
		return r.Do(t.Context(), fn)
	}
	bubble(t, "uses no retry, budget or breaker", func(t *testing.T) {
		policy := retry.Policy{Max: 1, Budget: &retry.Budget{Share: 0.01}, Breaker: &retry.Breaker{Failures: 2, Cooldown: time.Hour}, Backoff: retry.Fixed(ms)}
		n, err := poll(t, policy, 200, newDiary().inTurn(nil, nil, unreachable, nil))
		require.NoError(t, err)
		assert.Equal(t, 200, n)
	})
	bubble(t, "waits longer each time, up to ten seconds", func(t *testing.T) {
		d := newDiary()
		_, _ = poll(t, retry.Policy{}, 10, d.inTurn(nil))
		assert.Equal(t, "@0s @100ms @300ms @700ms @1.5s @3.1s @6.3s @12.7s @22.7s @32.7s", d.take())
	})
	for name, fn := range map[string]func(context.Context) (int, error){
		"between polls": func(ctx context.Context) (int, error) { return min(retry.AttemptNumber(ctx), 2), nil },
		"during a poll": func(ctx context.Context) (int, error) {
			if retry.AttemptNumber(ctx) > 2 {
				return 0, sleep(ctx, time.Hour)
			}
			return retry.AttemptNumber(ctx), nil
		},
	} {
		bubble(t, "giving up "+name, func(t *testing.T) {
			n, err := poll(t, retry.Policy{TotalTimeout: time.Minute, KeepError: true}, 9, fn)
			require.ErrorIs(t, err, retry.ErrPending)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, 2, n)
		})
	}
	bubble(t, "a cancelled wait keeps the last result", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(150*ms, cancel)
		n, err := define(t, wrap.Spec[int]{Until: func(int) bool { return false }}, wrap.WithoutRetry()).Call(ctx, newDiary().inTurn(nil))
		require.ErrorIs(t, err, retry.ErrPending)
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 2, n)
	})
	bubble(t, "a failure that is not retried comes back untouched", func(t *testing.T) {
		_, err := poll(t, retry.Policy{}, 9, newDiary().inTurn(nil, errPlain))
		assert.Same(t, errPlain, err)
	})
}

func TestTotalTimeoutCoversBeforeAndTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		slow := &retry.Before{Run: func(context.Context, retry.Attempt) error { time.Sleep(9 * time.Second); return nil }}
		_, _ = retry.Do(t.Context(), retry.Policy{TotalTimeout: 10 * time.Second, Schedules: []retry.Schedule{
			{When: []retry.Condition{retry.Status(401)}, Max: 1, Backoff: retry.Fixed(8 * time.Second), Before: slow},
		}}, d.inTurn(status(401), nil))
		assert.Equal(t, "@0s", d.take())
		assert.LessOrEqual(t, time.Since(d.start), 10*time.Second)
	})
}

func TestPollingKeepsAResultThatHoldsAResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type results struct {
			State    string
			Response *http.Response
		}
		method := define(t, wrap.Spec[results]{Policy: &retry.Policy{TotalTimeout: 5 * time.Second}, Until: func(r results) bool { return r.State == "done" }})
		got, err := method.Call(t.Context(), func(ctx context.Context) (results, error) {
			if err := sleep(ctx, 2*time.Second); err != nil {
				return results{}, err
			}
			return results{"running", &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}}, nil
		})
		require.ErrorIs(t, err, retry.ErrPending)
		assert.Equal(t, "running", got.State)
	})
}

func TestANilOnTheWayToBeforesKeyEndsTheCall(t *testing.T) {
	s := new(tokens)
	_, err := define(t, wrap.Spec[int]{Policy: s.policy()}).Call(t.Context(), s.taking(0), freq.Charge{}, freq.Missing("req"))
	require.ErrorContains(t, err, "req is nil")
	assert.Zero(t, s.refreshes.Load())
}
