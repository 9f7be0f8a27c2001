package poolbench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cristalhq/hedgedhttp"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/failsafe-go/failsafe-go/hedgepolicy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const hedgedCalls = 20_000

// straggling answers after a log-normal time with a median of 20 ms and a sigma of
// 0.4. One request in twenty takes ten times as long.
type straggling struct {
	mu       sync.Mutex
	random   *rand.Rand
	slowdown float64
	requests int
}

func (s *straggling) RoundTrip(req *http.Request) (*http.Response, error) {
	s.mu.Lock()
	s.requests++
	latency := s.slowdown * 20e6 * math.Exp(0.4*s.random.NormFloat64())
	if s.random.IntN(20) == 0 {
		latency *= 10
	}
	s.mu.Unlock()
	if err := sleep(req.Context(), time.Duration(latency)); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: req}, nil
}

// offer makes up to 500 calls a second, and describes how they went.
func offer(t *testing.T, client http.RoundTripper, upstream *straggling, slowdown float64) string {
	upstream.slowdown, upstream.requests = slowdown, 0
	took := make([]time.Duration, hedgedCalls)
	var wg sync.WaitGroup
	for i := range took {
		wg.Go(func() {
			start := time.Now()
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
			resp, err := client.RoundTrip(req)
			if took[i] = time.Since(start); assert.NoError(t, err) {
				resp.Body.Close()
			}
		})
		time.Sleep(2 * time.Millisecond)
	}
	wg.Wait()
	time.Sleep(3 * time.Second) // for the losers that a peer does not cancel
	slices.Sort(took)
	return fmt.Sprintf("p99 %6.1fms, %5.1f%% more requests",
		took[hedgedCalls*99/100].Seconds()*1000, 100*float64(upstream.requests-hedgedCalls)/hedgedCalls)
}

// TestHedges runs the clients at the same time, each with an upstream of its own, and then
// makes the upstreams five times as slow. It takes real time, as hedgedhttp keeps
// goroutines that a fake clock cannot.
func TestHedges(t *testing.T) {
	var wg sync.WaitGroup
	defer wg.Wait()
	run := func(name string, wrap func(http.RoundTripper) (http.RoundTripper, error)) {
		upstream := &straggling{random: rand.New(rand.NewPCG(7, 8))}
		client, err := wrap(upstream)
		require.NoError(t, err)
		wg.Go(func() {
			t.Logf("%-22s %s; when all is slow: %s", name, offer(t, client, upstream, 1), offer(t, client, upstream, 5))
		})
	}
	run("no hedge", func(next http.RoundTripper) (http.RoundTripper, error) { return next, nil })
	run("retrygen hedge=auto", func(next http.RoundTripper) (http.RoundTripper, error) { return NewHedgedWrapper(next) })
	for _, delay := range []time.Duration{30e6, 35e6, 40e6, 50e6} {
		run("hedgedhttp "+delay.String(), func(next http.RoundTripper) (http.RoundTripper, error) {
			return hedgedhttp.NewRoundTripper(delay, 2, next)
		})
		run("failsafe-go "+delay.String(), func(next http.RoundTripper) (http.RoundTripper, error) {
			return failsafehttp.NewRoundTripper(next, hedgepolicy.NewWithDelay[*http.Response](delay)), nil
		})
	}
}
