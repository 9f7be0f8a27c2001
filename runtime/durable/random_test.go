package durable_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A lane that the backlog lost track of would leave its calls pending for ever.
func TestEveryCallEndsWhateverIsDoneToTheQueue(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inBubble(t, func(t *testing.T, engine durable.Engine) { runAtRandom(t, engine, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func runAtRandom(t *testing.T, engine durable.Engine, random *rand.Rand) {
	const calls = 60
	type job struct {
		Takes    time.Duration
		Failures int
	}
	timeout := time.Duration(random.IntN(2)) * 20 * time.Second
	p := (&program[job, string]{
		opts: []durable.Option{durable.WithWorkers(1 + random.IntN(4))},
		rules: []freq.Rule{
			{Name: "user", Limit: 2, Period: 3 * time.Second},
			{Name: "team", Limit: 4, Period: 2 * time.Second, Quota: random.IntN(2) == 0},
			{Name: "few", Inflight: 1 + random.IntN(3)},
		},
		policy: func(p *retry.Policy) {
			p.Backoff, p.TotalTimeout = retry.Fixed(time.Second), timeout
			p.Budget, p.Breaker = &retry.Budget{Share: 0.1}, &retry.Breaker{Failures: 4, Cooldown: 2 * time.Second}
		},
		attempt: func(ctx context.Context, j job) (string, error) {
			if time.Sleep(j.Takes); retry.AttemptNumber(ctx) <= j.Failures {
				return "", errBusy
			}
			return "sent", nil
		},
	}).on(t, engine)

	stop := queuetest.Background(t, p.Run)
	for sent := 0; sent < calls; time.Sleep(time.Duration(random.IntN(3)) * 40 * time.Millisecond) {
		switch id := durable.ID(random.IntN(sent + 1)); random.IntN(12) {
		case 0:
			_ = p.Cancel(t.Context(), id) // it may be running, or gone
		case 1:
			_ = p.RunNow(t.Context(), id)
		case 2:
			require.NoError(t, p.Pause(t.Context(), "mail.Send"))
			time.Sleep(time.Duration(random.IntN(3)) * time.Second)
			require.NoError(t, p.Resume(t.Context(), "mail.Send"))
		default:
			p.send(job{time.Duration(random.IntN(4)) * 100 * time.Millisecond, random.IntN(4)},
				freq.Key(fmt.Sprint(random.IntN(8))), freq.KeyCost(1+random.IntN(2), fmt.Sprint(random.IntN(2))))
			sent++
		}
	}
	time.Sleep(10 * time.Minute)
	stop()

	assert.Len(t, p.results, calls)
	for _, call := range p.stored() {
		assert.Equal(t, durable.Failed, call.Status)
	}
}
