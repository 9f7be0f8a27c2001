package shop_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	shop "github.com/retrygen/retrygen/examples/ownsdk"
	"github.com/retrygen/retrygen/internal/pipeserver"
	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// A server is a shop that wants a token and enforces the quota.
type server struct {
	vendor *standin.Vendor
	logins atomic.Int32
	token  atomic.Int32 // the least number of a login whose token is valid
}

func start(t *testing.T, handler http.HandlerFunc) (*shop.Client, *server) {
	s := &server{vendor: standin.New(standin.Config{Limit: 40, Period: time.Second})}
	s.token.Store(1)
	transport := pipeserver.Start(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(20 * time.Millisecond)
		var login int32
		_, _ = fmt.Sscanf(req.Header.Get("Authorization"), "Bearer %d", &login)
		switch {
		case !s.vendor.Admit(1, w.Header()):
			w.WriteHeader(http.StatusTooManyRequests)
		case login < s.token.Load():
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler(w, req)
		}
	}))
	client, err := shop.New(shop.Config{
		BaseURL: "http://shop.test", HTTPClient: &http.Client{Transport: transport},
		Login: func(context.Context) (string, error) {
			time.Sleep(300 * time.Millisecond)
			return fmt.Sprint(s.logins.Add(1)), nil
		},
	}, wrap.WithLimiter(freq.New()))
	require.NoError(t, err)
	return client, s
}

func TestEachPageIsRetriedAndTakesAPermit(t *testing.T) {
	const pages = 100
	synctest.Test(t, func(t *testing.T) {
		var asked [pages]atomic.Int32
		client, server := start(t, func(w http.ResponseWriter, req *http.Request) {
			page, _ := strconv.Atoi(req.FormValue("after"))
			next := strconv.Itoa(page + 1)
			if page == pages-1 {
				next = ""
			}
			if asked[page].Add(1) == 1 && page%10 == 9 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprintf(w, `{"Products": [{"Name": "%d"}], "Next": %q}`, page, next)
		})
		products, err := client.Products(t.Context())
		require.NoError(t, err)
		require.Len(t, products, pages)
		for i, product := range products {
			assert.Equal(t, strconv.Itoa(i), product.Name)
		}
		assert.EqualValues(t, 1, asked[0].Load(), "no failure went back to the first page")
		assert.Zero(t, server.vendor.Counts().Throttled)
	})
}

func TestAThousandCallsRefreshOneExpiredTokenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := start(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
		_, err := client.Products(t.Context())
		require.NoError(t, err)

		server.token.Store(2)
		var calls sync.WaitGroup
		for range 1000 {
			calls.Go(func() {
				_, err := client.Products(t.Context())
				assert.NoError(t, err)
			})
		}
		calls.Wait()
		assert.EqualValues(t, 2, server.logins.Load(), "one login at the start, and one since")
		assert.Zero(t, server.vendor.Counts().Throttled)
	})
}

// exporting serves an export that is ready after some time. Every third poll fails.
func exporting(takes time.Duration) http.HandlerFunc {
	var polls atomic.Int32
	ready := time.Now().Add(takes)
	return func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.Method == http.MethodGet && polls.Add(1)%3 == 0:
			w.WriteHeader(http.StatusBadGateway)
		case time.Now().Before(ready):
			fmt.Fprint(w, `{"ID": "7"}`)
		default:
			fmt.Fprint(w, `{"ID": "7", "URL": "/files/7"}`)
		}
	}
}

func TestExportPollsUntilReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := start(t, exporting(2*time.Minute))
		began := time.Now()
		export, err := client.Export(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "/files/7", export.URL)
		assert.Less(t, time.Since(began), 2*time.Minute+15*time.Second)
	})
}

func TestExportThatStaysPendingIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := start(t, exporting(time.Hour))
		export, err := client.Export(t.Context())
		require.ErrorIs(t, err, retry.ErrPending)
		assert.Equal(t, shop.Export{ID: "7"}, export)
		assert.NotContains(t, err.Error(), "exports", "the error names no private type")
	})
}

func TestAFailedWriteIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes atomic.Int32
		client, _ := start(t, func(w http.ResponseWriter, _ *http.Request) {
			writes.Add(1)
			w.WriteHeader(http.StatusBadGateway)
		})
		_, err := client.Export(t.Context())
		assert.Equal(t, &shop.APIError{StatusCode: http.StatusBadGateway}, err)
		assert.EqualValues(t, 1, writes.Load())
	})
}
