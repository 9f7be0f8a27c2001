package queuetest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
)

func countsByStatus(t *testing.T, engine durable.Engine) {
	var entries []durable.Entry
	for _, name := range []string{"a", "a", "a", "a", "b", "gone"} {
		entries = append(entries, add(t, engine, durable.Entry{Name: name, Due: now()}))
	}
	entries[0].Status = durable.Failed
	require.NoError(t, engine.Update(t.Context(), entries[0]))
	require.ErrorIs(t, engine.Update(t.Context(), entries[0]), durable.ErrConflict)
	require.NoError(t, engine.Update(t.Context(), entries[1]))
	require.NoError(t, engine.Delete(t.Context(), entries[2]))
	require.NoError(t, engine.Delete(t.Context(), entries[5]))
	require.NoError(t, engine.SetPaused(t.Context(), "empty", true))

	counts, err := engine.Counts(t.Context())
	require.NoError(t, err)
	for i := range counts {
		if len(counts[i].Calls) == 0 {
			counts[i].Calls = nil
		}
	}
	assert.ElementsMatch(t, []durable.Count{
		{Name: "a", Calls: map[durable.Status]int{durable.Pending: 2, durable.Failed: 1}},
		{Name: "b", Calls: map[durable.Status]int{durable.Pending: 1}},
		{Name: "empty", Paused: true},
	}, counts)
}

func peeksIntoALane(t *testing.T, engine durable.Engine) {
	var want []durable.Entry
	for _, due := range []time.Time{now().Add(time.Hour), now(), now().Add(2 * time.Hour)} {
		want = append(want, add(t, engine, durable.Entry{Name: "a", Lane: 1, Due: due}))
	}
	add(t, engine, durable.Entry{Name: "b", Lane: 1, Due: now()})
	neverDue := []durable.Entry{add(t, engine, durable.Entry{Name: "a"}), add(t, engine, durable.Entry{Name: "a"})}

	got, err := engine.Peek(t.Context(), "a", 1, 2)
	require.NoError(t, err)
	assert.Equal(t, []durable.Entry{want[1], want[0]}, got)
	got, err = engine.Peek(t.Context(), "a", 0, 8)
	require.NoError(t, err)
	assert.Equal(t, neverDue, got)
}

// watch watches the name "a". Its result waits until a lane is woken, for a time that has come.
func watch(t *testing.T, engine durable.Engine) (woken func(durable.Lane)) {
	var mu sync.Mutex
	wakes := map[durable.Lane]time.Time{}
	Background(t, func(ctx context.Context) error {
		return engine.Watch(ctx, []string{"a"}, func(name string, lane durable.Lane, at time.Time) {
			assert.Equal(t, "a", name)
			mu.Lock()
			defer mu.Unlock()
			if earlier, ok := wakes[lane]; !ok || at.Before(earlier) {
				wakes[lane] = at
			}
		})
	})
	return func(lane durable.Lane) {
		t.Helper()
		require.Eventually(t, func() bool {
			mu.Lock()
			defer mu.Unlock()
			at, ok := wakes[lane]
			if ok = ok && !at.IsZero() && time.Until(at) <= 0; ok {
				delete(wakes, lane)
			}
			return ok
		}, failAfter, time.Millisecond, "lane %d", lane)
	}
}

func take(t *testing.T, engine durable.Engine, lane durable.Lane) (durable.Entry, time.Time) {
	t.Helper()
	entry, next, err := engine.Take(t.Context(), "a", lane)
	assert.NoError(t, err)
	return entry, next
}

