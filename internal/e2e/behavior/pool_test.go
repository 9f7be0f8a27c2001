package behavior

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func stale(_ context.Context, id string, _ error) (string, error) {
	return "stale " + id, nil
}

func nothingFound(ctx context.Context, ids []string, _ error) (int, string, error) {
	return 0, "none of " + strings.Join(ids, ","), ctx.Err()
}

//retry:pool
type Regions interface {
	//retry:idempotent fallback=stale async
	//retry:durable max=1
	Lookup(ctx context.Context, id string) (string, error)
	//retry:idempotent hedge=1s fallback=nothingFound async
	Search(ctx context.Context, ids ...string) (n int, member string, err error)
	//retry:max=2
	Write(ctx context.Context) error
	//retry:off
	Read(ctx context.Context) error
}

//retry:pool=spread
type Accounts interface {
	//freq:quota=10/1m wait=off
	Read(ctx context.Context) error
}

func (u *upstream) Search(ctx context.Context, ids ...string) (int, string, error) {
	return len(ids), wrap.MemberName(ctx), u.attempt(ctx, ids)
}

func regions(east, west *upstream) *RegionsWrapper {
	return must(NewRegionsPool([]wrap.Member[Regions]{{Name: "east", Next: east}, {Name: "west", Next: west}}))
}

func TestPool(t *testing.T) {
	bubble(t, "the first is preferred", func(t *testing.T) {
		east, west := new(upstream), new(upstream)
		client := regions(east, west)
		assert.Equal(t, "YYY", trace(t.Context(), client.Write, 3, 0))
		assert.Equal(t, []int{3, 0}, []int{east.attempts(), west.attempts()})
	})
	bubble(t, "a retry does not wait for the failed member's hint", func(t *testing.T) {
		east, west, start := failing(retry.WithRetryAfter(status(429), 30*time.Second)), new(upstream), time.Now()
		assert.Equal(t, "found a", must(regions(east, west).Lookup(t.Context(), "a")))
		assert.Zero(t, time.Since(start))
	})
	bubble(t, "a write of unknown fate stays put", func(t *testing.T) {
		west := new(upstream)
		assert.Error(t, regions(failing(err502), west).Write(t.Context()))
		assert.Zero(t, west.attempts())
	})
	bubble(t, "a method that is off goes to the first", func(t *testing.T) {
		assert.Same(t, errDial, regions(failing(errDial), new(upstream)).Read(t.Context()))
	})
	bubble(t, "each account has a quota of its own", func(t *testing.T) {
		one, two := new(upstream), new(upstream)
		client := must(NewAccountsPool([]wrap.Member[Accounts]{{Name: "one", Next: one}, {Name: "two", Next: two}}))
		assert.Equal(t, "YYYY", trace(t.Context(), client.Read, 4, 0))
		assert.Equal(t, []int{2, 2}, []int{one.attempts(), two.attempts()})
		assert.Equal(t, strings.Repeat("Y", 16)+".", trace(t.Context(), client.Read, 17, 0))
	})
	bubble(t, "the plain constructor still serves one value", func(t *testing.T) {
		assert.Equal(t, "found a", must(must(NewRegionsWrapper(failingFirst(1, err502))).Lookup(t.Context(), "a")))
	})
}

func TestHedge(t *testing.T) {
	bubble(t, "direct", func(t *testing.T) {
		west, start := new(upstream), time.Now()
		n, member, err := regions(hanging(), west).Search(t.Context(), "a", "b")
		assert.Equal(t, []any{2, "west", nil, time.Second}, []any{n, member, err, time.Since(start)})
		assert.Equal(t, []string{"[a b]"}, west.heard)
	})
	bubble(t, "async", func(t *testing.T) {
		result := must(regions(hanging(), new(upstream)).SearchAsync(t.Context(), "a").Wait(t.Context()))
		assert.Equal(t, RegionsSearchResult{N: 1, Member: "west"}, result)
	})
}

type Page struct{ Lines []string }

//retry:idempotent hedge=1s
type Filler interface {
	Fill(ctx context.Context, page *Page, raw any) error
}

func (u *upstream) Fill(ctx context.Context, page *Page, raw any) error {
	mark := fmt.Sprint("attempt ", retry.AttemptNumber(ctx))
	page.Lines, *raw.(*string) = append(page.Lines, mark), mark
	return u.attempt(ctx)
}

func TestAHedgedCallFillsItsArgumentsFromTheWinner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := &upstream{answer: func(ctx context.Context) error {
			if retry.AttemptNumber(ctx) == 1 {
				<-ctx.Done()
			}
			return ctx.Err()
		}}
		page, raw := Page{Lines: []string{"title"}}, ""
		assert.NoError(t, must(NewFillerWrapper(up)).Fill(t.Context(), &page, &raw))
		assert.Equal(t, []string{"title", "attempt 2"}, page.Lines)
		assert.Equal(t, "attempt 2", raw)
	})
}

func TestFallback(t *testing.T) {
	down := func() *RegionsWrapper { return regions(failing(err502), failing(err502)) }
	bubble(t, "direct and async", func(t *testing.T) {
		assert.Equal(t, "stale a", must(down().Lookup(t.Context(), "a")))
		assert.Equal(t, "stale b", must(down().LookupAsync(t.Context(), "b").Wait(t.Context())))
	})
	bubble(t, "hedged", func(t *testing.T) {
		assert.Equal(t, "none of a,b", must(down().SearchAsync(t.Context(), "a", "b").Wait(t.Context())).Member)
	})
	bubble(t, "not for the caller's own mistake", func(t *testing.T) {
		notFound := status(404)
		_, err := regions(failing(notFound), new(upstream)).Lookup(t.Context(), "a")
		assert.ErrorIs(t, err, notFound)
	})
	bubble(t, "queued", func(t *testing.T) {
		engine := must(boltqueue.Open(filepath.Join(t.TempDir(), "calls.db")))
		defer engine.Close()
		runner, outcomes := durable.New(engine), make(chan retry.Result[string], 1)
		queue := must(NewRegionsQueue(down(), runner, RegionsCallbacks{
			Lookup: func(_ context.Context, _ durable.Call[RegionsLookupArgs], res retry.Result[string]) error {
				outcomes <- res
				return nil
			},
		}))
		ctx, stop := context.WithCancel(t.Context())
		must(queue.Lookup(ctx, "c"))
		var running sync.WaitGroup
		running.Go(func() { assert.NoError(t, runner.Run(ctx)) })
		outcome := <-outcomes
		stop()
		running.Wait()
		assert.Equal(t, []any{"stale c", nil}, []any{outcome.Value, outcome.Err})
	})
}
