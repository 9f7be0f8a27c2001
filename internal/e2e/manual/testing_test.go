// Package manual holds the examples of docs/testing.md.
package manual

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	im "github.com/retrygen/retrygen/examples/quickstart"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// throttled asks each call's first two attempts to come back in 30 seconds.
type throttled struct{ im.Client }

func (throttled) GetUser(ctx context.Context, id string) (*im.User, error) {
	if retry.AttemptNumber(ctx) <= 2 {
		return nil, retry.WithRetryAfter(&retry.HTTPError{StatusCode: 429}, 30*time.Second)
	}
	return &im.User{Name: id}, nil
}

func TestGetUserWaitsAsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := im.NewClientWrapper(throttled{}, wrap.WithLimiter(freq.New()))
		require.NoError(t, err)

		start := time.Now()
		_, err = client.GetUser(t.Context(), "ada")
		assert.NoError(t, err)
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

type healthy struct{ im.Client }

func (healthy) Send(context.Context, *im.Message) error { return nil }

func TestEachSenderHasAQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := im.NewClientWrapper(healthy{}, wrap.WithLimiter(freq.New()))
		require.NoError(t, err)

		start := time.Now()
		for range 11 {
			require.NoError(t, client.Send(t.Context(), &im.Message{From: "ada"}))
		}
		// The eleventh waited for the period, and for the quota's margin.
		assert.WithinRange(t, time.Now(), start.Add(time.Minute), start.Add(61*time.Second))

		start = time.Now()
		require.NoError(t, client.Send(t.Context(), &im.Message{From: "bob"}))
		assert.Zero(t, time.Since(start))
	})
}

func TestOverARealSocket(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"name": "Ada"}`)
	}))
	defer server.Close()

	client, err := im.NewClientWrapper(im.HTTPClient{BaseURL: server.URL},
		wrap.WithoutLimits(),
		wrap.WithPolicy("*", func(p *retry.Policy) { p.Backoff = retry.Fixed(0) }),
	)
	require.NoError(t, err)
	user, err := client.GetUser(t.Context(), "ada")
	require.NoError(t, err)
	assert.Equal(t, "Ada", user.Name)
}
