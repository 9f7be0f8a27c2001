package freq_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestTraces(t *testing.T) {
	for want, rule := range map[string]freq.Rule{
		"YY...YY...YY...YY... Y": {Limit: 2, Period: time.Second},
		"YY..........YY...... Y": {Limit: 2, Period: time.Second, Ban: 2 * time.Second},
		"YY.................. Y": {Limit: 2, Period: time.Second, Ban: 2 * time.Second, Extend: true},
		"YY........YY........ Y": {Limit: 2, Period: 2 * time.Second, Ban: 300 * ms},
		"Y..Y..Y..Y..Y..Y..Y. Y": {Limit: 2, Period: time.Second, Smooth: true},
		"YYYY.Y..Y.Y..Y.Y..Y. Y": {Limit: 2, Period: time.Second, Smooth: true, Burst: 3},
	} {
		for _, rule.Mode = range []freq.Mode{freq.Standalone, freq.Cluster, freq.Hybrid} {
			synctest.Test(t, func(t *testing.T) {
				rule.Name = "r"
				g := gate(t, freq.New(), rule)
				got := trace(t, g, 20, 200*ms)
				time.Sleep(3*time.Second - 200*ms)
				assert.Equal(t, want, got+" "+trace(t, g, 1, 0), "%+v", rule)
			})
		}
	}
}

func TestDecisionAndRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate(t, freq.New(), freq.Rule{Name: "send", Limit: 2, Period: time.Second})
		assert.Equal(t, freq.Decision{Count: 1}, pass(t, g, freq.Key("secret")))
		assert.Equal(t, freq.Decision{Count: 2}, pass(t, g, freq.Key("secret")))
		time.Sleep(300 * ms)
		d, err := g.Take(t.Context(), freq.Key("secret"))
		assert.Equal(t, freq.Decision{Count: 2, Wait: 700 * ms}, d)
		require.EqualError(t, err, `rate limited by rule "send", retry after 700ms`)
		pass(t, g, freq.Key("other"))
		pass(t, g)
	})
}

func TestLimiterMadeOutsideTheBubble(t *testing.T) {
	g := gate(t, freq.New(), freq.Rule{Name: "r", Limit: 2, Period: time.Second})
	synctest.Test(t, func(t *testing.T) { assert.Equal(t, "YY...YY", trace(t, g, 7, 200*ms)) })
}

func TestCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate(t, freq.New(), freq.Rule{Name: "r", Limit: 10, Period: time.Second})
		pass(t, g, freq.Cost(7))
		refused(t, g, freq.Cost(4))
		assert.Equal(t, 10, pass(t, g, freq.Cost(uint8(3))).Count)
		pass(t, g, freq.Cost(0))
		pass(t, g, freq.KeyCost(10, "ada"))
		refused(t, g, freq.Key("ada"))

		for _, c := range []freq.Charge{freq.Cost(-1), freq.Cost(11), freq.Cost(uint64(math.MaxUint64)), freq.Cost(int64(math.MinInt64))} {
			_, err := g.Take(t.Context(), c)
			require.ErrorIs(t, err, freq.ErrCost)
			require.NotErrorIs(t, err, freq.ErrLimited)
		}
		_, err := g.Take(t.Context(), freq.Missing("req.User"))
		require.EqualError(t, err, `freq: rule "r" cannot find its key or cost: req.User is nil`)
		_, err = g.Take(t.Context(), freq.Key("a"), freq.Key("b"))
		require.EqualError(t, err, "freq: 2 charges for 1 rules")
	})
}

func TestKeysStayDistinct(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	keys := [][]string{
		{""}, {"", ""}, {"a"}, {"a", ""}, {"", "a"}, {"ab"}, {"a", "b"}, {"#1:a1:b"}, {"1:a1:b"}, {"a1:b"},
		{"#"}, {"\x00\xff"}, {long}, {long + "y"}, {long, ""}, {long[:64]}, {long[:65]},
	}
	g := gate(t, freq.New(), freq.Rule{Name: "r", Limit: 1, Period: time.Hour})
	for _, key := range keys {
		pass(t, g, freq.Key(key...))
		refused(t, g, freq.Key(key...))
	}
}

func FuzzKey(f *testing.F) {
	f.Add("a", "b", "#1:a1:b", int64(3))
	f.Add("\xff", strings.Repeat("k", 70), "", int64(-1))
	f.Fuzz(func(t *testing.T, a, b, c string, cost int64) {
		require.NotEqual(t, freq.Key(a, b), freq.Key(c))
		require.Equal(t, a == c, freq.Key(a) == freq.Key(c))
		require.Equal(t, a == b && b == c, freq.Key(a, b) == freq.Key(b, c))

		var back freq.Charge
		_ = back.UnmarshalText([]byte(c)) // must not panic
		for _, charge := range []freq.Charge{freq.KeyCost(cost, a), freq.KeyCost(cost, a, b)} {
			text, err := charge.MarshalText()
			require.NoError(t, err)
			require.NoError(t, back.UnmarshalText(text))
			require.Equal(t, charge, back)
		}
	})
}

