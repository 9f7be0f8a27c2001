package structs

import (
	"context"

	"github.com/retrygen/retrygen/testdata/golden/structs/sdk"
)

// Chat leaves Debug out, as it cannot name that method's parameter.
//
//retry:max=3
//retry:for=Debug off
//freq:for=Complete limit=5/1s key=model
type Chat = sdk.Client

//retry:default wrapper=limitedDroplets
type Droplets = sdk.Droplets

//retry:max=4
type base struct{}

func (base) Ping(ctx context.Context) error { return nil }

//retry:max=9
func (base) Close() error { return nil }

type Reader interface {
	//freq:limit=1/1s key=name
	Load(ctx context.Context, name string) ([]byte, error)
}

// Store has the lines of Ping and Load, but not those of the Close that it hides.
//
//retry:max=2 wrapper=limited
type Store struct {
	*base
	Reader
	retried *limited
}

func (s *Store) Close() error { return nil }

// Cache is annotated on a method alone, whose receiver renames the type parameters.
type Cache[K comparable, V any] struct{}

//retry:max=2 fallback=stale
func (c *Cache[Key, Value]) Get(ctx context.Context, key Key) (v Value, ok bool, err error) {
	return v, false, nil
}

func (c *Cache[A, B]) stale(_ context.Context, _ A, cause error) (v B, ok bool, err error) {
	return v, false, cause
}
