package durable_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

func TestTroubleInTheCallbackDoesNotResend(t *testing.T) {
	for name, trouble := range map[string]func(context.Context, *faultyEngine) error{
		"error":    func(context.Context, *faultyEngine) error { return errBusy },
		"panic":    func(context.Context, *faultyEngine) error { panic("oops") },
		"crash":    func(_ context.Context, e *faultyEngine) error { e.crash(); return nil },
		"shutdown": func(ctx context.Context, _ *faultyEngine) error { <-ctx.Done(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, engine durable.Engine) {
				faulty := &faultyEngine{Engine: engine}
				first := (&mailer{
					attempt:  func(context.Context, letter) (string, error) { return "receipt", nil },
					callback: func(ctx context.Context) error { return trouble(ctx, faulty) },
				}).on(t, faulty)
				id := first.send(letter{})
				first.runFor(time.Second)

				second := (&mailer{}).on(t, engine)
				if name == "error" || name == "panic" {
					assert.Contains(t, second.info(id).Reason, "its callback failed")
					require.NoError(t, second.Rerun(t.Context(), id))
				}
				second.runFor(time.Second)
				assert.Empty(t, second.attempts)
				assert.Equal(t, []retry.Result[string]{{Value: "receipt", Attempts: 1}}, second.results)
				assert.Empty(t, second.stored())
			})
		})
	}
}

func TestStoredFailureKeepsItsMeaningAndNoQuery(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		cause := &url.Error{Op: "Get", URL: "https://ada:s3cret@api.test/send?token=s3cret", Err: errors.Join(errBusy, &retry.HTTPError{StatusCode: 503})}
		p := (&mailer{attempt: failWith(cause), callback: func(context.Context) error { return cause }}).on(t, engine)
		id := p.send(letter{})
		p.runFor(time.Hour)
		entries, err := engine.List(t.Context(), id, 1)
		require.NoError(t, err)
		assert.Contains(t, string(entries[0].Data), "https://api.test/send")
		assert.NotContains(t, string(entries[0].Data), "s3cret")

		p.callback = nil
		require.NoError(t, p.Rerun(t.Context(), id))
		p.runFor(time.Hour)
		assert.Len(t, p.attempts, 3)
		require.Len(t, p.results, 2)
		assert.ErrorIs(t, p.results[0].Err, cause)
		restored := p.results[1].Err
		assert.ErrorIs(t, restored, retry.ErrExhausted)
		assert.ErrorIs(t, restored, errBusy)
		assert.NotErrorIs(t, restored, io.EOF)
		var gaveUp *retry.Error
		require.ErrorAs(t, restored, &gaveUp)
		assert.Equal(t, 3, gaveUp.Attempts)
		var status *retry.HTTPError
		require.ErrorAs(t, restored, &status)
		assert.Equal(t, 503, status.StatusCode)
		assert.Equal(t, durable.Failed, p.info(id).Status)
	})
}

type body struct {
	io.Reader
	closed bool
}

func (b *body) Close() error { b.closed = true; return nil }

func TestResponses(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		var bodies []*body
		status := http.StatusOK
		p := (&program[letter, *http.Response]{
			attempt: func(context.Context, letter) (*http.Response, error) {
				bodies = append(bodies, &body{Reader: strings.NewReader("reply")})
				return &http.Response{StatusCode: status, Body: bodies[len(bodies)-1]}, nil
			},
			callback: func(context.Context) error { return errBusy },
		}).on(t, engine)
		id := p.send(letter{})
		p.runFor(time.Second)

		p.callback, status = nil, http.StatusBadGateway
		require.NoError(t, p.Rerun(t.Context(), id))
		p.runFor(time.Hour)
		assert.Equal(t, []int{1, 2, 3}, p.numbers(), "a result that cannot be stored is fetched again")
		assert.NoError(t, p.results[1].Err)
		assert.Equal(t, durable.Failed, p.info(id).Status, "a failed response is a failure")
		for _, b := range bodies {
			assert.True(t, b.closed)
		}
	})
}

