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
