// Package redisfreq shares the allowances of package freq across a fleet,
// through Redis or Valkey.
//
// Each decision is atomic, is made on the server's clock, and is charged once
// even if the client has to send it again. Concurrent calls share round trips.
//
// An error from a server, or no answer within the outage limit, begins an outage for
// the keys that it holds. That is logged once. Calls then follow their rule's
// [freq.Outage] at once, and set off probes until one succeeds.
package redisfreq

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// An Option configures [New].
type Option func(*config)

type config struct {
	prefix      string
	outageLimit time.Duration
	logger      *slog.Logger
	limiter     []freq.Option
}

// WithPrefix sets the start of every Redis key; the default is "retrygen".
// Limiters share allowances only if they have the same prefix.
func WithPrefix(prefix string) Option { return func(c *config) { c.prefix = prefix } }

// WithOutageLimit sets how long Redis may take to answer what it has been sent before
// that counts as an outage; the default is 250 ms. The first connection may take eight
// times as long.
func WithOutageLimit(limit time.Duration) Option { return func(c *config) { c.outageLimit = limit } }

// WithLogger sets where trouble with Redis is reported; the default, and the
// meaning of nil, is [slog.Default]. No key's value is ever logged.
func WithLogger(logger *slog.Logger) Option { return func(c *config) { c.logger = logger } }

// WithLimiterOptions passes options such as [freq.WithMaxKeys] on to [freq.New].
func WithLimiterOptions(opts ...freq.Option) Option {
	return func(c *config) { c.limiter = append(c.limiter, opts...) }
}

// New returns a limiter that counts Cluster and Hybrid rules in Redis. It does
// not contact Redis, so it works while that is down, and it needs no closing.
//
// Add any hooks to rdb first. A wrong argument is an error from
// [freq.Limiter.Gate], and so from a wrapper's constructor.
func New(rdb redis.UniversalClient, opts ...Option) *freq.Limiter {
	c := newConfig(opts)
	return freq.New(append(c.limiter, func(s *step.Setup) {
		s.Store, s.Err = openStore(rdb, c)
		s.Logger = c.logger
	})...)
}

func openStore(rdb redis.UniversalClient, c config) (step.Store, error) {
	if v := reflect.ValueOf(rdb); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errors.New("redisfreq: the Redis client is nil; freq.New gives a limiter without Redis")
	}
	if c.outageLimit <= 0 {
		return nil, fmt.Errorf("redisfreq: want a positive outage limit, got %v", c.outageLimit)
	}
	return newStore(rdb, c), nil
}

func newConfig(opts []Option) config {
	c := config{prefix: "retrygen", outageLimit: 250 * time.Millisecond}
	for _, opt := range opts {
		if opt == nil {
			c.limiter = append(c.limiter, nil) // The limiter reports it.
			continue
		}
		opt(&c)
	}
	return c
}
