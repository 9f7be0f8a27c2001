package behavior

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

// script is an upstream that gives these outcomes in turn, and then succeeds.
func script(outcomes ...error) *upstream {
	var next atomic.Int64
	return &upstream{answer: func(context.Context) error {
		if i := int(next.Add(1)) - 1; i < len(outcomes) {
			return outcomes[i]
		}
		return nil
	}}
}

const (
	patience = 2
	pause    = 7 * time.Second
)

type Failures interface {
	//retry:max=1 on=502 except=507 backoff=fixed(1s)
	//retry:when=5xx,409 max=2 backoff=fixed(1m)
	//retry:when=502 max=3 backoff=arithmetic(1s,1s)
	Scheduled(ctx context.Context) error
	//retry:max=3
	Write(ctx context.Context) error
	//retry:max=3 idempotent
	Read(ctx context.Context) error
	//retry:max=1 on=any keep-error
	Untouched(ctx context.Context) error
	//retry:max=patience on=any backoff=fixed(pause)
	Constants(ctx context.Context) error
}

func (u *upstream) Scheduled(ctx context.Context) error { return u.attempt(ctx) }
func (u *upstream) Write(ctx context.Context) error     { return u.attempt(ctx) }
func (u *upstream) Read(ctx context.Context) error      { return u.attempt(ctx) }
func (u *upstream) Untouched(ctx context.Context) error { return u.attempt(ctx) }
func (u *upstream) Constants(ctx context.Context) error { return u.attempt(ctx) }

func TestWhatIsRetriedAndWhen(t *testing.T) {
	for name, c := range map[string]struct {
		call  func(Failures, context.Context) error
		up    *upstream
		waits string
	}{
		"a schedule needs no on=":       {Failures.Scheduled, failing(status(409)), "1m0s 1m0s"},
		"the last match applies":        {Failures.Scheduled, failing(err502), "1s 2s 3s"},
		"except wins":                   {Failures.Scheduled, failing(status(507)), ""},
		"each counts for itself":        {Failures.Scheduled, script(err502, status(409), err502, status(409), status(409)), "1s 1m0s 2s 1m0s"},
		"a write is not repeated":       {Failures.Write, failing(status(503)), ""},
		"a write that never left is":    {Failures.Write, failing(errDial), "0s 5ms 10ms"},
		"an idempotent call is":         {Failures.Read, failing(status(503)), "0s 5ms 10ms"},
		"constants stand for the words": {Failures.Constants, failing(errPlain), "7s 7s"},
	} {
		bubble(t, name, func(t *testing.T) {
			assert.Error(t, c.call(must(NewFailuresWrapper(c.up)), t.Context()))
			assert.Equal(t, c.waits, c.up.waits())
		})
	}
	bubble(t, "a throttle with no hint waits longer", func(t *testing.T) {
		up := failing(status(http.StatusTooManyRequests))
		assert.ErrorIs(t, must(NewFailuresWrapper(up)).Write(t.Context()), retry.ErrExhausted)
		require.Equal(t, 4, up.attempts())
		for i, least := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
			assert.WithinRange(t, up.starts[i+1], up.starts[i].Add(least), up.starts[i].Add(least*3/2))
		}
	})
	bubble(t, "keep-error", func(t *testing.T) {
		assert.Same(t, errPlain, must(NewFailuresWrapper(failing(errPlain))).Untouched(t.Context()))
	})
}

//retry:max=0
type Sessions interface {
	//retry:when=401 before=Login
	Fetch(ctx context.Context) error
	//retry:when=401 before=Login key=tenant
	FetchFor(ctx context.Context, tenant string) error
	//retry:off
	Login(ctx context.Context) error
}

// sessions refuses every call until a login, which takes a second.
type sessions struct {
	logins   atomic.Int64
	valid    atomic.Bool
	loginErr error
}

func (s *sessions) FetchFor(ctx context.Context, _ string) error { return s.Fetch(ctx) }

func (s *sessions) Fetch(context.Context) error {
	if !s.valid.Load() {
		return status(http.StatusUnauthorized)
	}
	return nil
}

func (s *sessions) Login(context.Context) error {
	s.logins.Add(1)
	time.Sleep(time.Second)
	s.valid.Store(s.loginErr == nil)
	return s.loginErr
}

// together makes n calls at once.
func together(n int, call func(i int) error) []error {
	var calls sync.WaitGroup
	outcomes := make([]error, n)
	for i := range outcomes {
		calls.Go(func() { outcomes[i] = call(i) })
	}
	calls.Wait()
	return outcomes
}