func TestStoredChargesKeepTheirForm(t *testing.T) {
	for want, charge := range map[string]freq.Charge{
		"1:":                 {},
		"3:ada":              freq.KeyCost(3, "ada"),
		"1:%231%3Aa2%3Ab%FF": freq.Key("a", "b\xff"),
		"1:%23" + longKeySum: freq.Key(strings.Repeat("x", 65)),
	} {
		text, err := charge.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
}

// longKeySum is the SHA-256 of "#65:" and 65 letters x.
const longKeySum = "edbe57019420c54281c4914072f03c8ee4d3469e44b4cc0a38551de456171d6e"

func TestRefusalChargesNoOtherRule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := freq.New()
		user := freq.Rule{Name: "user", Limit: 1, Period: time.Second}
		app := freq.Rule{Name: "app", Limit: 3, Period: time.Minute, Ban: time.Hour}
		g := gate(t, l, user, app)
		pass(t, g, freq.Key("ada"))
		for range 10 {
			assert.Equal(t, "user", refused(t, g, freq.Key("ada")).Rule)
		}
		pass(t, g, freq.Key("bob"))
		pass(t, g, freq.Key("cyd"))
		refusal := refused(t, g, freq.Key("dan"))
		assert.Equal(t, freq.LimitError{Rule: "app", RetryAfter: time.Hour, Banned: true}, refusal)
		pass(t, gate(t, l, user), freq.Key("dan"))
	})
}

func TestManyRules(t *testing.T) {
	var rules []freq.Rule
	for i, name := range strings.Split("abcdef", "") {
		rules = append(rules, freq.Rule{Name: name, Limit: 7 - i, Period: time.Hour})
	}
	assert.Equal(t, "YY.", trace(t, gate(t, freq.New(), rules...), 3, 0))
	pass(t, gate(t, freq.New()))
}

func TestJunkIsNoStoredCharge(t *testing.T) {
	for _, text := range []string{"", "1", "x:key", "1:%zz", "1:" + strings.Repeat("k", 66)} {
		require.Error(t, new(freq.Charge).UnmarshalText([]byte(text)), text)
	}
	_, err := freq.Missing("req").MarshalText()
	require.EqualError(t, err, "freq: req is nil")
}

func TestConcurrentCallersPassExactlyTheLimit(t *testing.T) {
	l := freq.New()
	a := freq.Rule{Name: "a", Limit: 500, Period: time.Hour}
	b := freq.Rule{Name: "b", Limit: 700, Period: time.Hour}
	gates := []*freq.Gate{gate(t, l, a, b), gate(t, l, b, a), gate(t, l, a)}
	var passed atomic.Int64
	var wg sync.WaitGroup
	for i := range 30 {
		wg.Go(func() {
			for range 100 {
				if _, err := gates[i%3].Take(t.Context()); err == nil {
					passed.Add(1)
				}
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, 500, passed.Load())
}

func TestNames(t *testing.T) {
	l := freq.New()
	rule := freq.Rule{Name: "app", Limit: 1, Period: time.Hour}
	pass(t, gate(t, l, rule))
	rule.Wait, rule.Pushback = ms, time.Second
	refused(t, gate(t, l, rule))

	_, err := l.Gate(rule, rule)
	require.ErrorContains(t, err, `rule "app" is listed twice`)
	rule.Limit++
	_, err = l.Gate(rule)
	require.ErrorContains(t, err, `has a rule "app" that allows something else`)
}

func TestTryNeverBans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate(t, freq.New(), freq.Rule{Name: "r", Limit: 1, Period: time.Second, Ban: time.Hour, Extend: true})
		pass(t, g)
		d, err := g.Try(t.Context())
		require.ErrorIs(t, err, freq.ErrLimited)
		assert.Equal(t, time.Second, d.Wait)

		refused(t, g)
		time.Sleep(time.Minute)
		d, _ = g.Try(t.Context())
		assert.Equal(t, 59*time.Minute, d.Wait)
	})
}

func TestEndedContextTakesNothing(t *testing.T) {
	g := gate(t, freq.New(), freq.Rule{Name: "r", Limit: 1, Period: time.Hour})
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("shutting down")
	cancel(cause)
	_, err := g.Take(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, err, cause)
	pass(t, g)
}

func TestPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := freq.New()
		heeds := freq.Rule{Name: "heeds", Limit: 10, Period: time.Second, Smooth: true, Burst: 5, Ban: time.Hour, Pushback: 5 * time.Second}
		deaf := freq.Rule{Name: "deaf", Limit: 10, Period: time.Second}
		g := gate(t, l, heeds, deaf)

		g.Pause(t.Context(), time.Hour, freq.Key("ada"))
		g.Pause(t.Context(), time.Second, freq.Key("ada"))
		assert.Equal(t, freq.LimitError{Rule: "heeds", RetryAfter: 5 * time.Second, Paused: true}, refused(t, g, freq.Key("ada")))
		pass(t, g, freq.Key("bob"))

		time.Sleep(5 * time.Second)
		pass(t, g, freq.Key("ada"))
		d, _ := g.Try(t.Context(), freq.Key("ada"))
		assert.Equal(t, 100*ms, d.Wait, "no burst follows a pause")
	})
}

func TestInflight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := freq.New()
		rule := freq.Rule{Name: "r", Inflight: 2}
		g := gate(t, l, rule)
		pass(t, g, freq.Key("k"))
		pass(t, g, freq.Key("k"))
		time.Sleep(time.Hour)
		assert.Zero(t, refused(t, g, freq.Key("k")).RetryAfter)

		rule.Wait = 2 * time.Second
		waits := gate(t, l, rule)
		first, second := background(t.Context(), waits, freq.Key("k")), background(t.Context(), waits, freq.Key("k"))
		time.Sleep(time.Second)
		g.Release(freq.Key("k"))
		assert.Equal(t, outcome{after: time.Second}, <-first)
		late := <-second
		require.ErrorIs(t, late.err, freq.ErrLimited)
		assert.Equal(t, 2*time.Second, late.after)
	})
}

func TestValidate(t *testing.T) {
	ok := freq.Rule{Name: "r", Limit: 1, Period: time.Second}
	require.NoError(t, ok.Validate())
	for want, spoil := range map[string]func(*freq.Rule){
		"name: a rule needs a name":        func(r *freq.Rule) { r.Name = "" },
		"limit: a rule needs limit":        func(r *freq.Rule) { r.Limit, r.Period = 0, 0 },
		"limit: want a count":              func(r *freq.Rule) { r.Limit = 0 },
		"limit: want a positive period":    func(r *freq.Rule) { r.Period = math.MaxInt64 },
		"inflight: a rule has either":      func(r *freq.Rule) { r.Inflight = 1 },
		"inflight: want a positive count":  func(r *freq.Rule) { *r = freq.Rule{Name: "r", Inflight: -1} },
		"mode: hybrid is for limit":        func(r *freq.Rule) { *r = freq.Rule{Name: "r", Inflight: 1, Mode: freq.Hybrid} },
		"ban: needs limit, not quota":      func(r *freq.Rule) { r.Quota, r.Ban = true, 1 },
		"quota: want a count":              func(r *freq.Rule) { r.Quota, r.Limit = true, 0 },
		"burst: needs the quota's number":  func(r *freq.Rule) { *r = freq.Rule{Name: "r", Quota: true, Burst: 2} },
		"hold: needs inflight":             func(r *freq.Rule) { r.Hold = true },
		"smooth: needs limit":              func(r *freq.Rule) { *r = freq.Rule{Name: "r", Inflight: 1, Smooth: true} },
		"ban: needs limit":                 func(r *freq.Rule) { *r = freq.Rule{Name: "r", Inflight: 1, Ban: 1} },
		"burst: needs smooth":              func(r *freq.Rule) { r.Burst = 2 },
		"burst: want a positive count":     func(r *freq.Rule) { r.Smooth, r.Burst = true, -1 },
		"burst: 2147483647 permits would":  func(r *freq.Rule) { r.Smooth, r.Burst = true, math.MaxInt32 },
		"extend: needs ban":                func(r *freq.Rule) { r.Extend = true },
		"ban: want a positive duration":    func(r *freq.Rule) { r.Ban = -1 },
		"mode: want standalone":            func(r *freq.Rule) { r.Mode = 7 },
		"outage: needs mode":               func(r *freq.Rule) { r.Outage = freq.Pass() },
		"outage: want a count":             func(r *freq.Rule) { r.Mode, r.Outage = freq.Cluster, freq.Local(0, time.Second) },
		"wait: want a positive duration":   func(r *freq.Rule) { r.Wait = -1 },
		"pushback: want a positive durati": func(r *freq.Rule) { r.Pushback = -1 },
	} {
		rule := ok
		spoil(&rule)
		_, err := freq.New().Gate(rule)
		var mistake *freq.RuleError
		require.ErrorAs(t, err, &mistake, want)
		assert.Contains(t, mistake.Error(), want)
	}
	_, err := freq.New(freq.WithMaxKeys(0)).Gate(ok)
	require.ErrorContains(t, err, "positive WithMaxKeys")
}
