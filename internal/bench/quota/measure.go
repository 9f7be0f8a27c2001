package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/internal/standin"
)

// A result is one client's run in one scenario.
type result struct {
	row, scenario, client string
	// used is the percentage of the quota that was spent, once the run had warmed up.
	// throttled is that of the requests that were refused, from the very first.
	used, throttled float64
	wait            time.Duration // of urgent calls at the median, or of a burst at the most
}

// warmUp is how long a run goes before its use counts, as an idle quota has a whole
// period's worth to give at once. The half keeps bursts away from the edges.
func (s *scenario) warmUp() time.Duration { return s.vendor.Period * 5 / 2 }

// watch runs the vendor's side of a scenario whose load has just begun.
func (s *scenario) watch(ctx context.Context, vendor *standin.Vendor, client string) result {
	var strangerAccepted, strangerThrottled atomic.Int64
	if s.stranger {
		go func() {
			for sleep(ctx, s.vendor.Period*10/3/time.Duration(s.vendor.Limit)) == nil {
				if vendor.Admit(1, http.Header{}) {
					strangerAccepted.Add(1)
				} else {
					strangerThrottled.Add(1)
				}
			}
		}()
	}
	counts := func() standin.Counts { // of the clients alone
		c, accepted := vendor.Counts(), int(strangerAccepted.Load())
		return standin.Counts{Accepted: c.Accepted - accepted, Spent: c.Spent - accepted, Throttled: c.Throttled - int(strangerThrottled.Load())}
	}

	time.Sleep(s.warmUp())
	before, available := counts(), float64(strangerAccepted.Load())
	tiers := s.tiers
	if tiers == nil {
		tiers = []int{s.vendor.Limit}
	}
	for _, limit := range tiers {
		part := s.length / time.Duration(len(tiers))
		vendor.SetLimit(limit)
		time.Sleep(part)
		available += float64(limit) * float64(part) / float64(s.vendor.Period)
	}
	after := counts()
	return result{
		row: s.row, scenario: s.name, client: client,
		used:      100 * float64(after.Spent-before.Spent) / (available - float64(strangerAccepted.Load())),
		throttled: 100 * float64(after.Throttled) / float64(after.Accepted+after.Throttled),
	}
}

// summarize picks the scenario's figure from the waits that its processes recorded.
func (s *scenario) summarize(waits [][]time.Duration) (worst time.Duration) {
	for _, ofProcess := range waits {
		if slices.Sort(ofProcess); s.Burst {
			worst = max(worst, ofProcess[len(ofProcess)-1])
		} else if len(ofProcess) > 0 {
			worst = max(worst, ofProcess[len(ofProcess)/2])
		}
	}
	return worst
}

// worstOfRows sums up each row's results for each client by the worst of each figure.
func worstOfRows(results []result) (rows []result) {
	for _, r := range results {
		i := slices.IndexFunc(rows, func(w result) bool { return w.row == r.row && w.client == r.client })
		if i < 0 {
			r.scenario, rows = "", append(rows, r)
			continue
		}
		w := &rows[i]
		w.used, w.throttled, w.wait = min(w.used, r.used), max(w.throttled, r.throttled), max(w.wait, r.wait)
	}
	first := func(r result) int { return slices.IndexFunc(results, func(w result) bool { return w.row == r.row }) }
	slices.SortStableFunc(rows, func(a, b result) int { return first(a) - first(b) })
	return rows
}

func printTable(w io.Writer, results []result) {
	fmt.Fprintln(w, "| Vendor | Client | Quota used | Throttled | Wait |\n|---|---|--:|--:|--:|")
	for _, r := range results {
		wait := ""
		if r.row == byMinute || r.row == interactive {
			wait = r.wait.Round(100 * time.Microsecond).String()
		}
		fmt.Fprintf(w, "| %s | %s | %.1f%% | %.2f%% | %s |\n", r.row, r.client, r.used, r.throttled, wait)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
