package boltqueue_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/retry"
)

// The first release wrote this file at the start of a synctest bubble, and was killed while it
// ran a call. Under a limit of one an hour, it had put 50 calls off by up to 50 hours.
const oldBacklog = "testdata/v1-backlog.db.gz"

func TestBacklogInFormat1OpensWholeAndRunsNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Minute)
		var want, sent []string
		for i := range 50 {
			want = append(want, fmt.Sprint("scattered ", i))
		}
		results := map[string]error{}
		runFixture(t, unzip(t, oldBacklog), func(_ context.Context, to string, _ int) (queuetest.Receipt, error) {
			sent = append(sent, to)
			return queuetest.Receipt{}, nil
		}, func(_ context.Context, call durable.Call[queuetest.MailerSendArgs], res retry.Result[queuetest.Receipt]) error {
			assert.True(t, strings.HasPrefix("key of "+call.Args.To, call.Key))
			results[call.Args.To] = res.Err
			return nil
		}, func(queue *queuetest.MailerQueue, runner *durable.Runner) {
			counts, err := runner.Counts(t.Context())
			require.NoError(t, err)
			assert.Equal(t, []durable.Count{{Name: "mail.send", Calls: map[durable.Status]int{
				durable.Pending: 54, durable.Canceled: 1, durable.Failed: 1, durable.SetAside: 1,
			}}}, counts)
			id, err := queue.Send(retry.WithIdempotencyKey(t.Context(), "key of new"), "new", 0)
			require.NoError(t, err)
			assert.EqualValues(t, 60, id, "59 was used and deleted")
		})

		large := "large " + strings.Repeat("x", 20000)
		assert.ElementsMatch(t, append([]string{"running", "pending", large, "new"}, want...), sent, "and not the one that is backing off")
		assert.Equal(t, want, slices.DeleteFunc(sent, func(to string) bool { return !strings.HasPrefix(to, "scattered") }))
		assert.Len(t, results, 55)
		assert.ErrorIs(t, results["canceled"], durable.ErrCanceled)
	})
}

func TestMigrationSurvivesKills(t *testing.T) {
	if testing.Short() {
		t.Skip("kills processes")
	}
	const stored, first, copies = 57, 60, 20_000
	path := unzip(t, oldBacklog)
	var value []byte
	editRaw(t, path, func(tx *bolt.Tx) error {
		calls, due := tx.Bucket([]byte("calls")), tx.Bucket([]byte("due/mail.send"))
		value = bytes.Clone(calls.Get(binary.BigEndian.AppendUint64(nil, 57)))
		for id := range uint64(copies) {
			key := binary.BigEndian.AppendUint64(nil, first+id)
			require.NoError(t, calls.Put(key, value))
			require.NoError(t, due.Put(slices.Concat(value[8:16], key), nil))
		}
		return calls.SetSequence(first + copies)
	})

	halfway := 0
	for delay, left := time.Millisecond, stored+copies; left > 0; delay += delay / 2 {
		cmd := exec.Command(os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), pathVariable+"="+path), os.Stderr
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		_, _ = stdout.Read(make([]byte, 1))
		time.Sleep(delay)
		_ = cmd.Process.Kill() // it may have finished
		_ = cmd.Wait()
		require.Less(t, cmd.ProcessState.ExitCode(), 1)
		if left = oldCalls(t, path); left > 0 && left < stored+copies {
			halfway++
		}
	}
	assert.Positive(t, halfway)

	engine := open(t, path)
	entries, err := engine.List(t.Context(), 0, 2*copies)
	require.NoError(t, err)
	require.Len(t, entries, stored+copies)
	last := entries[len(entries)-1]
	assert.True(t, bytes.HasSuffix(value, append([]byte(last.Name), last.Data...)))
	listed, err := engine.Peek(t.Context(), last.Name, last.Lane, 2*copies)
	require.NoError(t, err)
	assert.Len(t, listed, 52+copies, "with the calls that were pending")
}

func oldCalls(t *testing.T, path string) (n int) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true})
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.View(func(tx *bolt.Tx) error {
		if calls := tx.Bucket([]byte("calls")); calls != nil {
			n = calls.Stats().KeyN
		}
		return nil
	}))
	return n
}
