package riverqueue

import (
	"context"
	_ "embed" // for the formats
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/retrygen/retrygen/runtime/durable"
)

// ErrNewer reports tables that a newer release of retrygen has migrated.
var ErrNewer = errors.New("the tables were written by a newer release of retrygen")

const (
	currentFormat = 2
	batchSize     = 1000
)

var (
	//go:embed format1.sql
	format1 string
	//go:embed format2.sql
	format2 string
)

// Migrate creates the queue's schema and tables, River's among them, or brings them up to
// date. Any number of processes may call it at once, and one that dies in it leaves nothing
// half done. In a schema that exists, it needs no right but to create objects there.
func Migrate(ctx context.Context, pool *pgxpool.Pool, opts ...Option) error {
	e, err := newEngine(pool, opts)
	// Each step is one transaction that holds the lock and needs no second connection, since
	// a pooler may have only one to give, and may give another for the next transaction.
	for more := true; err == nil && more; {
		err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) (err error) {
			if _, err = tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('retrygen'), hashtext($1))`, e.schema); err == nil {
				more, err = e.migrateStep(ctx, tx)
			}
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("riverqueue: migrate: %w", err)
	}
	return nil
}

// migrateStep makes the first change that is still needed, and reports whether there was one.
func (e *Engine) migrateStep(ctx context.Context, tx pgx.Tx) (changed bool, err error) {
	// The catalog is queried, as to_regclass may answer from a cache that is older than the lock.
	var hasSchema, ours, rivers bool
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'retrygen_format'),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'river_job')`, e.schema).Scan(&hasSchema, &ours, &rivers)
	switch {
	case err != nil:
		return false, err
	case !hasSchema: // IF NOT EXISTS would need the right to create schemas even when it does exist
		_, err = tx.Exec(ctx, e.sql(`CREATE SCHEMA {schema}`))
		return true, err
	case !ours && rivers: // each client's rescuer would discard the jobs of the other
		return false, fmt.Errorf("schema %q belongs to another River client; choose one with WithSchema", e.schema)
	case !ours:
		_, err = tx.Exec(ctx, e.sql(format1))
		return true, err
	}

	format, err := e.readFormat(ctx, tx.QueryRow)
	if err != nil {
		return false, err
	}
	if changed, err := e.migrateRiver(ctx, tx); changed || err != nil {
		return changed, err
	}
	if format == 1 {
		return true, e.upgradeCalls(ctx, tx)
	}
	return e.deleteAlarms(ctx, tx)
}

func (e *Engine) readFormat(ctx context.Context, queryRow func(context.Context, string, ...any) pgx.Row) (format int, err error) {
	if err := queryRow(ctx, e.sql(`SELECT version FROM {schema}.retrygen_format`)).Scan(&format); err != nil {
		return 0, fmt.Errorf("read the version that riverqueue.Migrate stores: %w", err)
	}
	if format > currentFormat {
		return 0, fmt.Errorf("%w: they have format %d, and this release reads format %d", ErrNewer, format, currentFormat)
	}
	return format, nil
}

func (e *Engine) checkFormat(ctx context.Context) error {
	format, err := e.readFormat(ctx, e.pool.QueryRow)
	if err == nil && format < currentFormat {
		return fmt.Errorf("the tables have format %d; call riverqueue.Migrate to bring them to format %d", format, currentFormat)
	}
	return err
}

// migrateRiver applies one of River's migrations, as some cannot share a transaction.
func (e *Engine) migrateRiver(ctx context.Context, tx pgx.Tx) (changed bool, err error) {
	migrator, err := rivermigrate.New(riverpgxv5.New(e.pool), &rivermigrate.Config{Schema: e.schema, Logger: e.logger})
	if err != nil {
		return false, err
	}
	//nolint:staticcheck // deprecated because it may batch migrations, which MaxSteps prevents
	applied, err := migrator.MigrateTx(ctx, tx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{MaxSteps: 1})
	return err == nil && len(applied.Versions) > 0, err
}

// upgradeCalls takes the tables from format 1 to format 2. Dropping the column job, and
// raising each revision, stops a process of the earlier release from running any more calls.
func (e *Engine) upgradeCalls(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, e.sql(`ALTER TABLE {schema}.retrygen_call DROP job, ADD lane bigint, ADD status text, ADD written_by bigint`))
	for after, more := int64(0), true; err == nil && more; {
		var batch []int64
		if batch, err = e.upgradeBatch(ctx, tx, after); len(batch) > 0 {
			after = batch[len(batch)-1]
		}
		more = len(batch) == batchSize
	}
	if err == nil {
		_, err = tx.Exec(ctx, e.sql(format2))
	}
	return err
}

// upgradeBatch gives a lane and a status to the first calls after an ID, and returns their IDs.
func (e *Engine) upgradeBatch(ctx context.Context, tx pgx.Tx, after int64) (ids []int64, err error) {
	var (
		lanes    []int64
		statuses []string
		dues     []pgtype.Timestamptz
		old      durable.Entry
		due      zeronull.Timestamptz
	)
	rows, _ := tx.Query(ctx, e.sql(`SELECT id, name, data, due FROM {schema}.retrygen_call WHERE id > $1 ORDER BY id LIMIT $2`), after, batchSize)
	_, err = pgx.ForEachRow(rows, []any{&old.ID, &old.Name, &old.Data, &due}, func() error {
		old.Due = time.Time(due)
		entry := durable.Upgrade(old)
		ids, lanes, statuses = append(ids, int64(entry.ID)), append(lanes, int64(entry.Lane)), append(statuses, string(entry.Status))
		dues = append(dues, pgtype.Timestamptz{Time: entry.Due, Valid: !entry.Due.IsZero()})
		return nil
	})
	if err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, e.sql(`
		UPDATE {schema}.retrygen_call AS c SET lane = new.lane, status = new.status, due = new.due, revision = revision + 1
		FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::timestamptz[]) AS new (id, lane, status, due)
		WHERE c.id = new.id AND c.id = ANY($1)`), ids, lanes, statuses, dues)
	return ids, err
}

// deleteAlarms deletes some of the River jobs that woke the calls of format 1.
func (e *Engine) deleteAlarms(ctx context.Context, tx pgx.Tx) (changed bool, err error) {
	client, err := e.newRescuer()
	if err != nil {
		return false, err
	}
	deleted, err := client.JobDeleteManyTx(ctx, tx, river.NewJobDeleteManyParams().Kinds("retrygen_alarm").First(10*batchSize))
	return err == nil && len(deleted.Jobs) > 0, err
}
