package schedules

import (
	"context"

	"github.com/retrygen/retrygen/runtime/retry"
)

func refresh(context.Context, retry.Attempt) error { return nil }
func login(context.Context) error                  { return nil }
func isDone(string) bool                           { return true }

type Client interface {
	//retry:max=3 when=429
	Late(ctx context.Context) error

	//retry:when=429 timeout=1s on=io
	NotASchedule(ctx context.Context) error

	//retry:when=throtled,200
	Unknown(ctx context.Context) error

	//retry:when=off max=2
	Cleared(ctx context.Context) error

	//retry:before=refresh
	NoWhen(ctx context.Context) error

	//retry:when=401 before=login
	//retry:when=403 before=Count
	//retry:when=409 before=refesh
	WrongHooks(ctx context.Context) error

	//retry:max=2 key=id
	//retry:when=401 key=id
	NothingKeyed(ctx context.Context, id string) error

	//retry:breaker=5/1s key=ids
	UnknownKey(ctx context.Context, id string) error

	//retry:until=isDone
	NoResult(ctx context.Context) error

	//retry:until=isDone
	Count(ctx context.Context) (int, error)

	//retry:until=login
	NoPredicate(ctx context.Context) (int, error)

	//retry:durable until=isDone
	Queued(ctx context.Context) (string, error)
}

//retry:until=isDone breaker=5/1s key=id
type Inherited interface {
	//retry:off
	//retry:durable
	OnlyQueued(ctx context.Context, id string) (string, error)

	//retry:breaker=3/1s key=off
	NoKey(ctx context.Context) (string, error)
}

// A name that is wrong is reported even if every method overrides it.
//
//retry:max=2 fallback=cahced
//retry:when=401 max=2 before=logon
type Overridden interface {
	//retry:fallback=off
	//retry:when=401 before=refresh
	Get(ctx context.Context) error
}
