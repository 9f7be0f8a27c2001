package durable_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestBacklogDrainsAtTheLimitInLinearWork(t *testing.T) {
	for _, c := range []struct {
		rule        freq.Rule
		calls, cost int
		takes       time.Duration
	}{
		{freq.Rule{Name: "ban", Limit: 10, Period: time.Second, Ban: 2 * time.Second, Extend: true}, 400, 1, 40 * time.Second},
		{freq.Rule{Name: "smooth", Limit: 7, Period: time.Second, Smooth: true}, 140, 1, 20 * time.Second},
		{freq.Rule{Name: "hourly", Limit: 10, Period: time.Hour, Wait: freq.Forever}, 30, 1, 3 * time.Hour},
		{freq.Rule{Name: "cost", Limit: 100, Period: time.Minute}, 200, 20, 40 * time.Minute},
		{freq.Rule{Name: "uneven cost", Limit: 100, Period: time.Minute}, 40, 60, 40 * time.Minute},
	} {
		t.Run(c.rule.Name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, engine durable.Engine) {
				counting := &faultyEngine{Engine: engine}
				p := (&mailer{rules: []freq.Rule{c.rule}}).on(t, counting)
				p.sendMany(c.calls, freq.Cost(c.cost))
				start := time.Now()
				p.runFor(c.takes + c.rule.Period)

				require.Len(t, p.results, c.calls)
				assert.Equal(t, slices.Repeat([]int{1}, c.calls), p.numbers())
				assert.GreaterOrEqual(t, p.attempts[c.calls-1].at.Sub(start), c.takes-c.rule.Period)
				assert.LessOrEqual(t, counting.updates, 3*c.calls, "three writes to make a call, and none to keep it waiting")
			})
		})
	}
}

func (p *program[A, T]) sendMany(calls int, charges ...freq.Charge) {
	var wg sync.WaitGroup
	for range calls {
		wg.Go(func() {
			var args A
			_, err := p.handler.Enqueue(p.t.Context(), args, charges...)
			assert.NoError(p.t, err)
		})
	}
	wg.Wait()
}

func TestBacklogOfOneKeyHoldsUpNoOther(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		rules := []freq.Rule{{Name: "sender", Limit: 1, Period: time.Second}}
		before := (&mailer{rules: rules}).on(t, engine)
		before.sendMany(200, freq.Key("hot"))
		for i := range 2 {
			before.send(letter{To: fmt.Sprint("cold ", i)}, freq.Key("\xffcold"))
		}
		after := (&mailer{rules: rules}).on(t, engine).runFor(1500 * time.Millisecond)
		assert.Len(t, after.attempts, 4)
		assert.Len(t, slices.DeleteFunc(after.attempts, func(a attempt[letter]) bool { return a.args.To == "" }), 2)
	})
}

func TestCanceledBacklogIsForgotten(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{rules: []freq.Rule{{Name: "slow", Limit: 1, Period: time.Second}}}).on(t, engine)
		p.sendMany(100)
		for _, call := range p.runFor(time.Millisecond).stored() {
			require.NoError(t, p.Cancel(t.Context(), call.ID))
		}
		p.runFor(5 * time.Second)
		p.sendMany(2)
		assert.Empty(t, p.runFor(2*time.Second).stored())
	})
}

func TestRefusalsWithoutARateUseNoAttempt(t *testing.T) {
	const calls = 100
	for name, p := range map[string]*mailer{
		"breaker":  {policy: func(p *retry.Policy) { p.Breaker = &retry.Breaker{Failures: 3, Cooldown: 5 * time.Second} }},
		"budget":   {policy: func(p *retry.Policy) { p.Budget = &retry.Budget{Share: 0.1} }},
		"inflight": {rules: []freq.Rule{{Name: "few", Inflight: 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, engine durable.Engine) {
				p.attempt = func(ctx context.Context, _ letter) (string, error) {
					time.Sleep(100 * time.Millisecond)
					if retry.AttemptNumber(ctx) == 1 {
						return "", errBusy
					}
					return "sent", nil
				}
				counting := &faultyEngine{Engine: engine}
				p.on(t, counting).sendMany(calls)
				p.runFor(2 * time.Hour)
				assert.Equal(t, slices.Repeat([]retry.Result[string]{{Value: "sent", Attempts: 2}}, calls), p.results)
				assert.Equal(t, 5*calls, counting.updates)
			})
		})
	}
}

