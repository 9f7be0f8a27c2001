package queuetest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

const journalVariable = "RETRYGEN_DRILL_JOURNAL"

// An event is a line in the journal that a drill's processes share. Each is one write, which
// a kill does not undo.
type event struct {
	Kind     string // "accepted", "attempt" or "callback"
	To       string // names the call
	Failures int
	Key      string
	Number   int // of the attempt, or of attempts
	OK       bool
	At       time.Time
}

var errRefused = errors.New("mailbox busy")

// send fails a call's first attempts.
func send(ctx context.Context, to string, failures int) (Receipt, error) {
	if retry.AttemptNumber(ctx) <= failures {
		return Receipt{}, errRefused
	}
	return Receipt{To: to}, nil
}

type worker struct {
	journal *os.File
	latency time.Duration // of an attempt
	runner  *durable.Runner
	queue   *MailerQueue
}

func newWorker(journal string, engine durable.Engine, limits wrap.Option) (*worker, error) {
	file, err := os.OpenFile(journal, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	w := &worker{journal: file, runner: durable.New(engine, durable.WithLogger(slog.New(slog.DiscardHandler)))}
	client, err := NewMailerWrapper(w, limits)
	if err != nil {
		return nil, err
	}
	w.queue, err = NewMailerQueue(client, w.runner, MailerCallbacks{Send: w.sent})
	return w, err
}

func (w *worker) Send(ctx context.Context, to string, failures int) (Receipt, error) {
	w.note(event{Kind: "attempt", To: to, Key: retry.IdempotencyKey(ctx), Number: retry.AttemptNumber(ctx)})
	time.Sleep(w.latency)
	return send(ctx, to, failures)
}

func (w *worker) sent(_ context.Context, call durable.Call[MailerSendArgs], res retry.Result[Receipt]) error {
	ok := res.Err == nil && res.Value.To == call.Args.To
	w.note(event{Kind: "callback", To: call.Args.To, Key: call.Key, Number: res.Attempts, OK: ok})
	return nil
}

// note takes a while, so that kills land in attempts and callbacks too.
func (w *worker) note(e event) {
	e.At = time.Now()
	line, _ := json.Marshal(e)
	// A kill can cut a write short at the edge of a page; the first newline ends such a line.
	if _, err := fmt.Fprintf(w.journal, "\n%s\n", line); err != nil {
		panic(err)
	}
	time.Sleep(rand.N(10 * time.Millisecond))
}

// IsWorker reports whether a [Drill] started this process, whose TestMain must then call [Work].
func IsWorker() bool { return os.Getenv(journalVariable) != "" }

// Work queues calls, up to the given number, and runs calls until the process is killed.
// Each attempt takes at least the latency.
func Work(engine durable.Engine, limits wrap.Option, calls int, latency time.Duration) error {
	w, err := newWorker(os.Getenv(journalVariable), engine, limits)
	if err != nil {
		return err
	}
	w.latency = latency
	failed := make(chan error)
	go func() { failed <- w.runner.Run(context.Background()) }()
	for i := range calls {
		accepted := event{Kind: "accepted", To: fmt.Sprintf("%x", rand.Uint64()), Failures: i % (retries + 2)}
		if _, err := w.queue.Send(context.Background(), accepted.To, accepted.Failures); err != nil {
			return err
		}
		w.note(accepted)
		if i == 0 {
			fmt.Println("working")
		}
	}
	return <-failed
}

// A Drill starts and kills worker processes, and then checks what became of their calls.
type Drill struct {
	t       *testing.T
	env     []string
	journal string
}

// NewDrill returns a drill whose workers get these environment variables.
func NewDrill(t *testing.T, env ...string) *Drill {
	journal := filepath.Join(t.TempDir(), "journal")
	require.NoError(t, os.WriteFile(journal, nil, 0o600))
	return &Drill{t: t, journal: journal, env: slices.Concat(os.Environ(), env, []string{journalVariable + "=" + journal})}
}

// Start starts a worker. Working blocks until it has had a call accepted.
func (d *Drill) Start() (working, kill func()) {
	cmd := exec.Command(os.Args[0])
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = d.env, &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(d.t, err)
	require.NoError(d.t, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // one that has died by itself has said why
		_ = cmd.Wait()
		assert.NotRegexp(d.t, "worker failed|panic|DATA RACE", stderr.String())
	})
	d.t.Cleanup(kill)
	return func() {
		_, err := stdout.Read(make([]byte, 1))
		require.NoError(d.t, err, "the worker ended")
	}, kill
}

