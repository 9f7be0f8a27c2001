package wrap_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// service builds a wrapper with one method, under a package's lines.
func service(typeName, method string, opts ...wrap.Option) (*wrap.Method[int], error) {
	b := wrap.NewBuilder("shop."+typeName, struct{}{}, opts)
	return wrap.Finish(b, wrap.Define(b, wrap.Spec[int]{
		Name:   method,
		Policy: &retry.Policy{Idempotent: true, Breaker: wrap.Shared(b, "shop#1", &retry.Breaker{Failures: 9, Cooldown: time.Hour})},
		Rules:  []freq.Rule{{Name: "account", Limit: 5, Period: time.Hour}},
	}))
}

func countAttempts(ctx context.Context) (int, error) { return retry.AttemptNumber(ctx), badGateway }

func TestAGroupSharesItsLimiterAndItsPackagesState(t *testing.T) {
	for want, option := range map[error]wrap.Option{
		freq.ErrLimited:      wrap.Options(),
		retry.ErrBreakerOpen: wrap.WithPolicy("*", func(p *retry.Policy) { p.Breaker.Failures = 5 }),
	} {
		group := wrap.NewGroup(option, wrap.WithPolicy("Orders.Get*", func(p *retry.Policy) { p.Max = 3 }))
		orders, _ := service("Orders", "GetAll", group.Option())
		products, _ := service("Products", "GetAll", group.Option())
		require.NoError(t, group.Err())

		attempts, _ := orders.Call(t.Context(), countAttempts)
		assert.Equal(t, 4, attempts)
		attempts, _ = products.Call(t.Context(), countAttempts)
		assert.Equal(t, 1, attempts)
		_, err := products.Call(t.Context(), countAttempts)
		require.ErrorIs(t, err, want)
	}
}

func TestAGroupsErrors(t *testing.T) {
	keep := func(*retry.Policy) {}
	group := wrap.NewGroup(wrap.WithPolicy("Get*,Lisst", keep))
	_, err := service("Orders", "Get", group.Option())
	require.NoError(t, err)
	_, err = service("Products", "List", group.Option())
	require.NoError(t, err)
	require.EqualError(t, group.Err(), `wrap.WithPolicy: "Lisst" matches no retried method; there are ["Get" "List"]`)

	group = wrap.NewGroup()
	_, err = service("orders", "Get", group.Option(), wrap.WithPolicy("List", keep))
	require.EqualError(t, err, `shop: wrap.WithPolicy: "List" matches no retried method; there are ["Get"]`)
	assert.Same(t, err, group.Err())

	require.ErrorContains(t, wrap.NewGroup(nil).Err(), "an option is nil")
}

func TestAPoolsErrors(t *testing.T) {
	ok := upstream(healthy)
	for want, members := range map[string][]wrap.Member[Client]{
		"a pool needs at least one member":              nil,
		"member 2 has no name":                          {{Name: "a", Next: ok}, {Next: ok}},
		`member "a": the value to wrap is nil`:          {{Name: "a"}},
		`member "b": the value to wrap is nil`:          {{Name: "b", Next: (*ClientWrapper)(nil)}},
		`member "a": another member has the same name`:  {{Name: "a", Next: ok}, {Name: "a", Next: ok}},
		`member "a": wrap.WithRule: "app" matches no r`: {{Name: "a", Next: ok, Options: []wrap.Option{withLimit(1, time.Second)}}},
	} {
		b, _ := wrap.NewPoolBuilder("shop.Client", false, members, nil)
		_, err := wrap.Finish(b, wrap.Define(b, wrap.Spec[int]{Name: "Get"}))
		require.ErrorContains(t, err, "shop.Client: "+want)
	}
}

func TestANilStructIsAnError(t *testing.T) {
	b := wrap.NewBuilder("shop.Client", wrap.Struct[echo](nil), nil)
	_, err := wrap.Finish(b, new(int))
	require.EqualError(t, err, "shop.Client: the value to wrap is nil")
}

func TestOnlyAHedgedMethodTakesAHedge(t *testing.T) {
	_, err := service("Orders", "Get", wrap.WithPolicy("*", func(p *retry.Policy) { p.HedgeAuto = true }))
	require.ErrorContains(t, err, "generated with hedge=")
}
