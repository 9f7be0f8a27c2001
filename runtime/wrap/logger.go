package wrap

import (
	"context"
	"errors"
	"log/slog"

	"github.com/retrygen/retrygen/runtime/retry"
)

// WithLogger logs what the wrapper does. Giving up, an open breaker, a Redis outage
// and a queued call that needs attention are warnings; retries and recoveries are
// information; failed attempts, refusals and waits for a permit are for debugging.
//
// It logs an error's type and status but not its text, which may hold a URL's
// query or a body.
func WithLogger(logger *slog.Logger) Option {
	if logger == nil {
		return func(s *settings) { s.fail(errors.New("wrap.WithLogger: the logger is nil")) }
	}
	l := eventLog{logger}
	return WithObserver(Observer{
		Attempt: l.attempt, Wait: l.wait, Refusal: l.refusal, Breaker: l.breaker, Store: l.store,
		Hedge: l.hedge, Fallback: l.fallback, End: l.end, Queue: l.queue,
	})
}

type eventLog struct{ *slog.Logger }

// memberAttr is empty, and so left out, outside a pool.
func memberAttr(name string) slog.Attr {
	if name == "" {
		return slog.Attr{}
	}
	return slog.String("member", name)
}

func (l eventLog) hedge(ctx context.Context, e HedgeEvent) {
	l.LogAttrs(ctx, slog.LevelDebug, "hedging", slog.String("method", e.Method), memberAttr(e.Member), slog.Duration("delay", e.Delay))
}

func (l eventLog) fallback(ctx context.Context, e FallbackEvent) {
	l.LogAttrs(ctx, slog.LevelInfo, "falling back", slog.String("method", e.Method), slog.String("outcome", string(e.Outcome)))
}

func (l eventLog) attempt(ctx context.Context, e AttemptEvent) {
	if e.Err != nil {
		l.LogAttrs(ctx, slog.LevelDebug, "attempt failed", slog.String("method", e.Method), memberAttr(e.Member),
			slog.Int("attempt", e.Number), slog.String("error_type", e.ErrorType), slog.Duration("duration", e.Duration))
	}
}

func (l eventLog) wait(ctx context.Context, e WaitEvent) {
	level, message := slog.LevelInfo, "retrying"
	switch e.Reason {
	case WaitLimit:
		level, message = slog.LevelDebug, "waited for a permit"
	case WaitPoll:
		level, message = slog.LevelDebug, "polling"
	}
	l.LogAttrs(ctx, level, message, slog.String("method", e.Method), memberAttr(e.Member),
		slog.String("reason", string(e.Reason)), slog.Duration("wait", e.Duration))
}

func (l eventLog) refusal(ctx context.Context, e RefusalEvent) {
	l.LogAttrs(ctx, slog.LevelDebug, "refused by a limit", slog.String("method", e.Method), memberAttr(e.Member),
		slog.String("rule", e.Rule), slog.Bool("banned", e.Banned), slog.Duration("retry_after", e.RetryAfter))
}

func (l eventLog) breaker(ctx context.Context, e BreakerEvent) {
	l.LogAttrs(ctx, warnIf(e.State == retry.BreakerOpen), "breaker "+e.State.String(), slog.String("method", e.Method), memberAttr(e.Member))
}

func (l eventLog) store(ctx context.Context, e StoreEvent) {
	message := "limits follow their outage policy"
	if e.Reachable {
		message = "limits are shared again"
	}
	l.LogAttrs(ctx, warnIf(!e.Reachable), message, slog.String("method", e.Method))
}

func (l eventLog) end(ctx context.Context, e EndEvent) {
	level := slog.LevelWarn
	switch {
	case e.Outcome == Succeeded || e.Outcome == Failed || e.Outcome == Rescheduled:
		return
	case e.Outcome == Canceled, e.Attempts == 0, e.Queued && e.Err == nil:
		level = slog.LevelDebug // nothing failed upstream, and refusals come in floods
	}
	l.LogAttrs(ctx, level, "gave up", slog.String("method", e.Method), slog.String("outcome", string(e.Outcome)),
		slog.Int("attempts", e.Attempts), slog.String("error_type", e.ErrorType), slog.Duration("duration", e.Duration))
}

func (l eventLog) queue(ctx context.Context, e QueueEvent) {
	level := slog.LevelDebug
	if e.Change == QueueFailed || e.Change == QueueSetAside {
		level = slog.LevelWarn
	}
	l.LogAttrs(ctx, level, "queued call "+string(e.Change), slog.String("method", e.Method),
		slog.String("id", e.ID), slog.Int("attempts", e.Attempts))
}

func warnIf(bad bool) slog.Level {
	if bad {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}
