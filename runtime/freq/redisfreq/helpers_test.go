package redisfreq

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/freq"
)

// noOutage keeps a stall of the machine from counting as an outage.
var noOutage = WithOutageLimit(time.Minute)

func connect(t *testing.T, addr string) *redis.Client {
	return closing(t, redis.NewClient(&redis.Options{Addr: addr}))
}

func closing[C redis.UniversalClient](t *testing.T, rdb C) C {
	t.Cleanup(func() { rdb.Close() })
	return rdb
}

// bubble is synctest.Test, with time for closed clients to end their goroutines.
func bubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) })
		test(t)
	})
}

// hourly is a cluster rule whose window outlasts any test.
func hourly(limit int) freq.Rule {
	return freq.Rule{Name: "r", Limit: limit, Period: time.Hour, Mode: freq.Cluster}
}

func newGate(t *testing.T, limiter *freq.Limiter, rules ...freq.Rule) *freq.Gate {
	t.Helper()
	gate, err := limiter.Gate(rules...)
	require.NoError(t, err)
	return gate
}

func mustPass(t *testing.T, gate *freq.Gate, charges ...freq.Charge) freq.Decision {
	t.Helper()
	decision, err := gate.Take(t.Context(), charges...)
	require.NoError(t, err)
	return decision
}

func mustRefuse(t *testing.T, gate *freq.Gate, charges ...freq.Charge) freq.LimitError {
	t.Helper()
	_, err := gate.Take(t.Context(), charges...)
	var refusal *freq.LimitError
	require.ErrorAs(t, err, &refusal)
	return *refusal
}

// byRedis is the Decision for a call that Redis let through at once.
func byRedis(count int) freq.Decision { return freq.Decision{Count: count, Mode: freq.Cluster} }

// flood makes concurrent calls and returns how many passed.
func flood(gate *freq.Gate, callers, callsEach int, charge func(caller int) freq.Charge) int {
	var passed atomic.Int64
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			for range callsEach {
				if _, err := gate.Take(context.Background(), charge(caller)); err == nil {
					passed.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return int(passed.Load())
}

func oneKey(int) freq.Charge        { return freq.Key("k") }
func ownKey(caller int) freq.Charge { return freq.Key(fmt.Sprint(caller)) }

// A tripHook sees the script runs of each round trip before they are sent.
type tripHook func(runs []redis.Cmder)

func (h tripHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h tripHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		h.see([]redis.Cmder{cmd})
		return next(ctx, cmd)
	}
}

func (h tripHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		h.see(cmds)
		return next(ctx, cmds)
	}
}

func (h tripHook) see(cmds []redis.Cmder) {
	if strings.HasPrefix(cmds[0].Name(), "eval") {
		h(cmds)
	}
}

// setClock makes Redis run scripts by now, which must be later than the real time.
func setClock[C redis.UniversalClient](rdb C, now func() time.Time) C {
	rdb.AddHook(redistest.FakeClock{Now: now})
	return rdb
}

var bubbleClock = redistest.BubbleTime

func newServer(t *testing.T) (addr string) { return redistest.New(t).Addr }

// A link is one process's way to Redis, inside a bubble.
type link struct {
	down      atomic.Bool
	roundTrip time.Duration
	trips     atomic.Int64
}

// A fleet is processes that share a real server, inside a bubble.
type fleet struct {
	t      *testing.T
	addr   string
	prefix string
	log    logbook
}

// inFleet runs a test in a bubble. Tests that share a server have prefixes of their own.
func inFleet(t *testing.T, addr string, test func(*testing.T, *fleet)) {
	t.Helper()
	bubble(t, func(t *testing.T) { test(t, &fleet{t: t, addr: addr, prefix: rand.Text()}) })
}

// join adds a process whose round trips take that long, give or take a tenth.
func (f *fleet) join(roundTrip time.Duration, opts ...Option) (*freq.Limiter, *link) {
	l, rdb := &link{roundTrip: roundTrip}, connect(f.t, f.addr)
	rdb.AddHook(tripHook(func([]redis.Cmder) { l.trips.Add(1) }))
	rdb.AddHook(redistest.FakeClock{Travel: func() error {
		if l.down.Load() {
			return errors.New("down")
		}
		time.Sleep(l.roundTrip/2 + l.roundTrip*time.Duration(l.trips.Load()*7%11-5)/100)
		return nil
	}})
	return New(rdb, append([]Option{WithPrefix(f.prefix), noOutage, f.log.option()}, opts...)...), l
}

// gate adds a process with one gate.
func (f *fleet) gate(roundTrip time.Duration, rules ...freq.Rule) (*freq.Gate, *link) {
	limiter, l := f.join(roundTrip)
	return newGate(f.t, limiter, rules...), l
}

// trace makes n calls, and marks those that pass.
func trace(t *testing.T, gate *freq.Gate, n int) (marks string) {
	for range n {
		if _, err := gate.Take(t.Context()); err == nil {
			marks += "Y"
		} else {
			marks += "."
		}
	}
	return marks
}

const ms = time.Millisecond

// A logbook keeps what a limiter reports.
type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) option() Option { return WithLogger(slog.New(slog.NewTextHandler(l, nil))) }

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logbook) count(text string) int { return strings.Count(l.String(), text) }

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 20*time.Millisecond)
}

// awaitRecovery calls until Redis decides again.
func awaitRecovery(t *testing.T, gate *freq.Gate) {
	t.Helper()
	eventually(t, func() bool {
		decision, _ := gate.Take(t.Context())
		return decision.Mode == freq.Cluster
	})
}
