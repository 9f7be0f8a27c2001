package redisbench

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

// BenchmarkPriorities is the time for one permit to pass from a waiter to the next, in
// memory, while that many wait at three priorities.
func BenchmarkPriorities(b *testing.B) {
	for _, waiters := range []int{1000, 10_000} {
		b.Run(fmt.Sprintf("waiters=%d", waiters), func(b *testing.B) {
			limiter := freq.New()
			gate, err := limiter.Gate(freq.Rule{Name: "r", Inflight: 1, Wait: freq.Forever})
			require.NoError(b, err)
			_, err = gate.Take(b.Context())
			require.NoError(b, err)

			var wg sync.WaitGroup
			var passed atomic.Int64
			for i := range waiters {
				ctx := freq.WithPriority(b.Context(), freq.Priority(i%3-1))
				wg.Go(func() {
					for n := int64(0); n < int64(b.N); gate.Release() {
						if _, err := gate.Take(ctx); err != nil {
							b.Error(err)
							return
						}
						if n = passed.Add(1); n == int64(b.N) {
							b.StopTimer()
						}
					}
				})
			}
			require.Eventually(b, func() bool {
				usage, _ := limiter.Usage(b.Context(), "r")
				return usage.Waiters == waiters
			}, time.Minute, time.Millisecond)
			b.ReportAllocs()
			b.ResetTimer()
			gate.Release()
			wg.Wait()
			require.EqualValues(b, b.N+waiters-1, passed.Load())
		})
	}
}
