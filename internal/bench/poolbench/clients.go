// Package poolbench runs pools and hedges against stand-in upstreams, beside the usual
// alternatives. Its tests print their figures: go test -v ./poolbench.
package poolbench

import (
	"context"
	"net/http"
)

//go:generate go tool retrygen

// Regions is a pool of endpoints. Wrapped alone, its implementation picks the endpoint
// by the attempt's number.
//
//retry:pool max=2 idempotent timeout=1s
type Regions interface {
	Get(ctx context.Context) error
}

// Keys is a pool of accounts. Each member's options give its own quota.
//
//retry:pool=spread max=2
//freq:name=requests quota=50/1s mode=cluster
type Keys interface {
	Get(ctx context.Context) error
}

// Hedged is told no delay.
//
//retry:hedge=auto
type Hedged interface {
	http.RoundTripper
}
