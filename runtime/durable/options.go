package durable

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// Option changes a default of [New]. An invalid value is reported when a queue is made.
type Option func(*Runner)

// WithWorkers sets how many calls of each method run at once in this process. The default is 16.
func WithWorkers(n int) Option { return func(r *Runner) { r.workers = n } }

// WithGrace sets how long attempts and callbacks may go on after Run's context ends, before
// theirs does too. The default is 5 seconds.
func WithGrace(d time.Duration) Option { return func(r *Runner) { r.grace = d } }

// WithMaxCrashes sets at how many crashes in a row a call may be in flight before it is set
// aside as their likely cause. The default is 5.
func WithMaxCrashes(n int) Option { return func(r *Runner) { r.maxCrashes = n } }

// WithMaxSize sets the most bytes of JSON that a call's arguments, or its result, may take.
// The default is 8 MiB.
func WithMaxSize(bytes int) Option { return func(r *Runner) { r.maxSize = bytes } }

// WithRetention has Run delete a [Failed] call once it has been failed for d. The default, 0,
// keeps such calls until they are rerun or deleted. Calls that are [SetAside] are always kept.
func WithRetention(d time.Duration) Option { return func(r *Runner) { r.retention = d } }

// WithContextCarrier keeps chosen values of the caller's context with a call, such as a tenant or
// a trace. Save is called when a call is queued, and what it returns is stored unencrypted.
// Restore adds that to the context of each attempt, fallback and callback; it is not called for
// a call that saved nothing.
func WithContextCarrier(save func(context.Context) map[string]string, restore func(context.Context, map[string]string) context.Context) Option {
	return func(r *Runner) { r.saveContext, r.restoreContext = save, restore }
}

// WithLogger sets where calls that are set aside, and failures of the engine, are logged.
// The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(r *Runner) { r.logger = logger } }

func (r *Runner) validate() error {
	switch {
	case r == nil:
		return errors.New("durable: the runner is nil")
	case r.engine == nil:
		return errors.New("durable: the engine is nil")
	case r.nilOption:
		return errors.New("durable: an option is nil")
	case r.workers < 1, r.maxCrashes < 1, r.maxSize < 1:
		return errors.New("durable: WithWorkers, WithMaxCrashes and WithMaxSize each need at least 1")
	case r.grace < 0, r.retention < 0:
		return errors.New("durable: WithGrace or WithRetention is negative")
	case (r.saveContext == nil) != (r.restoreContext == nil):
		return errors.New("durable: WithContextCarrier needs both of its functions")
	}
	return nil
}
