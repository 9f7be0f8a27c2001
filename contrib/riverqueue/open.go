// Package riverqueue is the engine for durable calls that many machines share, on River and
// PostgreSQL.
//
// Calls are rows in a table of their own, so a backlog is an index and costs nothing while
// it waits. A process claims the calls that it works on, and renews its claims as long as it
// lives. River elects one process to schedule the job that rescues the calls of the dead.
//
// Nothing depends on a session, so the pool may lead to PgBouncer in transaction mode.
package riverqueue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/retrygen/retrygen/runtime/durable"
)

type config struct {
	schema      string
	rescueAfter time.Duration
	logger      *slog.Logger
}

// Option changes a default of [Open] and [Migrate].
type Option func(*config)

// WithSchema names the PostgreSQL schema that holds the queue; the default is "retrygen".
// No other River client may use it.
func WithSchema(name string) Option { return func(c *config) { c.schema = name } }

// WithRescueAfter sets how long a worker may be silent before its calls count as crashed:
// at least a second, by default a minute, and the same in every process. It does not limit
// how long a call may take.
func WithRescueAfter(d time.Duration) Option { return func(c *config) { c.rescueAfter = d } }

// WithLogger sets where River and the engine log. By default warnings go to standard error.
func WithLogger(logger *slog.Logger) Option { return func(c *config) { c.logger = logger } }

// Engine is a durable.Engine on PostgreSQL. It is safe for concurrent use, and holds nothing
// that needs closing.
type Engine struct {
	config
	pool   *pgxpool.Pool
	worker int64 // marks this engine's claims

	mu   sync.Mutex
	held map[durable.ID]struct{} // taken and not yet released
}

var _ durable.Engine = (*Engine)(nil)

// Open returns the queue that [Migrate] made in the pool's database.
func Open(ctx context.Context, pool *pgxpool.Pool, opts ...Option) (*Engine, error) {
	e, err := newEngine(pool, opts)
	if err == nil {
		err = e.checkFormat(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("riverqueue: open: %w", err)
	}
	return e, nil
}

func newEngine(pool *pgxpool.Pool, opts []Option) (*Engine, error) {
	c := config{schema: "retrygen", rescueAfter: time.Minute}
	for _, opt := range opts {
		opt(&c)
	}
	switch {
	case pool == nil:
		return nil, errors.New("the pool is nil")
	case c.schema == "":
		return nil, errors.New("WithSchema: the name is empty")
	case c.rescueAfter < time.Second:
		return nil, fmt.Errorf("WithRescueAfter: %v is less than a second", c.rescueAfter)
	case c.logger == nil:
		c.logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	e := &Engine{config: c, pool: pool, worker: rand.Int64(), held: map[durable.ID]struct{}{}}
	_, err := e.newRescuer() // River checks the schema's name
	return e, err
}

// sql puts the quoted name of the schema in place of each "{schema}".
func (e *Engine) sql(text string) string {
	return strings.ReplaceAll(text, "{schema}", pgx.Identifier{e.schema}.Sanitize())
}

func explain(err error) error {
	if err != nil {
		return fmt.Errorf("riverqueue: %w", err)
	}
	return nil
}
