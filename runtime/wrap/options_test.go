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

func TestOptionsChangeWhatACallDoes(t *testing.T) {
	setMax := func(n int) func(*retry.Policy) { return func(p *retry.Policy) { p.Max = n } }
	for name, tc := range map[string]struct {
		opts     []wrap.Option
		attempts int
		reason   error
	}{
		"none":          {nil, 3, retry.ErrExhausted},
		"policy":        {[]wrap.Option{wrap.WithPolicy("G*, Ping", setMax(1))}, 2, retry.ErrExhausted},
		"another's":     {[]wrap.Option{wrap.WithPolicy("Send", setMax(0))}, 3, retry.ErrExhausted},
		"later wins":    {[]wrap.Option{wrap.WithPolicy("*", setMax(9)), wrap.WithPolicy("Get", setMax(0))}, 1, nil},
		"rule":          {[]wrap.Option{withLimit(2, time.Hour)}, 2, freq.ErrLimited},
		"no limits":     {[]wrap.Option{withLimit(2, time.Hour), wrap.WithoutLimits(), wrap.WithPolicy("*", setMax(5))}, 6, retry.ErrExhausted},
		"without retry": {[]wrap.Option{wrap.WithoutRetry()}, 1, nil},
		"adds to the default conditions": {
			[]wrap.Option{wrap.WithPolicy("Get", func(p *retry.Policy) { p.On = append(p.On, retry.Status(429)) })}, 3, retry.ErrExhausted,
		},
	} {
		attempts := 0
		_, err := newClient(t, answers(&attempts, badGateway), tc.opts...).Get(t.Context(), "ada")
		assert.Equal(t, tc.attempts, attempts, name)
		require.ErrorIs(t, err, badGateway, name)
		if tc.reason == nil {
			assert.Same(t, badGateway, err, name)
		} else {
			require.ErrorIs(t, err, tc.reason, name)
		}
	}
}

func TestWithPolicyLeavesOffMethodsOff(t *testing.T) {
	attempts := 0
	client := newClient(t, answers(&attempts, badGateway), wrap.WithPolicy("*", func(p *retry.Policy) { p.Max = 5 }))
	assert.Same(t, badGateway, client.Delete(t.Context()))
	assert.Equal(t, 1, attempts)
}

func TestWithPolicyChangesSharedStateOnlyForItsMethods(t *testing.T) {
	compiled := &retry.Policy{Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Hour}, Budget: &retry.Budget{Share: 0.25}}
	b := wrap.NewBuilder("t", t, []wrap.Option{wrap.WithPolicy("A,B", func(p *retry.Policy) { p.Breaker.Failures *= 2; p.Budget.Share *= 2 })})
	methods := map[rune]*wrap.Method[int]{}
	for _, name := range "ABCD" {
		methods[name] = wrap.Define(b, wrap.Spec[int]{Name: string(name), Policy: compiled})
	}
	_, err := wrap.Finish(b, t)
	require.NoError(t, err)

	sent := ""
	for _, name := range "ABABCDC" {
		_, _ = methods[name].Call(t.Context(), func(context.Context) (int, error) { sent += string(name); return 0, badGateway })
	}
	assert.Equal(t, "ABC", sent)
	assert.InDelta(t, 0.25, compiled.Budget.Share, 0)
}

func TestWrongOptions(t *testing.T) {
	keep := func(*retry.Policy) {}
	for want, opt := range map[string]wrap.Option{
		`wrap.WithPolicy: "Put" matches no retried method; there are ["Get" "Ping" "Send"]`: wrap.WithPolicy("Get,Put", keep),
		`"Delete" matches no retried method`:                                                wrap.WithPolicy("Delete", keep),
		`"[" matches no`:                                                                    wrap.WithPolicy("[", keep),
		`"Get" matches no durable method`:                                                   wrap.WithQueuedPolicy("Get", keep),
		`wrap.WithRule: "a*" matches no rule; there are ["app" "user"]`:                     wrap.WithRule("a*", func(*freq.Rule) {}),
		`method Get: retry: max: want 0 to 128`:                                             wrap.WithPolicy("*", func(p *retry.Policy) { p.Max = 129 }),
		`method Send: retry: jitter:`:                                                       wrap.WithQueuedPolicy("*", func(p *retry.Policy) { p.Jitter = 2 }),
		`method Ping: it has no context`:                                                    wrap.WithPolicy("*", func(p *retry.Policy) { p.Timeout = time.Second }),
		`rule "app": freq: limit: want a count`:                                             withLimit(-1, time.Second),
		`needs Redis: pass wrap.WithLimiter(redisfreq.New(rdb))`:                            wrap.WithRule("app", func(r *freq.Rule) { r.Mode = freq.Hybrid }),
		`wrap.WithPolicy("*"): the function is nil`:                                         wrap.WithPolicy("*", nil),
		`the limiter is nil`:                                                                wrap.WithLimiter(nil),
		`want a limiter from freq.New`:                                                      wrap.WithLimiter(new(freq.Limiter)),
		`the logger is nil`:                                                                 wrap.WithLogger(nil),
		`an option is nil`:                                                                  nil,
	} {
		client, err := NewClientWrapper(upstream(healthy), opt)
		assert.Nil(t, client)
		assert.ErrorContains(t, err, want)
	}
	_, err := NewClientWrapper(nil)
	assert.EqualError(t, err, "wrap_test.Client: the value to wrap is nil")
}

func TestWrappersShareOnlyAGivenLimiter(t *testing.T) {
	one := withLimit(1, time.Hour)
	require.NoError(t, newClient(t, healthy, one).Delete(t.Context()))
	require.NoError(t, newClient(t, healthy, one).Delete(t.Context()))

	shared := wrap.WithLimiter(freq.New())
	_, err := NewClientWrapper(upstream(healthy), shared, wrap.WithPolicy("Typo", func(*retry.Policy) {}))
	require.Error(t, err, "and it must leave no rule on the limiter")
	require.NoError(t, newClient(t, healthy, one, shared).Delete(t.Context()))
	require.ErrorIs(t, newClient(t, healthy, one, shared).Delete(t.Context()), freq.ErrLimited)

	_, err = NewClientWrapper(upstream(healthy), shared)
	require.ErrorContains(t, err, `has a rule "app" that allows something else`)
}