func TestTotalTimeoutEndsACallInLine(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{
			rules:  []freq.Rule{{Name: "daily", Limit: 1, Period: 24 * time.Hour}},
			policy: func(p *retry.Policy) { p.TotalTimeout = time.Minute },
		}).on(t, engine)
		p.sendMany(2)
		require.Len(t, p.runFor(2*time.Minute).results, 2)
		assert.ErrorIs(t, p.results[1].Err, retry.ErrDeadline)
	})
}

func TestImpossibleCharges(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{rules: []freq.Rule{{Name: "tokens", Limit: 10, Period: time.Second}}}).on(t, engine)
		_, err := p.handler.Enqueue(t.Context(), letter{}, freq.Cost(11))
		assert.ErrorIs(t, err, freq.ErrCost)
		_, err = p.handler.Enqueue(t.Context(), letter{}, freq.Missing("req.From"))
		assert.ErrorContains(t, err, "req.From")

		id := p.send(letter{}, freq.Cost(10))
		shrunk := (&mailer{rules: []freq.Rule{{Name: "tokens", Limit: 5, Period: time.Second}}}).on(t, engine).runFor(time.Second)
		assert.Contains(t, shrunk.info(id).Reason, "impossible cost")
	})
}

// sendToKeys queues calls for each of so many keys of the first rule.
func (p *program[A, T]) sendToKeys(keys, each int) {
	var wg sync.WaitGroup
	for key := range keys {
		wg.Go(func() { p.sendMany(each, freq.Key(fmt.Sprint(key))) })
	}
	wg.Wait()
}

func TestRestartWithAHigherLimitRunsTheBacklogAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		slow := (&mailer{rules: []freq.Rule{{Name: "mail", Limit: 1, Period: time.Hour}}}).on(t, engine)
		slow.sendMany(101)
		require.Len(t, slow.runFor(time.Minute).results, 1)
		fast := (&mailer{rules: []freq.Rule{{Name: "mail", Limit: 50, Period: time.Second}}}).on(t, engine)
		assert.Equal(t, time.Second, fast.finishedIn(100))
	})
}

func TestKeysThatShareARuleAskOnceForEachPermit(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		const keys, each = 150, 2
		counting := &faultyEngine{Engine: engine}
		p := (&mailer{rules: []freq.Rule{
			{Name: "user", Limit: 100, Period: time.Second},
			{Name: "all", Limit: 10, Period: time.Second},
		}}).on(t, counting)
		p.sendToKeys(keys, each)
		assert.Equal(t, 29*time.Second, p.finishedIn(keys*each))
		assert.Less(t, counting.takes.Load(), int64(6*keys*each))
	})
}

func TestInflightNeverIdles(t *testing.T) {
	for _, keys := range []int{1, 10} {
		inBubble(t, func(t *testing.T, engine durable.Engine) {
			p := (&mailer{attempt: takes(1234 * time.Millisecond), rules: []freq.Rule{
				{Name: "user", Limit: 100, Period: time.Second},
				{Name: "serial", Inflight: 1},
			}}).on(t, engine)
			p.sendToKeys(keys, 30/keys)
			assert.Equal(t, 30*1234*time.Millisecond, p.finishedIn(30))
		})
	}
}

func TestShortOutageUnderABudgetCostsLittle(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		healthy := time.Now().Add(500 * time.Millisecond)
		p := (&mailer{
			policy: func(p *retry.Policy) { p.Budget, p.Backoff = &retry.Budget{Share: 0.1}, retry.Fixed(time.Second) },
			attempt: func(context.Context, letter) (string, error) {
				if time.Now().Before(healthy) {
					return "", errBusy
				}
				time.Sleep(50 * time.Millisecond)
				return "sent", nil
			},
		}).on(t, engine)
		p.sendMany(200)
		assert.Less(t, p.finishedIn(200), 2*time.Second)
	})
}

func TestRetriesThatABudgetRefusesHoldUpNoNewCall(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{attempt: failWith(errBusy), policy: func(p *retry.Policy) { p.Budget, p.Backoff = &retry.Budget{Share: 0.1}, retry.Fixed(time.Second) }}).on(t, engine)
		p.sendMany(50)
		time.AfterFunc(3*time.Second, func() { p.send(letter{To: "new"}) })
		p.runFor(3*time.Second + time.Millisecond)
		assert.Len(t, p.attempts, 50+15+1)
		assert.Equal(t, "new", p.attempts[len(p.attempts)-1].args.To)
	})
}

