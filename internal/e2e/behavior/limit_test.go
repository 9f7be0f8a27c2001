package behavior

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

type Paces interface {
	//freq:limit=2/s
	PerUnit(ctx context.Context) error
	//freq:limit=2/1s smooth
	Smooth(ctx context.Context) error
	//freq:limit=2/1s smooth burst=3
	Burst(ctx context.Context) error
	//freq:limit=2/500ms
	//freq:limit=3/1m
	TwoRules(ctx context.Context) error
	//freq:limit=1/1h wait
	Wait(ctx context.Context) error
	//freq:limit=1/1s wait=650ms
	WaitAWhile(ctx context.Context) error
	//freq:limit=99/1s pushback
	Pushback(ctx context.Context) error
	//freq:limit=99/1s pushback=20s
	PushbackAWhile(ctx context.Context) error
	//retry:async
	//freq:inflight=2
	Inflight(ctx context.Context) error
}

func (u *upstream) PerUnit(ctx context.Context) error        { return u.attempt(ctx) }
func (u *upstream) Smooth(ctx context.Context) error         { return u.attempt(ctx) }
func (u *upstream) Burst(ctx context.Context) error          { return u.attempt(ctx) }
func (u *upstream) TwoRules(ctx context.Context) error       { return u.attempt(ctx) }
func (u *upstream) Wait(ctx context.Context) error           { return u.attempt(ctx) }
func (u *upstream) WaitAWhile(ctx context.Context) error     { return u.attempt(ctx) }
func (u *upstream) Pushback(ctx context.Context) error       { return u.attempt(ctx) }
func (u *upstream) PushbackAWhile(ctx context.Context) error { return u.attempt(ctx) }
func (u *upstream) Inflight(ctx context.Context) error       { return u.attempt(ctx) }

func TestPaces(t *testing.T) {
	for name, c := range map[string]struct {
		call         func(Paces, context.Context) error
		trace, waits string
	}{
		"a bare unit": {Paces.PerUnit, "YY......", "100ms"},
		"smooth":      {Paces.Smooth, "Y....Y..", "500ms"},
		"burst":       {Paces.Burst, "YYY..Y..", "100ms 100ms 300ms"},
		"two rules":   {Paces.TwoRules, "YY...Y..", "100ms 400ms"},
		"wait":        {Paces.Wait, "YYY", "1h0m0s 1h0m0s"},
		"wait=d":      {Paces.WaitAWhile, "Y...Y.", "1s"},
	} {
		bubble(t, name, func(t *testing.T) {
			up := new(upstream)
			client := must(NewPacesWrapper(up))
			call := func(ctx context.Context) error { return c.call(client, ctx) }
			assert.Equal(t, c.trace, trace(t.Context(), call, len(c.trace), 100*time.Millisecond))
			assert.Equal(t, c.waits, up.waits())
		})
	}
}

func TestPushback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := must(NewPacesWrapper(failing(retry.WithRetryAfter(errPlain, time.Hour))))
		assert.Equal(t, "!.....!", trace(t.Context(), client.Pushback, 7, 10*time.Second))
		assert.Equal(t, "!.!", trace(t.Context(), client.PushbackAWhile, 3, 10*time.Second))
		assert.Equal(t, "!!", trace(t.Context(), client.PerUnit, 2, 10*time.Second))
	})
}

func TestInflight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, ctx := must(NewPacesWrapper(hanging())), t.Context()
		client.InflightAsync(ctx)
		second := client.InflightAsync(ctx)
		synctest.Wait()
		assert.ErrorIs(t, client.Inflight(ctx), freq.ErrLimited)
		<-second.Done()
		assert.ErrorIs(t, client.Inflight(ctx), errPlain)
	})
}

//freq:name=app limit=3/1h
//freq:name=reads for=Get* limit=2/1h
type Allowances interface {
	Plain(ctx context.Context) error
	GetEarlier(ctx context.Context) error
	GetLater(ctx context.Context) error
	//freq:limit=1/1h
	Own(ctx context.Context) error
	//freq:off
	GetOff(ctx context.Context) error
	//freq:off=app
	GetOwn(ctx context.Context) error
	//retry:max=9
	Covered(ctx context.Context) error
}

