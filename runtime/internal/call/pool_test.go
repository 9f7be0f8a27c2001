package call_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func throttle(seconds string) error { return status(429, "Retry-After", seconds) }

func TestWhereARetryGoes(t *testing.T) {
	second := retry.Fixed(time.Second)
	for name, tc := range map[string]struct {
		members string
		policy  retry.Policy
		answers map[string]error
		want    string
		reason  error
	}{
		"to an untried member at once": {"a b c", retry.Policy{Max: 3, Backoff: second},
			map[string]error{"a": throttle("120"), "b": unreachable}, "a@0s b@0s c@0s", nil},
		"back to a member after its backoff": {"a b", retry.Policy{Max: 3, Backoff: second},
			map[string]error{"a": unreachable, "b": unreachable}, "a@0s b@0s a@1s b@1s", retry.ErrExhausted},
		"to the first whose hint is over": {"a b", retry.Policy{Max: 2},
			map[string]error{"a": throttle("30"), "b": throttle("5")}, "a@0s b@0s b@5s", retry.ErrExhausted},
		"past a hint that is too long": {"a b", retry.Policy{Max: 2},
			map[string]error{"a": throttle("5"), "b": throttle("500")}, "a@0s b@0s a@5s", retry.ErrExhausted},
		"nowhere, if every hint is": {"a b", retry.Policy{Max: 5},
			map[string]error{"a": throttle("500"), "b": throttle("500")}, "a@0s b@0s", retry.ErrRetryAfterTooLong},
		"not to the throttled account": {"a/x b/x c", retry.Policy{Max: 1},
			map[string]error{"a": throttle("30")}, "a@0s c@0s", nil},
		"nowhere, if it may not be repeated": {"a b", retry.Policy{Max: 1},
			map[string]error{"a": badGateway}, "a@0s", badGateway},
		"anywhere, if idempotent": {"a b", retry.Policy{Max: 1, Idempotent: true},
			map[string]error{"a": badGateway}, "a@0s b@0s", nil},
		"to the account that knows its key": {"a/x b c/x", retry.Policy{Max: 3, IdempotencyKey: true, Backoff: second},
			map[string]error{"a": badGateway, "c": unreachable}, "a@0s c@0s a@1s c@1s", retry.ErrExhausted},
		"to any account, if nothing was done": {"a b c", retry.Policy{Max: 2, IdempotencyKey: true},
			map[string]error{"a": unreachable, "b": throttle("1")}, "a@0s b@0s c@0s", nil},
	} {
		bubble(t, name, func(t *testing.T) {
			d := newDiary()
			method := definePool(t, false, members(strings.Fields(tc.members)...), wrap.Spec[int]{Policy: &tc.policy})
			_, err := method.Call(t.Context(), d.byMember(tc.answers))
			assert.Equal(t, tc.want, d.take())
			require.ErrorIs(t, err, tc.reason)
		})
	}
}

