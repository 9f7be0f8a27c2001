// Package unused has lines that would have no effect.
//
//retry:for=Overridden.* cap=1s
package unused

import "context"

type Repeated interface {
	//retry:max=3 on=429
	//retry:max=1 on=503
	TwoSchedules(ctx context.Context) error

	//retry:when=429,503 max=3
	//retry:when=503,429 max=5
	//retry:durable max=5
	//retry:durable max=6
	Twice(ctx context.Context) error

	//retry:when=503 max=3
	//retry:when=5xx max=1
	Shadowed(ctx context.Context) error

	//retry:max=3
	//retry:off
	TurnedOff(ctx context.Context) error

	//retry:durable max=5
	//retry:durable=off
	Dequeued(ctx context.Context) error
}

//retry:max=2 cap=2s
//retry:for=Get* jitter=10%
//retry:for=Get jitter=20%
//freq:limit=10/1s
type Overridden interface {
	//retry:max=3 cap=3s
	//freq:off
	Get(ctx context.Context) error
}

//retry:max=2
//freq:limit=10/1s
type Infallible interface{ Name() string }

//retry:max=2
type Empty interface{}

//retry:except=5xx
//retry:when=503 max=5
type Excepted interface{ Get(ctx context.Context) error }

//retry:max=2
type Inner interface{ Get(ctx context.Context) error }

//retry:max=3
type Outer interface{ Inner }
