package boltqueue_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
)

// makeQueue leaves a closed queue with calls 1 to 3, all due.
func makeQueue(t *testing.T, path string) {
	engine := open(t, path)
	entry := durable.Entry{Name: "a", Lane: 2, Status: durable.Pending, Data: bytes.Repeat([]byte("x"), 20000), Due: time.Unix(1, 0)}
	for range 3 {
		var err error
		entry.ID, err = engine.Add(t.Context(), entry)
		require.NoError(t, err)
	}
	require.NoError(t, engine.Update(t.Context(), entry), "which puts them in the index")
	require.NoError(t, engine.Close())
}

func editRaw(t *testing.T, path string, edit func(*bolt.Tx) error) {
	db, err := bolt.Open(path, 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(edit))
	require.NoError(t, db.Close())
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestRefusedFileIsLeftUntouched(t *testing.T) {
	cutTo := func(size int) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			makeQueue(t, path)
			require.NoError(t, os.Truncate(path, int64(size)))
		}
	}
	for name, c := range map[string]struct {
		make func(t *testing.T, path string)
		want error
	}{
		"held": {func(t *testing.T, path string) { open(t, path) }, boltqueue.ErrLocked},
		"short text": {func(t *testing.T, path string) {
			require.NoError(t, os.WriteFile(path, []byte("notes"), 0o600))
		}, boltqueue.ErrNotQueue},
		"long text": {func(t *testing.T, path string) {
			require.NoError(t, os.WriteFile(path, bytes.Repeat([]byte("notes"), 1<<16), 0o600))
		}, boltqueue.ErrNotQueue},
		"another program's bbolt file": {func(t *testing.T, path string) {
			editRaw(t, path, func(tx *bolt.Tx) error { _, err := tx.CreateBucket([]byte("calls")); return err })
		}, boltqueue.ErrNotQueue},
		"newer": {func(t *testing.T, path string) {
			makeQueue(t, path)
			editRaw(t, path, func(tx *bolt.Tx) error { return tx.Bucket([]byte("retrygen")).Put([]byte("version"), []byte("3")) })
		}, boltqueue.ErrNewer},
		"a call is gone": {func(t *testing.T, path string) {
			makeQueue(t, path)
			editRaw(t, path, func(tx *bolt.Tx) error {
				return tx.Bucket([]byte("entries")).Delete(binary.BigEndian.AppendUint64(nil, 2))
			})
		}, boltqueue.ErrDamaged},
		"cut to one page":   {cutTo(os.Getpagesize()), boltqueue.ErrDamaged},
		"cut to four pages": {cutTo(4 * os.Getpagesize()), boltqueue.ErrDamaged},
		"zeroed": {func(t *testing.T, path string) {
			makeQueue(t, path)
			data := read(t, path)
			clear(data[2*os.Getpagesize():])
			require.NoError(t, os.WriteFile(path, data, 0o600))
		}, boltqueue.ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			c.make(t, path)
			before := read(t, path)
			for range 2 { // the first must leave no lock behind
				_, err := boltqueue.Open(path)
				assert.ErrorIs(t, err, c.want)
				assert.ErrorContains(t, err, path)
			}
			assert.True(t, bytes.Equal(before, read(t, path)))
		})
	}
	_, err := boltqueue.Open(t.TempDir())
	assert.ErrorIs(t, err, boltqueue.ErrNotQueue)
}

func TestOpensAFileWhoseMakerWasKilled(t *testing.T) {
	path := tempPath(t)
	db, err := bolt.Open(path, 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	makeQueue(t, path)
}

// takeAll returns the IDs of the due entries in makeQueue's lane.
func takeAll(t *testing.T, engine durable.Engine) (ids []durable.ID) {
	for {
		entry, _, err := engine.Take(t.Context(), "a", 2)
		require.NoError(t, err)
		if entry.ID == 0 {
			return ids
		}
		ids = append(ids, entry.ID)
	}
}

func TestEntryWithADamagedHeaderIsSetAside(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"junk":     func([]byte) []byte { return []byte("junk") },
		"name":     func(v []byte) []byte { v[1] ^= 1; return v },
		"due time": func(v []byte) []byte { v[18] ^= 1; return v },
		"status":   func(v []byte) []byte { v[32] ^= 2; return v },
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			makeQueue(t, path)
			editRaw(t, path, func(tx *bolt.Tx) error {
				entries, key := tx.Bucket([]byte("entries")), binary.BigEndian.AppendUint64(nil, 2)
				return entries.Put(key, damage(bytes.Clone(entries.Get(key))))
			})
			engine := open(t, path)
			assert.Equal(t, []durable.ID{1, 3}, takeAll(t, engine))

			runner := durable.New(engine)
			stopped, err := runner.ListStopped(t.Context(), "", 8)
			require.NoError(t, err)
			assert.Equal(t, []durable.Info{{ID: 2, Status: durable.SetAside, Reason: "the stored call is damaged"}}, stopped)
			assert.NoError(t, runner.Delete(t.Context(), 2))
		})
	}
}

