// Package numbers writes numbers as vendors print them, and as Go constants.
package numbers

import (
	"context"
	"time"
)

const (
	Retries        = 4
	PerDay  uint16 = 5000
	Growth         = 1.5
	base           = 200 * time.Millisecond
	Window         = 15 * time.Minute
)

type Client interface {
	//freq:limit=10,000/day
	//freq:limit=1.5M/7d
	//freq:limit=60/minute
	//freq:limit=5/sec smooth burst=1_0
	//freq:quota=10k/15min
	Printed(ctx context.Context) error

	//retry:max=Retries backoff=geometric(base,Growth) timeout=time.Second breaker=Retries/Window
	//freq:quota=PerDay/day wait=Window
	//freq:limit=net/http.DefaultMaxIdleConnsPerHost/Window
	Named(ctx context.Context) error
}
