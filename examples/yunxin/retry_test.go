package yunxin_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestEachMessageArrivesOnceAndWithinTheQuota(t *testing.T) {
	const messages, quota, atOnce = 1000, 400, 16
	chance := rand.New(rand.NewPCG(1, 2))
	server := newServer(standin.Config{
		// The room for the requests under way keeps the test right however late a busy
		// machine delivers them.
		Quotas: map[standin.Group]standin.Quota{standin.Messages: {Limit: quota + atOnce, Period: time.Second, Block: 10 * time.Second}},
		Fault: func(standin.Request) standin.Fault {
			return [10]standin.Fault{standin.BadGatewayBefore, standin.BadGatewayAfter}[chance.IntN(10)]
		},
	})
	endpoints := listen(t, server)
	var refused atomic.Int64
	client := newClient(t, configFor(endpoints.Dead, endpoints.Live, endpoints.Backup),
		yunxin.WithPlan(yunxin.Plan{Messages: quota}),
		yunxin.WithRetries(40),
		yunxin.WithPolicy(func(p *retry.Policy) {
			// Five 502s in a row come by chance here.
			p.Cap, p.Breaker = 50*time.Millisecond, &retry.Breaker{Failures: 50, Cooldown: time.Second}
		}),
		wrap.WithObserver(wrap.Observer{Attempt: func(_ context.Context, e wrap.AttemptEvent) {
			if e.ErrorType == "connect" {
				refused.Add(1)
			}
		}}))

	var senders errgroup.Group
	senders.SetLimit(atOnce)
	want := make([]standin.Message, messages)
	for i := range messages {
		senders.Go(func() error {
			sent, err := client.SendMessage(t.Context(), adaToBob, yunxin.Message{Text: strconv.Itoa(i)})
			if err == nil {
				want[i] = standin.Message{ID: sent.ServerID, Sender: "ada", Receiver: "bob", Text: strconv.Itoa(i)}
			}
			return err
		})
	}
	require.NoError(t, senders.Wait())

	assert.ElementsMatch(t, want, server.Messages())
	assert.Zero(t, countRateLimited(server))
	assert.Positive(t, refused.Load())
	seen, requests := map[standin.Fault]float64{}, server.Requests()
	for _, r := range requests {
		seen[r.Fault] += 1 / float64(len(requests))
	}
	assert.InDelta(t, 0.1, seen[standin.BadGatewayBefore], 0.03)
	assert.InDelta(t, 0.1, seen[standin.BadGatewayAfter], 0.03)
}

func TestRetryGoesToTheNextEndpointUnderTheSameTraceID(t *testing.T) {
	server := newServer(standin.Config{Fault: faults(standin.BadGatewayAfter)})
	endpoints := listen(t, server)
	client := newClient(t, configFor(endpoints.Live, endpoints.Live, endpoints.Backup))
	_, err := client.SendMessage(t.Context(), adaToBob, hello)
	require.NoError(t, err)

	requests := server.Requests()
	require.Len(t, requests, 2)
	assert.NotEqual(t, requests[0].Host, requests[1].Host)
	assert.Equal(t, requests[0].TraceID, requests[1].TraceID)
	assert.Len(t, server.Messages(), 1)
}

func TestAttemptsShareATraceIDButNoSignature(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(standin.Config{Fault: faults(standin.BadGatewayAfter)})
		// The first attempt's signature has expired by the second.
		client := newClient(t, inMemory(server), yunxin.WithPolicy(func(p *retry.Policy) { p.Backoff = retry.Fixed(10 * time.Minute) }))
		for range 2 {
			_, err := client.SendBatch(t.Context(), yunxin.Batch{From: "ada", To: []string{"bob"}, Text: "hello"})
			require.NoError(t, err)
		}
		requests := server.Requests()
		require.Len(t, requests, 3)
		assert.Equal(t, 10*time.Minute, requests[1].Time.Sub(requests[0].Time))
		assert.NotEqual(t, requests[0].Nonce, requests[1].Nonce)
		assert.Equal(t, requests[0].TraceID, requests[1].TraceID)
		assert.NotEqual(t, requests[0].TraceID, requests[2].TraceID)
		assert.Len(t, server.Messages(), 2)
	})
}

func TestRetryOptions(t *testing.T) {
	for name, c := range map[string]struct {
		opts     []wrap.Option
		requests int
	}{
		"default":      {nil, 2},
		"more retries": {[]wrap.Option{yunxin.WithRetries(4)}, 5},
		"not on 502":   {[]wrap.Option{yunxin.WithRetries(4), yunxin.WithoutRetryOn502()}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			server := newServer(standin.Config{Fault: func(standin.Request) standin.Fault { return standin.BadGatewayBefore }})
			endpoints := listen(t, server)
			_, err := newClient(t, configFor(endpoints.Live), c.opts...).SendMessage(t.Context(), adaToBob, hello)
			assert.ErrorContains(t, err, "HTTP 502")
			assert.Len(t, server.Requests(), c.requests)

			_, err = newClient(t, configFor(endpoints.Dead), c.opts...).SendMessage(t.Context(), adaToBob, hello)
			assert.ErrorIs(t, err, retry.ErrExhausted, "a refused connection is always retried")
		})
	}
}

func TestOnlyTheFailuresOfTheOfficialSDKAreRetried(t *testing.T) {
	for status, want := range map[int]int{429: 1, 500: 1, 502: 2, 503: 1, 504: 1} {
		requests := 0
		client := newClient(t, twoEndpoints(func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.WriteHeader(status)
		}, nil))
		_, err := client.GetAccount(t.Context(), "ada")
		assert.ErrorContains(t, err, "HTTP "+strconv.Itoa(status))
		assert.Equal(t, want, requests, "after %d", status)
	}
}

func TestFailingEndpointIsLeftUntilItRecovers(t *testing.T) {
	for name, c := range map[string]struct {
		fail http.HandlerFunc
		want error // of a call that meets it
	}{
		"502":        {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, nil},
		"silence":    {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, context.DeadlineExceeded},
		"login page": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, yunxin.ErrBadReply},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newServer(standin.Config{})
				primary, onPrimary := c.fail, 0
				client := newClient(t, twoEndpoints(func(w http.ResponseWriter, r *http.Request) {
					onPrimary++
					primary(w, r)
				}, server))
				send := func(times int, want error) {
					for range times {
						_, err := client.SendMessage(t.Context(), adaToBob, hello)
						require.ErrorIs(t, err, want)
					}
				}

				send(5, c.want)
				if c.want != nil {
					assert.Empty(t, server.Requests(), "a call that may have been carried out is not resent")
				}
				send(20, nil)
				assert.Equal(t, 5, onPrimary)

				primary = server.ServeHTTP
				time.Sleep(10 * time.Second)
				send(20, nil)
				assert.Equal(t, 25, onPrimary)
			})
		})
	}
}
