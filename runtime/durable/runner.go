// Package durable makes calls that survive a crash.
//
// A //retry:durable line gives an interface a generated queue. The queue stores each call
// through a [Runner], which makes the attempts under the method's own policy and limits, and
// hands the outcome to a callback. An accepted call runs at least once and its callback at
// least once, with one idempotency key throughout.
//
// The calls are kept by an [Engine]: package boltqueue for one process, or the module
// contrib/riverqueue for many.
package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/retrygen/retrygen/internal/callname"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// ErrNoClient is returned by a generated queue's constructor that is given a nil wrapper.
var ErrNoClient = errors.New("durable: the queue needs a wrapper to make its calls with")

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

// A Runner runs and manages the calls in one engine. It is safe for concurrent use.
type Runner struct {
	engine     Engine
	workers    int
	grace      time.Duration
	maxCrashes int
	maxSize    int
	retention  time.Duration
	logger     *slog.Logger
	nilOption  bool

	saveContext    func(context.Context) map[string]string
	restoreContext func(context.Context, map[string]string) context.Context

	cannotTake atomic.Bool // the engine's last answer was an error, which has been logged

	mu       sync.Mutex
	handlers map[string]Registrant // unchanged while running
	running  bool
}

// New returns a runner for the calls in engine.
func New(engine Engine, opts ...Option) *Runner {
	r := &Runner{
		engine:     engine,
		workers:    16,
		grace:      5 * time.Second,
		maxCrashes: 5,
		maxSize:    8 << 20,
		handlers:   map[string]Registrant{},
	}
	for _, opt := range opts {
		if opt == nil {
			r.nilOption = true
		} else {
			opt(r)
		}
	}
	r.logger = cmp.Or(r.logger, slog.Default())
	return r
}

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

// Registrant is a [*Handler] of any types.
type Registrant interface {
	stableName() string
	bind(*Runner)
	plan() *call.Plan
	report(ctx context.Context, change wrap.QueueChange, id ID, attempts int)
	work(*turn)
}

// Register adds all of the handlers or none. Generated code calls it.
func (r *Runner) Register(handlers ...Registrant) error {
	if err := r.validate(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running {
		return errors.New("durable: the runner is already running; make every queue before calling Run")
	}
	all := maps.Clone(r.handlers)
	for _, h := range handlers {
		name := h.stableName()
		if err := callname.Check(name); err != nil {
			return fmt.Errorf("durable: %w", err)
		}
		if all[name] != nil {
			return fmt.Errorf("durable: the runner already has a method called %q; give each its own name with durable=name", name)
		}
		all[name] = h
	}
	for _, h := range handlers {
		h.bind(r)
	}
	r.handlers = all
	return nil
}

// Run makes the stored calls of every queue made with r, an earlier process's too. Calls of
// other methods stay pending.
//
// When ctx ends, Run starts nothing new, waits for what is under way (see [WithGrace]) and
// returns nil. An attempt that it cuts short is not counted. Run may then be called again.
func (r *Runner) Run(ctx context.Context) error {
	names, err := r.start()
	if err != nil {
		return err
	}
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.running = false
	}()
	if err := r.run(ctx, names); err != nil {
		// Run is often called in a go statement, which drops the error.
		r.logger.ErrorContext(ctx, "retrygen: queued calls have stopped running", "error", err)
		return err
	}
	return nil
}

func (r *Runner) run(ctx context.Context, names []string) error {
	stopping, stop := context.WithCancel(ctx)
	defer stop()
	// The engine is watched for longer than ctx lasts, as it keeps our reservations alive.
	watching, unwatch := context.WithCancel(context.WithoutCancel(ctx))
	defer unwatch()

	b := newBacklog(names, r.workers, r.retention > 0)
	for name, h := range r.handlers {
		b.followRates(watching, name, h.plan())
	}
	watched := make(chan error, 1)
	go func() {
		defer stop()
		watched <- r.engine.Watch(watching, names, b.wake)
	}()
	b.run(stopping, func(v *visit) { r.work(stopping, v) })
	unwatch()
	return <-watched
}

// add stores a new call.
func (r *Runner) add(ctx context.Context, name string, rec *record) (ID, error) {
	if r.saveContext != nil {
		rec.Context = r.saveContext(ctx)
	}
	size := 0
	for key, value := range rec.Context {
		if size += len(key) + len(value); size > r.maxSize {
			return 0, fmt.Errorf("the saved context: %w", tooLarge(r.maxSize))
		}
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return 0, fmt.Errorf("the saved context value %q %w", key, ErrNotStorable)
		}
	}
	entry := Entry{Name: name}
	if err := rec.store(&entry, Pending, dueNow()); err != nil {
		return 0, err
	}
	return r.engine.Add(ctx, entry)
}

func (r *Runner) start() (names []string, err error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.running:
		return nil, errors.New("durable: the runner is already running")
	case len(r.handlers) == 0:
		return nil, errors.New("durable: the runner has nothing to run; make every queue before calling Run")
	}
	r.running = true
	return slices.Sorted(maps.Keys(r.handlers)), nil
}
