package durable_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestKeysThatShareTwoRulesAskAboutOnceForEachPermit(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		const keys = 150
		counting := &faultyEngine{Engine: engine}
		p := (&mailer{rules: []freq.Rule{
			{Name: "user", Limit: 100, Period: time.Second},
			{Name: "second", Limit: 2, Period: time.Second},
			{Name: "longer", Limit: 5, Period: 3 * time.Second},
		}}).on(t, counting)
		p.sendToKeys(keys, 1)
		assert.LessOrEqual(t, p.finishedIn(keys), keys/5*3*time.Second)
		assert.Less(t, counting.takes.Load(), int64(10*keys))
	})
}

func TestKeyDoesNotWaitBehindARefusalThatOnlyOthersShare(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{rules: []freq.Rule{
			{Name: "user", Limit: 100, Period: time.Second},
			{Name: "team", Limit: 2, Period: time.Hour},
			{Name: "all", Limit: 1, Period: time.Second},
		}}).on(t, engine)
		p.sendToKeys(6, 1) // of one team, which has room for two
		time.AfterFunc(1500*time.Millisecond, func() { p.send(letter{}, freq.Key("ada"), freq.Key("another team")) })
		assert.Equal(t, 2*time.Second, p.finishedIn(3))
	})
}

func TestCostThatNeverFitsBesideDirectCallsHoldsUpNoOther(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		tokens, limiter := freq.Rule{Name: "tokens", Quota: true, Limit: 1000, Period: time.Minute}, freq.New()
		direct, err := limiter.Gate(tokens)
		require.NoError(t, err)
		stopDirect := queuetest.Background(t, func(ctx context.Context) error {
			for ; ctx.Err() == nil; time.Sleep(20 * time.Second) {
				_, _ = direct.Take(ctx, freq.Cost(50))
			}
			return nil
		})
		time.Sleep(time.Second)
		p := (&mailer{rules: []freq.Rule{tokens}, wrapOpts: []wrap.Option{wrap.WithLimiter(limiter)}}).on(t, engine)
		p.send(letter{To: "large"}, freq.Cost(990))
		p.sendMany(20, freq.Cost(10))
		require.Len(t, p.runFor(3*time.Minute).results, 20)
		stopDirect()
		assert.LessOrEqual(t, p.finishedIn(21), 2*time.Minute)
	})
}
