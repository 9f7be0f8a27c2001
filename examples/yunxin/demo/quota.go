package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/wrap"
)

const (
	clients      = 4
	messagesEach = 60
	quota        = 100
	block        = 10 * time.Second
)

func quotaScene(ctx context.Context, out io.Writer, redisAddr string) error {
	which := "the one at " + redisAddr
	if redisAddr == "" {
		embedded, err := miniredis.Run()
		if err != nil {
			return err
		}
		defer embedded.Close()
		redisAddr, which = embedded.Addr(), "an embedded miniredis; -redis host:port uses a real one"
	}
	rdb := redis.NewClient(&redis.Options{Addr: redisAddr})
	defer rdb.Close()
	if err := rdb.Ping(ctx).Err(); err != nil {
		return fmt.Errorf("no Redis at %s: %w", redisAddr, err)
	}

	fmt.Fprintf(out, "\n2. One quota: %d clients send %d messages each; the server allows %d a second in all\n", clients, messagesEach, quota)
	fmt.Fprint(out, "   //freq:for=*Message name=yunxin.messages quota=100/1s mode=cluster\n\n")
	if err := flood(ctx, out, "each counts for itself", quota, func() *freq.Limiter { return freq.New() }); err != nil {
		return err
	}
	if err := flood(ctx, out, "all count in Redis", quota, sharing(rdb)); err != nil {
		return err
	}
	fmt.Fprintf(out, "   (Redis is %s)\n", which)
	return nil
}

// sharing returns a maker of limiters that share one count, apart from any other in rdb.
func sharing(rdb *redis.Client) func() *freq.Limiter {
	prefix := redisfreq.WithPrefix("retrygen-demo-" + rand.Text())
	outageLimit := redisfreq.WithOutageLimit(5 * time.Second) // on a busy machine, a slow answer is no outage
	return func() *freq.Limiter { return redisfreq.New(rdb, prefix, outageLimit) }
}

// flood sends from several clients at once, each with a limiter of its own, to a server
// that allows so many messages a second.
func flood(ctx context.Context, out io.Writer, title string, allowed int, newLimiter func() *freq.Limiter) error {
	server, endpoints, err := serve(standin.Config{
		Quotas: map[standin.Group]standin.Quota{standin.Messages: {Limit: allowed, Period: time.Second, Block: block}},
	})
	if err != nil {
		return err
	}
	defer endpoints.Close()
	var fleet [clients]yunxin.Client
	for i := range fleet {
		fleet[i], err = yunxin.New(configFor(endpoints.Live), wrap.WithLimiter(newLimiter()))
		if err != nil {
			return err
		}
	}

	began := time.Now()
	var senders sync.WaitGroup
	for _, client := range fleet {
		senders.Go(func() {
			for range messagesEach {
				// With more time than the block, a client would wait it out.
				ctx, cancel := context.WithTimeout(ctx, block/2)
				_, _ = client.SendMessage(ctx, adaToBob, yunxin.Message{Text: "hello"}) // the server's count tells
				cancel()
			}
		})
	}
	senders.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}

	verdict := fmt.Sprintf("quota kept, in %.1fs", time.Since(began).Seconds())
	if slices.ContainsFunc(server.Requests(), func(r standin.Request) bool { return r.Code == int(yunxin.ErrRateLimited) }) {
		verdict = fmt.Sprintf("QUOTA BROKEN, app blocked for %v", block)
	}
	fmt.Fprintf(out, "   %-26s%3d of %d arrived; %s\n", title, len(server.Messages()), clients*messagesEach, verdict)
	return nil
}
