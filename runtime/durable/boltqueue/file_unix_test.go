//go:build unix

package boltqueue_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestOnlyItsOwnerCanReadANewQueue(t *testing.T) {
	missing, empty := tempPath(t), tempPath(t)
	require.NoError(t, os.WriteFile(empty, nil, 0o644))
	for _, path := range []string{missing, empty} {
		open(t, path)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
}

// limitFileSize reports whether the test should go on. The limit is the whole process's, so
// the test runs again in one of its own.
func limitFileSize(t *testing.T, bytes uint64) bool {
	if testing.Short() {
		t.Skip("fills a file in another process")
	}
	const child = "RETRYGEN_FULL_DISK"
	if os.Getenv(child) != "" {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: bytes, Max: bytes}))
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), child+"=1")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	return false
}

func TestFullDiskLosesNothingAccepted(t *testing.T) {
	if !limitFileSize(t, 1<<20) {
		return
	}
	path := tempPath(t)
	engine := open(t, path)
	queue, _ := newQueue(t, engine, nil)
	var accepted atomic.Int64
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for {
				if _, err := queue.Send(t.Context(), "ada", 0); err != nil {
					assert.ErrorContains(t, err, "file too large")
					return
				}
				accepted.Add(1)
			}
		})
	}
	wg.Wait()
	require.NoError(t, engine.Close())
	require.Greater(t, accepted.Load(), int64(100))

	// With the disk still full, the queue drains and has room again.
	engine = open(t, path)
	done := make(chan durable.ID)
	queue, runner := newQueue(t, engine, func(id durable.ID) { done <- id })
	stop := queuetest.Background(t, runner.Run)
	seen := map[durable.ID]bool{}
	for range accepted.Load() {
		seen[queuetest.Receive(t, done)] = true
	}
	stop()
	assert.Len(t, seen, int(accepted.Load()))
	left, err := engine.List(t.Context(), 0, 1)
	require.NoError(t, err)
	assert.Empty(t, left, "a refused call must not be stored")
	_, err = queue.Send(t.Context(), "ada", 0)
	assert.NoError(t, err)
}

// Here each call fails once with a long error, and has a result as large as itself.
func TestFullFileDrainsWhateverItHolds(t *testing.T) {
	if !limitFileSize(t, 1<<20) {
		return
	}
	for _, size := range []int{300, 20_000, 250_000} {
		synctest.Test(t, func(t *testing.T) {
			client, err := queuetest.NewMailerWrapper(queuetest.MailerFunc(func(ctx context.Context, to string, _ int) (queuetest.Receipt, error) {
				if retry.AttemptNumber(ctx) == 1 {
					return queuetest.Receipt{}, errors.New(strings.Repeat("busy", 500))
				}
				return queuetest.Receipt{To: to}, nil
			}), wrap.WithoutLimits())
			require.NoError(t, err)
			var accepted, done atomic.Int64
			runner := durable.New(open(t, tempPath(t)))
			queue, err := queuetest.NewMailerQueue(client, runner, queuetest.MailerCallbacks{
				Send: func(_ context.Context, _ durable.Call[queuetest.MailerSendArgs], res retry.Result[queuetest.Receipt]) error {
					done.Add(1)
					return res.Err
				},
			})
			require.NoError(t, err)
			for n := size; n >= 100; {
				if _, err := queue.Send(t.Context(), strings.Repeat("x", n), 0); err == nil {
					accepted.Add(1)
				} else {
					n /= 3
				}
			}
			require.Greater(t, accepted.Load(), int64(1))

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			require.NoError(t, runner.Run(ctx))
			assert.Equal(t, accepted.Load(), done.Load(), "calls of %d bytes", size)
			_, err = queue.Send(t.Context(), strings.Repeat("x", size), 0)
			assert.NoError(t, err, "there is room again")
		})
	}
}