func TestBefore(t *testing.T) {
	bubble(t, "calls that fail together share a run", func(t *testing.T) {
		up := new(sessions)
		client := must(NewSessionsWrapper(up))
		assert.NoError(t, errors.Join(together(20, func(int) error { return client.Fetch(t.Context()) })...))
		assert.EqualValues(t, 1, up.logins.Load())
	})
	bubble(t, "each key has a run of its own", func(t *testing.T) {
		up := new(sessions)
		client, tenants := must(NewSessionsWrapper(up)), []string{"a", "b", "c"}
		assert.NoError(t, errors.Join(together(12, func(i int) error { return client.FetchFor(t.Context(), tenants[i%3]) })...))
		assert.EqualValues(t, 3, up.logins.Load())
	})
	bubble(t, "its error ends the calls", func(t *testing.T) {
		assert.ErrorIs(t, must(NewSessionsWrapper(&sessions{loginErr: errPlain})).Fetch(t.Context()), errPlain)
	})
}

func isReady(polls int) bool { return polls >= 4 }

type Polls interface {
	//retry:until=isReady max=1 on=502
	Poll(ctx context.Context) (int, error)
	//retry:until=isReady backoff=fixed(1m) total-timeout=90s
	PollAWhile(ctx context.Context) (int, string, error)
}

func (u *upstream) Poll(ctx context.Context) (int, error) {
	err := u.attempt(ctx)
	return u.attempts(), err
}

func (u *upstream) PollAWhile(ctx context.Context) (int, string, error) {
	polls, err := u.Poll(ctx)
	return polls, "running", err
}

func TestUntil(t *testing.T) {
	bubble(t, "pending uses no retry", func(t *testing.T) {
		up := new(upstream)
		assert.Equal(t, 4, must(must(NewPollsWrapper(up)).Poll(t.Context())))
		assert.Equal(t, "100ms 200ms 400ms", up.waits())
	})
	bubble(t, "a failure between polls is retried", func(t *testing.T) {
		assert.Equal(t, 4, must(must(NewPollsWrapper(script(nil, nil, err502))).Poll(t.Context())))
	})
	bubble(t, "giving up returns the last result", func(t *testing.T) {
		polls, state, err := must(NewPollsWrapper(new(upstream))).PollAWhile(t.Context())
		assert.ErrorIs(t, err, retry.ErrPending)
		assert.Equal(t, []any{2, "running"}, []any{polls, state})
	})
}

type Hosts interface {
	//retry:max=0 breaker=2/1m key=id
	//freq:limit=100/1s
	Lookup(ctx context.Context, id string) (string, error)
}

func TestEachKeyHasABreakerOfItsOwn(t *testing.T) {
	up := failing(err502)
	client := must(NewHostsWrapper(up))
	for _, host := range []string{"a", "a", "a", "b"} {
		_, err := client.Lookup(t.Context(), host)
		assert.Error(t, err)
	}
	assert.Equal(t, []string{"a", "a", "b"}, up.heard)
}

//retry:default
type Tripper interface{ http.RoundTripper }

//retry:max=2
type Doer interface {
	Do(ctx context.Context, req *http.Request) error
}

type idleCloser struct {
	http.RoundTripper
	closed int
}

func (c *idleCloser) CloseIdleConnections() { c.closed++ }

func TestARoundTripperForwardsCloseIdleConnections(t *testing.T) {
	base := new(idleCloser)
	client := http.Client{Transport: must(NewTripperWrapper(base))}
	client.CloseIdleConnections()
	assert.Equal(t, 1, base.closed)
}

func (u *upstream) Do(ctx context.Context, req *http.Request) error {
	req.Header.Add("Attempt", "x")
	return u.attempt(ctx, req.Header.Values("Attempt"))
}

func TestARequestBesideAContextSaysWhatIsSafe(t *testing.T) {
	for method, heard := range map[string][]string{http.MethodGet: {"[x]", "[x]", "[x]"}, http.MethodPost: {"[x]"}} {
		bubble(t, method, func(t *testing.T) {
			up := failing(err502)
			req := must(http.NewRequestWithContext(t.Context(), method, "http://upstream.test", nil))
			assert.Error(t, must(NewDoerWrapper(up)).Do(t.Context(), req))
			assert.Equal(t, heard, up.heard)
		})
	}
}
