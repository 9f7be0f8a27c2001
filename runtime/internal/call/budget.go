package call

import (
	"sync"
	"time"
)

const (
	budgetWindow = 10 * time.Second
	budgetFloor  = 10
)

// A Budget is the state of a retry.Budget.
type Budget struct {
	mu      sync.Mutex
	window  int
	opened  time.Time
	calls   int
	retries int
}

// roll opens a new window if need be, and returns what is left of it.
func (b *Budget) roll() time.Duration {
	age := time.Since(b.opened)
	if age >= budgetWindow {
		b.opened, b.calls, b.retries, age = time.Now(), 0, 0, 0
		b.window++
	}
	return budgetWindow - age
}

func (b *Budget) countCall() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.roll()
	b.calls++
}

// withdraw takes one retry from the window, or says when the next window opens.
func (b *Budget) withdraw(share float64) (r receipt, renewedIn time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	left := b.roll()
	if b.retries >= budgetFloor+int(share*float64(b.calls)) {
		return receipt{}, left
	}
	b.retries++
	return receipt{b, b.window}, 0
}

// A receipt is for one retry. The zero receipt is for nothing.
type receipt struct {
	budget *Budget
	window int
}

// refund gives back a retry that succeeded or was never sent. It does nothing the
// second time.
func (r *receipt) refund() {
	if r.budget != nil {
		r.budget.giveBack(r.window)
		r.budget = nil
	}
}

func (b *Budget) giveBack(window int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if window == b.window {
		b.retries--
	}
}