func TestPool(t *testing.T) {
	calls := func(t *testing.T, method *wrap.Method[int], n int, fn func(context.Context) (int, error)) (err error) {
		for range n {
			_, err = method.Call(t.Context(), fn)
		}
		return err
	}
	bubble(t, "leaves an ill member, and comes back", func(t *testing.T) {
		d, answers := newDiary(), map[string]error{"a": badGateway}
		method := definePool(t, false, members("a", "b"), wrap.Spec[int]{})
		require.NoError(t, calls(t, method, 7, d.byMember(answers)))
		assert.Equal(t, "a@0s a@0s a@0s a@0s a@0s b@0s b@0s", d.take())
		time.Sleep(10 * time.Second)
		require.NoError(t, calls(t, method, 2, d.byMember(answers)))
		assert.Equal(t, "a@10s b@10s", d.take())
		time.Sleep(10 * time.Second)
		require.NoError(t, calls(t, method, 2, d.byMember(nil)))
		assert.Equal(t, "a@20s a@20s", d.take())
	})
	bubble(t, "fails at once when all are ill", func(t *testing.T) {
		d := newDiary()
		method := definePool(t, false, members("a", "b"), wrap.Spec[int]{
			Policy: &retry.Policy{Max: 9, Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Minute}},
		})
		require.ErrorIs(t, calls(t, method, 1, d.inTurn(unreachable)), retry.ErrBreakerOpen)
		assert.Equal(t, &retry.BreakerError{RetryAfter: time.Minute}, calls(t, method, 1, d.inTurn(nil)))
		assert.Equal(t, "a@0s b@0s", d.take())
	})
	bubble(t, "a throttle pauses the account, with no rule", func(t *testing.T) {
		d := newDiary()
		method := definePool(t, false, members("a", "b"), wrap.Spec[int]{})
		err := calls(t, method, 3, d.byMember(map[string]error{"a": throttle("30"), "b": throttle("20")}))
		assert.Equal(t, &freq.LimitError{Rule: "@b", RetryAfter: 20 * time.Second, Paused: true}, err)
		assert.Equal(t, "a@0s b@0s", d.take())
	})
	bubble(t, "for longer each time, if there is no hint", func(t *testing.T) {
		d := newDiary()
		method := definePool(t, false, members("a"), wrap.Spec[int]{Rules: []freq.Rule{{Name: "r", Inflight: 9, Wait: freq.Forever}}})
		_ = calls(t, method, 4, d.inTurn(status(429)))
		_ = calls(t, method, 1, d.inTurn(nil))
		_ = calls(t, method, 2, d.inTurn(status(429)))
		assert.Equal(t, "a@0s a@1s a@3s a@7s a@15s a@15s a@16s", d.take())
	})
	bubble(t, "a limit covers all, and no account pauses it", func(t *testing.T) {
		d := newDiary()
		method := definePool(t, true, members("a", "b"), wrap.Spec[int]{
			Rules: []freq.Rule{{Name: "own", Limit: 3, Period: time.Second, Wait: freq.Forever, Pushback: time.Minute}},
		})
		require.NoError(t, calls(t, method, 4, d.byMember(map[string]error{"b": throttle("30")})))
		assert.Equal(t, "b@0s a@0s a@0s a@1s", d.take())
	})
	bubble(t, "spread uses all", func(t *testing.T) {
		d := newDiary()
		require.NoError(t, calls(t, definePool(t, true, members("a", "b", "c"), wrap.Spec[int]{}), 4, d.inTurn(nil)))
		assert.Equal(t, "b@0s c@0s a@0s b@0s", d.take())
	})
	bubble(t, "a member's options are its own", func(t *testing.T) {
		d, list := newDiary(), members("a", "b")
		list[1].Options = []wrap.Option{wrap.WithPolicy("*", func(p *retry.Policy) { p.Timeout = time.Hour })}
		method := definePool(t, false, list, wrap.Spec[int]{Policy: &retry.Policy{Max: 1, Idempotent: true, Timeout: time.Second}})
		require.NoError(t, calls(t, method, 1, d.noting(func(ctx context.Context, _ string) error { return sleep(ctx, time.Minute) })))
		assert.Equal(t, "a@0s b@1s", d.take())
	})
	bubble(t, "members share a key, and events name them", func(t *testing.T) {
		var named, keys []string
		method := definePool(t, false, members("a", "b"), wrap.Spec[int]{Policy: &retry.Policy{Max: 1, IdempotencyKey: true}},
			wrap.WithObserver(wrap.Observer{
				Attempt: func(_ context.Context, e wrap.AttemptEvent) { named = append(named, e.Member) },
				End:     func(_ context.Context, e wrap.EndEvent) { named = append(named, e.Member) },
			}))
		_ = calls(t, method, 1, func(ctx context.Context) (int, error) {
			keys = append(keys, retry.IdempotencyKey(ctx))
			return 0, unreachable
		})
		assert.Equal(t, []string{"a", "b", "b"}, named)
		assert.Equal(t, keys[0], keys[1])
	})
}

