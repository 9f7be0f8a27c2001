package poolbench

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

const (
	workerVariable   = "POOLBENCH_WORKER"
	warmUp, measured = 3 * time.Second, 15 * time.Second
	callers          = 128
)

var quotas = []int{50, 100, 200}

// TestThreeKeys saturates three accounts with sliding windows, 10 ms away each way,
// over real sockets. Round robin knows the quotas too, and waits for each in turn.
func TestThreeKeys(t *testing.T) {
	if job := os.Getenv(workerVariable); job != "" {
		work(t, strings.Split(job, " "))
		return
	}
	for _, processes := range []int{1, 8} {
		for _, client := range []string{"pool", "round-robin"} {
			job := []string{client, strconv.Itoa(callers / processes), ""}
			if processes > 1 {
				job[2] = redistest.Addr(t)
			}
			var vendors []*standin.Vendor
			for i, quota := range quotas {
				vendor := standin.New(standin.Config{Limit: quota, Period: time.Second, Delay: 10 * time.Millisecond, Seed: uint64(i)})
				server := httptest.NewServer(vendor)
				defer server.Close()
				vendors, job = append(vendors, vendor), append(job, server.URL)
			}
			counts := func() (sum standin.Counts) {
				for _, vendor := range vendors {
					c := vendor.Counts()
					sum.Accepted, sum.Throttled = sum.Accepted+c.Accepted, sum.Throttled+c.Throttled
				}
				return sum
			}

			var wg sync.WaitGroup
			for range processes {
				worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestThreeKeys$")
				worker.Env = append(os.Environ(), workerVariable+"="+strings.Join(job, " "))
				wg.Go(func() { out, err := worker.CombinedOutput(); assert.NoError(t, err, "%s", out) })
			}
			time.Sleep(warmUp)
			before := counts()
			time.Sleep(measured)
			accepted := counts().Accepted - before.Accepted
			wg.Wait()
			all := counts()
			require.Positive(t, accepted)
			t.Logf("%d processes, %-11s used %.1f%% of the sum, %.2f%% throttled", processes, client,
				100*float64(accepted)/350/measured.Seconds(), 100*float64(all.Throttled)/float64(all.Accepted+all.Throttled))
		}
	}
}

func work(t *testing.T, job []string) {
	limiter := freq.New()
	if job[2] != "" {
		limiter = redisfreq.New(redis.NewClient(&redis.Options{Addr: job[2]}))
	}
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}
	var members []wrap.Member[Keys]
	for i, url := range job[3:] {
		members = append(members, wrap.Member[Keys]{
			Name:    job[0] + strconv.Itoa(i),
			Options: []wrap.Option{wrap.WithRule("requests", func(r *freq.Rule) { r.Limit = quotas[i] })},
			Next: endpoint(func(ctx context.Context) error {
				req, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
				resp, err := web.Do(req)
				if err != nil {
					return err
				}
				defer resp.Body.Close()
				return retry.FromResponse(resp)
			}),
		})
	}
	// Round robin takes turns among pools of one.
	size := map[string]int{"pool": len(members), "round-robin": 1}[job[0]]
	var clients []Keys
	for i := 0; i < len(members); i += size {
		client, err := NewKeysPool(members[i:i+size], wrap.WithLimiter(limiter))
		require.NoError(t, err)
		clients = append(clients, client)
	}

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(warmUp+measured+time.Second, cancel)
	n, err := strconv.Atoi(job[1])
	require.NoError(t, err)
	var turn atomic.Int64
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			for ctx.Err() == nil {
				_ = clients[int(turn.Add(1))%len(clients)].Get(ctx) // the vendors do the counting
			}
		})
	}
	wg.Wait()
}
