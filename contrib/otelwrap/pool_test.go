package otelwrap_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestMembersHedgesAndFallbacksAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tel := newTelemetry()
		b, _ := wrap.NewPoolBuilder("im.Client", false, []wrap.Member[int]{{Name: "east"}, {Name: "west"}}, []wrap.Option{tel.option})
		method, err := wrap.Finish(b, wrap.Define(b, wrap.Spec[string]{
			Name: "Send", Policy: &retry.Policy{Idempotent: true, Hedge: time.Second}, Hedged: true,
		}))
		require.NoError(t, err)

		slowlyThrottled := func(context.Context, struct{}) (string, error) {
			time.Sleep(2 * time.Second)
			return "", &retry.HTTPError{StatusCode: 429}
		}
		cached := func(context.Context, struct{}, error) (string, error) { return "cached", nil }
		_, err = wrap.Hedge(t.Context(), method, struct{}{}, slowlyThrottled, cached)
		require.NoError(t, err)
		assert.Subset(t, tel.series(t), []string{
			"retrygen.hedges retrygen.method=im.Client.Send,retrygen.pool.member=west: 1{attempt}",
			"retrygen.fallbacks retrygen.call.outcome=exhausted,retrygen.method=im.Client.Send: 1{call}",
			"retrygen.attempt.duration error.type=429,retrygen.attempt.retry=false,retrygen.attempt.throttled=true," +
				"retrygen.method=im.Client.Send,retrygen.pool.member=east: 1 in 2s",
		})
	})
}
