package status_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/status"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestRetriesAndTheirHistory(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		time.Sleep(6 * time.Second)
		assert.Error(t, p.client.Send(t.Context(), "ada", "secret text"))
		time.Sleep(3 * time.Second)
		assert.Subset(t, row(t, p.page, "methods", "status_test.Mailer.Send"), object{
			"attempts": 3.0, "retries": 2.0, "failed": 1.0,
			"retries_per_second_history": []any{object{"age_seconds": 6.0, "value": 0.0}, object{"age_seconds": 1.0, "value": 0.4}},
		})
	})
}

func TestQueuedCallThatWaitsHasNotFailed(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		const calls = 20 // more than the budget lets retry at once
		for i := range calls {
			_, err := p.queue.Send(t.Context(), strconv.Itoa(i), "secret text")
			require.NoError(t, err)
		}
		time.Sleep(2 * time.Hour)
		assert.Subset(t, row(t, p.page, "methods", "status_test.Mailer.Send"), object{"failed": float64(calls), "refused": 0.0})
	}, wrap.WithQueuedPolicy("Send", func(p *retry.Policy) { p.Budget = &retry.Budget{Share: 0.1} }))
}

func TestBreakerOpensAndCloses(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		for range 3 {
			assert.Error(t, p.client.Ping(t.Context()))
		}
		assert.Subset(t, row(t, p.page, "methods", "status_test.Mailer.Ping"), object{"breaker": "open", "failed": 2.0, "refused": 1.0})
		assert.Contains(t, get(p.page, "/"), "breaker open")

		p.mended.Store(true)
		time.Sleep(time.Minute)
		assert.NoError(t, p.client.Ping(t.Context()))
		assert.Contains(t, get(p.page, "/"), "breaker closed")
	})
}

func TestPoolMembers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder := new(status.Recorder)
		page := status.Handler(status.WithObserved(recorder))
		var east, west func(context.Context) error
		pool, err := NewSearchPool([]wrap.Member[Search]{
			{Name: "<east>", Next: upstream(func(ctx context.Context, _ string) error { return east(ctx) })},
			{Name: "west", Next: upstream(func(ctx context.Context, _ string) error { return west(ctx) })},
		}, wrap.WithObserver(recorder.Observer()))
		require.NoError(t, err)

		east = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		west = func(context.Context) error { return nil }
		require.NoError(t, pool.Find(t.Context()))
		synctest.Wait()
		assert.Subset(t, row(t, page, "methods", "status_test.Search.Find"), object{"hedges": 1.0, "retries": 0.0})
		assert.Subset(t, row(t, page, "members", "<east>"), object{"pool": "status_test.Search", "failed_attempts": 0.0, "breaker": "closed"})

		east = func(context.Context) error { return errUnavailable }
		for range 5 {
			require.NoError(t, pool.Find(t.Context()))
		}
		assert.Subset(t, row(t, page, "members", "<east>"), object{"failed_attempts": 5.0, "breaker": "open"})
		assert.Subset(t, row(t, page, "methods", "status_test.Search.Find"), object{"retries": 5.0})

		west = func(context.Context) error { return retry.WithRetryAfter(&retry.HTTPError{StatusCode: 429}, time.Hour) }
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.NoError(t, pool.Find(ctx))
		assert.Subset(t, row(t, page, "methods", "status_test.Search.Find"), object{"throttles": 1.0, "fallbacks": 1.0})
		assert.Regexp(t, `(?s)&lt;east&gt;.*breaker open.*west.*told to wait 1h`, get(page, "/"))
	})
}
