package redisfreq

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

var seeds = flag.Int("seeds", 16, "how many random fleets TestSimulation runs")

// TestSimulation sends random calls through random rules: in memory for odd seeds, and
// otherwise from several processes through Redis, which some of them lose for a while.
func TestSimulation(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inFleet(t, addr, func(t *testing.T, f *fleet) {
				s := newSimulation(f, seed)
				s.run(t)
				for i := range s.rules {
					for key := range simulatedKeys {
						s.checkBound(t, i, key)
						s.checkNothingIdles(t, i, key)
					}
				}
				s.checkOrder(t)
			})
		})
	}
}

const (
	simulatedKeys = 2
	longestHold   = 80 * ms
	longestPause  = 300 * ms
)

type simulation struct {
	*rand.Rand
	rules    []freq.Rule
	limiters []*freq.Limiter
	links    []*link
	// combined says that calls have several rules, so that one may keep its place at a free one.
	combined bool
	outages  bool
	// slack is how far round trips may move a call from the instant of its decision.
	slack time.Duration

	calls []*simulatedCall
	upset []span // in which a pause or an outage may hold calls up
}

type span struct{ from, to time.Time }

type simulatedCall struct {
	process  int
	rules    []int
	key      int
	cost     int
	priority freq.Priority
	wait     time.Duration

	span     // from its start to its verdict
	passed   bool
	outage   bool
	released time.Time
}

func newSimulation(f *fleet, seed uint64) *simulation {
	s := &simulation{Rand: rand.New(rand.NewPCG(seed, 13))}
	s.combined = s.IntN(2) == 0
	if seed%2 == 1 {
		s.limiters = []*freq.Limiter{freq.New()}
	} else {
		roundTrip := time.Duration(s.IntN(4)*s.IntN(4)) * ms
		s.outages, s.slack = s.IntN(3) == 0, 10*ms+3*roundTrip
		for range 1 + s.IntN(3) {
			limiter, link := f.join(roundTrip)
			s.limiters, s.links = append(s.limiters, limiter), append(s.links, link)
		}
	}
	for _, name := range []string{"a", "b", "c"} {
		rule := freq.Rule{Name: name, Mode: freq.Cluster, Pushback: longestPause}
		rule.Outage = []freq.Outage{{}, freq.Refuse(), freq.Refuse(), freq.Whole()}[s.IntN(4)]
		if s.IntN(4) == 0 {
			rule.Inflight = 1 + s.IntN(4)
		} else if rule.Limit, rule.Period = 2+s.IntN(20), time.Duration(4+s.IntN(12))*50*ms; s.IntN(2) == 0 {
			rule.Smooth, rule.Burst = true, s.IntN(6)
		}
		s.rules = append(s.rules, rule)
	}
	return s
}

func (s *simulation) run(t *testing.T) {
	var wg sync.WaitGroup
	for range 120 {
		time.Sleep(time.Duration(1+s.IntN(3)*s.IntN(25)) * ms)
		c := s.newCall()
		var rules []freq.Rule
		var charges []freq.Charge
		for _, i := range c.rules {
			rule := s.rules[i]
			rule.Wait = c.wait
			rules, charges = append(rules, rule), append(charges, freq.KeyCost(c.cost, strconv.Itoa(c.key)))
		}
		gate := newGate(t, s.limiters[c.process], rules...)
		ctx, cancel := context.WithTimeout(freq.WithPriority(t.Context(), c.priority), time.Hour)
		giveUp := time.AfterFunc([]time.Duration{time.Duration(s.IntN(500)) * ms, 5 * time.Minute}[min(s.IntN(5), 1)], cancel)
		hold := time.Duration(s.Int64N(int64(longestHold)))
		wg.Go(func() {
			defer giveUp.Stop()
			c.from = time.Now()
			permit, err := gate.Acquire(ctx, freq.Terms{}, charges...)
			c.to, c.passed, c.outage = time.Now(), err == nil, permit.Decision.Outage
			assert.True(t, err == nil || errors.Is(err, freq.ErrLimited) || ctx.Err() != nil, err)
			assert.Less(t, c.to.Sub(c.from), min(c.wait, 4*time.Minute)+21*ms+4*s.slack, "%+v has waited too long", c)
			time.Sleep(hold)
			c.released = time.Now()
			permit.Release()
		})
		s.disturb(t, &wg, gate, charges)
	}
	wg.Wait()
}

func (s *simulation) newCall() *simulatedCall {
	c := &simulatedCall{
		process: s.IntN(len(s.limiters)), rules: s.Perm(len(s.rules))[:1], key: s.IntN(simulatedKeys), cost: 1 + s.IntN(2)*s.IntN(5),
		priority: freq.Priority(s.IntN(3) - 1), wait: []time.Duration{0, 300 * ms, freq.Forever, freq.Forever}[s.IntN(4)],
	}
	if s.combined {
		c.rules = s.Perm(len(s.rules))[:1+s.IntN(len(s.rules))]
	}
	for _, i := range c.rules {
		c.cost = min(c.cost, s.rules[i].Capacity())
	}
	s.calls = append(s.calls, c)
	return c
}

