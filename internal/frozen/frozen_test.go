package frozen

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestFilesAreAsReleased(t *testing.T) {
	for name, sum := range map[string]string{
		"client_v1.go":           "bf3111d11ad9561b9699c03388e6c5f4440935a4d0a60ba502ad6ed7d86b2bbb",
		"testdata/client.go.txt": "0e0d477ec445279afad80cf18b6f663a03cb2b182e161916b512548867dc7f12",
	} {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, sum, fmt.Sprintf("%x", sha256.Sum256(content)), "restore %s, and change the runtime instead", name)
	}
}

func TestRetries(t *testing.T) {
	for name, test := range map[string]struct {
		failure error
		wait    time.Duration
		call    func(context.Context, Client) error
	}{
		"no context":      {ErrBusy, time.Second, func(_ context.Context, c Client) error { return c.NoContext(1, 2) }},
		"status":          {&retry.HTTPError{StatusCode: 500}, time.Minute, func(ctx context.Context, c Client) error { return c.Conditions(ctx) }},
		"inspected error": {fmt.Errorf("hidden: %w", io.EOF), time.Second, func(ctx context.Context, c Client) error { return c.InspectedError(ctx) }},
		"cron":            {ErrBusy, time.Hour, func(ctx context.Context, c Client) error { return c.Hourly(ctx) }},
		"replay":          {ErrBusy, time.Second, func(ctx context.Context, c Client) error { return c.Each(ctx, func() {}) }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				next, start := &upstream{failure: test.failure}, time.Now()
				require.NoError(t, test.call(t.Context(), must(NewClientWrapper(next))))
				assert.Equal(t, 2, next.calls)
				assert.Equal(t, test.wait, time.Since(start))
			})
		})
	}
}

func TestResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		client := func() *ClientWrapper { return must(NewClientWrapper(&upstream{failure: ErrBusy})) }
		assert.Equal(t, "id", must(client().Plain(ctx, "id")))
		assert.Equal(t, ClientSplitResult{"a", "b"}, must(client().SplitAsync(ctx, "a b").Wait(ctx)))
		assert.Zero(t, must(client().Inspected(ctx)).Code)

		_, attempts, err := client().InspectedPair(ctx)
		require.NoError(t, err)
		assert.Equal(t, 2, attempts)

		value, _, err := must(NewRepoWrapper[int, string](&upstream{failure: ErrBusy})).Find(ctx, 7)
		require.NoError(t, err)
		assert.Equal(t, "7", value)
	})
}

func TestAttemptsShareAnIdempotencyKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := &upstream{failure: ErrBusy}
		require.NoError(t, must(NewClientWrapper(next)).Guarded(t.Context()))
		require.Len(t, next.seen, 2)
		assert.NotEmpty(t, next.seen[0])
		assert.Equal(t, next.seen[0], next.seen[1])
	})
}

func TestFailuresThatAreNotRetried(t *testing.T) {
	next := &upstream{failure: &QuotaError{}}
	assert.ErrorIs(t, must(NewClientWrapper(next)).Conditions(t.Context()), next.failure)

	client := must(NewClientWrapper(&upstream{failure: ErrBusy}))
	assert.ErrorIs(t, client.Passed(t.Context()), ErrBusy)
	assert.Equal(t, "upstream", client.Name())
}

func TestStreamsAndRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, next := t.Context(), &upstream{failure: ErrBusy}
		require.NoError(t, must(NewClientWrapper(next)).Upload(ctx, strings.NewReader("text")))
		assert.Equal(t, []string{"text", "text"}, next.seen)

		err := must(NewClientWrapper(&upstream{failure: ErrBusy})).Upload(ctx, io.MultiReader(strings.NewReader("text")))
		assert.ErrorIs(t, err, retry.ErrNotReplayable)

		next = &upstream{failure: ErrBusy}
		req := must(http.NewRequestWithContext(ctx, http.MethodPut, "/", strings.NewReader("text")))
		assert.Equal(t, http.StatusOK, must(must(NewClientWrapper(next)).Do(req)).StatusCode)
		assert.Equal(t, []string{"text", "text"}, next.seen)
	})
}

func TestRulesAndCharges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, client := t.Context(), must(NewLimitedWrapper(&upstream{}))
		pair := []string{"a", "b"}
		require.NoError(t, client.Keyed(ctx, &Message{From: "ada", Items: pair}))
		assert.ErrorIs(t, client.Keyed(ctx, &Message{From: "ada", Items: pair}), freq.ErrLimited)
		assert.NoError(t, client.Keyed(ctx, &Message{From: "bob", Items: pair}))
		assert.Error(t, client.Keyed(ctx, nil))

		require.NoError(t, client.Banned(ctx, 1))
		assert.ErrorIs(t, client.Banned(ctx, 1), freq.ErrLimited)
		time.Sleep(30 * time.Second)
		assert.ErrorIs(t, client.Banned(ctx, 1), freq.ErrLimited)

		start := time.Now()
		for range 3 {
			require.NoError(t, client.Paced(ctx))
			require.NoError(t, client.Single(ctx))
		}
		assert.InDelta(t, 1, time.Since(start).Seconds(), 0.01)
	})
}

func TestSharedRules(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a Redis server")
	}
	rdb := redis.NewClient(&redis.Options{Addr: redistest.Addr(t)})
	defer rdb.Close()
	limiter := redisfreq.New(rdb, redisfreq.WithOutageLimit(time.Minute))
	client := must(NewFleetWrapper(&upstream{}, wrap.WithLimiter(limiter)))
	for _, call := range []func(context.Context) error{client.Refuse, client.Pass, client.Local, client.Whole} {
		assert.NoError(t, call(t.Context()))
	}
}

func TestQueue(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	engine := must(boltqueue.Open(filepath.Join(t.TempDir(), "calls.db")))
	defer engine.Close()
	runner := durable.New(engine)
	var got retry.Result[string]
	queue := must(NewMailerQueue(must(NewMailerWrapper(&upstream{failure: ErrBusy})), runner, MailerCallbacks{
		Mail: func(_ context.Context, _ durable.Call[MailerMailArgs], res retry.Result[string]) error {
			got = res
			stop()
			return nil
		},
	}))
	must(queue.Mail(ctx, &Message{From: "ada"}, 2))
	require.NoError(t, runner.Run(ctx))
	assert.Equal(t, retry.Result[string]{Value: "adaada", Attempts: 2}, got)
}
