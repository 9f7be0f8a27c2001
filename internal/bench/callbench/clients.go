// Package callbench times calls through generated code and by hand, beside the
// same work done with other libraries.
package callbench

import (
	"context"
	"io"
	"net/http"
)

//go:generate go tool retrygen

// User is a result.
type User struct{ Name string }

// Users has one method for each feature. The limits are too high to be reached.
//
//retry:max=3 on=any backoff=fixed(0)
type Users interface {
	Get(ctx context.Context, id string) (*User, error)

	//freq:limit=2000000000/1s
	Limited(ctx context.Context, id string) (*User, error)

	//freq:limit=1000000000/1h key=id
	Keyed(ctx context.Context, id string) (*User, error)

	//freq:limit=1000000000/1h key=id
	//freq:limit=2000000000/1s
	TwoRules(ctx context.Context, id string) (*User, error)

	//freq:limit=1/24h
	Refused(ctx context.Context, id string) (*User, error)

	//freq:inflight=1 wait
	OneAtATime(ctx context.Context, id string) (*User, error)

	//retry:budget=10% breaker=5/30s
	Guarded(ctx context.Context, id string) (*User, error)

	//retry:timeout=5s
	Timed(ctx context.Context, id string) (*User, error)

	//retry:idempotency-key
	Idempotent(ctx context.Context, id string) (*User, error)

	//retry:async
	Background(ctx context.Context, id string) (*User, error)

	Upload(ctx context.Context, body io.Reader) (*User, error)
}

// Standard has the default conditions, which need to know what an attempt sent.
//
//retry:max=3
type Standard interface {
	Get(ctx context.Context, id string) (*User, error)

	//freq:quota=2000000000/1s
	Limited(ctx context.Context, id string) (*User, error)

	//freq:quota=1000000000/1h key=id
	Keyed(ctx context.Context, id string) (*User, error)

	//freq:quota=2000000000/1s cost=len(id) settle=nameLength
	TwoRules(ctx context.Context, id string) (*User, error)

	//retry:idempotent hedge=1s
	Timed(ctx context.Context, id string) (*User, error)
}

// Pooled gives each member a breaker, as every pool does.
//
//retry:pool max=2 fallback=nobody
type Pooled interface {
	Get(ctx context.Context, id string) (*User, error)
}

// Spread uses all its members, by the quota that each has left.
//
//retry:pool=spread max=2
//freq:quota=2000000000/1s
type Spread interface {
	Get(ctx context.Context, id string) (*User, error)
}

func nobody(context.Context, string, error) (*User, error) { return new(User), nil }

func nameLength(u *User) int { return len(u.Name) }

// Transport retries as go-retryablehttp does by default.
//
//retry:max=4 on=io,429,5xx backoff=geometric(1s,2) cap=30s
type Transport interface {
	http.RoundTripper
}

// DefaultTransport has the default policy.
//
//retry:default
type DefaultTransport interface {
	http.RoundTripper
}
