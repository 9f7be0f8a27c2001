package behavior

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/internal/e2e/behavior/vendorsdk"
	"github.com/retrygen/retrygen/runtime/retry"
)

//retry:max=3 cap=4s
//retry:for=InnerFor* backoff=fixed(2s)
type Inner interface {
	InnerPlain(ctx context.Context) error
	InnerFor(ctx context.Context) error
	InnerUnderFor(ctx context.Context) error
	//retry:max=1
	InnerOwnUnderFor(ctx context.Context) error
}

// The for= lines stand first, to show that their place does not decide.
//
//retry:for=Get*,*UnderFor max=4
//retry:for=GetLater max=1 cap=3s
//retry:for=Hidden* off
//retry:backoff=fixed(10s)
//retry:max=2 cap=5s
type Layers interface {
	Inner
	Plain(ctx context.Context) error
	GetEarlier(ctx context.Context) error
	GetLater(ctx context.Context) error
	//retry:max=3 backoff=fixed(1s)
	GetOwn(ctx context.Context) error
	//retry:off
	GetOff(ctx context.Context) error
	Hidden(ctx context.Context) error
	//retry:default
	HiddenButOwn(ctx context.Context) error
}

func (u *upstream) InnerPlain(ctx context.Context) error       { return u.attempt(ctx) }
func (u *upstream) InnerFor(ctx context.Context) error         { return u.attempt(ctx) }
func (u *upstream) InnerUnderFor(ctx context.Context) error    { return u.attempt(ctx) }
func (u *upstream) InnerOwnUnderFor(ctx context.Context) error { return u.attempt(ctx) }
func (u *upstream) Plain(ctx context.Context) error            { return u.attempt(ctx) }
func (u *upstream) GetEarlier(ctx context.Context) error       { return u.attempt(ctx) }
func (u *upstream) GetLater(ctx context.Context) error         { return u.attempt(ctx) }
func (u *upstream) GetOwn(ctx context.Context) error           { return u.attempt(ctx) }
func (u *upstream) GetOff(ctx context.Context) error           { return u.attempt(ctx) }
func (u *upstream) Hidden(ctx context.Context) error           { return u.attempt(ctx) }
func (u *upstream) HiddenButOwn(ctx context.Context) error     { return u.attempt(ctx) }

func TestLaterLinesWinKeyByKey(t *testing.T) {
	for name, c := range map[string]struct {
		call  func(Layers, context.Context) error
		waits string
	}{
		"plain lines in order":           {Layers.Plain, "5s 5s"},
		"embedded over plain":            {Layers.InnerPlain, "4s 4s 4s"},
		"an embedded for= line":          {Layers.InnerFor, "2s 2s 2s"},
		"for= over embedded":             {Layers.InnerUnderFor, "4s 4s 4s 4s"},
		"an embedded method's over for=": {Layers.InnerOwnUnderFor, "4s"},
		"for= over plain":                {Layers.GetEarlier, "5s 5s 5s 5s"},
		"for= lines in order":            {Layers.GetLater, "3s"},
		"the method's over for=":         {Layers.GetOwn, "1s 1s 1s"},
		"off on the method":              {Layers.GetOff, ""},
		"off on a for= line":             {Layers.Hidden, ""},
		"the method's over off":          {Layers.HiddenButOwn, "5s 5s"},
	} {
		bubble(t, name, func(t *testing.T) {
			up := failing(errDial)
			assert.ErrorIs(t, c.call(must(NewLayersWrapper(up)), t.Context()), errDial)
			assert.Equal(t, c.waits, up.waits())
		})
	}
}

//retry:for=Covered default
type Partly interface {
	Covered(ctx context.Context) error
	Uncovered(ctx context.Context) error
}

func (u *upstream) Covered(ctx context.Context) error   { return u.attempt(ctx) }
func (u *upstream) Uncovered(ctx context.Context) error { return u.attempt(ctx) }

func TestOnlyCoveredMethodsAreRetried(t *testing.T) {
	client := must(NewPartlyWrapper(failingFirst(1, errDial)))
	assert.NoError(t, client.Covered(t.Context()))
	assert.Same(t, errDial, client.Uncovered(t.Context()))
	assert.Same(t, errDial, client.Covered(retry.Disable(t.Context())))
}

//retry:max=2 backoff=fixed(1m) cap=1s jitter=90% on=5xx except=502 inspect=byError timeout=1s total-timeout=1s
//retry:max-retry-after=1ms idempotency-key breaker=1/1h async
type Cleared interface {
	//retry:cap=off jitter=off except=off inspect=off timeout=off total-timeout=off
	//retry:max-retry-after=off idempotency-key=off breaker=off async=off
	Bare(ctx context.Context) error
	//retry:max=off backoff=off on=off inspect=off breaker=off
	Defaults(ctx context.Context) error
}

func (u *upstream) Defaults(ctx context.Context) error { return u.attempt(ctx) }

func (u *upstream) Bare(ctx context.Context) error {
	_, timed := ctx.Deadline()
	return u.attempt(ctx, timed, retry.IdempotencyKey(ctx))
}

func TestOffClearsAnInheritedKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := failing(retry.WithRetryAfter(err502, 5*time.Second))
		client := must(NewClearedWrapper(up))
		assert.ErrorIs(t, client.Bare(t.Context()), retry.ErrExhausted)
		assert.Equal(t, "1m0s 1m0s", up.waits())
		assert.Equal(t, []string{"false", "false", "false"}, up.heard)
		assert.NotImplements(t, (*interface {
			BareAsync(context.Context) *retry.Future[struct{}]
		})(nil), client)

		up = failing(errDial)
		assert.ErrorIs(t, must(NewClearedWrapper(up)).Defaults(t.Context()), retry.ErrExhausted)
		assert.Equal(t, "0s", up.waits())
	})
}

//retry:max=9 backoff=fixed(1s)
type Vendor interface{ vendorsdk.API }

func (u *upstream) Fetch(ctx context.Context) error { return u.attempt(ctx) }
func (u *upstream) Store(ctx context.Context) error { return u.attempt(ctx) }

func TestDirectivesFollowAnInterfaceFromAnotherPackage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := failing(vendorsdk.ErrBusy)
		assert.ErrorIs(t, must(NewVendorWrapper(up)).Fetch(t.Context()), retry.ErrExhausted)
		assert.Equal(t, "1s 1s", up.waits())

		up = failing(vendorsdk.ErrBusy)
		client := must(NewVendorWrapper(up))
		assert.Equal(t, "!.", trace(t.Context(), client.Store, 2, 0))
		assert.Equal(t, "1s 1s 1s", up.waits())
	})
}
