//go:build unix

package soak

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// complaints collects what would have failed a test.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

// TestEachCheckCanFail gives the ledger a run that just keeps each promise, and one that just breaks it.
func TestEachCheckCanFail(t *testing.T) {
	permits := func(rule string, n, cost int, gap time.Duration) func(*ledger, int) {
		return func(l *ledger, excess int) {
			for i := range n + excess {
				at := time.Unix(0, 0).Add(time.Duration(i) * gap)
				l.record(1, false, event{Permit: &permit{Rule: rule, Cost: cost, From: at, To: at, Refundable: i == n}})
			}
		}
	}
	growth := func(allowed, step usage) func(*ledger, int) {
		return func(l *ledger, excess int) {
			l.usages = make([]usage, 2*stretch)
			for range stretch {
				l.record(1, true, event{Usage: &usage{
					allowed.HeapKB + excess*step.HeapKB,
					allowed.Goroutines + excess*step.Goroutines,
					allowed.Connections + excess*step.Connections,
				}})
			}
			l.checkFlat()
		}
	}
	for complaint, run := range map[string]func(l *ledger, excess int){
		"rule ranked passed":      permits("ranked", 4, 1, 100*time.Millisecond),
		"rule shared passed":      permits("shared", 6, 1, 0),
		"rule local passed":       permits("local", 4, 1, 0),
		"rule busy-window passed": permits("busy-window", 20, 1000, 0),
		"rule busy-smooth passed": permits("busy-smooth", 110, 100, 0),
		"the heap grows":          growth(leeway, usage{HeapKB: 1}),
		"goroutines pile up":      growth(leeway, usage{Goroutines: 1}),
		"connections pile up":     growth(leeway, usage{Connections: 1}),
		"carried out twice": func(l *ledger, excess int) {
			for range 1 + excess {
				l.written("id", write{account: "main"})
			}
		},
		"and as {account:spare": func(l *ledger, excess int) {
			l.written("id", write{"main", "key"})
			l.written("id", write{[]string{"main", "spare"}[excess], "key"})
		},
		"never reached the server": func(l *ledger, excess int) {
			l.written("0", write{})
			l.record(1, false, event{Written: fmt.Sprint(excess)})
		},
		"is lost": func(l *ledger, excess int) {
			l.record(1, false, event{Accepted: fmt.Sprint(excess)})
			l.record(1, false, event{Finished: &finished{ID: "0"}})
			l.checkFinished()
		},
		"over their budget": func(l *ledger, excess int) {
			for range 100 {
				l.record(1, false, event{Began: "Lookup"})
			}
			for range 20 + excess {
				l.record(1, false, event{Hedged: "Lookup"})
			}
		},
		"fare no better": func(l *ledger, excess int) {
			l.counts = map[string]int{"high calls": 1000, "high calls passed": 625 - excess, "low calls": 1000, "low calls passed": 500}
			l.checkShares()
		},
		"throttles too much": func(l *ledger, excess int) {
			l.counts = map[string]int{"vendor followed: requests": 1000, "vendor followed: throttles": 100 + excess}
			l.checkShares()
		},
	} {
		t.Run(complaint, func(t *testing.T) {
			kept, broken := &complaints{TB: t}, &complaints{TB: t}
			run(newLedger(kept), 0)
			run(newLedger(broken), 1)
			assert.Empty(t, kept.text)
			assert.Contains(t, broken.text, complaint)
		})
	}
}

func TestReadPageNoticesABrokenPage(t *testing.T) {
	for complaint, page := range map[string]http.HandlerFunc{
		"answers 404":       http.NotFound,
		"invalid character": notJSON,
		"shows a key":       func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, apiKey) },
	} {
		_, err := readPage(page)
		assert.ErrorContains(t, err, complaint)
	}
}
