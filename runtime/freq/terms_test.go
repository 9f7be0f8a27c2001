package freq_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestHigherPrioritiesGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate(t, freq.New(), tenASecond(freq.Forever))
		pass(t, g)
		var waiters []<-chan outcome
		for _, p := range []freq.Priority{freq.Low, freq.Normal, freq.High, -100, freq.Normal, 100} {
			waiters = append(waiters, background(freq.WithPriority(t.Context(), p), g))
		}
		for i, turn := range []time.Duration{500 * ms, 300 * ms, 100 * ms, 600 * ms, 400 * ms, 200 * ms} {
			assert.Equal(t, outcome{after: turn}, <-waiters[i])
		}
	})
}

func TestLowWaitersDoNotCountAgainstABoundedWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := freq.New()
		for range 100 {
			background(freq.WithPriority(t.Context(), freq.Low), gate(t, l, tenASecond(freq.Forever)))
		}
		assert.Equal(t, 100*ms, pass(t, gate(t, l, tenASecond(150*ms))).Wait)
	})
}

func TestABacklogOnOneKeyDelaysNoOther(t *testing.T) {
	app := freq.Rule{Name: "app", Limit: 100, Period: time.Second, Smooth: true, Wait: freq.Forever}
	for _, perUser := range []freq.Rule{{Inflight: 1}, {Limit: 2, Period: time.Second}, {Limit: 2, Period: time.Second, Smooth: true}} {
		synctest.Test(t, func(t *testing.T) {
			perUser.Name, perUser.Wait = "user", freq.Forever
			g := gate(t, freq.New(), app, perUser)
			var wg sync.WaitGroup
			call := func(user string, longest time.Duration) {
				wg.Go(func() {
					assert.LessOrEqual(t, pass(t, g, freq.Charge{}, freq.Key(user)).Wait, longest, "%+v", perUser)
					time.Sleep(500 * ms)
					g.Release(freq.Charge{}, freq.Key(user))
				})
			}
			for range 200 {
				call("busy", 103*time.Second)
			}
			for i := range 1500 {
				time.Sleep(47 * ms)
				call(strconv.Itoa(i), 50*ms)
			}
			wg.Wait()
		})
	}
}

func TestAbortAndDeadlineEndAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate(t, freq.New(), freq.Rule{Name: "r", Inflight: 1, Wait: freq.Forever})
		pass(t, g)
		abort, began := make(chan struct{}), time.Now()
		time.AfterFunc(time.Second, func() { close(abort) })
		_, err := g.Acquire(t.Context(), freq.Terms{Abort: abort})
		require.ErrorIs(t, err, freq.ErrLimited)
		_, err = g.Acquire(t.Context(), freq.Terms{Deadline: began.Add(3 * time.Second)})
		require.ErrorIs(t, err, freq.ErrLimited)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, 3*time.Second, time.Since(began))
		g.Release()
		assert.Equal(t, 1, pass(t, g).Count)
	})
}

func TestTermsWaitWhereTheRuleWouldNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := tenASecond(0)
		rule.Pushback, rule.Ban = time.Minute, time.Hour
		g := gate(t, freq.New(), rule)
		g.Pause(t.Context(), 5*time.Second)
		_, err := g.Acquire(t.Context(), freq.Terms{MaxPause: 4 * time.Second})
		require.ErrorIs(t, err, freq.ErrLimited)
		p, err := g.Acquire(t.Context(), freq.Terms{MaxPause: 5 * time.Second})
		require.NoError(t, err)
		assert.Equal(t, 5*time.Second, p.Decision.Wait)

		_, err = g.Acquire(t.Context(), freq.Terms{Wait: 99 * ms})
		require.Equal(t, &freq.LimitError{Rule: "r", RetryAfter: 100 * ms}, err)
		p, err = g.Acquire(t.Context(), freq.Terms{Wait: 100 * ms})
		require.NoError(t, err)
		assert.Equal(t, 100*ms, p.Decision.Wait)
	})
}

func TestEstimateCountsThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate(t, freq.New(), tenASecond(freq.Forever))
		waitOf := func(p freq.Priority) time.Duration {
			wait, _ := g.Estimate(freq.WithPriority(t.Context(), p))
			return wait
		}
		assert.Zero(t, waitOf(freq.Normal))
		var passed atomic.Int64
		for range 4 {
			go func() {
				if _, err := g.Take(t.Context()); err == nil {
					passed.Add(1)
				}
			}()
		}
		synctest.Wait()
		assert.Equal(t, 400*ms, waitOf(freq.Normal))
		assert.Equal(t, 100*ms, waitOf(freq.High))
		time.Sleep(301 * ms)
		assert.EqualValues(t, 4, passed.Load(), "an estimate charges nothing")
	})
}

func TestPermitsAllocateNothing(t *testing.T) {
	rules := []freq.Rule{
		{Name: "a", Limit: 1 << 30, Period: time.Hour}, {Name: "b", Inflight: 1},
		{Name: "c", Limit: 1 << 30, Period: time.Second, Smooth: true, Burst: 1 << 20},
	}
	for n := range rules {
		g, ctx := gate(t, freq.New(), rules[:n+1]...), t.Context()
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			p, err := g.Acquire(ctx, freq.Terms{}, freq.Key("k"))
			if err != nil {
				t.Fatal(err)
			}
			p.Finish(ctx, freq.Reply{})
			p.Release()
		}))
	}
}

func TestARefusalNamesNoUnexportedType(t *testing.T) {
	for name, want := range map[string]string{
		"example.com/shop.sender.do:1s:key=to": "example.com/shop:1s:key=to",
		"example.com/shop.Client.Get:1s":       "example.com/shop.Client.Get:1s",
		"mail.send":                            "mail.send",
	} {
		assert.EqualError(t, &freq.LimitError{Rule: name}, "rate limited by rule "+strconv.Quote(want))
	}
}

func TestNilOptionIsAnError(t *testing.T) {
	_, err := freq.New(nil).Gate()
	require.EqualError(t, err, "freq: an option is nil")
}