func TestCallsDoNotExpireWhileAWindowHasRoom(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{
			rules:  []freq.Rule{{Name: "slow", Limit: 20, Period: time.Minute}},
			policy: func(p *retry.Policy) { p.TotalTimeout = 90 * time.Second },
		}).on(t, engine)
		p.sendMany(50)
		assert.Equal(t, 90*time.Second, p.finishedIn(50))
		assert.Len(t, p.attempts, 40)
	})
}

func TestWaitingIsReportedOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		starts, ends := 0, 0
		p := (&mailer{
			opts:  []durable.Option{durable.WithWorkers(1)},
			rules: []freq.Rule{{Name: "slow", Limit: 1, Period: time.Minute}},
			wrapOpts: []wrap.Option{wrap.WithObserver(wrap.Observer{
				Start: func(ctx context.Context, _ wrap.StartEvent) context.Context { starts++; return ctx },
				End:   func(context.Context, wrap.EndEvent) { ends++ },
			})},
		}).on(t, engine)
		p.sendMany(3)
		p.finishedIn(3)
		assert.Equal(t, 3+1, starts)
		assert.Equal(t, starts, ends)
	})
}

func TestNestedRefusalPutsOffOnlyItsCall(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		open := time.Now().Add(time.Hour)
		p := (&mailer{attempt: func(_ context.Context, l letter) (string, error) {
			if l.To == "hot" && time.Now().Before(open) {
				return "", &freq.LimitError{Rule: "inner", RetryAfter: time.Until(open)}
			}
			return l.To, nil
		}}).on(t, engine)
		p.send(letter{To: "hot"})
		p.send(letter{To: "cold"})
		assert.InDelta(t, time.Hour, p.finishedIn(2), float64(time.Second))
		assert.Equal(t, []retry.Result[string]{{Value: "cold", Attempts: 1}, {Value: "hot", Attempts: 1}}, p.results)
	})
}

func TestRaisedRateTakesHoldWithinASecond(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		const keys = 500 // more than are polled in a second
		limiter := freq.New()
		counting := &faultyEngine{Engine: engine}
		p := (&mailer{
			opts:     []durable.Option{durable.WithWorkers(64)},
			rules:    []freq.Rule{{Name: "user", Limit: 1, Period: time.Hour}},
			wrapOpts: []wrap.Option{wrap.WithLimiter(limiter)},
		}).on(t, counting)
		p.sendToKeys(keys, 2)
		stop := queuetest.Background(t, p.Run)
		sentAfterASecond := func(key ...string) int {
			require.NoError(t, limiter.SetRate(t.Context(), "user", freq.Rate{Limit: 10, Period: time.Second}, key...))
			time.Sleep(time.Second)
			p.mu.Lock()
			defer p.mu.Unlock()
			return len(p.results)
		}
		time.Sleep(time.Second)
		for i := range 5 {
			assert.Equal(t, keys+i+1, sentAfterASecond(fmt.Sprint(i)))
		}
		assert.Equal(t, 2*keys, sentAfterASecond())
		stop()
		assert.Equal(t, 3*2*keys, counting.updates, "no call is rewritten")
	})
}

// Asking for one call at a time would give 100 a second here.
func TestSlowEngineDoesNotKeepABacklogFromItsRule(t *testing.T) {
	if testing.Short() {
		t.Skip("syncs thousands of writes")
	}
	const rate, calls = 300, 900
	for name, c := range map[string]struct {
		keys   int
		smooth bool
	}{"one key": {1, false}, "one key, smooth": {1, true}, "a key each": {calls, false}, "a key each, smooth": {calls, true}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, engine durable.Engine) {
				p := (&mailer{rules: []freq.Rule{
					{Name: "user", Limit: calls, Period: time.Second},
					{Name: "all", Limit: rate, Period: time.Second, Smooth: c.smooth},
				}}).on(t, &faultyEngine{Engine: engine, takeDelay: 10 * time.Millisecond})
				p.sendToKeys(c.keys, calls/c.keys)
				assert.LessOrEqual(t, p.finishedIn(calls), calls/rate*time.Second*100/97)
			})
		})
	}
}
