package numbers

import (
	"context"
	"time"
)

const (
	Five    = 5
	Half    = 0.5
	Huge    = 1 << 40
	Timeout = time.Second
)

var Retries = 3

type Client interface {
	//freq:limit=1,5/1s
	//freq:limit=1.000/1s
	//freq:limit=10m/1s
	//freq:limit=3000M/1s
	//freq:limit=1000/month
	//freq:limit=5/fortnight
	Printed(ctx context.Context) error

	//retry:max=Retries timeout=Five
	//freq:limit=Half/1s
	//freq:limit=Huge/1s
	//freq:limit=Timeout/1s
	//freq:limit=Fife/1s
	Named(ctx context.Context) error
}
