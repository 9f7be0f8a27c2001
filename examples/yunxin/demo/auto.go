package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/retrygen/retrygen/internal/standin"
)

// A doer is an HTTP client for a server whose quota is not known.
//
//freq:quota=auto
type doer interface {
	Do(req *http.Request) (*http.Response, error)
}

// tiers are the requests that the servers allow in each fixed window of a second, one
// tier after the other.
var tiers = []int{200, 80}

const (
	secondsPerTier = 4
	workers        = 20
)

func autoScene(ctx context.Context, out io.Writer) error {
	const row = "   %6v %9v %14v %10v %14v %10v\n"
	fmt.Fprintf(out, "\n3. A quota that nobody told it: %d workers call each of two servers without a break\n", workers)
	fmt.Fprint(out, "   //freq:quota=auto\n\n")
	fmt.Fprintf(out, "   %42s %25s\n", "sends only 429s", "also sends headers")
	fmt.Fprintf(out, row, "second", "allowed", "accepted", "throttled", "accepted", "throttled")

	var working sync.WaitGroup
	defer working.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var servers [2]*standin.Vendor
	for i, headers := range []standin.Headers{nil, standin.IETF} {
		servers[i] = standin.New(standin.Config{
			Limit: tiers[0], Period: time.Second, Algorithm: standin.Fixed, Headers: headers, Delay: 10 * time.Millisecond,
		})
		client, err := newDoerWrapper(&http.Client{Transport: servers[i]})
		if err != nil {
			return err
		}
		for range workers {
			working.Go(func() { callUntilDone(ctx, client) })
		}
	}

	tick := time.Tick(time.Second)
	var before [2]standin.Counts
	for second := range len(tiers) * secondsPerTier {
		allowed := tiers[second/secondsPerTier]
		for _, server := range servers {
			server.SetLimit(allowed)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
		cells := []any{second + 1, allowed}
		for i, server := range servers {
			now := server.Counts()
			cells = append(cells, now.Accepted-before[i].Accepted, now.Throttled-before[i].Throttled)
			before[i] = now
		}
		fmt.Fprintf(out, row, cells...)
	}
	return nil
}

// callUntilDone ignores the outcomes, as the server counts them.
func callUntilDone(ctx context.Context, client doer) {
	for ctx.Err() == nil {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil) // these arguments are valid
		if resp, err := client.Do(req); err == nil {
			resp.Body.Close()
		}
	}
}
