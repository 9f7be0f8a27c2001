package wrap_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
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

func TestHoldWithNothingToWaitFor(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	rules := []freq.Rule{{Name: "streams", Inflight: 1, Hold: true}}
	noBody, closed, unseen := define(t, wrap.Spec[*http.Response]{Rules: rules}), define(t, wrap.Spec[*http.Response]{Rules: rules}), define(t, wrap.Spec[int]{Rules: rules})
	var kept []*http.Response // from the garbage collector
	for range 3 {
		_, err := noBody.Call(t.Context(), func(context.Context) (*http.Response, error) { return &http.Response{Body: http.NoBody}, nil })
		require.NoError(t, err)
		resp, err := closed.Call(t.Context(), func(ctx context.Context) (*http.Response, error) {
			resp := exchange(ctx, "GET:200")
			return resp, resp.Body.Close()
		})
		require.NoError(t, err)
		kept = append(kept, resp)
		_, err = unseen.Call(t.Context(), func(context.Context) (int, error) { return 0, nil })
		require.NoError(t, err)
	}
	assert.Len(t, kept, 3)
	assert.Equal(t, 1, strings.Count(log.String(), "give the SDK's HTTP client a wrap.Transport"))
}

func TestWhatTransportShowsToRulesAndConditions(t *testing.T) {
	var seen []string
	follow := freq.FollowFunc(func(h http.Header) (freq.Report, bool) {
		seen = append(seen, h.Get("Retry-After"))
		return freq.Report{}, false
	})
	note := retry.When(func(_ context.Context, a retry.Attempt) bool { seen = append(seen, a.Request.Method); return false })
	method := define(t, wrap.Spec[int]{
		Policy: &retry.Policy{On: []retry.Condition{note}},
		Rules:  []freq.Rule{{Name: "q", Quota: true, Limit: 9, Period: time.Hour, Follow: follow}},
	})
	for _, request := range []string{"GET:200", "PUT:500"} {
		_, _ = method.Call(t.Context(), func(ctx context.Context) (int, error) { return 0, exchange(ctx, request).Body.Close() })
	}
	assert.Equal(t, []string{"7", "PUT", "7"}, seen)
}
