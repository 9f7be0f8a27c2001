package boltqueue_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/wrap"
)

var damages = flag.Int("damages", 25, "how many files TestDamageIsNeverSilent damages in each way")

// accountFor runs a queue, and returns how many calls were sent or are set aside.
func accountFor(t *testing.T, engine durable.Engine) (calls int, err error) {
	var sent atomic.Int32
	client, err := queuetest.NewMailerWrapper(queuetest.MailerFunc(func(_ context.Context, to string, _ int) (queuetest.Receipt, error) {
		assert.Equal(t, payload, to)
		sent.Add(1)
		return queuetest.Receipt{}, nil
	}), wrap.WithoutLimits())
	require.NoError(t, err)
	runner := durable.New(engine, durable.WithWorkers(128), durable.WithLogger(slog.New(slog.DiscardHandler)))
	_, err = queuetest.NewMailerQueue(client, runner, queuetest.MailerCallbacks{})
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := runner.Run(ctx); err != nil {
		return 0, err
	}
	counts, err := runner.Counts(t.Context())
	for _, count := range counts {
		calls += count.Calls[durable.SetAside]
	}
	return calls + int(sent.Load()), err
}

func TestDamageIsNeverSilent(t *testing.T) {
	if testing.Short() {
		t.Skip("runs many queues")
	}
	const calls, sector = 120, 512
	var whole []byte
	synctest.Test(t, func(t *testing.T) {
		path := tempPath(t)
		engine := open(t, path)
		queue, _ := newQueue(t, engine, nil)
		for range calls {
			_, err := queue.Send(t.Context(), payload, 0)
			require.NoError(t, err)
		}
		require.NoError(t, engine.Close())
		whole = read(t, path)
	})
	used := len(bytes.TrimRight(whole, "\x00"))

	for name, damage := range map[string]func(*rand.Rand, []byte){
		"zeroed sector": func(r *rand.Rand, file []byte) { clear(file[r.IntN(used/sector)*sector:][:sector]) },
		"flipped bit":   func(r *rand.Rand, file []byte) { file[r.IntN(used)] ^= 1 << r.IntN(8) },
		"flipped bit near the top of a page": func(r *rand.Rand, file []byte) {
			file[r.IntN(used)&^(os.Getpagesize()-1)+r.IntN(80)] ^= 1 << r.IntN(8)
		},
	} {
		for seed := range uint64(*damages) {
			file := bytes.Clone(whole)
			damage(rand.New(rand.NewPCG(seed, 0)), file)
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					path := tempPath(t)
					require.NoError(t, os.WriteFile(path, file, 0o600))
					engine, err := boltqueue.Open(path)
					found := 0
					if err == nil {
						defer engine.Close()
						found, err = accountFor(t, engine)
					}
					if !errors.Is(err, boltqueue.ErrDamaged) && !errors.Is(err, boltqueue.ErrNotQueue) {
						require.NoError(t, err)
						assert.Equal(t, calls, found)
					}
				})
			})
		}
	}
}

func TestDamageWhileOpenStopsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempPath(t)
		engine := open(t, path)
		queue, _ := newQueue(t, engine, nil)
		for range 20 {
			_, err := queue.Send(t.Context(), payload, 0)
			require.NoError(t, err)
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		require.NoError(t, err)
		defer file.Close()
		_, err = file.WriteAt(make([]byte, 64<<10), 2*int64(os.Getpagesize()))
		require.NoError(t, err)

		_, err = accountFor(t, engine)
		assert.ErrorIs(t, err, boltqueue.ErrDamaged)
		_, err = queue.Send(t.Context(), payload, 0)
		assert.ErrorIs(t, err, boltqueue.ErrDamaged)
	})
}
