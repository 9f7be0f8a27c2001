package wrap_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// echo answers with the status that the request's path names, and a hint of 7 seconds.
type echo struct{ idleClosed bool }

func (e *echo) RoundTrip(req *http.Request) (*http.Response, error) {
	status, err := strconv.Atoi(req.URL.Path)
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {"7"}}, Body: io.NopCloser(strings.NewReader("text"))}, err
}

func (e *echo) CloseIdleConnections() { e.idleClosed = true }

// exchange makes a request such as "POST:200".
func exchange(ctx context.Context, request string) *http.Response {
	method, status, _ := strings.Cut(request, ":")
	req, _ := http.NewRequestWithContext(ctx, method, status, nil)
	resp, _ := wrap.Transport(new(echo)).RoundTrip(req)
	return resp
}

func define[T any](t *testing.T, spec wrap.Spec[T], opts ...wrap.Option) *wrap.Method[T] {
	spec.Name = "Do"
	b := wrap.NewBuilder("test.Client", t, opts)
	method, err := wrap.Finish(b, wrap.Define(b, spec))
	require.NoError(t, err)
	return method
}

func TestTransportShowsWhatAnSDKHides(t *testing.T) {
	errOpaque := errors.New("the request failed")
	for requests, retried := range map[string]bool{
		"POST:429": true, "POST:503": true, "POST:500": false, "POST:200": false,
		"GET:200 POST:429": true, "POST:307 POST:429": true, "POST:401 POST:429": true,
		"POST:200 POST:429": false, "POST:303 GET:429": false, "POST:502 POST:429": false,
	} {
		for _, returned := range []error{errOpaque, nil} {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				attempts, err := define(t, wrap.Spec[int]{Policy: &retry.Policy{Max: 1}}).Call(t.Context(), func(ctx context.Context) (int, error) {
					// An attempt inside this one hides nothing either.
					return retry.Do(ctx, retry.Policy{}, func(inner context.Context) (int, error) {
						for request := range strings.FieldsSeq(requests) {
							exchange(inner, request).Body.Close()
						}
						return retry.AttemptNumber(ctx), returned
					})
				})
				require.ErrorIs(t, err, returned, requests)
				assert.Equal(t, retried, attempts == 2 && time.Since(start) == 7*time.Second, requests)
			})
		}
	}
}

func TestTransportForwardsCloseIdleConnections(t *testing.T) {
	base := new(echo)
	(&http.Client{Transport: wrap.Transport(base)}).CloseIdleConnections()
	assert.True(t, base.idleClosed)
}

func TestHold(t *testing.T) {
	type stream struct{ close func() error } // hides its body, as an SDK's stream does
	rules := []freq.Rule{{Name: "streams", Inflight: 1, Hold: true}}
	t.Run("a body in the result", func(t *testing.T) {
		method := define(t, wrap.Spec[*http.Response]{Rules: rules})
		open := func() (*http.Response, error) {
			return method.Call(t.Context(), func(context.Context) (*http.Response, error) { return exchange(t.Context(), "GET:200"), nil })
		}
		resp, err := open()
		require.NoError(t, err)
		_, err = open()
		require.ErrorIs(t, err, freq.ErrLimited)
		require.NoError(t, resp.Body.Close())
		_, err = open()
		require.NoError(t, err)
		require.Eventually(t, func() bool { runtime.GC(); _, err := open(); return err == nil }, time.Minute, time.Millisecond,
			"a body that nobody can close any more")
	})
	t.Run("a body that the transport saw", func(t *testing.T) {
		method := define(t, wrap.Spec[stream]{Rules: rules})
		open := func(request string) (stream, error) {
			return method.Call(t.Context(), func(ctx context.Context) (stream, error) { return stream{exchange(ctx, request).Body.Close}, nil })
		}
		s, err := open("GET:200")
		require.NoError(t, err)
		_, err = open("GET:200")
		require.ErrorIs(t, err, freq.ErrLimited)
		require.NoError(t, s.close())
		_, err = open("GET:200")
		require.NoError(t, err)
	})
}

func TestAThrottleInTheBodyOfTheOnlyRequestIsRetried(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "slow down") }))
	defer server.Close()
	for name, transport := range map[string]http.RoundTripper{"bare": server.Client().Transport, "watched": wrap.Transport(server.Client().Transport)} {
		attempts, err := define(t, wrap.Spec[int]{Policy: &retry.Policy{Max: 1}}).Call(t.Context(), func(ctx context.Context) (int, error) {
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, nil)
			resp, err := transport.RoundTrip(req)
			require.NoError(t, err)
			resp.Body.Close()
			return retry.AttemptNumber(ctx), retry.WithRetryAfter(errors.New("slow down"), time.Millisecond)
		})
		assert.Equal(t, 2, attempts, "%s: %v", name, err)
	}
}

func TestAMethodWithNoResultAndNoErrorIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rows := 0
		_, err := define(t, wrap.Spec[struct{}]{Policy: &retry.Policy{Max: 1}}).Call(t.Context(), func(ctx context.Context) (struct{}, error) {
			rows++                                 // a write that is not HTTP
			exchange(ctx, "POST:429").Body.Close() // a notice, whose failure the method ignores
			return struct{}{}, nil
		})
		require.NoError(t, err)
		assert.Equal(t, 1, rows)
	})
}
