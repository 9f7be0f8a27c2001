//go:build unix

package soak

import (
	"bytes"
	"context"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
)

// A load makes calls until it is stopped. Their outcomes reach the ledger through the observer.
type load struct {
	stopped atomic.Bool
	callers sync.WaitGroup
}

func (l *load) every(mean time.Duration, call func(context.Context)) {
	l.callers.Go(func() {
		for !l.stopped.Load() {
			// Some callers give up early.
			ctx, cancel := context.WithTimeout(context.Background(), pick(20*time.Millisecond, time.Minute, time.Minute, time.Minute))
			call(ctx)
			cancel()
			time.Sleep(mean/2 + rand.N(mean))
		}
	})
}

func (l *load) keepPulse() {
	l.callers.Go(func() {
		for ; !l.stopped.Load(); time.Sleep(beatInterval) {
			ownPulse.beat()
		}
	})
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.callers.Wait()
}

func (l *load) callService(client *serviceWrapper, queue *serviceQueue) {
	for range 2 {
		l.every(100*time.Millisecond, func(ctx context.Context) { _ = client.Read(ctx) })
	}
	l.every(150*time.Millisecond, func(ctx context.Context) {
		_ = client.Search(ctx, pick("ada", "bob", "cy", "di", "ed", "flo"), make([]string, 1+rand.N(3))...)
	})
	l.every(100*time.Millisecond, func(ctx context.Context) { upload(ctx, client) })
	l.every(200*time.Millisecond, func(ctx context.Context) { fetch(ctx, "downloads", client.Download) })
	l.every(100*time.Millisecond, func(ctx context.Context) { <-client.VisitAsync(ctx, cryptorand.Text()).Done() })
	l.every(3*time.Second, func(context.Context) {
		for range 4 {
			enqueue(queue)
		}
	})
}

func (l *load) callPool(pool pooled) {
	for name, priority := range map[string]freq.Priority{"low": freq.Low, "normal": freq.Normal, "high": freq.High} {
		l.every(100*time.Millisecond, func(ctx context.Context) {
			report(event{Count: name + " calls"})
			if pool.Ranked(freq.WithPriority(ctx, priority), apiKey) == nil {
				report(event{Count: name + " calls passed"})
			}
		})
	}
	l.every(50*time.Millisecond, func(ctx context.Context) { _ = pool.Shared(ctx, apiKey) })
	l.every(70*time.Millisecond, func(ctx context.Context) { _ = pool.Local(ctx, fmt.Sprint(apiKey, os.Getpid())) })
	l.every(100*time.Millisecond, func(ctx context.Context) { _ = pool.Followed(ctx, apiKey) })
	l.every(100*time.Millisecond, func(ctx context.Context) { fetch(ctx, "lookups", pool.Lookup) })
	for _, write := range []func(context.Context, string) error{pool.Write, pool.KeyedWrite} {
		l.every(150*time.Millisecond, func(ctx context.Context) {
			if id := cryptorand.Text(); write(ctx, id) == nil {
				report(event{Written: id})
			}
		})
	}
}

// upload sends bodies of unknown length too, which a server would take for whole
// if they were cut short.
func upload(ctx context.Context, client service) {
	data := make([]byte, 1+rand.N(128<<10))
	cryptorand.Read(data)
	reader := bytes.NewReader(data)
	body := pick[io.Reader](reader, bytes.NewBuffer(data), struct{ io.ReadSeeker }{reader}, struct{ io.Reader }{reader})
	_ = client.Upload(ctx, fmt.Sprintf("%x", sha256.Sum256(data)), body)
}

func fetch(ctx context.Context, figure string, get func(context.Context) (*http.Response, error)) {
	began := time.Now()
	resp, err := get(ctx)
	if err != nil {
		return
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || resp.ContentLength >= 0 { // only the real download is chunked
		return
	}
	// After a stall, the timeout may have fired between the reply and the attempt's return.
	inTime := time.Since(began) < attemptTimeout
	if rand.N(20) == 0 {
		time.Sleep(attemptTimeout) // which the body must outlive
	}
	if body, err := io.ReadAll(resp.Body); string(body) == download {
		report(event{Count: figure + " read whole"})
	} else if inTime && ctx.Err() == nil {
		report(event{Fault: fmt.Sprintf("one of the %s was cut off after %d bytes: %v", figure, len(body), err)})
	}
}

func enqueue(queue *serviceQueue) {
	id := cryptorand.Text()
	if _, err := queue.Send(context.Background(), id); err != nil {
		report(event{Fault: "a call could not be queued: " + err.Error()})
		return
	}
	report(event{Accepted: id})
}
