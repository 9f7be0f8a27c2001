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
		// jitter=50% adds up to 15 seconds to each hint.
		assert.WithinRange(t, time.Now(), start.Add(60*time.Second), start.Add(90*time.Second))
	})
}

type healthy struct{ im.Client }

func (healthy) Send(context.Context, *im.Message) error { return nil }

func TestEachSenderHasALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := im.NewClientWrapper(healthy{}, wrap.WithLimiter(freq.New()))
		require.NoError(t, err)

		msg := &im.Message{From: "ada"}
		for range 10 {
			require.NoError(t, client.Send(t.Context(), msg))
		}
		assert.ErrorIs(t, client.Send(t.Context(), msg), freq.ErrLimited)
		time.Sleep(time.Second)
		assert.NoError(t, client.Send(t.Context(), msg))
	})
}

func TestOverARealSocket(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 5 {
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
