package status_test

import "context"

//go:generate go run ../../cmd/retrygen

// Mailer has one of everything that the page shows.
type Mailer interface {
	//retry:max=2 on=503,throttled backoff=fixed(1s)
	//retry:durable=<b>mail</b> max=1 backoff=fixed(1h) jitter=0%
	//freq:name=mail limit=10/1s key=account
	Send(ctx context.Context, account, text string) error

	//retry:max=0 breaker=2/1m
	Ping(ctx context.Context) error
}

// Search is served by a pool.
//
//retry:max=1 idempotent pool
type Search interface {
	//retry:hedge=1s budget=100% fallback=giveUp
	Find(ctx context.Context) error
}

func giveUp(context.Context, error) error { return nil }

// upstream implements both with one function.
type upstream func(ctx context.Context, text string) error

func (u upstream) Send(ctx context.Context, _, text string) error { return u(ctx, text) }
func (u upstream) Ping(ctx context.Context) error                 { return u(ctx, "ping") }
func (u upstream) Find(ctx context.Context) error                 { return u(ctx, "find") }