func TestAnInterfacesRuleIsOneAllowance(t *testing.T) {
	ctx := t.Context()
	for name, c := range map[string]struct {
		calls func(Allowances) string
		want  string
	}{
		"shared": {func(c Allowances) string { return marks(c.Plain(ctx), c.GetLater(ctx), c.Own(ctx), c.Plain(ctx)) }, "YYY."},
		"for=": {func(c Allowances) string {
			return marks(c.GetEarlier(ctx), c.GetLater(ctx), c.GetLater(ctx), c.Plain(ctx))
		}, "YY.Y"},
		"a method's rule on top, giving back what it refuses": {
			func(c Allowances) string { return trace(ctx, c.Own, 3, 0) + trace(ctx, c.Plain, 3, 0) }, "Y..YY.",
		},
		"off":      {func(c Allowances) string { return trace(ctx, c.GetOff, 4, 0) + trace(ctx, c.Plain, 4, 0) }, "YYYYYYY."},
		"off=name": {func(c Allowances) string { return trace(ctx, c.GetOwn, 3, 0) + trace(ctx, c.Plain, 4, 0) }, "YY.YYY."},
	} {
		assert.Equal(t, c.want, c.calls(must(NewAllowancesWrapper(new(upstream)))), name)
	}
}

func TestRetriesAreChargedAndARefusalIsNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := failing(errDial)
		client := must(NewAllowancesWrapper(up))
		err := client.Covered(t.Context())
		assert.ErrorIs(t, err, errDial)
		assert.ErrorIs(t, err, freq.ErrLimited)

		left := time.Hour - time.Since(up.starts[0])
		assert.Equal(t, &freq.LimitError{Rule: "app", RetryAfter: left}, client.Covered(t.Context()))
		assert.Equal(t, 3, up.attempts())
	})
}

//freq:limit=4/1h
type Extended interface {
	Allowances
	Default(ctx context.Context) error
}

func TestAnEmbeddedRuleCoversItsOwnMethodsOnly(t *testing.T) {
	client := must(NewExtendedWrapper(new(upstream)))
	assert.Equal(t, "YYY.", trace(t.Context(), client.Plain, 4, 0))
	assert.Equal(t, "Y.", trace(t.Context(), client.Default, 2, 0))
}

type Neighbor interface {
	//freq:name=app limit=3/1h
	Plain(ctx context.Context) error
	//freq:limit=1/1h
	Own(ctx context.Context) error
}

func TestOnlyNamedRulesAreSharedBetweenInterfaces(t *testing.T) {
	limiter, up, ctx := wrap.WithLimiter(freq.New()), new(upstream), t.Context()
	client, neighbor := must(NewAllowancesWrapper(up, limiter)), must(NewNeighborWrapper(up, limiter))
	assert.Equal(t, "YY", marks(client.Own(ctx), neighbor.Own(ctx)))
	assert.Equal(t, "YY.", marks(neighbor.Plain(ctx), client.Plain(ctx), neighbor.Plain(ctx)))
	assert.Equal(t, ".Y", marks(must(NewNeighborWrapper(up, limiter)).Own(ctx), must(NewNeighborWrapper(up)).Own(ctx)))
}

func TestOptionsChangeCompiledValues(t *testing.T) {
	raised := wrap.WithRule("app", func(r *freq.Rule) { r.Limit = 5 })
	for name, c := range map[string]struct {
		opts     []wrap.Option
		attempts int
	}{
		"WithRule":      {[]wrap.Option{raised}, 5},
		"WithPolicy":    {[]wrap.Option{raised, wrap.WithPolicy("Cov*", func(p *retry.Policy) { p.Max = 3 })}, 4},
		"WithoutLimits": {[]wrap.Option{wrap.WithoutLimits()}, 10},
		"WithoutRetry":  {[]wrap.Option{wrap.WithoutRetry()}, 1},
	} {
		bubble(t, name, func(t *testing.T) {
			up := failing(errDial)
			require.ErrorIs(t, must(NewAllowancesWrapper(up, c.opts...)).Covered(t.Context()), errDial)
			assert.Equal(t, c.attempts, up.attempts())
		})
	}
	_, err := NewAllowancesWrapper(new(upstream), wrap.WithPolicy("Plain", func(*retry.Policy) {}))
	assert.ErrorContains(t, err, "Plain", "a method that is not retried has no policy to change")
}
