package durable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/internal/callname"
)

// Counts returns how many calls are stored, by name and status, in order of name. It lists each
// name that has calls, is paused or has a queue on this runner. It reads no calls.
func (r *Runner) Counts(ctx context.Context) ([]Count, error) {
	counts, err := r.engine.Counts(ctx)
	if err != nil {
		return nil, fmt.Errorf("durable: count calls: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for name := range r.handlers {
		counts = append(counts, Count{Name: name, Calls: map[Status]int{}})
	}
	slices.SortStableFunc(counts, func(a, b Count) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(counts, func(a, b Count) bool { return a.Name == b.Name }), nil
}

// ListStopped returns the calls of one name that wait for someone to rerun or delete them: up to
// limit that are [SetAside], and then up to limit that are [Failed], oldest first. Unlike
// [Runner.List], it reads no other calls.
func (r *Runner) ListStopped(ctx context.Context, name string, limit int) ([]Info, error) {
	var calls []Info
	for _, lane := range []Lane{setAsideLane, failedLane} {
		entries, err := r.engine.Peek(ctx, name, lane, max(limit, 0))
		if err != nil {
			return nil, fmt.Errorf("durable: list stopped calls: %w", err)
		}
		for _, entry := range entries {
			calls = append(calls, describe(entry))
		}
	}
	return calls, nil
}

// Pause stops every worker, in every process, from starting on the calls with this stable name
// until [Runner.Resume], even after a restart. What is under way finishes, new calls are still
// accepted, and their total-timeout keeps running.
func (r *Runner) Pause(ctx context.Context, name string) error {
	return r.setPaused(ctx, "pause", name, true)
}

// Resume undoes [Runner.Pause]. It does nothing to a name that is not paused.
func (r *Runner) Resume(ctx context.Context, name string) error {
	return r.setPaused(ctx, "resume", name, false)
}

func (r *Runner) setPaused(ctx context.Context, verb, name string, paused bool) error {
	err := callname.Check(name)
	if err == nil {
		err = r.engine.SetPaused(ctx, name, paused)
	}
	if err != nil {
		return fmt.Errorf("durable: %s: %w", verb, err)
	}
	return nil
}
