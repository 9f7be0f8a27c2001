// Package standin imitates a vendor that enforces a quota, for tests, benchmarks
// and demos. A [Vendor] works in memory, also under testing/synctest, and as an
// HTTP handler.
package standin

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Config describes a vendor.
type Config struct {
	// Limit permits are granted in each Period.
	Limit  int
	Period time.Duration
	// Algorithm counts them. It also gives "reset" in the headers its meaning.
	Algorithm Algorithm
	// Burst is the size of a Bucket; 0 is Limit.
	Burst int

	// Headers reports the quota on every reply. A vendor with none is silent.
	Headers Headers
	// RetryAfter adds that header to a refusal, in whole seconds.
	RetryAfter bool

	// Delay is the median time that a request takes to arrive, and a reply to come
	// back. Each is log-normal with a sigma of 0.5, so one in a hundred takes over
	// three times as long.
	Delay time.Duration
	// Seed decides the delays, and where fixed windows begin.
	Seed uint64
}

// Counts is what a vendor has seen so far.
type Counts struct {
	Accepted, Throttled int // requests
	Spent               int // permits
}

// A Vendor enforces one quota. Goroutines may share it.
type Vendor struct {
	mu      sync.Mutex
	config  Config
	counter counter
	random  *rand.Rand
	counts  Counts
}

// New returns a vendor with all of its quota unused.
func New(c Config) *Vendor {
	v := &Vendor{config: c, random: rand.New(rand.NewPCG(c.Seed, 1))}
	switch c.Algorithm {
	case Sliding:
		v.counter = &slidingWindow{config: &v.config}
	case Fixed:
		v.counter = &fixedWindow{config: &v.config, ends: time.Now().Add(-time.Duration(v.random.Int64N(int64(c.Period))))}
	case Bucket:
		v.counter = &bucket{config: &v.config, at: time.Now()}
	}
	return v
}

// Admit decides on a request that has arrived, and adds the vendor's headers to h.
func (v *Vendor) Admit(cost int, h http.Header) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := time.Now()
	v.counter.advance(now)
	wait := v.counter.wait(now, cost)
	if wait == 0 {
		v.counter.add(now, cost)
		v.counts.Accepted++
		v.counts.Spent += cost
	} else {
		v.counts.Throttled++
		if v.config.RetryAfter {
			h.Set("Retry-After", seconds(wait))
		}
	}
	if v.config.Headers != nil {
		remaining, reset := v.counter.standing(now)
		v.config.Headers(h, Standing{
			Now: now, Limit: cmp.Or(v.config.Burst, v.config.Limit), Remaining: max(remaining, 0), Period: v.config.Period, Reset: reset,
		})
	}
	return wait == 0
}

// Charge spends more permits, or gives some back if n is negative, as a vendor
// does once it knows what a request really cost.
func (v *Vendor) Charge(n int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := time.Now()
	v.counter.advance(now)
	v.counter.add(now, n)
	v.counts.Spent += n
}

// SetLimit moves the account to another tier. What was spent stays spent.
func (v *Vendor) SetLimit(limit int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.counter.advance(time.Now())
	v.config.Limit = limit
}

// Counts returns what the vendor has seen so far.
func (v *Vendor) Counts() Counts {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.counts
}

// Call makes one request in memory, with the delay in each direction. The status
// is 200 or 429. It fails only if ctx ends first.
func (v *Vendor) Call(ctx context.Context, cost int) (status int, h http.Header, err error) {
	if err := v.Travel(ctx); err != nil {
		return 0, nil, err
	}
	status, h = http.StatusOK, http.Header{}
	if !v.Admit(cost, h) {
		status = http.StatusTooManyRequests
	}
	if err := v.Travel(ctx); err != nil {
		return 0, nil, err
	}
	return status, h, nil
}

// Travel waits for as long as one request or reply is under way.
func (v *Vendor) Travel(ctx context.Context) error {
	v.mu.Lock()
	delay := time.Duration(float64(v.config.Delay) * math.Exp(v.random.NormFloat64()/2))
	v.mu.Unlock()
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RoundTrip answers any request in memory, with an empty body. Its cost is the
// query's "cost", or 1.
func (v *Vendor) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	status, h, err := v.Call(req.Context(), costOf(req))
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: status, Status: http.StatusText(status), Header: h, Body: http.NoBody, Request: req}, nil
}

// ServeHTTP answers as [Vendor.RoundTrip] does.
func (v *Vendor) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if status, h, err := v.Call(req.Context(), costOf(req)); err == nil {
		maps.Copy(w.Header(), h)
		w.WriteHeader(status)
	}
}

func costOf(req *http.Request) int {
	if cost, err := strconv.Atoi(req.URL.Query().Get("cost")); err == nil {
		return cost
	}
	return 1
}
