package behavior

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/retry"
)

//retry:max=1 budget=20%
type Budgets interface {
	Shared(ctx context.Context) error
	//retry:max=5
	AlsoShared(ctx context.Context) error
	//retry:budget=20%
	Own(ctx context.Context) error
	//retry:budget=off
	Unguarded(ctx context.Context) error
}

//retry:max=0 breaker=3/10s
type Breakers interface {
	Shared(ctx context.Context) error
	//retry:cap=1s
	AlsoShared(ctx context.Context) error
	//retry:breaker=3/10s
	Own(ctx context.Context) error
	//retry:breaker=off
	Unguarded(ctx context.Context) error
}

func (u *upstream) Shared(ctx context.Context) error     { return u.attempt(ctx) }
func (u *upstream) AlsoShared(ctx context.Context) error { return u.attempt(ctx) }
func (u *upstream) Own(ctx context.Context) error        { return u.attempt(ctx) }
func (u *upstream) Unguarded(ctx context.Context) error  { return u.attempt(ctx) }

func TestABudgetIsSharedByTheMethodsOfItsLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := failing(errDial)
		client, ctx := must(NewBudgetsWrapper(up)), t.Context()
		trace(ctx, client.Shared, 100, 0)
		const floor = 10
		assert.Equal(t, 100+20+floor, up.attempts())

		assert.ErrorIs(t, client.AlsoShared(ctx), retry.ErrBudget)
		assert.ErrorIs(t, client.Own(ctx), retry.ErrExhausted)
		assert.ErrorIs(t, client.Unguarded(ctx), retry.ErrExhausted)
		assert.ErrorIs(t, must(NewBudgetsWrapper(up)).Shared(ctx), retry.ErrExhausted, "another wrapper")
	})
}

func TestABreakerIsSharedByTheMethodsOfItsLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := failing(errDial)
		client, ctx := must(NewBreakersWrapper(up)), t.Context()
		trace(ctx, client.Shared, 5, 0)
		assert.Equal(t, 3, up.attempts())

		up.answer = nil
		assert.ErrorIs(t, client.AlsoShared(ctx), retry.ErrBreakerOpen)
		assert.NoError(t, client.Own(ctx))
		assert.NoError(t, client.Unguarded(ctx))
		assert.NoError(t, must(NewBreakersWrapper(up)).Shared(ctx), "another wrapper")
		assert.Equal(t, "!!!!!YY", trace(ctx, client.Shared, 7, 2*time.Second))
	})
}
