package retry_test

import (
	"context"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

type body struct {
	io.Reader
	closed bool
}

func (b *body) Close() error { b.closed = true; return nil }

// server answers every attempt with one status.
type server struct {
	status   int
	bodies   []*body
	contexts []context.Context
}

func (s *server) call(ctx context.Context) (*http.Response, error) {
	b := &body{Reader: strings.NewReader("text")}
	s.bodies, s.contexts = append(s.bodies, b), append(s.contexts, ctx)
	return &http.Response{StatusCode: s.status, Body: b, ContentLength: -1}, nil
}

func TestGivingUpOnAResponseReturnsIt(t *testing.T) {
	s := server{status: 502}
	resp, err := retry.Do(t.Context(), retry.Policy{Max: 1, Idempotent: true}, s.call)
	require.NoError(t, err)
	text, _ := io.ReadAll(resp.Body)
	assert.Equal(t, "text", string(text))
	assert.True(t, s.bodies[0].closed)
	assert.False(t, s.bodies[1].closed)
}

func TestStoppingAfterAResponseWasClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		s := server{status: 502}
		resp, err := retry.Do(ctx, retry.Policy{Max: 1, Idempotent: true, Backoff: retry.Fixed(time.Minute)}, s.call)
		assert.Nil(t, resp)
		assert.Equal(t, &retry.HTTPError{StatusCode: 502}, gaveUp(t, err, 1, context.Canceled).Err)
		assert.True(t, s.bodies[0].closed)
	})
}

func TestAResponseSpeaksForTheErrorBesideIt(t *testing.T) {
	s := server{status: 502}
	_, err := retry.Do(t.Context(), retry.Policy{Max: 1, Idempotent: true}, func(ctx context.Context) (*http.Response, error) {
		resp, _ := s.call(ctx)
		return resp, errBusy
	})
	gaveUp(t, err, 2, errBusy)
}

func TestNilResponse(t *testing.T) {
	var attempt context.Context
	resp, err := retry.Do(t.Context(), retry.Policy{Max: 1, Timeout: time.Minute}, func(ctx context.Context) (*http.Response, error) {
		attempt = ctx
		return nil, nil
	})
	require.NoError(t, err)
	assert.Nil(t, resp)
	require.Error(t, attempt.Err(), "with no body to wait for, the context is freed at once")
}

func TestBodyOutlivesTheTimeouts(t *testing.T) {
	policy := retry.Policy{Timeout: time.Second, TotalTimeout: time.Second}
	bubble(t, "until it is closed", func(t *testing.T) {
		s := server{status: 200}
		resp, err := retry.Do(t.Context(), policy, s.call)
		require.NoError(t, err)
		time.Sleep(time.Hour)
		require.NoError(t, s.contexts[0].Err())
		require.NoError(t, resp.Body.Close())
		require.ErrorIs(t, s.contexts[0].Err(), context.Canceled)
	})
	bubble(t, "or the caller's context ends", func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, errBusy)
		defer cancel()
		s := server{status: 200}
		resp, err := retry.Do(ctx, policy, s.call)
		require.NoError(t, err)
		defer resp.Body.Close()
		<-s.contexts[0].Done()
		assert.Equal(t, context.DeadlineExceeded, s.contexts[0].Err())
		assert.Equal(t, errBusy, context.Cause(s.contexts[0]))
	})
	bubble(t, "but a late response is cut off", func(t *testing.T) {
		_, err := retry.Do(t.Context(), policy, func(ctx context.Context) (*http.Response, error) {
			child, cancel := context.WithCancel(ctx)
			defer cancel()
			<-child.Done()
			return nil, child.Err()
		})
		assert.Equal(t, context.DeadlineExceeded, err)
	})
	bubble(t, "and so is an inspection", func(t *testing.T) {
		s := server{status: 200}
		r, err := retry.New(retry.Config[*http.Response]{
			Policy:  retry.Policy{Max: 1, Timeout: time.Second, On: []retry.Condition{retry.Timeout}},
			Inspect: func(*http.Response, error) error { <-s.contexts[len(s.contexts)-1].Done(); return errBusy },
		})
		require.NoError(t, err)
		_, _ = r.Do(t.Context(), s.call)
		assert.Len(t, s.bodies, 2)
	})
}

func TestAPanicClosesTheResponse(t *testing.T) {
	s := server{status: 502}
	assert.PanicsWithValue(t, "boom", func() {
		_, _ = retry.Do(t.Context(), retry.Policy{On: []retry.Condition{retry.If(func(error) bool { panic("boom") })}}, s.call)
	})
	assert.True(t, s.bodies[0].closed)
}

// longLived is a context that counts the children it has to remember.
type longLived struct {
	context.Context
	done     chan struct{}
	children atomic.Int64
}

func (c *longLived) Done() <-chan struct{} { return c.done }

func (c *longLived) AfterFunc(func()) func() bool {
	c.children.Add(1)
	return func() bool { c.children.Add(-1); return true }
}

func TestUnclosedResponsesDoNotPileUpInTheCallersContext(t *testing.T) {
	parent := &longLived{Context: context.Background(), done: make(chan struct{})}
	resp, err := retry.Do(parent, retry.Policy{Timeout: time.Minute, On: anything}, (&server{status: 200}).call)
	require.NoError(t, err)
	runtime.GC()
	require.EqualValues(t, 1, parent.children.Load())
	runtime.KeepAlive(resp)
	require.Eventually(t, func() bool { runtime.GC(); return parent.children.Load() == 0 }, time.Minute, ms)
}
