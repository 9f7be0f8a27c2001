package durable_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestCallStaysWithTheAccountThatMayHaveActedOnIt(t *testing.T) {
	for name, c := range map[string]struct {
		err        error
		crash      bool
		idempotent bool
		want       string
	}{
		"unknown fate": {err: errBusy, want: "a"},
		"crash":        {crash: true, want: "a"},
		"throttled":    {err: &retry.HTTPError{StatusCode: 429}, want: "b"},
		"idempotent":   {crash: true, idempotent: true, want: "b"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, engine durable.Engine) {
				policy := func(p *retry.Policy) { p.Idempotent = c.idempotent }
				dying := &faultyEngine{Engine: engine}
				life, stop := context.WithCancel(t.Context())
				defer stop()
				first := (&mailer{accounts: []string{"a", "b"}, policy: policy, attempt: func(context.Context, letter) (string, error) {
					if stop(); c.crash {
						dying.crash()
					}
					return "", c.err
				}}).on(t, dying)
				first.send(letter{})
				assert.NoError(t, first.Run(life))

				second := (&mailer{accounts: []string{"b", "a"}, policy: policy, attempt: func(ctx context.Context, _ letter) (string, error) {
					return wrap.MemberName(ctx), nil
				}}).on(t, engine)
				second.finishedIn(1)
				assert.Equal(t, c.want, second.results[0].Value)
			})
		})
	}
}

func TestSuccessThatHasToBeRepeatedStaysWithItsAccount(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		var sentTo []string
		attempt := func(ctx context.Context, _ letter) (func(), error) {
			sentTo = append(sentTo, wrap.MemberName(ctx))
			return func() {}, nil // a result that cannot be stored
		}
		first := (&program[letter, func()]{
			accounts: []string{"a", "b"}, attempt: attempt,
			callback: func(context.Context) error { return errBusy },
		}).on(t, engine)
		id := first.send(letter{})
		require.NoError(t, first.runFor(time.Second).Rerun(t.Context(), id))

		(&program[letter, func()]{accounts: []string{"b", "a"}, attempt: attempt}).on(t, engine).finishedIn(1)
		assert.Equal(t, []string{"a", "a"}, sentTo)
	})
}

func TestThrottledAccountHoldsUpNoCallThatAnotherCanTake(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{accounts: []string{"a", "b"}, attempt: func(ctx context.Context, _ letter) (string, error) {
			if wrap.MemberName(ctx) == "a" {
				return "", retry.WithRetryAfter(&retry.HTTPError{StatusCode: 429}, time.Hour)
			}
			return "sent", nil
		}}).on(t, engine)
		p.sendMany(40)
		assert.Less(t, p.finishedIn(40), time.Second)
	})
}

func TestBacklogUsesTheQuotaOfEveryAccount(t *testing.T) {
	const limit, periods = 20, 10
	for name, accounts := range map[string][]string{"no pool": nil, "three accounts": {"a", "b", "c"}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, engine durable.Engine) {
				p := (&mailer{
					accounts: accounts, attempt: takes(80 * time.Millisecond),
					rules: []freq.Rule{{Name: "vendor", Quota: true, Limit: limit, Period: 10 * time.Second}},
				}).on(t, engine)
				allowed := limit * periods * max(len(accounts), 1)
				p.sendMany(allowed + limit)
				p.runFor(periods*10*time.Second - time.Millisecond)
				assert.LessOrEqual(t, len(p.attempts), allowed)
				assert.GreaterOrEqual(t, len(p.attempts), allowed*95/100)
			})
		})
	}
}
