package retry_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

func TestOnDoneFiresExactlyOnce(t *testing.T) {
	second := func(then func()) func(context.Context) (int, error) {
		return func(ctx context.Context) (int, error) {
			if retry.AttemptNumber(ctx) == 2 {
				then()
			}
			return 0, unreachable
		}
	}
	for name, tc := range map[string]struct {
		fn       func(context.Context) (int, error)
		attempts int
		text     string
	}{
		"success":      {failing(unreachable, nil).call, 2, ""},
		"exhaustion":   {failing(unreachable).call, 3, "retries exhausted"},
		"cancellation": {hang, 1, "context canceled"},
		"panic":        {second(func() { panic(errBusy) }), 2, "the call panicked: busy"},
		"goexit":       {second(runtime.Goexit), 2, "the call panicked"},
	} {
		bubble(t, name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			results := make(chan retry.Result[int], 100)
			future := retry.Go(ctx, retry.Policy{Max: 2}, tc.fn)
			for range 20 {
				go future.OnDone(func(r retry.Result[int]) { results <- r })
			}
			value, err := future.Wait(t.Context())
			future.OnDone(func(r retry.Result[int]) { results <- r })
			synctest.Wait()

			if tc.text == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, tc.text)
			}
			require.Len(t, results, 21)
			for range 21 {
				assert.Equal(t, retry.Result[int]{Value: value, Err: err, Attempts: tc.attempts}, <-results)
			}
		})
	}
}

func TestWaitLeavesTheCallRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		future := retry.Go(t.Context(), retry.Policy{Max: 1, Backoff: retry.Fixed(time.Minute)}, failing(unreachable, nil).call)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := future.Wait(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		<-future.Done()
		n, err := future.Wait(ctx)
		require.NoError(t, err, "an outcome wins over an ended context")
		assert.Equal(t, 2, n)
	})
}
