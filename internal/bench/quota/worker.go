package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/runtime/freq"
)

// A process is one client process of a scenario.
type process struct {
	load
	Client string
	Index  int
	URL    string

	next  http.RoundTripper
	redis *redis.Client // nil unless the load is Shared

	mu    sync.Mutex
	waits []time.Duration
}

// generation is how long the vendor works on a call whose cost is settled.
const generation = 2 * time.Second

// run makes calls until ctx ends, and returns the waits that the load asks for.
func (p *process) run(ctx context.Context) ([]time.Duration, error) {
	client, err := clientNamed(p.Client).make(p, roundTripFunc(p.send))
	if err != nil {
		return nil, err
	}
	var wg sync.WaitGroup
	workers, batch := p.Workers, ctx
	if p.Interactive > 0 {
		if batch = freq.WithPriority(ctx, freq.Low); p.Index > 0 {
			workers = 0
		}
		wg.Go(func() {
			random := rand.New(rand.NewPCG(uint64(p.Index), 1))
			for sleep(ctx, time.Duration(random.ExpFloat64()/p.Interactive*float64(time.Second))) == nil {
				wg.Go(func() { p.call(ctx, client, true) })
			}
		})
	}
	for range workers {
		wg.Go(func() {
			for timed := p.Burst; ctx.Err() == nil; timed = false {
				p.call(batch, client, timed)
			}
		})
	}
	wg.Wait()
	return p.waits, nil
}

type sentKey struct{}

// call makes one attempt. A worker whose call was throttled comes straight back, so
// only the client decides how soon the vendor hears of it again.
func (p *process) call(ctx context.Context, client http.RoundTripper, timed bool) {
	began, sent := time.Now(), new(time.Time)
	url := p.URL + "?cost=" + strconv.Itoa(cmp.Or(p.Cost, 1))
	req, err := http.NewRequestWithContext(context.WithValue(ctx, sentKey{}, sent), http.MethodGet, url, nil)
	if err != nil {
		panic(err) // the URL is this program's own
	}
	if resp, err := client.RoundTrip(req); err == nil {
		_ = resp.Body.Close()
	} else if sent.IsZero() {
		_ = sleep(ctx, 100*time.Millisecond) // the client refused the call, or the run is over
	}
	if timed && (!sent.IsZero() || p.Burst) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.waits = append(p.waits, cmp.Or(*sent, time.Now()).Sub(began))
	}
}

// send lies below the client, and sees the requests that it lets through.
func (p *process) send(req *http.Request) (*http.Response, error) {
	*req.Context().Value(sentKey{}).(*time.Time) = time.Now() // a retry's wait counts too
	resp, err := p.next.RoundTrip(req)
	if err == nil && p.Cost > 0 && resp.StatusCode == http.StatusOK {
		_ = sleep(req.Context(), generation)
		resp.Header.Set("Tokens-Used", strconv.Itoa(p.Cost))
	}
	return resp, err
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
