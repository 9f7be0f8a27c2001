// Package groups has a package's lines, whose state the wrappers of a group share.
//
//retry:for=*Service.* max=3 budget=10% breaker=5/30s
//retry:for=*Service.* when=401 before=refresh
//retry:for=*Service.Get* idempotent
//freq:for=*Service.* name=account quota=auto
//freq:for=*Service.Health off=account
package groups

import (
	"context"

	"github.com/retrygen/retrygen/runtime/retry"
)

func refresh(context.Context, retry.Attempt) error { return nil }

type UserService interface {
	Get(ctx context.Context, id string) (string, error)
	Create(ctx context.Context, name string) error
}

// The package's lines still govern UserService, so this one may override them.
//
//retry:max=1 budget=off breaker=off
type StatusService interface {
	Health(ctx context.Context) error
}
