package retry

import "github.com/retrygen/retrygen/runtime/internal/call"

// A Budget keeps retries from multiplying the load on an upstream that is down.
// In each window of 10 seconds it allows 10 retries, plus Share of the calls
// made in that window. A retry that succeeds is given back. Policies that point to
// one Budget share it.
type Budget struct {
	// Share is more than 0 and at most 1. Do not change it once in use.
	Share float64

	state call.Budget
}