// TestOneOfThreeMembersFails runs five minutes of calls, in the middle three of which
// the first member is in trouble.
func TestOneOfThreeMembersFails(t *testing.T) {
	for name, trouble := range map[string]func(context.Context) error{
		"dies":      func(context.Context) error { return unreachable },
		"hangs":     func(ctx context.Context) error { return sleep(ctx, time.Hour) },
		"throttles": func(context.Context) error { return status(429) },
	} {
		bubble(t, name, func(t *testing.T) {
			method := definePool(t, false, members("a", "b", "c"), wrap.Spec[int]{Policy: &retry.Policy{Max: 1, Idempotent: true, Timeout: time.Second}})
			var mu sync.Mutex
			var during, wasted int
			var back time.Duration
			start := time.Now()
			fn := func(ctx context.Context) (int, error) {
				age, first := time.Since(start), wrap.MemberName(ctx) == "a"
				troubled := age >= time.Minute && age < 4*time.Minute
				mu.Lock()
				if troubled && age > 62*time.Second {
					if during++; first {
						wasted++
					}
				} else if first && age >= 4*time.Minute && back == 0 {
					back = age - 4*time.Minute + 1
				}
				mu.Unlock()
				if first && troubled {
					return 0, trouble(ctx)
				}
				return 0, sleep(ctx, 20*ms)
			}
			var wg sync.WaitGroup
			for range 5 * 60 * 20 {
				wg.Go(func() {
					_, err := method.Call(t.Context(), fn)
					assert.NoError(t, err)
				})
				time.Sleep(50 * ms)
			}
			wg.Wait()
			assert.Less(t, wasted*100, during)
			assert.Positive(t, back)
			assert.LessOrEqual(t, back, 10*time.Second+50*ms)
		})
	}
}

func TestAMembersOwnKeyIsSent(t *testing.T) {
	list := members("a")
	list[0].Options = []wrap.Option{wrap.WithPolicy("*", func(p *retry.Policy) { p.IdempotencyKey = true })}
	var keys []string
	_, _ = definePool(t, false, list, wrap.Spec[int]{Policy: &retry.Policy{Max: 1}}).Call(t.Context(), func(ctx context.Context) (int, error) {
		keys = append(keys, retry.IdempotencyKey(ctx))
		return 0, badGateway
	})
	require.Len(t, keys, 2)
	assert.NotEmpty(t, keys[0])
}

func TestWaitersLeaveAnAccountThatIsPaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		method := definePool(t, false, members("a", "b"), wrap.Spec[int]{Rules: []freq.Rule{{Name: "n", Limit: 1, Period: time.Second, Wait: time.Hour}}})
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() {
				_, _ = method.Call(t.Context(), d.noting(func(_ context.Context, member string) error {
					if time.Sleep(100 * ms); member == "a" {
						return throttle("60")
					}
					return nil
				}))
			})
			synctest.Wait()
		}
		calls.Wait()
		assert.Equal(t, "a@0s b@1s b@2s b@3s", d.take())
	})
}

func TestARetryUsesTheMemberThatBeforeMended(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, answers := newDiary(), map[string]error{"a": status(401), "b": status(401)}
		refresh := &retry.Before{Run: func(_ context.Context, failed retry.Attempt) error { delete(answers, failed.Member); return nil }}
		policy := &retry.Policy{Max: 3, Schedules: []retry.Schedule{{When: []retry.Condition{retry.Status(401)}, Max: 1, Before: refresh}}}
		_, err := definePool(t, false, members("a", "b"), wrap.Spec[int]{Policy: policy}).Call(t.Context(), d.byMember(answers))
		assert.NoError(t, err, d.take())
	})
}

// A call that only slept and asked again could be overtaken for ever.
func TestAPoolsCallWaitsInTheRulesQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := freq.New()
		method := definePool(t, false, members("a/main", "b/main"), wrap.Spec[int]{
			Rules: []freq.Rule{{Name: "q", Quota: true, Limit: 1, Period: time.Minute}},
		}, wrap.WithLimiter(limiter))
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				_, err := method.Call(t.Context(), failing(nil))
				assert.NoError(t, err)
			})
		}
		synctest.Wait()
		usage, err := limiter.Usage(t.Context(), "q@main")
		require.NoError(t, err)
		assert.Equal(t, 2, usage.Waiters)
		wg.Wait()
	})
}
