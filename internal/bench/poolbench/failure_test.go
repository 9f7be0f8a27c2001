package poolbench

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

type endpoint func(context.Context) error

func (e endpoint) Get(ctx context.Context) error { return e(ctx) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// TestOneOfThreeFails offers 100 calls a second for five minutes of a fake clock. The
// first endpoint is in trouble from 60 s to 245 s.
func TestOneOfThreeFails(t *testing.T) {
	const from, to, end = 60 * time.Second, 245 * time.Second, 5 * time.Minute
	troubles := []struct {
		name string
		fail endpoint
	}{
		{"dies", func(context.Context) error { return &net.OpError{Op: "dial", Err: errors.New("connection refused")} }},
		{"hangs", func(ctx context.Context) error { return sleep(ctx, time.Hour) }},
		{"throttles", func(context.Context) error {
			return &retry.HTTPError{StatusCode: 429, Header: http.Header{"Retry-After": {"10"}}}
		}},
	}
	for _, trouble := range troubles {
		for _, pooled := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				var attempts, wasted, failed, back, slowest atomic.Int64
				start := time.Now()
				try := func(ctx context.Context, index int) error {
					age := time.Since(start)
					if age > from+2*time.Second && age < to {
						if attempts.Add(1); index == 0 {
							wasted.Add(1)
						}
					}
					if index == 0 && age >= from && age < to {
						return trouble.fail(ctx)
					}
					if index == 0 && age >= to {
						back.CompareAndSwap(0, int64(age-to)+1)
					}
					return sleep(ctx, 20*time.Millisecond)
				}
				name := "pick by attempt"
				client, err := NewRegionsWrapper(endpoint(func(ctx context.Context) error { return try(ctx, retry.AttemptNumber(ctx)-1) }))
				if pooled {
					var members []wrap.Member[Regions]
					for i := range 3 {
						members = append(members, wrap.Member[Regions]{Name: strconv.Itoa(i), Next: endpoint(func(ctx context.Context) error { return try(ctx, i) })})
					}
					name = "pool"
					client, err = NewRegionsPool(members)
				}
				require.NoError(t, err)

				var wg sync.WaitGroup
				for ; time.Since(start) < end; time.Sleep(10 * time.Millisecond) {
					wg.Go(func() {
						began := time.Now()
						if client.Get(t.Context()) != nil {
							failed.Add(1)
						}
						if time.Since(began) > 500*time.Millisecond {
							slowest.Add(1)
						}
					})
				}
				wg.Wait()
				require.Positive(t, back.Load())
				t.Logf("%-9s %-15s failed %d, over 500ms %5d, attempts to it %5.2f%%, back after %v", trouble.name, name,
					failed.Load(), slowest.Load(), 100*float64(wasted.Load())/float64(attempts.Load()), time.Duration(back.Load()-1))
			})
		}
	}
}
