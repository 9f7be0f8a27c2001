package redisfreq_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
)

func Example() {
	server, err := miniredis.Run() // stands in for Redis
	if err != nil {
		panic(err)
	}
	defer server.Close()
	ctx, addr := context.Background(), server.Addr()

	rdb := redis.NewClient(&redis.Options{Addr: addr})
	defer rdb.Close()
	limiter := redisfreq.New(rdb, redisfreq.WithPrefix("acme"), redisfreq.WithOutageLimit(5*time.Second))

	gate, err := limiter.Gate(freq.Rule{Name: "sms", Limit: 2, Period: time.Minute, Mode: freq.Cluster})
	if err != nil {
		panic(err)
	}
	for _, user := range []string{"ada", "ada", "ada", "bob"} {
		decision, err := gate.Take(ctx, freq.Key(user))
		fmt.Println(user, decision.Count, decision.Mode, errors.Is(err, freq.ErrLimited))
	}
	// Output:
	// ada 1 cluster false
	// ada 2 cluster false
	// ada 2 cluster true
	// bob 1 cluster false
}

func ExampleNew() {
	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	defer rdb.Close()
	limiter := redisfreq.New(rdb, redisfreq.WithPrefix("acme"))

	// Hand it to wrappers with wrap.WithLimiter, or make gates of your own.
	if _, err := limiter.Gate(freq.Rule{Name: "app", Limit: 100, Period: time.Second, Mode: freq.Hybrid}); err != nil {
		panic(err)
	}
}

func Example_setRate() {
	server, err := miniredis.Run() // stands in for Redis
	if err != nil {
		panic(err)
	}
	defer server.Close()
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer rdb.Close()
	ctx, limiter := context.Background(), redisfreq.New(rdb, redisfreq.WithOutageLimit(5*time.Second))
	if _, err := limiter.Gate(freq.Rule{Name: "sms", Limit: 2, Period: time.Minute, Mode: freq.Cluster}); err != nil {
		panic(err)
	}

	if err := limiter.SetRate(ctx, "sms", freq.Rate{Limit: 50, Period: time.Minute}, "ada"); err != nil {
		panic(err)
	}
	usage, err := limiter.Usage(ctx, "sms", "ada")
	fmt.Println(usage.Used, "of", usage.Rate.Limit, err)
	// Output: 0 of 50 <nil>
}