func TestDamagedIndexIsMadeAnew(t *testing.T) {
	const calls = 7000 // several batches
	path := tempPath(t)
	engine := open(t, path)
	share(t, calls, 500, func() error {
		_, err := engine.Add(t.Context(), durable.Entry{Name: "a", Lane: 2, Due: time.Unix(1, 0)})
		return err
	})
	require.NoError(t, engine.Close())
	editRaw(t, path, func(tx *bolt.Tx) error {
		c := tx.Bucket([]byte("lanes")).Cursor()
		c.First()
		return c.Delete()
	})
	listed, err := open(t, path).Peek(t.Context(), "a", 2, 2*calls)
	require.NoError(t, err)
	assert.Len(t, listed, calls)
}

func TestLaneKeepsItsOrderHoweverMuchIsIndexed(t *testing.T) {
	engine := open(t, tempPath(t))
	random := rand.New(rand.NewPCG(1, 2))
	var want []durable.Entry
	for range 100 {
		entry := durable.Entry{Name: "a", Lane: durable.Lane(2 + random.IntN(2)), Status: durable.Pending, Data: []byte("x"), Due: time.Unix(1+random.Int64N(20), 0)}
		var err error
		entry.ID, err = engine.Add(t.Context(), entry)
		require.NoError(t, err)
		if entry.Lane == 2 {
			want = append(want, entry)
		}
		slices.SortStableFunc(want, func(a, b durable.Entry) int { return a.Due.Compare(b.Due) })
		got, err := engine.Peek(t.Context(), "a", 2, 100)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestPauseOutlastsARestart(t *testing.T) {
	path := tempPath(t)
	engine := open(t, path)
	require.NoError(t, engine.SetPaused(t.Context(), "a", true))
	require.NoError(t, engine.Close())
	makeQueue(t, path)

	engine = open(t, path)
	assert.Empty(t, takeAll(t, engine))
	require.NoError(t, engine.SetPaused(t.Context(), "a", false))
	assert.Len(t, takeAll(t, engine), 3)
}

func TestReopensAfterMuchWasFreed(t *testing.T) {
	path := tempPath(t)
	engine := open(t, path)
	big, err := engine.Add(t.Context(), durable.Entry{Name: "a", Data: make([]byte, 3000*os.Getpagesize())})
	require.NoError(t, err)
	require.NoError(t, engine.Delete(t.Context(), durable.Entry{ID: big}))
	for range 3 {
		_, err = engine.Add(t.Context(), durable.Entry{Name: "a"})
		require.NoError(t, err)
	}
	require.NoError(t, engine.Close())

	size := len(read(t, path))
	engine = open(t, path)
	_, err = engine.Add(t.Context(), durable.Entry{Name: "a", Data: make([]byte, 2900*os.Getpagesize())})
	require.NoError(t, err)
	assert.Len(t, read(t, path), size, "the free pages must be found again")
}

func TestDamagedFileThatListsNoFreePagesIsRefused(t *testing.T) {
	for name, damage := range map[string]func(page []byte){
		"zeroed":       func(page []byte) { clear(page) },
		"out of order": func(page []byte) { page[bytes.Index(page, []byte("\x00\x00\x00\x00\x00\x00\x00\x02key"))] = 1 },
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			require.NoError(t, open(t, path).Close())
			var root, size int
			editRaw(t, path, func(tx *bolt.Tx) error {
				for id := range uint64(4) {
					require.NoError(t, tx.Bucket([]byte("entries")).Put(binary.BigEndian.AppendUint64(nil, id), bytes.Repeat([]byte("key"), tx.DB().Info().PageSize/20)))
				}
				return nil
			})
			editRaw(t, path, func(tx *bolt.Tx) error {
				tx.DB().NoFreelistSync = true // as after a crash
				root, size = int(tx.Bucket([]byte("entries")).Root()), tx.DB().Info().PageSize
				return nil
			})
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			damage(data[root*size:][:size])
			require.NoError(t, os.WriteFile(path, data, 0o600))
			_, err = boltqueue.Open(path)
			assert.ErrorIs(t, err, boltqueue.ErrDamaged)
		})
	}
}