func takesWhatIsDue(t *testing.T, engine durable.Engine) {
	const lane = -7
	start := now()
	add(t, engine, durable.Entry{Name: "other", Lane: lane, Due: start.Add(-time.Hour)})
	add(t, engine, durable.Entry{Name: "a", Lane: 8, Due: start.Add(-time.Hour)})
	add(t, engine, durable.Entry{Name: "a", Lane: lane})
	distant := add(t, engine, durable.Entry{Name: "a", Lane: lane, Due: start.Add(time.Hour)})
	second := add(t, engine, durable.Entry{Name: "a", Lane: lane, Due: start.Add(-time.Second), Data: []byte("x")})
	first := add(t, engine, durable.Entry{Name: "a", Lane: lane, Due: start.Add(-time.Minute)})
	watch(t, engine)(lane)

	got, next := take(t, engine, lane)
	assert.Equal(t, first, got)
	assert.WithinRange(t, next, first.Due, time.Now(), "another is due")
	require.NoError(t, engine.Update(t.Context(), first))
	got, _ = take(t, engine, lane)
	assert.Equal(t, second, got, "the first is reserved, even after an update")
	got, next = take(t, engine, lane)
	assert.Zero(t, got.ID)
	assert.WithinRange(t, next, start, time.Now().Add(time.Minute), "what is reserved may come back")

	require.NoError(t, engine.Delete(t.Context(), second))
	require.NoError(t, engine.Release(t.Context(), second.ID))
	require.NoError(t, engine.Release(t.Context(), first.ID))
	got, next = take(t, engine, lane)
	assert.Equal(t, first.ID, got.ID)
	assert.EqualValues(t, 1, got.Revision)
	assert.WithinRange(t, next, start, distant.Due)

	require.NoError(t, engine.Delete(t.Context(), got))
	got, next = take(t, engine, lane)
	assert.Zero(t, got.ID)
	assert.WithinDuration(t, distant.Due, next, 0)
	require.NoError(t, engine.Delete(t.Context(), distant))
	_, next = take(t, engine, lane)
	assert.Zero(t, next)
}

func givesToOneTaker(t *testing.T, engine durable.Engine) {
	const calls = 40
	var want, got []durable.ID
	for range calls {
		want = append(want, add(t, engine, durable.Entry{Name: "a", Lane: 2, Due: now().Add(-time.Minute)}).ID)
	}
	watch(t, engine)(2)
	var mu sync.Mutex
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for entry, _ := take(t, engine, 2); entry.ID != 0; entry, _ = take(t, engine, 2) {
				mu.Lock()
				got = append(got, entry.ID)
				mu.Unlock()
				assert.NoError(t, engine.Delete(t.Context(), entry))
				assert.NoError(t, engine.Release(t.Context(), entry.ID))
			}
		})
	}
	wg.Wait()
	assert.ElementsMatch(t, want, got)
}

func wakesLanes(t *testing.T, engine durable.Engine) {
	add(t, engine, durable.Entry{Name: "other", Lane: 9, Due: now()})
	never := add(t, engine, durable.Entry{Name: "a", Lane: 2})
	distant := add(t, engine, durable.Entry{Name: "a", Lane: 3, Due: now().Add(time.Hour)})
	add(t, engine, durable.Entry{Name: "a", Lane: -1, Due: now().AddDate(-1, 0, 0)})
	add(t, engine, durable.Entry{Name: "a", Lane: 4, Due: now().Add(300 * time.Millisecond)})
	woken := watch(t, engine)
	woken(-1)
	woken(4)

	add(t, engine, durable.Entry{Name: "a", Lane: 5, Due: now()})
	woken(5)
	distant.Lane = 6
	for _, entry := range []durable.Entry{never, distant} {
		entry.Due = now()
		require.NoError(t, engine.Update(t.Context(), entry))
		woken(entry.Lane)
	}
}

func pausesAndResumes(t *testing.T, engine durable.Engine) {
	runner, queue, results := runMailer(t, engine, 1, send)
	require.NoError(t, runner.Pause(t.Context(), "mail.send"))
	require.NoError(t, runner.Pause(t.Context(), "mail.send"))
	id, err := queue.Send(t.Context(), "ada", 0)
	require.NoError(t, err)
	assert.Never(t, func() bool { return len(results) > 0 }, time.Second, 10*time.Millisecond)
	assert.Zero(t, get(t, engine, id).Revision)

	require.NoError(t, runner.Resume(t.Context(), "mail.send"))
	assert.Equal(t, "ada", Receive(t, results).Value.To)
}
