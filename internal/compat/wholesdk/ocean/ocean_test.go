package ocean

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/digitalocean/godo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/pipeserver"
	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestEveryServiceInterfaceIsWrapped(t *testing.T) {
	client := godo.NewClient(nil)
	require.NoError(t, Wrap(client))
	services := 0
	for field, value := range reflect.ValueOf(client).Elem().Fields() {
		if field.Type.Kind() == reflect.Interface {
			services++
			assert.Equal(t, "*ocean.limited"+field.Type.Name(), value.Elem().Type().String())
		}
	}
	assert.Equal(t, 59, services)
}

func TestServicesShareOneQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		vendor := standin.New(standin.Config{Limit: 20, Period: time.Second, Delay: 10 * time.Millisecond, Seed: 1})
		client := clientOf(t, func(w http.ResponseWriter, req *http.Request) {
			_ = vendor.Travel(req.Context())
			if !vendor.Admit(1, w.Header()) {
				w.WriteHeader(http.StatusTooManyRequests)
			}
			_, _ = w.Write([]byte("{}"))
		})
		ctx, start := t.Context(), time.Now()
		var calls sync.WaitGroup
		for range 40 {
			calls.Go(func() { assert.NoError(t, last(client.Droplets.Get(ctx, 1))) })
			calls.Go(func() { assert.NoError(t, last(client.Domains.List(ctx, nil))) })
			calls.Go(func() { assert.NoError(t, last(client.Tags.Create(ctx, &godo.TagCreateRequest{Name: "a"}))) })
		}
		calls.Wait()
		assert.Equal(t, standin.Counts{Accepted: 120, Spent: 120}, vendor.Counts())
		assert.InDelta(t, 5, time.Since(start).Seconds(), 1, "120 calls fill six periods")
	})
}

func TestReadsAreRetriedAndWritesAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, requests := failing(t)
		err := last(client.Droplets.Get(t.Context(), 1))
		assert.Equal(t, reflect.TypeFor[*godo.ErrorResponse](), reflect.TypeOf(err))
		assert.EqualValues(t, 4, requests.Swap(0))

		err = last(client.Droplets.Create(t.Context(), &godo.DropletCreateRequest{Name: "web"}))
		assert.Equal(t, reflect.TypeFor[*godo.ErrorResponse](), reflect.TypeOf(err))
		assert.EqualValues(t, 1, requests.Load())
	})
}

func TestACustomersOptionsGoThroughOneGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, requests := failing(t,
			wrap.WithPolicy("Get*", func(p *retry.Policy) { p.Max = 1 }),
			wrap.WithPolicy("DomainsService.List", func(p *retry.Policy) { p.Max = 5 }),
			wrap.WithRule("account", func(r *freq.Rule) { r.Limit, r.Period = 12, time.Hour }),
		)
		ctx := t.Context()
		require.Error(t, last(client.Keys.GetByID(ctx, 1)))
		assert.EqualValues(t, 2, requests.Swap(0))
		require.Error(t, last(client.Domains.List(ctx, nil)))
		assert.EqualValues(t, 6, requests.Swap(0))
		require.Error(t, last(client.Tags.List(ctx, nil)))
		assert.EqualValues(t, 4, requests.Swap(0))

		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		assert.ErrorIs(t, last(client.Account.Get(ctx)), freq.ErrLimited, "the other services have used the twelve")
		assert.Zero(t, requests.Load())
	})
}

func TestAnOptionThatMatchesNoServiceIsAnError(t *testing.T) {
	err := Wrap(godo.NewClient(nil), wrap.WithPolicy("DropletsService.Gett", func(*retry.Policy) {}))
	assert.ErrorContains(t, err, "DropletsService.Gett")
}

func last[T any](_ T, _ *godo.Response, err error) error { return err }

// failing returns a client whose server answers 503, and the count of its requests.
func failing(t *testing.T, opts ...wrap.Option) (*godo.Client, *atomic.Int32) {
	requests := new(atomic.Int32)
	return clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(w, `{"message": "down"}`, http.StatusServiceUnavailable)
	}, opts...), requests
}

func clientOf(t *testing.T, handler http.HandlerFunc, opts ...wrap.Option) *godo.Client {
	client := godo.NewClient(&http.Client{Transport: pipeserver.Start(t, handler)})
	require.NoError(t, Wrap(client, append(opts, wrap.WithLimiter(freq.New()))...))
	return client
}
