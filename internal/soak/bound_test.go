//go:build unix

package soak

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A permit was granted at some instant from From to To. Counting it only in spans
// that hold both keeps a slow machine from looking like a broken limit.
type permit struct {
	Rule, Key string
	Cost      int
	From, To  time.Time
	// Refundable is set if a quota may have had the permit back, some time after To.
	Refundable bool `json:",omitempty"`
	Leased     int  `json:",omitempty"` // how much of Cost
	process    int
}

// A bound is what a rule allows each second.
type bound struct {
	limit       int
	burst       int  // 0 for a fixed window
	quota       bool // with no burst, the limit holds in any span of a second
	shared      bool
	outageShare int // what each process may add while Redis is out of reach
	fleetShare  int // what they may add between them
}

var spans = [...]time.Duration{900 * time.Millisecond, 4900 * time.Millisecond, 29900 * time.Millisecond}

// askedAhead is how long after Redis has stopped the permits that it granted may be used.
const askedAhead = time.Second

// most returns the most permits that a span can hold. Redis forgets its counts
// when it restarts, and a process its own when it is killed.
func (b bound) most(span time.Duration, restarts, processes int) int {
	if b.burst > 0 {
		return int(span*time.Duration(b.limit)/time.Second) + b.burst*(1+restarts)
	}
	windows := int(span/time.Second) + 1
	if !b.quota {
		windows++ // the span may begin at the very end of one
	}
	return (b.limit+b.fleetShare)*(windows+restarts) + b.outageShare*windows*processes
}

// A fullness gives, for each of the spans, the percentage of its bound that was used.
type fullness [len(spans)]float64

func (f fullness) max(other fullness) fullness {
	for i := range f {
		f[i] = max(f[i], other[i])
	}
	return f
}

// An allowance holds the recent permits of one rule and key.
type allowance struct {
	bound
	recent []permit
}

// add checks the spans that end with p.
func (a *allowance) add(p permit, redisRestarts []time.Time) (full fullness, err error) {
	a.recent = slices.DeleteFunc(append(a.recent, p), func(old permit) bool { return p.To.Sub(old.To) > spans[len(spans)-1] })
	if p.Refundable {
		defer func() { a.recent = a.recent[:len(a.recent)-1] }()
	}
	for i, span := range spans {
		within := func(t time.Time) bool { return !t.After(p.To) && p.To.Sub(t) <= span }
		used, restarts, processes := 0, 0, map[int]bool{}
		for _, other := range a.recent {
			if within(other.From) && within(other.To) {
				used += other.Cost
				processes[other.process] = true
			}
		}
		for _, restart := range redisRestarts {
			if a.shared && !restart.After(p.To) && p.To.Sub(restart) <= span+askedAhead {
				restarts++
			}
		}
		most := a.most(span, restarts, len(processes))
		full[i] = 100 * float64(used) / float64(most)
		if used > most {
			err = fmt.Errorf("rule %s passed %d in %v, and allows %d", p.Rule, used, span, most)
		}
	}
	return full, err
}

func TestAllowanceNoticesABrokenLimit(t *testing.T) {
	for gap, broken := range map[time.Duration]bool{100 * time.Millisecond: false, 95 * time.Millisecond: true} {
		for _, b := range []bound{{limit: 10}, {limit: 10, burst: 1}} {
			a, noticed := allowance{bound: b}, false
			for i := range 400 {
				at := time.Unix(0, 0).Add(time.Duration(i) * gap)
				_, err := a.add(permit{Cost: 1, From: at, To: at}, nil)
				noticed = noticed || err != nil
			}
			assert.Equal(t, broken, noticed, "%+v, every %v", b, gap)
		}
	}
}
