package packages

import (
	"context"

	"github.com/retrygen/retrygen/testdata/golden/packages/base"
)

// OrderService outranks the package, even where the package's line is narrower.
//
//retry:max=7
type OrderService struct{}

func (*OrderService) Get(ctx context.Context, id string) error { return nil }

//freq:off
func (*OrderService) Cancel(ctx context.Context, id string) error { return nil }

// Admin keeps the lines of package base, below those of its own package.
type Admin interface{ base.Store }
