package wrap_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

//go:generate go tool retrygen

// Client is what these tests and examples wrap.
//
//retry:max=2 on=standard,502 backoff=fixed(1ms)
//freq:name=app limit=3/1s pushback
type Client interface {
	Get(ctx context.Context, id string) (string, error)

	//retry:async
	//retry:durable max=4
	//freq:name=user inflight=1 key=user
	Send(ctx context.Context, user string) (string, error)

	//retry:off
	Delete(ctx context.Context) error

	//retry:off
	//freq:off
	Inside(ctx context.Context) int

	//freq:off
	Ping() error
}

// upstream answers every call with its function.
type upstream func(ctx context.Context) error

func (u upstream) Get(ctx context.Context, id string) (string, error)    { return id, u(ctx) }
func (u upstream) Send(ctx context.Context, user string) (string, error) { return user, u(ctx) }
func (u upstream) Delete(ctx context.Context) error                      { return u(ctx) }
func (u upstream) Inside(ctx context.Context) int                        { return retry.AttemptNumber(ctx) }
func (u upstream) Ping() error                                           { return u(context.Background()) }

var badGateway = &retry.HTTPError{StatusCode: 502}

// answers gives the errors in turn, the last for ever, and counts the attempts.
func answers(attempts *int, errs ...error) upstream {
	return func(context.Context) error {
		*attempts++
		return errs[min(*attempts, len(errs))-1]
	}
}

func healthy(context.Context) error { return nil }

func newClient(t *testing.T, next upstream, opts ...wrap.Option) *ClientWrapper {
	t.Helper()
	client, err := NewClientWrapper(next, opts...)
	require.NoError(t, err)
	return client
}

func withLimit(n int, period time.Duration) wrap.Option {
	return wrap.WithRule("app", func(r *freq.Rule) { r.Limit, r.Period = n, period })
}