func TestFailureBesideAResultThatCannotBeStoredIsNotResent(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{
			attempt:  func(context.Context, letter) (string, error) { return "\xff", retry.Permanent(errBusy) },
			callback: func(context.Context) error { return errBusy },
		}).on(t, engine)
		id := p.send(letter{})
		require.NoError(t, p.runFor(time.Second).Rerun(t.Context(), id))
		assert.ErrorIs(t, p.Cancel(t.Context(), id), durable.ErrStatus, "it is too late")
		assert.Len(t, p.runFor(time.Second).attempts, 1)
		assert.ErrorIs(t, p.results[1].Err, errBusy)
	})
}

func TestStoredResultOfAnotherTypeIsSetAside(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		before := (&program[letter, int64]{callback: func(context.Context) error { return errBusy }}).on(t, engine)
		id := before.send(letter{})
		require.NoError(t, before.runFor(time.Second).Rerun(t.Context(), id))

		after := new(program[letter, time.Duration]).on(t, engine).runFor(time.Second)
		assert.Empty(t, after.attempts)
		assert.Empty(t, after.results)
		assert.Contains(t, after.info(id).Reason, "the stored result no longer fits")
	})
}

func TestFailureThatHoldsARefusalIsFinal(t *testing.T) {
	refusal := &freq.LimitError{Rule: "sms", RetryAfter: time.Minute}
	for name, c := range map[string]struct {
		err      error
		attempts int
	}{
		"permanent":                  {retry.Permanent(fmt.Errorf("paid, and then: %w", refusal)), 1},
		"permanent, and a breaker":   {retry.Permanent(&retry.BreakerError{RetryAfter: time.Second}), 1},
		"joined with a failure":      {errors.Join(errBusy, refusal), 3},
		"a nested call that gave up": {&retry.Error{Attempts: 1, Err: errBusy, Reason: refusal}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, engine durable.Engine) {
				p := (&mailer{attempt: failWith(c.err)}).on(t, engine)
				id := p.send(letter{})
				assert.LessOrEqual(t, len(p.runFor(24*time.Hour).attempts), c.attempts)
				assert.Equal(t, durable.Failed, p.info(id).Status)
			})
		})
	}
}

func TestFallbackGivesTheOutcome(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{
			attempt: failWith(errBusy),
			rules:   []freq.Rule{{Name: "daily", Limit: 3, Period: 24 * time.Hour}},
			policy:  func(p *retry.Policy) { p.TotalTimeout = 5 * time.Minute },
			fallback: func(_ context.Context, l letter, err error) (string, error) {
				switch l.To {
				case "exhausted":
					assert.ErrorIs(t, err, retry.ErrExhausted)
				case "expired":
					assert.ErrorIs(t, err, retry.ErrDeadline)
				default:
					panic("oops")
				}
				return "posted to " + l.To, nil
			},
		}).on(t, engine)
		p.send(letter{To: "exhausted"})
		p.runFor(3 * time.Minute)
		p.send(letter{To: "expired"})
		time.Sleep(time.Second)
		panics := p.send(letter{})
		p.runFor(6 * time.Minute)

		require.Len(t, p.results, 3)
		assert.Equal(t, []retry.Result[string]{{Value: "posted to exhausted", Attempts: 3}, {Value: "posted to expired"}}, p.results[:2])
		assert.ErrorAs(t, p.results[2].Err, new(*retry.PanicError))
		require.Len(t, p.stored(), 1)
		assert.Equal(t, durable.Failed, p.info(panics).Status)
	})
}

func TestShutdownInTheFallbackLeavesTheCallPending(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{attempt: failWith(errBusy), fallback: func(ctx context.Context, _ letter, _ error) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}}).on(t, engine)
		id := p.send(letter{})
		assert.Empty(t, p.runFor(time.Hour).results)
		assert.Equal(t, durable.Pending, p.info(id).Status)
	})
}

func TestScheduleOfAWhenLineOutlastsARestart(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		attempts := 0
		for life := range 5 {
			p := (&mailer{attempt: failWith(errBusy), policy: func(p *retry.Policy) {
				p.Max, p.Schedules = 20, []retry.Schedule{{When: []retry.Condition{retry.Any}, Max: 2, Backoff: retry.Fixed(time.Minute)}}
			}}).on(t, engine)
			if life == 0 {
				p.send(letter{})
			}
			attempts += len(p.runFor(50 * time.Second).attempts)
		}
		assert.Equal(t, 3, attempts)
	})
}
