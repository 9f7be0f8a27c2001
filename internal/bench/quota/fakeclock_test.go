package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/internal/standin"
)

var (
	everyClient = flag.Bool("all", false, "run every client at both delays, and print the table")
	seed        = flag.Uint64("seed", 1, "seed of the delays")
	chart       = flag.String("chart", "", "with -all, draw the table in this PNG `file`")
)

// targets are the least percentage used, and the most throttled, that retrygen is to reach.
var targets = map[string]struct {
	used, throttled float64
	wait            time.Duration
}{
	bySecond:    {93, 0.1, 0},
	byMinute:    {98, 0, 0},
	headers:     {98, 0.1, 0},
	contested:   {97, 0.6, 0},
	steady:      {93, 0.2, 0},
	moving:      {90, 0.5, 0},
	slow:        {85, 5, 0},
	tokens:      {95, 0, 0},
	interactive: {93, 0.1, 20 * time.Millisecond},
}

func TestFakeClock(t *testing.T) {
	delays, contenders := []time.Duration{10 * time.Millisecond}, []client{*clientNamed(ours)}
	if *everyClient {
		delays, contenders = append(delays, 25*time.Millisecond), clients
	}
	var results []result
	for _, s := range longRun() {
		for _, c := range contenders {
			// redis_rate is x/time/rate's algorithm in Redis, and is left to the run over sockets.
			if !c.suits(&s) || c.needsRedis {
				continue
			}
			if c.name != ours && s.row == headers && s.tiers == nil {
				continue // the style of headers is nothing to the others, which do not read them
			}
			for _, s.vendor.Delay = range delays {
				t.Run(fmt.Sprintf("%s/%s/%s/%v", c.name, s.row, s.name, s.vendor.Delay), func(t *testing.T) {
					r := simulate(t, s, c.name)
					results = append(results, r)
					if target := targets[s.row]; c.name == ours && !*everyClient {
						assert.GreaterOrEqual(t, r.used, target.used)
						assert.LessOrEqual(t, r.throttled, target.throttled)
						assert.LessOrEqual(t, r.wait, target.wait)
					}
				})
			}
		}
	}
	if *everyClient {
		rows := worstOfRows(results)
		printTable(os.Stdout, rows)
		if *chart != "" {
			require.NoError(t, drawChart(*chart, rows))
		}
	}
}

// TestOtherRatesAndDelays goes beyond the scenarios that the constants were chosen on.
func TestOtherRatesAndDelays(t *testing.T) {
	rates := []struct {
		limit   int
		period  time.Duration
		periods int
	}{{1, time.Minute, 200}, {7, 10 * time.Second, 200}, {2500, 5 * time.Minute, 10}, {10_000, time.Second, 10}}
	for i, rate := range rates {
		for j, delay := range []time.Duration{time.Millisecond, 60 * time.Millisecond} {
			a := algorithms[(i+j)%len(algorithms)]
			for _, s := range []scenario{
				published(bySecond, a, rate.limit, rate.period, rate.periods),
				reporting(headers, a, style{"milliseconds", preciseHeaders}, rate.limit, rate.period, rate.periods),
			} {
				s.vendor.Delay = delay
				// There must be workers enough to use the quota, and not many times more than it.
				s.Workers = max(min(rate.limit, 32), int(4*delay.Seconds()*float64(rate.limit)/rate.period.Seconds()))
				t.Run(fmt.Sprintf("%s/%v", s.name, delay), func(t *testing.T) {
					r := simulate(t, s, ours)
					assert.GreaterOrEqual(t, r.used, 100*float64(rate.period)/float64(rate.period+4*delay)-6)
					assert.LessOrEqual(t, r.throttled, 1.0)
				})
			}
		}
	}
}

func TestAHighRateOnRedis(t *testing.T) {
	for _, s := range []scenario{
		published(bySecond, standin.Sliding, 10_000, time.Second, 5),
		reporting(headers, standin.Bucket, style{"milliseconds", preciseHeaders}, 10_000, time.Second, 5),
		silent(steady, standin.Bucket, 2000, time.Second, 20),
	} {
		s = s.with("four processes", fleetOf(4, s.vendor.Limit/50, true))
		s.vendor.Delay = 10 * time.Millisecond
		t.Run(s.name, func(t *testing.T) {
			r := simulate(t, s, ours)
			assert.GreaterOrEqual(t, r.used, 90.0)
			assert.LessOrEqual(t, r.throttled, 2.0)
		})
	}
}

func preciseHeaders(h http.Header, s standin.Standing) {
	standin.Seconds(h, s)
	h.Set("RateLimit-Reset", fmt.Sprintf("%.3f", s.Reset.Seconds()+0.0005))
}

func simulate(t *testing.T, s scenario, client string) (r result) {
	s.vendor.Seed = *seed
	if client != ours { // the others go steadily, and some make millions of calls in an hour
		s.length = min(s.length, max(12*s.vendor.Period, 10*time.Minute))
	}
	var store string
	if s.Shared && client == ours {
		store = redistest.New(t).Addr
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		vendor, waits := standin.New(s.vendor), make([][]time.Duration, s.Processes)
		var wg sync.WaitGroup
		for i := range waits {
			p := &process{load: s.load, Client: client, Index: i, URL: "http://vendor.test", next: vendor}
			if store != "" {
				p.redis = redis.NewClient(&redis.Options{Addr: store})
				p.redis.AddHook(redistest.FakeClock{Travel: func() error { return sleep(context.Background(), 500*time.Microsecond) }})
				defer p.redis.Close()
			}
			wg.Go(func() {
				var err error
				waits[i], err = p.run(ctx)
				assert.NoError(t, err)
			})
		}
		r = s.watch(ctx, vendor, client)
		cancel()
		wg.Wait()
		r.wait = s.summarize(waits)
		time.Sleep(time.Minute) // for what is still on its way to Redis
	})
	t.Logf("%.1f%% used, %.2f%% throttled, wait %v", r.used, r.throttled, r.wait)
	return r
}
