package callbench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// BenchmarkFeature times a successful call with each feature that has no peer.
func BenchmarkFeature(b *testing.B) {
	u := new(upstream)
	w := wrapped(b, opaque(u))
	observed := wrapped(b, opaque(u), wrap.WithObserver(wrap.Observer{
		Attempt: func(context.Context, wrap.AttemptEvent) {},
		End:     func(context.Context, wrap.EndEvent) {},
	}))
	standard, err := NewStandardWrapper(opaque(u))
	require.NoError(b, err)
	upload := func(size int) get {
		content, body := make([]byte, size), new(bytes.Reader)
		return func(ctx context.Context, _ string) (*User, error) {
			body.Reset(content)
			return w.Upload(ctx, body)
		}
	}
	for _, feature := range []impl{
		{"default-policy", standard.Get},
		{"quota", standard.Limited},
		{"keyed-quota", standard.Keyed},
		{"settled-quota", standard.TwoRules},
		{"unfired-hedge", standard.Timed},
		{"timeout", w.Timed},
		{"idempotency-key", w.Idempotent},
		{"two-rules", w.TwoRules},
		{"inflight", w.OneAtATime},
		{"observer", observed.Get},
		{"future", func(ctx context.Context, id string) (*User, error) { return w.BackgroundAsync(ctx, id).Wait(ctx) }},
		{"reader-1KB", upload(1 << 10)},
		{"reader-64MB", upload(64 << 20)},
	} {
		b.Run(feature.name, func(b *testing.B) { compare(b, u, impl{"retrygen", feature.get}) })
	}
}

func BenchmarkRefusal(b *testing.B) {
	b.Run("impl=retrygen", func(b *testing.B) {
		w, ctx := wrapped(b, opaque(new(upstream))), b.Context()
		_, err := w.Refused(ctx, "ada")
		require.NoError(b, err)
		b.ReportAllocs()
		for b.Loop() {
			if _, err := w.Refused(ctx, "ada"); !errors.Is(err, freq.ErrLimited) {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkWaiters times one pass through a line of so many callers.
func BenchmarkWaiters(b *testing.B) {
	for _, callers := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprintf("callers=%d/impl=retrygen", callers), func(b *testing.B) {
			w, ctx := wrapped(b, opaque(new(upstream))), b.Context()
			var calls atomic.Int64
			var wg sync.WaitGroup
			b.ReportAllocs()
			for range callers {
				wg.Go(func() {
					for calls.Add(1) <= int64(b.N) {
						if _, err := w.OneAtATime(ctx, "ada"); err != nil {
							b.Error(err)
						}
					}
				})
			}
			wg.Wait()
		})
	}
}
