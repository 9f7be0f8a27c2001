package redistest

import (
	"context"
	"encoding"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// clockPrelude gives a script the time in its last argument, and makes expiries count from that.
const clockPrelude = `
local fakeSeconds, fakeMicros = string.match(table.remove(ARGV), '(%d+) (%d+)')
local realCall = redis.call
local redis = {call = function(name, ...)
  local args, millis = {...}, fakeSeconds * 1000 + math.floor(fakeMicros / 1000)
  if name == 'TIME' then
    return {fakeSeconds, fakeMicros}
  elseif name == 'PEXPIRE' then
    name, args[2] = 'PEXPIREAT', string.format('%d', millis + args[2])
  elseif name == 'SET' and args[3] == 'PX' then
    args[3], args[4] = 'PXAT', string.format('%d', millis + args[4])
  end
  return realCall(name, unpack(args))
end}
`

// BubbleTime follows the clock of a testing/synctest bubble, from the start of 2100.
func BubbleTime() time.Time { return time.Now().UTC().AddDate(100, 0, 0) }

// A FakeClock is a client's hook that makes a real server run scripts by another clock, and
// can put it at a distance. Inside a testing/synctest bubble, real round trips take no
// time, so hours of a fleet's life pass in seconds. Keys do not expire meanwhile.
type FakeClock struct {
	// Now must be later than the real time, or keys would expire as they are written. The
	// default is BubbleTime.
	Now func() time.Time
	// Travel, if set, is called on the way to the server and on the way back. It may sleep,
	// and its error fails the round trip.
	Travel func() error
}

// scripts maps the digests of the scripts seen so far to their digests with the prelude.
var scripts sync.Map

// DialHook changes nothing.
func (c FakeClock) DialHook(next redis.DialHook) redis.DialHook { return next }

// ProcessHook runs a script by the clock.
func (c FakeClock) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return c.ProcessPipelineHook(func(ctx context.Context, cmds []redis.Cmder) error {
			cmds[0].SetErr(next(ctx, cmds[0]))
			return cmds[0].Err()
		})(ctx, []redis.Cmder{cmd})
	}
}

// ProcessPipelineHook runs scripts by the clock.
func (c FakeClock) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if name := cmds[0].Name(); name != "eval" && name != "evalsha" {
			return next(ctx, cmds)
		}
		var asked []*redis.StringCmd
		for _, cmd := range cmds {
			if cmd.Name() == "eval" {
				text := cmd.Args()[1].(string)
				scripts.Store(redis.NewScript(text).Hash(), redis.NewScript(clockPrelude+text).Hash())
			} else if _, seen := scripts.Load(cmd.Args()[1]); !seen {
				cmd.SetErr(noScript{})
				continue
			}
			asked = append(asked, cmd.(*redis.StringCmd))
		}
		if len(asked) > 0 {
			if err := c.run(ctx, asked, next); err != nil {
				for _, cmd := range asked {
					cmd.SetErr(err)
				}
			}
		}
		return cmds[0].Err()
	}
}

func (c FakeClock) run(ctx context.Context, asked []*redis.StringCmd, next redis.ProcessPipelineHook) error {
	travel, now := c.Travel, c.Now
	if travel == nil {
		travel = func() error { return nil }
	}
	if now == nil {
		now = BubbleTime
	}
	for _, arg := range asked[0].Args() {
		if lazy, ok := arg.(encoding.BinaryMarshaler); ok {
			_, _ = lazy.MarshalBinary() // The command is written before it travels.
		}
	}
	if err := travel(); err != nil {
		return err
	}
	at, sent := now(), make([]redis.Cmder, len(asked))
	for i, cmd := range asked {
		args := append(slices.Clone(cmd.Args()), fmt.Sprint(at.Unix(), at.Nanosecond()/1000))
		if cmd.Name() == "eval" {
			args[1] = clockPrelude + args[1].(string)
		} else {
			args[1], _ = scripts.Load(args[1])
		}
		sent[i] = redis.NewStringCmd(ctx, args...)
		sent[i].SetFirstKeyPos(3)
	}
	_ = next(ctx, sent) // Each command has its own error.
	for i, cmd := range asked {
		cmd.SetVal(sent[i].(*redis.StringCmd).Val())
		cmd.SetErr(sent[i].Err())
	}
	return travel()
}

// noScript makes the client send a script's text.
type noScript struct{}

func (noScript) Error() string { return "NOSCRIPT the fake clock has not seen this script" }
func (noScript) RedisError()   {}
