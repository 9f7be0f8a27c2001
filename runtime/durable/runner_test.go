package durable_test

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestRestartKeepsCountDueTimeAndKey(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		first := (&mailer{attempt: failWith(retry.WithRetryAfter(errBusy, time.Hour))}).on(t, engine)
		_, err := first.handler.Enqueue(retry.WithIdempotencyKey(t.Context(), "order-7"), letter{To: "ada"})
		require.NoError(t, err)
		first.runFor(time.Second)

		second := (&mailer{attempt: func(ctx context.Context, l letter) (string, error) {
			assert.ErrorIs(t, retry.PreviousError(ctx), errBusy)
			return "sent to " + l.To, nil
		}}).on(t, engine).runFor(2 * time.Hour)

		require.Equal(t, []int{2}, second.numbers())
		assert.Equal(t, time.Hour, second.attempts[0].at.Sub(first.attempts[0].at))
		assert.Equal(t, "order-7", second.attempts[0].key)
		assert.Equal(t, []retry.Result[string]{{Value: "sent to ada", Attempts: 2}}, second.results)
		assert.Empty(t, second.stored())
	})
}

func TestCrashesUseNoAttemptButSetACallAside(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		crashIn := func(attempt int) *mailer {
			dying := &faultyEngine{Engine: engine}
			return (&mailer{opts: []durable.Option{durable.WithMaxCrashes(3)}, attempt: func(ctx context.Context, _ letter) (string, error) {
				if retry.AttemptNumber(ctx) == attempt {
					dying.crash()
				}
				return "", errBusy
			}}).on(t, dying)
		}
		id := crashIn(0).send(letter{})
		assert.Equal(t, []int{1}, crashIn(1).runFor(time.Hour).numbers())
		assert.Equal(t, []int{1, 2, 3}, crashIn(3).runFor(time.Hour).numbers(), "which starts the row anew")
		for range 2 {
			assert.Equal(t, []int{3}, crashIn(3).runFor(time.Hour).numbers())
		}
		last := crashIn(0).runFor(time.Hour)
		assert.Empty(t, last.attempts)
		assert.Empty(t, last.results)
		assert.Equal(t, "it was in flight at 3 crashes in a row", last.info(id).Reason)

		require.NoError(t, last.Rerun(t.Context(), id))
		assert.Equal(t, []int{3}, last.runFor(time.Hour).numbers())
		assert.ErrorIs(t, last.results[0].Err, retry.ErrExhausted)
	})
}

func TestCallsThatCrashTheProcessAreSetAsideAlone(t *testing.T) {
	for _, poisons := range []int{1, 6} {
		inBubble(t, func(t *testing.T, engine durable.Engine) {
			const calls = 48
			p := new(mailer).on(t, engine)
			var want, got []durable.ID
			for i := range calls {
				if i%(calls/poisons) == 3 {
					want = append(want, p.send(letter{To: "poison"}))
				} else {
					p.send(letter{})
				}
			}
			for range 5*poisons + 1 {
				dying := &faultyEngine{Engine: engine}
				(&mailer{attempt: func(_ context.Context, l letter) (string, error) {
					if time.Sleep(100 * time.Millisecond); l.To == "poison" {
						dying.crash()
					}
					time.Sleep(200 * time.Millisecond)
					return "sent", nil
				}}).on(t, dying).runFor(20 * time.Second)
			}
			for _, call := range p.stored() {
				assert.Equal(t, durable.SetAside, call.Status)
				got = append(got, call.ID)
			}
			assert.Equal(t, want, got)
		})
	}
}

func TestCallThatRunsAloneStallsTheOthersForAMinuteAtMost(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		new(mailer).on(t, engine).send(letter{To: "slow"})
		for range 2 {
			dying := &faultyEngine{Engine: engine}
			(&mailer{attempt: func(context.Context, letter) (string, error) { dying.crash(); return "", nil }}).on(t, dying).runFor(time.Second)
		}
		p := (&mailer{attempt: takes(10 * time.Minute)}).on(t, engine)
		time.AfterFunc(time.Second, func() { p.send(letter{}) })
		assert.Equal(t, 11*time.Minute, p.finishedIn(2))
	})
}

func TestShutdown(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		opts := []durable.Option{durable.WithGrace(4 * time.Second)}
		p := (&program[arg[time.Duration], string]{opts: opts, attempt: func(ctx context.Context, takes arg[time.Duration]) (string, error) {
			select {
			case <-time.After(takes.V):
				return "sent", nil
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}}).on(t, engine)
		p.send(arg[time.Duration]{3 * time.Second})
		slow := p.send(arg[time.Duration]{time.Hour})

		start := time.Now()
		for range 6 { // more than the crashes allowed
			p.runFor(time.Second)
		}
		assert.Equal(t, 6*(time.Second+4*time.Second), time.Since(start))
		assert.Equal(t, []retry.Result[string]{{Value: "sent", Attempts: 1}}, p.results)
		assert.Equal(t, durable.Pending, p.info(slow).Status)
		assert.Zero(t, p.info(slow).Attempts)
	})
}

