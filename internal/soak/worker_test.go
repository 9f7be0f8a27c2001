//go:build unix

package soak

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/status"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// An event is a line of a worker's output. One field is set.
type event struct {
	Permit   *permit   `json:",omitempty"`
	Accepted string    `json:",omitempty"` // the id of a queued call
	Finished *finished `json:",omitempty"`
	Written  string    `json:",omitempty"` // the id of a write that succeeded
	Began    string    `json:",omitempty"` // the method of a call that may be hedged
	Hedged   string    `json:",omitempty"` // likewise
	Usage    *usage    `json:",omitempty"`
	Count    string    `json:",omitempty"` // the figure to add one to
	Fault    string    `json:",omitempty"`
}

type finished struct{ ID, Key string }

// report makes one short write to a pipe, which neither a kill nor another
// goroutine can split.
func report(e event) {
	if err := json.NewEncoder(os.Stdout).Encode(e); err != nil {
		panic(err)
	}
}

// idleSinceKey leads to a *time.Time: when the call began, or its last attempt ended.
type idleSinceKey struct{}

var observer = wrap.Observer{
	Start: func(ctx context.Context, e wrap.StartEvent) context.Context {
		if e.Method == "soak.pooled.Lookup" || e.Method == "soak.pooled.KeyedWrite" {
			report(event{Began: e.Method})
		}
		return context.WithValue(ctx, idleSinceKey{}, new(time.Now()))
	},
	Refusal: func(_ context.Context, e wrap.RefusalEvent) { report(event{Count: "rule " + e.Rule + ": refusals"}) },
	Hedge:   func(_ context.Context, e wrap.HedgeEvent) { report(event{Hedged: e.Method}) },
	End:     func(_ context.Context, e wrap.EndEvent) { report(event{Count: "calls " + string(e.Outcome)}) },
}

// work is a worker process. When its input ends, it finishes its queued calls and
// checks that nothing is left running or open.
func work(serverURL, redisAddr, queuePath string) error {
	logging.Disable()
	var dialer countingDialer
	transport := &http.Transport{DialContext: dialer.dial, MaxIdleConnsPerHost: maxInflight}
	// A small pool with small buffers, so that its filling up does not pass for a leak.
	rdb := redis.NewClient(&redis.Options{Addr: redisAddr, Dialer: dialer.dial, PoolSize: 4, ReadBufferSize: 4096, WriteBufferSize: 4096})
	engine, err := boltqueue.Open(queuePath)
	if err != nil {
		return err
	}
	impl := &httpService{url: serverURL, client: &http.Client{Transport: transport}}
	err = errors.Join(serve(impl, rdb, engine, dialer.usage), engine.Close(), rdb.Close())

	// A connection may still be on its way back to the pool.
	for deadline := time.Now().Add(timeLimit); dialer.open.Load() > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.Join(err, errors.New("connections are still open"), goleak.Find())
		}
		transport.CloseIdleConnections()
	}
	for deadline := time.Now().Add(timeLimit); goleak.Find() != nil && time.Now().Before(deadline); {
		runtime.GC() // which is what ends the status page's sampling
		time.Sleep(50 * time.Millisecond)
	}
	return errors.Join(err, goleak.Find())
}

func serve(impl *httpService, rdb *redis.Client, engine durable.Engine, measure func() *usage) error {
	quiet := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelDebug}))
	slog.SetDefault(quiet) // for the status page
	limiter := redisfreq.New(rdb, redisfreq.WithLogger(quiet))
	var recorder status.Recorder
	opts := wrap.Options(wrap.WithLimiter(limiter), wrap.WithObserver(observer), wrap.WithObserver(recorder.Observer()), wrap.WithLogger(quiet))
	client, err := newServiceWrapper(impl, opts)
	if err != nil {
		return err
	}
	pool, err := newPool(impl.url, impl.client.Transport, opts)
	if err != nil {
		return err
	}
	busy, err := newBusyKey(limiter)
	if err != nil {
		return err
	}
	runner := durable.New(engine, durable.WithWorkers(2), durable.WithLogger(quiet))
	queue, err := newServiceQueue(client, runner, serviceCallbacks{Send: sent})
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	var running errgroup.Group
	running.Go(func() error { return runner.Run(ctx) })
	page := status.Handler(status.WithLimiter(limiter), status.WithRunner(runner), status.WithObserved(&recorder))
	var load load
	load.keepPulse()
	load.callService(client, queue)
	load.callPool(pool)
	var flooding sync.Mutex // keeps a flood's callers out of the measure of goroutines
	load.every(100*time.Millisecond, func(ctx context.Context) {
		flooding.Lock()
		defer flooding.Unlock()
		busy.flood(ctx)
	})
	load.every(2*time.Second, func(context.Context) {
		if whole, err := readPage(page); err != nil {
			report(event{Fault: err.Error()})
		} else if whole {
			report(event{Count: "status pages with every part"})
		}
	})
	load.every(time.Second, func(context.Context) {
		tend(runner)
		flooding.Lock()
		defer flooding.Unlock()
		report(event{Usage: measure()})
	})
	_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
	load.stop()
	for tend(runner) > 0 {
		time.Sleep(100 * time.Millisecond)
	}
	stop()
	return running.Wait()
}

func sent(_ context.Context, call durable.Call[serviceSendArgs], res retry.Result[struct{}]) error {
	switch {
	case res.Err == nil:
		report(event{Finished: &finished{call.Args.ID, call.Key}})
	case !errors.Is(res.Err, retry.ErrRetryAfterTooLong):
		report(event{Fault: "a queued call failed: " + res.Err.Error()})
	}
	return nil
}

// tend runs again the queued calls that have stopped, and counts all that are stored.
func tend(runner *durable.Runner) (stored int) {
	ctx := context.Background()
	for call, err := range runner.List(ctx) {
		stored++
		if call.Status == durable.Failed || call.Status == durable.SetAside {
			report(event{Count: "queued calls " + string(call.Status) + " and run again"})
			err = runner.Rerun(ctx, call.ID)
		}
		if err != nil {
			report(event{Fault: err.Error()})
		}
	}
	return stored
}

type countingDialer struct{ open atomic.Int64 }

func (d *countingDialer) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	d.open.Add(1)
	return &countedConn{conn.(*net.TCPConn), sync.OnceFunc(func() { d.open.Add(-1) })}, nil
}

func (d *countingDialer) usage() *usage {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return &usage{HeapKB: int(stats.HeapAlloc >> 10), Goroutines: runtime.NumGoroutine(), Connections: int(d.open.Load())}
}

type countedConn struct {
	*net.TCPConn
	closed func()
}

func (c *countedConn) Close() error {
	c.closed()
	return c.TCPConn.Close()
}
