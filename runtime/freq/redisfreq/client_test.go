package redisfreq

import (
	"context"
	"encoding"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

// A detour is a hook that sees each script run before it is sent, and whose error fails the trip.
type detour func(run redis.Cmder) error

func (d detour) DialHook(next redis.DialHook) redis.DialHook { return next }

func (d detour) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return d.ProcessPipelineHook(func(ctx context.Context, _ []redis.Cmder) error { return next(ctx, cmd) })(ctx, []redis.Cmder{cmd})
	}
}

func (d detour) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if !strings.HasPrefix(cmds[0].Name(), "eval") {
			return next(ctx, cmds)
		}
		err := d(cmds[0])
		if err == nil {
			return next(ctx, cmds)
		}
		for _, cmd := range cmds {
			cmd.SetErr(err)
		}
		return err
	}
}

// detoured adds a process with the default outage limit, whose runs take a detour to a
// server that knows the script.
func (f *fleet) detoured(rule freq.Rule, d detour) *freq.Gate {
	mustPass(f.t, newGate(f.t, New(connect(f.t, f.addr), noOutage, WithPrefix(f.prefix+"-other")), rule))
	rdb := connect(f.t, f.addr)
	rdb.AddHook(d)
	return newGate(f.t, New(rdb, WithPrefix(f.prefix), f.log.option()), rule)
}

func TestOneSlowTripDoesNotMakeAServerDistant(t *testing.T) {
	var p path
	for _, c := range []struct{ took, want time.Duration }{{40 * ms, 40 * ms}, {2 * ms, 2 * ms}, {82 * ms, 12 * ms}} {
		p.add(trip{began: time.Now(), took: time.Second + c.took, connecting: time.Second})
		assert.Equal(t, c.want, p.roundTrip)
	}
}

func TestALaterConnectionMayTakeAsLongAsTheLastDid(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		gate := f.detoured(hourly(10), func(redis.Cmder) error {
			time.Sleep(time.Second)
			return nil
		})
		require.Equal(t, byRedis(1), mustPass(t, gate))
		time.Sleep(2 * time.Minute)
		require.Equal(t, byRedis(2), mustPass(t, gate))
	})
}

func TestAFirstRunThatIsWrittenHasOnlyTheOutageLimit(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		limiter, _ := f.join(time.Second, WithOutageLimit(250*ms))
		assert.True(t, mustPass(t, newGate(t, limiter, hourly(10))).Outage)
	})
}

func TestABriefTryThatFailsIsNoOutage(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		var runs atomic.Int64
		gate := f.detoured(hourly(10), func(redis.Cmder) error {
			if runs.Add(1) == 2 {
				return errors.New("i/o timeout")
			}
			return nil
		})
		mustPass(t, gate)
		time.Sleep(ms) // The lane is free again.
		assert.Equal(t, byRedis(2), mustPass(t, gate))
		assert.Empty(t, f.log.String())
	})
}

func TestARunThatWasGivenUpAndOvertakenChargesNothing(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		rule := hourly(10)
		rule.Outage = freq.Refuse()
		var runs atomic.Int64
		gate := f.detoured(rule, func(run redis.Cmder) error {
			if runs.Add(1) == 1 {
				for _, arg := range run.Args() {
					if stamp, ok := arg.(encoding.BinaryMarshaler); ok {
						_, _ = stamp.MarshalBinary() // The run is written, and then held up on its way.
					}
				}
				time.Sleep(5 * time.Second)
			}
			return nil
		})
		require.ErrorIs(t, mustRefuse(t, gate).Err, freq.ErrOutage)
		time.Sleep(2 * time.Second)
		require.Equal(t, byRedis(1), mustPass(t, gate))
		time.Sleep(5 * time.Second)
		require.Equal(t, byRedis(2), mustPass(t, gate))
	})
}
