package main

import (
	"fmt"
	"time"

	"github.com/retrygen/retrygen/internal/standin"
)

// A scenario is a vendor, what its clients are told about it, and the load on it.
type scenario struct {
	row    string // scenarios with the same row are summed up by the worst of them
	name   string
	vendor standin.Config
	tiers  []int // the vendor's limit in each equal part of the run; nil if it stays
	length time.Duration
	// stranger adds a program that spends 30% of the quota, whatever the others do.
	stranger bool
	load
}

// load is what each client process is told to do.
type load struct {
	// Limit and Period are the vendor's number, if it is published. Bucket says that the
	// vendor also publishes that it is a bucket.
	Limit  int
	Period time.Duration
	Bucket bool
	Follow bool // the vendor sends headers

	Processes int
	Shared    bool // through Redis
	Workers   int  // in each process; they call as fast as they may
	// Estimate and Cost are what a call reserves and what it turns out to use; 0 is 1.
	// Such a call takes the vendor two seconds.
	Estimate, Cost int
	// Interactive makes the workers a batch in the first process alone, while every
	// process makes this many urgent calls a second.
	Interactive float64
	// Burst records how long each worker waits for its first call.
	Burst bool
}

// The rows, with what retrygen is meant to reach on each.
const (
	bySecond    = "Published, 100 a second"
	byMinute    = "Published, by the minute or hour"
	headers     = "Headers, number unknown"
	contested   = "Headers, and others spend too"
	steady      = "Silent, 100 a second"
	moving      = "Silent, from 100 to 40 to 160"
	slow        = "Silent, 80 a minute, on Redis"
	tokens      = "Tokens: 4,096 reserved, 800 used"
	interactive = "Urgent calls behind 500 workers"
)

var algorithms = []standin.Algorithm{standin.Sliding, standin.Fixed, standin.Bucket}

type style struct {
	name    string
	headers standin.Headers
}

var styles = []style{{"seconds", standin.Seconds}, {"epoch", standin.Epoch}, {"IETF", standin.IETF}}

func published(row string, a standin.Algorithm, limit int, period time.Duration, periods int) scenario {
	s := silent(row, a, limit, period, periods)
	s.Limit, s.Period = limit, period
	return s
}

func silent(row string, a standin.Algorithm, limit int, period time.Duration, periods int) scenario {
	return scenario{
		row: row, name: fmt.Sprintf("%v, %d/%v", a, limit, period), length: time.Duration(periods) * period,
		vendor: standin.Config{Limit: limit, Period: period, Algorithm: a},
		load:   load{Processes: 1, Workers: 32},
	}
}

func reporting(row string, a standin.Algorithm, st style, limit int, period time.Duration, periods int) scenario {
	s := silent(row, a, limit, period, periods)
	s.name, s.vendor.Headers, s.Follow = s.name+", "+st.name, st.headers, true
	return s
}

// with returns s after a change, which name describes.
func (s scenario) with(name string, change func(*scenario)) scenario {
	s.name += ", " + name
	change(&s)
	return s
}

func fleetOf(processes, workers int, shared bool) func(*scenario) {
	return func(s *scenario) { s.Processes, s.Workers, s.Shared = processes, workers, shared }
}

func settled(s *scenario) { s.Estimate, s.Cost = 4096, 800 }

func urgent(s *scenario) { s.Processes, s.Shared, s.Workers, s.Interactive = 2, true, 500, 2.5 }

// longRun returns the scenarios for a fake clock. They last long enough that a
// window more or less hardly shows.
func longRun() (all []scenario) {
	for i, a := range algorithms {
		burst := func(s *scenario) { s.Workers, s.Burst = 200, true }
		all = append(all,
			published(bySecond, a, 100, time.Second, 200),
			published(byMinute, a, 600, time.Minute, 100).with("burst", burst),
			published(byMinute, a, 5000, time.Hour, 12).with("burst", burst),
			reporting(headers, a, styles[i], 600, time.Minute, 90).with("tiers", func(s *scenario) { s.tiers = []int{600, 1200, 300} }),
			reporting(contested, a, styles[i], 600, time.Minute, 100).with("four processes", fleetOf(4, 8, false)),
			reporting(contested, a, styles[i], 600, time.Minute, 100).with("a stranger", func(s *scenario) { s.stranger = true }),
			silent(steady, a, 100, time.Second, 600),
			silent(moving, a, 100, time.Second, 600).with("tiers", func(s *scenario) { s.tiers = []int{100, 40, 160} }),
			silent(slow, a, 80, time.Minute, 30).with("eight processes", fleetOf(8, 8, true)),
			published(interactive, a, 100, time.Second, 40).with("two processes", urgent),
		)
		for _, st := range styles {
			all = append(all, reporting(headers, a, st, 600, time.Minute, 240))
		}
	}
	bucket := published(tokens, standin.Bucket, 80_000, time.Minute, 100).with("settled", settled)
	return append(all,
		bucket.with("told of the bucket", func(s *scenario) { s.Bucket = true }),
		bucket.with("headers", func(s *scenario) { s.vendor.Headers, s.Follow = standin.Seconds, true }),
	)
}

// socketRun returns the scenarios for a real clock: eight processes on Redis, and
// periods short enough to finish.
func socketRun() []scenario {
	eight := func(s scenario) scenario { return s.with("eight processes", fleetOf(8, 8, true)) }
	return []scenario{
		eight(published(bySecond, standin.Sliding, 100, time.Second, 30)),
		eight(reporting(headers, standin.Fixed, styles[1], 300, 5*time.Second, 6)),
		eight(silent(steady, standin.Bucket, 100, time.Second, 30)),
		published(interactive, standin.Sliding, 100, time.Second, 30).with("two processes", urgent),
	}
}
