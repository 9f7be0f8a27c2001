package queuetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// failAfter only bounds a test that is failing.
const failAfter = 2 * time.Minute

// Conformance checks what every engine promises. Each call of open gives an empty one.
func Conformance(t *testing.T, open func(*testing.T) durable.Engine) {
	for name, test := range map[string]func(*testing.T, durable.Engine){
		"keeps any bytes":                keepsAnyBytes,
		"lists in order of ID":           listsInOrder,
		"lets one writer win":            letsOneWriterWin,
		"counts by name and status":      countsByStatus,
		"peeks into a lane":              peeksIntoALane,
		"takes what is due, in order":    takesWhatIsDue,
		"gives an entry to one taker":    givesToOneTaker,
		"wakes lanes":                    wakesLanes,
		"pauses and resumes":             pausesAndResumes,
		"bounds a runner's workers":      boundsWorkers,
		"retries, fails and reruns":      retriesAndReruns,
		"keeps a finished call finished": finishedIsFinal,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

func keepsAnyBytes(t *testing.T, engine durable.Engine) {
	for _, want := range []durable.Entry{
		{Name: "example.com/包.Client.Send", Data: []byte("\x00\\u0000\xff"), Due: now(), Lane: math.MinInt64, Status: durable.Running},
		{Name: strings.Repeat("long", 256), Due: now(), Lane: math.MaxInt64, Status: durable.Canceled},
		{Name: `a'b"; --`, Data: bytes.Repeat([]byte{0xfe}, 9<<20), Status: durable.SetAside},
		{Name: "far", Data: []byte("x"), Due: now().AddDate(300, 0, 0), Status: durable.Pending},
	} {
		got := add(t, engine, want)
		assert.Equal(t, want.Name, got.Name)
		assert.Equal(t, want.Lane, got.Lane)
		assert.Equal(t, want.Status, got.Status)
		assert.True(t, bytes.Equal(want.Data, got.Data), "data of %s", want.Name)
		assert.True(t, want.Due.Equal(got.Due), "due %v, want %v", got.Due, want.Due)
	}
}

func listsInOrder(t *testing.T, engine durable.Engine) {
	var entries []durable.Entry
	for range 4 {
		entries = append(entries, add(t, engine, durable.Entry{Name: "a", Data: []byte("x")}))
	}
	page, err := engine.List(t.Context(), entries[1].ID, 2)
	require.NoError(t, err)
	assert.Equal(t, entries[1:3], page)

	require.NoError(t, engine.Delete(t.Context(), entries[3]))
	assert.Greater(t, add(t, engine, durable.Entry{Name: "a"}).ID, entries[3].ID, "an ID is never used twice")
}

func letsOneWriterWin(t *testing.T, engine durable.Engine) {
	entry := add(t, engine, durable.Entry{Name: "a", Due: now()})
	var wins atomic.Int32
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			mine := entry
			mine.Due = entry.Due.Add(time.Duration(i-4) * time.Hour)
			if err := engine.Update(t.Context(), mine); !errors.Is(err, durable.ErrConflict) && assert.NoError(t, err) {
				wins.Add(1)
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, 1, wins.Load())
	assert.ErrorIs(t, engine.Delete(t.Context(), entry), durable.ErrConflict)

	entry.Revision++
	require.NoError(t, engine.Delete(t.Context(), entry))
	assert.ErrorIs(t, engine.Update(t.Context(), entry), durable.ErrConflict, "an update must not bring it back")
}

func boundsWorkers(t *testing.T, engine durable.Engine) {
	const workers, calls = 3, 20
	started, gate := make(chan string, 2*calls), make(chan struct{})
	var busy atomic.Int32
	_, queue, results := runMailer(t, engine, workers, func(_ context.Context, to string, _ int) (Receipt, error) {
		assert.LessOrEqual(t, busy.Add(1), int32(workers))
		defer busy.Add(-1)
		started <- to
		<-gate
		return Receipt{}, nil
	})
	for i := range calls {
		_, err := queue.Send(t.Context(), strconv.Itoa(i), 0)
		require.NoError(t, err)
	}
	seen := map[string]bool{}
	for i := range calls {
		if i == workers {
			close(gate)
		}
		seen[Receive(t, started)] = true
	}
	assert.Len(t, seen, calls)
	for range calls {
		assert.NoError(t, Receive(t, results).Err)
	}
}

func retriesAndReruns(t *testing.T, engine durable.Engine) {
	runner, queue, results := runMailer(t, engine, 1, send)
	_, err := queue.Send(t.Context(), "a\x00da", 2)
	require.NoError(t, err)
	assert.Equal(t, retry.Result[Receipt]{Value: Receipt{To: "a\x00da"}, Attempts: 3}, Receive(t, results))

	id, err := queue.Send(t.Context(), "bob", retries+1)
	require.NoError(t, err)
	assert.ErrorIs(t, Receive(t, results).Err, retry.ErrExhausted)
	require.Eventually(t, func() bool { return runner.Rerun(t.Context(), id) == nil }, failAfter, time.Millisecond)
	assert.Equal(t, retries+1, Receive(t, results).Attempts)
}

func finishedIsFinal(t *testing.T, engine durable.Engine) {
	stalled, resume := make(chan struct{}, 1), make(chan struct{})
	runner, queue, results := runMailer(t, engine, 1, func(ctx context.Context, to string, failures int) (Receipt, error) {
		if to == "stalls" {
			stalled <- struct{}{}
			<-resume
		}
		return send(ctx, to, failures)
	})
	id, err := queue.Send(t.Context(), "stalls", 1)
	require.NoError(t, err)
	Receive(t, stalled)
	require.NoError(t, engine.Delete(t.Context(), get(t, engine, id)), "as another worker that finished it would")
	close(resume)

	_, err = queue.Send(t.Context(), "next", 0) // for the only worker, once it is free
	require.NoError(t, err)
	assert.Equal(t, "next", Receive(t, results).Value.To)
	_, err = runner.Get(t.Context(), id)
	assert.ErrorIs(t, err, durable.ErrNotFound)
}

func now() time.Time { return time.Now().Truncate(time.Microsecond) }

func add(t *testing.T, engine durable.Engine, e durable.Entry) durable.Entry {
	t.Helper()
	e.Status = cmp.Or(e.Status, durable.Pending)
	id, err := engine.Add(t.Context(), e)
	require.NoError(t, err)
	return get(t, engine, id)
}

func get(t *testing.T, engine durable.Engine, id durable.ID) durable.Entry {
	t.Helper()
	page, err := engine.List(t.Context(), id, 1)
	require.NoError(t, err)
	require.Len(t, page, 1)
	require.Equal(t, id, page[0].ID)
	return page[0]
}

func runMailer(t *testing.T, engine durable.Engine, workers int, mailer MailerFunc) (*durable.Runner, *MailerQueue, <-chan retry.Result[Receipt]) {
	results := make(chan retry.Result[Receipt], 64)
	client, err := NewMailerWrapper(mailer, wrap.WithoutLimits())
	require.NoError(t, err)
	runner := durable.New(engine, durable.WithWorkers(workers))
	queue, err := NewMailerQueue(client, runner, MailerCallbacks{
		Send: func(_ context.Context, _ durable.Call[MailerSendArgs], res retry.Result[Receipt]) error {
			results <- res
			return nil
		},
	})
	require.NoError(t, err)
	Background(t, runner.Run)
	return runner, queue, results
}

// Background calls run until stop is called or the test ends, and expects no error from it.
func Background(tb testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(tb.Context())
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(tb, run(ctx)) })
	stop = func() {
		cancel()
		wg.Wait()
	}
	tb.Cleanup(stop)
	return stop
}

// Receive returns the next value from c, or fails the test if none comes.
func Receive[T any](tb testing.TB, c <-chan T) (v T) {
	tb.Helper()
	select {
	case v = <-c:
	case <-time.After(failAfter):
		tb.Fatal("timed out")
	}
	return v
}