// Finish runs what the killed workers left, and checks every promise made of a queued call.
// It returns when each attempt was made, in order.
func (d *Drill) Finish(engine durable.Engine, limits wrap.Option) []time.Time {
	t := d.t
	w, err := newWorker(d.journal, engine, limits)
	require.NoError(t, err)
	defer w.journal.Close()
	stop := Background(t, w.runner.Run)
	setAside := 0
	for deadline, busy := time.Now().Add(failAfter), true; busy; time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "calls are still unfinished")
		busy = false
		for call, err := range w.runner.List(t.Context()) {
			require.NoError(t, err)
			busy = busy || call.Status != durable.Failed
			if call.Status == durable.SetAside {
				setAside++
				require.Contains(t, call.Reason, "crashes in a row")
				require.NoError(t, w.runner.Rerun(t.Context(), call.ID))
			}
		}
	}
	stop()

	var attempts []time.Time
	var total tally
	for _, events := range d.readJournal() {
		attempts = append(attempts, total.check(t, events)...)
	}
	require.Positive(t, total.accepted)
	t.Logf("%d calls accepted, %d attempts, %d of them repeated after a kill, %d callbacks repeated, %d calls set aside and rerun",
		total.accepted, len(attempts), total.attemptsAgain, total.callbacksAgain, setAside)
	slices.SortFunc(attempts, time.Time.Compare)
	return attempts
}

// readJournal returns the events of each call.
func (d *Drill) readJournal() map[string][]event {
	data, err := os.ReadFile(d.journal)
	require.NoError(d.t, err)
	calls := map[string][]event{}
	for line := range bytes.Lines(data) {
		if e := (event{}); json.Unmarshal(line, &e) == nil {
			calls[e.To] = append(calls[e.To], e)
		}
	}
	return calls
}

type tally struct{ accepted, attemptsAgain, callbacksAgain int }

// check checks the events of one call, and returns when its attempts were made.
func (n *tally) check(t *testing.T, events []event) (attempts []time.Time) {
	var accepted, attempt, callback event
	keys := map[string]bool{}
	for _, e := range events {
		switch e.Kind {
		case "accepted":
			accepted = e
			continue
		case "attempt":
			assert.Zero(t, callback, "sent again after its callback: %+v", events)
			if e.Number == attempt.Number {
				n.attemptsAgain++
			} else {
				assert.Equal(t, attempt.Number+1, e.Number, "the count must carry over: %+v", events)
				assert.GreaterOrEqual(t, e.At.Sub(attempt.At), backoff, "the due time must carry over: %+v", events)
			}
			attempt, attempts = e, append(attempts, e.At)
		case "callback":
			if callback.Kind != "" {
				n.callbacksAgain++
			}
			callback = e
		}
		keys[e.Key] = true
	}
	assert.NotZero(t, callback, "lost: %+v", events)
	assert.Len(t, keys, 1, "%+v", events)
	assert.NotContains(t, keys, "")
	if accepted.Kind != "" { // else the kill came before the worker could note it
		n.accepted++
		assert.Equal(t, min(accepted.Failures, retries)+1, callback.Number, "%+v", events)
		assert.Equal(t, accepted.Failures <= retries, callback.OK, "%+v", events)
	}
	return attempts
}
