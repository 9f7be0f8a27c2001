//go:build !race

package wrap_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// blind makes the client need nothing from the wire.
var blind = wrap.Options(
	wrap.WithPolicy("*", func(p *retry.Policy) { p.On = []retry.Condition{retry.Any} }),
	wrap.WithRule("app", func(r *freq.Rule) { r.Pushback = 0 }),
)

func TestSuccessAllocatesAtMostItsContext(t *testing.T) {
	roomy := withLimit(1<<30, time.Hour)
	for name, tc := range map[string]struct {
		allocs float64
		option wrap.Option
	}{
		"retry only": {0, wrap.Options(blind, wrap.WithoutLimits())},
		"limits":     {0, blind},
		"budget":     {0, wrap.Options(blind, wrap.WithPolicy("*", func(p *retry.Policy) { p.Budget = &retry.Budget{Share: 0.1} }))},
		"observer":   {0, wrap.Options(blind, wrap.WithObserver(wrap.Observer{End: func(context.Context, wrap.EndEvent) {}}))},
		"standard":   {1, wrap.Options()},
		"breaker":    {1, wrap.WithPolicy("*", func(p *retry.Policy) { p.Breaker = &retry.Breaker{Failures: 5, Cooldown: time.Second} })},
	} {
		client := newClient(t, healthy, roomy, tc.option)
		assert.InDelta(t, 2*tc.allocs, testing.AllocsPerRun(100, func() {
			_, getErr := client.Get(t.Context(), "ada")
			_, sendErr := client.Send(t.Context(), "ada")
			if getErr != nil || sendErr != nil {
				t.Fatal(getErr, sendErr)
			}
		}), 0, name)
	}
	anything := []retry.Condition{retry.Any}
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		_, _ = retry.Do(t.Context(), retry.Policy{Max: 3, On: anything}, func(ctx context.Context) (*testing.T, error) { return t, ctx.Err() })
	}), "by hand")
}

func TestARetryAllocatesOnlyItsContext(t *testing.T) {
	attempts := 0
	client := newClient(t, answers(&attempts, context.DeadlineExceeded, context.DeadlineExceeded, nil), withLimit(1<<30, time.Hour),
		blind, wrap.WithPolicy("*", func(p *retry.Policy) { p.Backoff = retry.Fixed(0) }))
	assert.InDelta(t, 2, testing.AllocsPerRun(100, func() {
		attempts = 0
		if _, err := client.Get(t.Context(), "ada"); err != nil {
			t.Fatal(err)
		}
	}), 0)
}
