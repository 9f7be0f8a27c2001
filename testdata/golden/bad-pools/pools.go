package pools

import (
	"context"
	"io"
	"sync"
)

type (
	Upload struct{ Body io.Reader }
	User   struct{ Name string }
	// A Message holds a lock as those of protobuf do.
	Message struct{ state struct{ _ [0]sync.Mutex } }
)

func cached(ctx context.Context, id string) (*User, error) { return nil, nil }

func NewClashPool() {}

type Hedges interface {
	//retry:hedge=1s
	Unsafe(ctx context.Context) (*User, error)

	//retry:idempotent hedge=1s
	NoContext() (*User, error)

	//retry:idempotent hedge=1s
	Streams(ctx context.Context, upload *Upload, progress func(int)) (*User, error)

	//retry:idempotent hedge=1s
	Outputs(ctx context.Context, user *User, message *Message) error

	//retry:idempotent hedge=1s
	Cursor(ctx context.Context, rows interface{ Next() (User, bool) }) (int, error)

	//retry:idempotent hedge=soon
	NoDelay(ctx context.Context) error

	//retry:durable hedge=1s
	Queued(ctx context.Context) error
}

//retry:for=Get,Find fallback=cached
type Fallbacks interface {
	Get(ctx context.Context, id string) (*User, error)

	//retry:fallback=Get
	Find(ctx context.Context, id string) (*User, error)

	//retry:fallback=missing
	Delete(ctx context.Context, ids ...string) error
}

//retry:pool=random
//retry:for=Get pool
type Places interface {
	//retry:pool
	Get(ctx context.Context) error
}

//retry:pool
type Clash interface {
	Get(ctx context.Context) error
}

type Failure struct{ error }

func concrete(context.Context, error) *Failure { return nil }

type Concrete interface {
	//retry:fallback=concrete
	Get(ctx context.Context) error
}
