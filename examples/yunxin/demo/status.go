package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/status"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// campaignSize is how many messages are queued at a time: some minutes' worth.
const campaignSize = 40_000

// serveStatus serves the status page on the loopback interface until ctx ends. Behind it, a
// queue of messages shares a quota with live traffic, and a pool has a member that comes and goes.
func serveStatus(ctx context.Context, out io.Writer, campaign int) error {
	upstream := httptest.NewServer(new(flakyServer))
	defer upstream.Close()
	dir, err := os.MkdirTemp("", "retrygen-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	engine, err := boltqueue.Open(filepath.Join(dir, "calls.db"))
	if err != nil {
		return err
	}
	defer engine.Close()

	limiter, runner, recorder := freq.New(), durable.New(engine), new(status.Recorder)
	watched := []wrap.Option{wrap.WithLimiter(limiter), wrap.WithObserver(recorder.Observer())}
	client, err := yunxin.New(configFor(upstream.URL), watched...)
	if err != nil {
		return err
	}
	translator, err := newTranslator(watched...)
	if err != nil {
		return err
	}
	queue, err := yunxin.NewClientQueue(client, runner, yunxin.ClientCallbacks{})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Queueing %d messages...\n", campaign)
	if err := enqueue(ctx, queue, campaign); err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.Handle("/debug/retrygen", status.Handler(
		status.WithLimiter(limiter), status.WithRunner(runner), status.WithObserved(recorder), status.WithActions()))
	page := httptest.NewServer(mux)
	defer page.Close()
	fmt.Fprintf(out, "The status page is at %s/debug/retrygen (Ctrl-C ends the demo)\n", page.URL)

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return runner.Run(running) })
	group.Go(func() error { return refill(running, runner, queue, campaign) })
	var callers sync.WaitGroup
	callers.Go(func() {
		inWaves(running, 30, 100*time.Second, func() { _, _ = client.SendMessage(running, adaToBob, yunxin.Message{Text: "hello"}) })
	})
	callers.Go(func() { inWaves(running, 85, 140*time.Second, func() { _, _ = client.GetAccount(running, "ada") }) })
	callers.Go(func() { inWaves(running, 45, 75*time.Second, func() { _ = translator.Translate(running) }) })
	err = group.Wait()
	callers.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// enqueue queues n messages, a few of them to an account that does not exist.
func enqueue(ctx context.Context, queue *yunxin.ClientQueue, n int) error {
	var group errgroup.Group
	group.SetLimit(256) // they share the syncs of the file
	for i := range n {
		conversation := adaToBob
		if i%5000 == 50 {
			conversation = yunxin.Direct("ada", "nobody")
		}
		group.Go(func() error {
			_, err := queue.SendMessage(ctx, conversation, yunxin.Message{Text: "Happy new year"})
			return err
		})
	}
	return group.Wait()
}

// refill queues another campaign whenever the last is done, until ctx ends.
func refill(ctx context.Context, runner *durable.Runner, queue *yunxin.ClientQueue, campaign int) error {
	for tick := time.Tick(10 * time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		counts, err := runner.Counts(ctx)
		if err == nil && counts[0].Calls[durable.Pending] == 0 {
			err = enqueue(ctx, queue, campaign)
		}
		if err != nil {
			return err
		}
	}
}

// inWaves starts calls until ctx ends, at a rate that swells to peak a second once in each period.
func inWaves(ctx context.Context, peak float64, period time.Duration, call func()) {
	var calls sync.WaitGroup
	defer calls.Wait()
	for start := time.Now(); ; {
		swell := 0.55 - 0.45*math.Cos(2*math.Pi*time.Since(start).Seconds()/period.Seconds())
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Duration(rand.ExpFloat64() / (peak * swell) * float64(time.Second))):
			calls.Go(call)
		}
	}
}

// A flakyServer is the stand-in, answering one request in thirty with a 502. A stand-in
// remembers every request, so it is replaced now and then.
type flakyServer struct {
	requests atomic.Int64
	current  atomic.Pointer[standin.Server]
}

func (f *flakyServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.requests.Add(1)%10_000 == 0 || f.current.Load() == nil {
		f.current.Store(standin.New(standin.Config{
			Accounts: []string{adaToBob.Sender, adaToBob.Receiver},
			Fault: func(standin.Request) standin.Fault {
				if rand.N(30) == 0 {
					return standin.BadGatewayBefore
				}
				return standin.None
			},
		}))
	}
	f.current.Load().ServeHTTP(w, r)
}
