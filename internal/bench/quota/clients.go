package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/cenkalti/backoff/v5"
	"github.com/failsafe-go/failsafe-go/adaptivethrottler"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/failsafe-go/failsafe-go/ratelimiter"
	"github.com/go-redis/redis_rate/v10"
	"golang.org/x/time/rate"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/wrap"
)

//go:generate go tool retrygen

// A client is one way of staying within a quota. Each is told all that the scenario
// publishes, and is left out where it needs a number and there is none.
type client struct {
	name        string
	needsNumber bool
	needsRedis  bool
	make        func(p *process, next http.RoundTripper) (http.RoundTripper, error)
}

const ours = "retrygen"

var clients = []client{
	{name: "plain backoff", make: withBackoff},
	{name: "x/time/rate", needsNumber: true, make: withRate},
	{name: "AWS adaptive", make: withAWS},
	{name: "failsafe-go", make: withFailsafe},
	{name: "redis_rate", needsNumber: true, needsRedis: true, make: withRedisRate},
	{name: ours, make: withRetrygen},
}

func clientNamed(name string) *client {
	return &clients[slices.IndexFunc(clients, func(c client) bool { return c.name == name })]
}

func (c *client) suits(s *scenario) bool { return !c.needsNumber || s.Limit > 0 }

//freq:name=quota quota=auto cost=estimate(req) settle=tokensUsed
type transport interface {
	http.RoundTripper
}

type estimateKey struct{}

func estimate(req *http.Request) int { return req.Context().Value(estimateKey{}).(int) }

func tokensUsed(resp *http.Response) int {
	n, _ := strconv.Atoi(resp.Header.Get("Tokens-Used"))
	return n
}

func withRetrygen(p *process, next http.RoundTripper) (http.RoundTripper, error) {
	opts := []wrap.Option{wrap.WithRule("quota", func(r *freq.Rule) {
		if r.Limit, r.Period = p.Limit, p.Period; p.Bucket {
			r.Burst = p.Limit
		}
		if p.Follow {
			r.Follow = freq.FollowHeaders()
		}
		if p.Shared {
			r.Mode = freq.Cluster
		}
	})}
	if p.Shared {
		opts = append(opts, wrap.WithLimiter(redisfreq.New(p.redis)))
	}
	wrapper, err := newTransportWrapper(next, opts...)
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		return wrapper.RoundTrip(req.WithContext(context.WithValue(req.Context(), estimateKey{}, p.reserves())))
	}), err
}

func (p *process) reserves() int { return cmp.Or(p.Estimate, 1) }

// share is the part of the quota for a client that cannot count with other processes.
// The batch needs nearly all of it, if there is one.
func (p *process) share() float64 {
	if p.Interactive == 0 {
		return float64(p.Limit) / float64(p.Processes)
	}
	urgent := 2 * p.Interactive * p.Period.Seconds()
	if p.Index == 0 {
		return float64(p.Limit) - urgent*float64(p.Processes-1)
	}
	return urgent
}

// burst is what a token bucket may let through at once. On a window, any more than
// one call would come on top of a whole period's worth.
func (p *process) burst() int {
	if p.Bucket {
		return p.Limit
	}
	return p.reserves()
}

// after returns a transport that first waits for a permit.
func after(permit func(context.Context) error, next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		if err := permit(req.Context()); err != nil {
			return nil, err
		}
		return next.RoundTrip(req)
	})
}

var errThrottled = errors.New("throttled")

// withBackoff retries a throttle with cenkalti/backoff's defaults.
func withBackoff(_ *process, next http.RoundTripper) (http.RoundTripper, error) {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		return backoff.Retry(req.Context(), func() (*http.Response, error) {
			resp, err := next.RoundTrip(req)
			if err == nil && resp.StatusCode == http.StatusTooManyRequests {
				return nil, errors.Join(errThrottled, resp.Body.Close())
			}
			return resp, err
		})
	}), nil
}

func withRate(p *process, next http.RoundTripper) (http.RoundTripper, error) {
	limiter := rate.NewLimiter(rate.Limit(p.share()/p.Period.Seconds()), p.burst())
	return after(func(ctx context.Context) error { return limiter.WaitN(ctx, p.reserves()) }, next), nil
}

func withRedisRate(p *process, next http.RoundTripper) (http.RoundTripper, error) {
	limiter, limit := redis_rate.NewLimiter(p.redis), redis_rate.Limit{Rate: p.Limit, Burst: p.burst(), Period: p.Period}
	return after(func(ctx context.Context) error {
		for {
			answer, err := limiter.AllowN(ctx, "quota", limit, p.reserves())
			if err != nil || answer.Allowed > 0 {
				return err
			}
			if err := sleep(ctx, answer.RetryAfter); err != nil {
				return err
			}
		}
	}, next), nil
}

// withFailsafe uses a rate limiter if there is a number, and else the adaptive throttler.
func withFailsafe(p *process, next http.RoundTripper) (http.RoundTripper, error) {
	if p.Limit == 0 {
		throttler := adaptivethrottler.NewBuilder[*http.Response]().HandleIf(func(resp *http.Response, _ error) bool {
			return resp != nil && resp.StatusCode == http.StatusTooManyRequests
		}).Build()
		return failsafehttp.NewRoundTripper(next, throttler), nil
	}
	limiter := ratelimiter.NewSmoothBuilderWithMaxRate[any](time.Duration(float64(p.Period) / p.share())).Build()
	return after(func(ctx context.Context) error { return limiter.AcquirePermits(ctx, uint(p.reserves())) }, next), nil
}

// withAWS polls for a token, since the SDK's own wait can round to nothing and spin
// under a fake clock. One worker polls at a time.
func withAWS(_ *process, next http.RoundTripper) (http.RoundTripper, error) {
	mode := awsretry.NewAdaptiveMode(func(o *awsretry.AdaptiveModeOptions) {
		o.FailOnNoAttemptTokens = true
		o.Throttles = []awsretry.IsErrorThrottle{awsretry.IsErrorThrottleFunc(func(err error) aws.Ternary {
			return aws.BoolTernary(errors.Is(err, errThrottled))
		})}
	})
	turn := make(chan struct{}, 1)
	token := func(ctx context.Context) (release func(error) error, err error) {
		turn <- struct{}{}
		defer func() { <-turn }()
		for tick := time.Millisecond; ctx.Err() == nil; tick = min(2*tick, 64*time.Millisecond) {
			if release, err := mode.GetAttemptToken(ctx); err == nil {
				return release, nil
			}
			_ = sleep(ctx, tick)
		}
		return nil, ctx.Err()
	}
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		release, err := token(req.Context())
		if err != nil {
			return nil, err
		}
		resp, err := next.RoundTrip(req)
		outcome := err
		if err == nil && resp.StatusCode == http.StatusTooManyRequests {
			outcome = errThrottled
		}
		_ = release(outcome) // it only returns tokens to the SDK's retry budget
		return resp, err
	}), nil
}
