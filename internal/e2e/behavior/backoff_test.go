package behavior

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

type Schedules interface {
	//retry:default
	Default(ctx context.Context) error
	//retry:max=0
	NoRetries(ctx context.Context) error
	//retry:max=10
	DefaultTable(ctx context.Context) error
	//retry:max=3 backoff=fixed(1.5s)
	Fixed(ctx context.Context) error
	//retry:max=4 backoff=table(0, 1500us, 1h30m) // a remark, with max=9 in it
	Table(ctx context.Context) error
	//retry:max=3 backoff=arithmetic(1s,250ms)
	Arithmetic(ctx context.Context) error
	//retry:max=4 backoff=geometric(100ms,2.5)
	Geometric(ctx context.Context) error
	//retry:max=4 backoff=cron("13,37,58 * * * * ?")
	Cron(ctx context.Context) error
	//retry:max=2 backoff=cron("TZ=Asia/Tokyo 0 10 * * *")
	CronInZone(ctx context.Context) error
	//retry:max=3 backoff=asLongAgain
	Custom(ctx context.Context) error
	//retry:max=4 backoff=geometric(1s,2) cap=3s
	Capped(ctx context.Context) error
	//retry:max=128 backoff=fixed(1m) cap=8s jitter=25%
	Jittered(ctx context.Context) error
}

var asLongAgain = retry.BackoffFunc(func(failed retry.Attempt) time.Duration {
	return failed.Elapsed + time.Duration(failed.Number)*time.Second
})

func (u *upstream) Default(ctx context.Context) error      { return u.attempt(ctx) }
func (u *upstream) NoRetries(ctx context.Context) error    { return u.attempt(ctx) }
func (u *upstream) DefaultTable(ctx context.Context) error { return u.attempt(ctx) }
func (u *upstream) Fixed(ctx context.Context) error        { return u.attempt(ctx) }
func (u *upstream) Table(ctx context.Context) error        { return u.attempt(ctx) }
func (u *upstream) Arithmetic(ctx context.Context) error   { return u.attempt(ctx) }
func (u *upstream) Geometric(ctx context.Context) error    { return u.attempt(ctx) }
func (u *upstream) Cron(ctx context.Context) error         { return u.attempt(ctx) }
func (u *upstream) CronInZone(ctx context.Context) error   { return u.attempt(ctx) }
func (u *upstream) Custom(ctx context.Context) error       { return u.attempt(ctx) }
func (u *upstream) Capped(ctx context.Context) error       { return u.attempt(ctx) }
func (u *upstream) Jittered(ctx context.Context) error     { return u.attempt(ctx) }

func TestSchedules(t *testing.T) {
	for name, c := range map[string]struct {
		call  func(Schedules, context.Context) error
		waits string
	}{
		"default":       {Schedules.Default, "0s"},
		"max=0":         {Schedules.NoRetries, ""},
		"default table": {Schedules.DefaultTable, "0s 5ms 10ms 50ms 100ms 500ms 1s 5s 5s 5s"},
		"fixed":         {Schedules.Fixed, "1.5s 1.5s 1.5s"},
		"table":         {Schedules.Table, "0s 1.5ms 1h30m0s 1h30m0s"},
		"arithmetic":    {Schedules.Arithmetic, "1s 1.25s 1.5s"},
		"geometric":     {Schedules.Geometric, "100ms 250ms 625ms 1.5625s"},
		"cron":          {Schedules.Cron, "13s 24s 21s 15s"},
		"cron in zone":  {Schedules.CronInZone, "1h0m0s 24h0m0s"},
		"custom":        {Schedules.Custom, "1s 3s 7s"},
		"cap":           {Schedules.Capped, "1s 2s 3s 3s"},
	} {
		bubble(t, name, func(t *testing.T) {
			up := failing(errDial)
			err := c.call(must(NewSchedulesWrapper(up)), t.Context())
			assert.Equal(t, c.waits, up.waits())
			if up.attempts() == 1 {
				assert.Same(t, errDial, err)
				return
			}

			var gaveUp *retry.Error
			require.ErrorAs(t, err, &gaveUp)
			assert.Equal(t, up.attempts(), gaveUp.Attempts)
			assert.ErrorIs(t, err, retry.ErrExhausted)
			assert.ErrorIs(t, err, errDial)
		})
	}
}

func TestJitterCutsTheCappedWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := failing(errDial)
		require.ErrorIs(t, must(NewSchedulesWrapper(up)).Jittered(t.Context()), retry.ErrExhausted)
		require.Equal(t, 129, up.attempts())
		shortest, longest := time.Hour, time.Duration(0)
		for i, start := range up.starts[1:] {
			wait := start.Sub(up.starts[i])
			shortest, longest = min(shortest, wait), max(longest, wait)
		}
		// From 6s to 8s, reaching the outer quarters.
		assert.InDelta(t, 6.25, shortest.Seconds(), 0.25)
		assert.InDelta(t, 7.75, longest.Seconds(), 0.25)
	})
}