// disturb now and then pauses a key, or cuts a process off from Redis.
func (s *simulation) disturb(t *testing.T, wg *sync.WaitGroup, gate *freq.Gate, charges []freq.Charge) {
	now := time.Now()
	switch n := s.IntN(60); {
	case n == 0:
		wg.Go(func() { gate.Pause(t.Context(), longestPause, charges...) })
		s.upset = append(s.upset, span{now, now.Add(longestPause + 3*s.slack)})
	case n < 3 && s.outages:
		link, lasts := s.links[s.IntN(len(s.links))], time.Duration(s.IntN(1000))*ms
		link.down.Store(true)
		time.AfterFunc(lasts, func() { link.down.Store(false) })
		// A release that Redis missed lapses after ten seconds.
		s.upset = append(s.upset, span{now, now.Add(lasts + 11*time.Second)})
	}
}

// passes returns the calls that passed a rule's key, in that order.
func (s *simulation) passes(rule, key int) (calls []*simulatedCall) {
	for _, c := range s.calls {
		if c.passed && c.key == key && slices.Contains(c.rules, rule) {
			calls = append(calls, c)
		}
	}
	slices.SortStableFunc(calls, byVerdict)
	return calls
}

func byVerdict(a, b *simulatedCall) int { return a.to.Compare(b.to) }

func (s *simulation) checkBound(t *testing.T, i, key int) {
	rule, passes := s.rules[i], s.passes(i, key)
	bound, slack := 2*rule.Limit-1, s.slack
	switch {
	case rule.Inflight > 0:
		bound = rule.Inflight
	case rule.Smooth:
		bound = rule.Limit + rule.Capacity() - 1
	}
	if s.combined {
		slack *= 3
	}
	for at, last := range passes {
		// Redis's own grants keep the bound. Each process that is cut off may add as much.
		used, cutOff := 0, map[int]int{}
		for _, c := range passes[:at+1] {
			if counts := rule.Inflight > 0 && c.released.After(last.to) || last.to.Sub(c.to) < rule.Period-slack; counts && c.outage {
				cutOff[c.process] += c.cost
			} else if counts {
				used += c.cost
			}
		}
		require.LessOrEqual(t, used, bound, "%+v, combined: %v, outages: %v", rule, s.combined, s.outages)
		for _, used := range cutOff {
			require.LessOrEqual(t, used, bound+1, "in an outage, %+v", rule)
		}
	}
}

// checkNothingIdles fails if a call waited on while its key let nothing through for longer
// than it takes to earn the largest cost.
func (s *simulation) checkNothingIdles(t *testing.T, i, key int) {
	rule, passes := s.rules[i], s.passes(i, key)
	longest := rule.Period
	switch {
	case rule.Inflight > 0:
		longest = longestHold
	case rule.Smooth:
		longest = time.Duration(min(rule.Capacity(), 5)) * (rule.Period/time.Duration(rule.Limit) + time.Microsecond)
	}
	if len(s.links) > 0 {
		longest += 2*s.slack + 50*ms // That is the longest that a process leaves between two looks.
	}
	for _, c := range s.calls {
		// A permit that one process's waiter leaves unused may be noticed late by the others.
		if !c.passed && len(s.links) > 1 && c.rules[0] == i && c.key == key && c.to.Sub(c.from) > s.slack {
			passes = append(passes, c)
		}
	}
	for _, c := range s.calls {
		if s.combined || c.rules[0] != i || c.key != key {
			continue
		}
		from := c.from
		for _, next := range slices.SortedFunc(slices.Values(append(slices.Clip(passes), c)), byVerdict) {
			if next.to.Before(from) || next.to.After(c.to) {
				continue
			}
			excused := slices.ContainsFunc(s.upset, func(u span) bool { return u.from.Before(next.to) && u.to.After(from) })
			require.True(t, excused || next.to.Sub(from) <= longest, "nothing passed for %v under %+v", next.to.Sub(from), rule)
			from = next.to
		}
	}
}

// checkOrder fails if a call overtook one that had long been waiting for the same, in the
// same process, at the same priority or a higher one.
func (s *simulation) checkOrder(t *testing.T) {
	for _, first := range s.calls {
		for _, second := range s.calls {
			if first.passed && second.passed && !s.combined && first.process == second.process && first.key == second.key &&
				first.rules[0] == second.rules[0] && first.priority >= second.priority && second.from.Sub(first.from) > s.slack {
				require.False(t, second.to.Add(s.slack).Before(first.to), "%+v overtook %+v", second, first)
			}
		}
	}
}
