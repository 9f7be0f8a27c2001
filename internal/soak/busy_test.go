//go:build unix

package soak

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
)

// A busyKey is called often enough to be leased. Redis leases spaced permits and those
// of a window in different ways, so the fleet changes rule every minute.
type busyKey []busyRule

type busyRule struct {
	name string
	gate *freq.Gate
}

func newBusyKey(limiter *freq.Limiter) (busyKey, error) {
	var key busyKey
	for _, name := range []string{"busy-smooth", "busy-window"} {
		b := bounds[name]
		gate, err := limiter.Gate(freq.Rule{
			Name: name, Limit: b.limit, Period: time.Second, Smooth: b.burst > 0, Burst: b.burst,
			Mode: freq.Cluster, Outage: freq.Refuse(),
		})
		if err != nil {
			return nil, err
		}
		key = append(key, busyRule{name, gate})
	}
	return key, nil
}

// flood makes about a thousand calls of mixed costs and reports them as one permit, to keep the ledger small.
func (k busyKey) flood(ctx context.Context) {
	const callers, callsEach = 160, 6
	began := time.Now()
	rule := k[began.Minute()%len(k)]
	p := newPermit(rule.name, "", 0, began)
	var passed, leased atomic.Int64
	var calling sync.WaitGroup
	for caller := range callers {
		cost := int64(1 + caller%10)
		calling.Go(func() {
			for range callsEach {
				asked := time.Now()
				if _, err := rule.gate.Take(ctx, freq.Cost(cost)); err != nil {
					return
				}
				passed.Add(cost)
				if time.Since(asked) < shortestRoundTrip { // too soon to have asked Redis
					leased.Add(cost)
				}
			}
		})
	}
	calling.Wait()
	p.Cost, p.Leased, p.To = int(passed.Load()), int(leased.Load()), time.Now()
	report(event{Permit: p})
}