func TestOutageOfTheEngineDoesNotResend(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		faulty := &faultyEngine{Engine: engine}
		p := (&mailer{attempt: func(context.Context, letter) (string, error) {
			faulty.fail(errors.New("disk full"))
			time.AfterFunc(time.Minute, func() { faulty.fail(nil) })
			return "sent", nil
		}}).on(t, faulty)
		p.send(letter{})
		p.runFor(time.Hour)
		assert.Len(t, p.attempts, 1)
		assert.Len(t, p.results, 1)
		assert.Empty(t, p.stored())
		assert.Less(t, faulty.updates, 70, "no busy loop")
	})
}

func TestATurnThatCannotBeStoredIsReportedAsNotStarted(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		var outcomes []wrap.Outcome
		faulty := &faultyEngine{Engine: engine}
		observer := wrap.WithObserver(wrap.Observer{End: func(_ context.Context, e wrap.EndEvent) {
			outcomes = append(outcomes, e.Outcome)
			faulty.fail(nil)
		}})
		p := (&mailer{wrapOpts: []wrap.Option{observer}}).on(t, faulty)
		p.send(letter{})
		faulty.fail(errors.New("disk full"))
		p.runFor(time.Hour)
		assert.Equal(t, []wrap.Outcome{wrap.NotStarted, wrap.Succeeded}, outcomes)
	})
}

func TestPanicAndTypedNilEndTheCall(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{opts: []durable.Option{durable.WithWorkers(1)}, attempt: func(_ context.Context, l letter) (string, error) {
			if l.To == "panic" {
				panic("oops")
			}
			return "", (*url.Error)(nil)
		}}).on(t, engine)
		ids := []durable.ID{p.send(letter{To: "panic"}), p.send(letter{})}
		p.runFor(time.Hour)
		assert.Equal(t, []int{1, 1}, p.numbers())
		var panicked *retry.PanicError
		require.ErrorAs(t, p.results[0].Err, &panicked)
		assert.Equal(t, "oops", panicked.Value)
		for _, id := range ids {
			assert.Equal(t, durable.Failed, p.info(id).Status)
		}
	})
}

func TestCallWithoutAHandlerIsLeftAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		id := (&mailer{}).on(t, engine).send(letter{})
		counting := &faultyEngine{Engine: engine}
		renamed := (&mailer{name: "V2"}).on(t, counting).runFor(time.Hour)
		assert.Empty(t, renamed.attempts)
		assert.Zero(t, counting.updates)
		assert.Equal(t, durable.Pending, renamed.info(id).Status)
	})
}

func TestObserverFollowsACall(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		var changes []wrap.QueueChange
		observer := wrap.WithObserver(wrap.Observer{Queue: func(_ context.Context, e wrap.QueueEvent) { changes = append(changes, e.Change) }})
		p := (&mailer{wrapOpts: []wrap.Option{observer}, attempt: failWith(errBusy), callback: func(context.Context) error { return errBusy }}).on(t, engine)
		id := p.send(letter{})
		for range 3 {
			p.runFor(time.Hour)
			p.attempt, p.callback = nil, nil
			_ = p.Rerun(t.Context(), id) // gone after the last round
		}
		require.NoError(t, p.Cancel(t.Context(), p.send(letter{})))
		p.runFor(time.Hour)
		assert.Equal(t, []wrap.QueueChange{
			wrap.QueueAccepted, wrap.QueueRescheduled, wrap.QueueRescheduled, wrap.QueueSetAside, wrap.QueueFailed, wrap.QueueSucceeded,
			wrap.QueueAccepted, wrap.QueueCanceled,
		}, changes)
	})
}

func TestMisuse(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{}).on(t, engine)
		assert.ErrorContains(t, p.Register(p.handler), `already has a method called "mail.Send"`)
		assert.ErrorContains(t, p.Register(durable.NewHandler[letter]("a\x00", p.method, nil, nil)), "bytes of text")
		assert.ErrorContains(t, durable.New(nil).Register(p.handler), "engine is nil")
		assert.ErrorContains(t, (*durable.Runner)(nil).Register(p.handler), "runner is nil")
		assert.ErrorContains(t, durable.New(engine, durable.WithWorkers(0)).Register(p.handler), "WithWorkers")
		assert.ErrorContains(t, durable.New(engine, nil).Register(p.handler), "option is nil")
		assert.ErrorContains(t, durable.New(engine).Run(t.Context()), "nothing to run")

		_, err := p.handler.Enqueue(retry.WithIdempotencyKey(t.Context(), "\xff"), letter{})
		assert.ErrorIs(t, err, durable.ErrNotStorable)
		_, err = p.handler.Enqueue(retry.WithIdempotencyKey(t.Context(), strings.Repeat("k", 2<<20)), letter{})
		assert.ErrorIs(t, err, durable.ErrTooLarge)

		go p.runFor(time.Second)
		synctest.Wait()
		assert.ErrorContains(t, p.Run(t.Context()), "already running")
		assert.ErrorContains(t, p.Register(), "before calling Run")
		assert.ErrorContains(t, (&mailer{}).on(t, engine).Run(t.Context()), "another runner")
		time.Sleep(time.Minute)
	})
}
