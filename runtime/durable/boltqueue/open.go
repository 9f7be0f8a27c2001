// Package boltqueue is the embedded engine for durable calls: one file, no server.
//
// One process holds the file at a time. Every change is synced to disk before it is
// reported, and concurrent changes share a sync. Calls that were in flight when a process
// died are due as soon as the file is opened again.
package boltqueue

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/retrygen/retrygen/runtime/durable"
)

// The reasons for which [Open] refuses a file. It leaves such a file untouched. ErrDamaged also
// stops a runner, if the damage happens later.
var (
	ErrLocked   = errors.New("the file is held by another process, or already open in this one")
	ErrNotQueue = errors.New("the file is not a retrygen queue")
	ErrNewer    = errors.New("the file was written by a newer release of retrygen")
	ErrDamaged  = errors.New("the file is damaged")
)

const (
	ownerOnly = 0o600
	lockWait  = 250 * time.Millisecond // time for a process that was just killed to let go
)

// Engine is a durable.Engine on one file. It is safe for concurrent use.
type Engine struct {
	db       *bolt.DB
	file     *os.File // the one that db has open
	pageSize int
	life     context.Context // ends, with the reason, at Close or when damage is found
	end      context.CancelCauseFunc

	committing chan struct{} // a lock, held by the caller that is committing
	fileSize   int64         // at most the real size; guarded by committing

	mu      sync.Mutex
	waiting []*change // for the next commit
	methods map[nameID]*method

	reserving sync.Mutex
	reserved  map[durable.ID]bool
}

// Open opens the queue at path. If the file is missing or empty, it makes a new queue that
// only its owner can read. It checks every stored call's place in the file, so its time grows
// with their number, and it brings a file of an earlier release up to date.
func Open(path string) (*Engine, error) {
	e := &Engine{committing: make(chan struct{}, 1), methods: map[nameID]*method{}, reserved: map[durable.ID]bool{}}
	e.life, e.end = context.WithCancelCause(context.Background())
	err := guard(func() error { return e.open(path) })
	if err == nil {
		return e, nil
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrLocked
	}
	if e.db != nil {
		err = errors.Join(err, e.db.Close())
	}
	return nil, fmt.Errorf("boltqueue: open %s: %w", path, err)
}

// Close releases the file. Call it after the runner's Run has returned; a Run that is still
// going stops with an error.
func (e *Engine) Close() error {
	e.committing <- struct{}{}
	defer func() { <-e.committing }()
	// If this fails, as it may on a full disk, the file is as a crash would have left it.
	_ = e.update(func(tx *writeTx) error { tx.closing = true; return nil })
	e.end(bolterrors.ErrDatabaseNotOpen)
	return e.db.Close()
}

func (e *Engine) open(path string) error {
	fresh, err := inspect(path)
	if err != nil {
		return err
	}
	e.db, err = bolt.Open(path, ownerOnly, &bolt.Options{
		Timeout: lockWait, FreelistType: bolt.FreelistMapType, NoFreelistSync: true,
		OpenFile: func(name string, flag int, perm fs.FileMode) (file *os.File, err error) {
			e.file, err = os.OpenFile(name, flag, perm)
			return e.file, err
		},
	})
	if err != nil {
		return err
	}
	e.pageSize = e.db.Info().PageSize
	e.db.AllocSize = e.pageSize // bbolt's own growth reserves no disk, so makeRoom does the growing
	if fresh {
		if err := os.Chmod(path, ownerOnly); err != nil {
			return err
		}
		// A power cut must not lose the file's name. Not every system can sync a directory.
		if dir, err := os.Open(filepath.Dir(path)); err == nil {
			_ = dir.Sync()
			_ = dir.Close()
		}
	}
	if err := e.createBuckets(); err != nil {
		return err
	}
	if err := e.load(); err != nil {
		return err
	}
	if err := e.migrate(); err != nil {
		return err
	}
	return e.finishIndex()
}

// inspect checks the file without writing to it. A fresh file is one that nothing was ever
// committed to.
func inspect(path string) (fresh bool, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, nil
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, ErrNotQueue
	case info.Size() == 0:
		return true, nil
	}

	db, err := bolt.Open(path, ownerOnly, &bolt.Options{Timeout: lockWait, ReadOnly: true})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout), errors.Is(err, fs.ErrPermission):
		return false, err
	case errors.Is(err, bolterrors.ErrInvalid):
		return false, ErrNotQueue
	case err != nil:
		return false, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	defer db.Close()

	// The last holder may have grown the file while we waited for the lock.
	if info, err = os.Stat(path); err != nil {
		return false, err
	}
	err = db.View(func(tx *bolt.Tx) error {
		if info.Size() < tx.Size() {
			return damaged("it is cut short at %d of %d bytes", info.Size(), tx.Size())
		}
		if fresh = tx.ID() <= 1; fresh {
			return nil
		}
		if err := checkVersion(tx); err != nil {
			return err
		}
		return checkPages(tx)
	})
	return fresh, err
}
