// Package pools has pools, hedges and fallbacks, for direct, async and queued calls.
package pools

import (
	"context"
	"net/http"
)

type User struct{ Name string }

func cachedUser(ctx context.Context, id string, err error) (*User, error) { return nil, err }
func noUsers(_ context.Context, _ []string, err error) ([]User, int, error) {
	return nil, 0, err
}
func spool(ctx context.Context, text string, err error) error { return err }
func ignore(error) error                                      { return nil }

//retry:pool
type Client interface {
	//retry:idempotent hedge=50ms fallback=cachedUser async
	Get(ctx context.Context, id string) (*User, error)

	//retry:idempotent hedge=auto
	Count(ctx context.Context) (int, error)

	//retry:fallback=noUsers async
	List(ctx context.Context, ids ...string) (users []User, total int, err error)

	//retry:fallback=spool
	//retry:when=401 before=Login
	//retry:durable
	Send(ctx context.Context, text string) error

	//retry:durable fallback=Park
	Archive(ctx context.Context, id string) error

	//retry:off
	Park(ctx context.Context, id string, cause error) error

	//retry:fallback=ignore
	Ping() error

	// No line makes it retry, but any member may take it.
	Login(ctx context.Context) error

	Name() string
}

//retry:max=2 hedge=100ms pool=spread wrapper=balanced
type Transport interface{ http.RoundTripper }

//retry:idempotent hedge=1s pool
type Store[K comparable, V any] interface {
	Load(ctx context.Context, args K, arguments ...K) (V, error)
}

//retry:wrapper=plain
type Unretried interface {
	//freq:limit=1/1s
	Do(ctx context.Context) error
}

func cause(_ context.Context, _, _, _ string, err error) (int, int, error) { return 0, 0, err }

// Shadows has parameters with the names that generated code would like.
//
//retry:pool idempotent hedge=1s fallback=cause
type Shadows interface {
	Get(ctx context.Context, cause, err, res string) (int, int, error)
	Find(_ context.Context, wrap, args, User string) (int, int, error)
}

// Cache is a struct, whose hooks are its own methods.
//
//retry:pool
type Cache[V any] struct{ last V }

//retry:fallback=Last
//retry:when=401 before=login
func (c *Cache[V]) Get(ctx context.Context, key string) (V, error) { return c.last, nil }

//retry:off
func (c *Cache[T]) Last(context.Context, string, error) (T, error) { return c.last, nil }

func (c *Cache[V]) login(context.Context) error { return nil }
