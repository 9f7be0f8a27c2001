package otelwrap_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrygen/retrygen/contrib/otelwrap"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

var errBadGateway = &retry.HTTPError{StatusCode: http.StatusBadGateway}

const send = "retrygen.method=im.Client.Send"

func TestCallThatSucceedsOnARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tel := newTelemetry()
		method := define(t, wrap.Spec[string]{Policy: &retry.Policy{Idempotent: true, Max: 1, Backoff: retry.Fixed(2 * time.Second)}}, tel.option)
		ctx, parent := tel.tracers.Tracer("test").Start(t.Context(), "parent")
		var inside trace.SpanContext
		_, err := method.Call(ctx, func(ctx context.Context) (string, error) {
			inside = trace.SpanContextFromContext(ctx)
			time.Sleep(100 * time.Millisecond)
			if retry.AttemptNumber(ctx) == 1 {
				return "", errBadGateway
			}
			return "sent", nil
		})
		require.NoError(t, err)

		spans := tel.GetSpans()
		require.Len(t, spans, 2)
		attempt, call := spans[0], spans[1]
		assert.Equal(t, "im.Client.Send", call.Name)
		assert.Equal(t, trace.SpanKindInternal, call.SpanKind)
		assert.Equal(t, parent.SpanContext(), call.Parent)
		assert.Equal(t, call.SpanContext, inside)
		assert.Equal(t, codes.Unset, call.Status.Code)
		assert.Equal(t, 2200*time.Millisecond, call.EndTime.Sub(call.StartTime))
		assert.Equal(t, "retrygen.call.attempts=2,retrygen.call.outcome=succeeded,retrygen.call.queued=false,"+send, text(call.Attributes))
		require.Len(t, call.Events, 1)
		assert.Equal(t, "retrygen.wait", call.Events[0].Name)
		assert.Equal(t, "retrygen.wait.duration=2,retrygen.wait.reason=backoff", text(call.Events[0].Attributes))

		assert.Equal(t, "im.Client.Send attempt", attempt.Name)
		assert.Equal(t, call.SpanContext, attempt.Parent)
		assert.Equal(t, codes.Error, attempt.Status.Code)
		assert.Equal(t, 100*time.Millisecond, attempt.EndTime.Sub(attempt.StartTime))
		assert.Equal(t, "error.type=502,retrygen.attempt.number=1,retrygen.attempt.retry=false,"+send, text(attempt.Attributes))

		assert.ElementsMatch(t, []string{
			"retrygen.call.duration retrygen.call.outcome=succeeded,retrygen.call.queued=false," + send + ": 1 in 2.2s",
			"retrygen.attempt.duration error.type=502,retrygen.attempt.retry=false," + send + ": 1 in 0.1s",
			"retrygen.attempt.duration retrygen.attempt.retry=true," + send + ": 1 in 0.1s",
			"retrygen.wait.duration " + send + ",retrygen.wait.reason=backoff: 1 in 2s",
		}, tel.series(t))
	})
}

func TestGivingUpOpensTheBreaker(t *testing.T) {
	tel := newTelemetry()
	policy := retry.Policy{Idempotent: true, Max: 1, Breaker: &retry.Breaker{Failures: 2, Cooldown: time.Hour}}
	method := define(t, wrap.Spec[string]{Policy: &policy}, tel.option)

	_, err := method.Call(t.Context(), returning(errBadGateway))
	require.ErrorIs(t, err, retry.ErrExhausted)
	assert.Equal(t, sdktrace.Status{Code: codes.Error, Description: "exhausted"}, tel.lastSpan().Status)
	assert.Contains(t, text(tel.lastSpan().Attributes), "error.type=502,")

	_, err = method.Call(t.Context(), returning(nil))
	require.ErrorIs(t, err, retry.ErrBreakerOpen)
	assert.Contains(t, text(tel.lastSpan().Attributes), "error.type=breaker-open,retrygen.call.attempts=0,")
	assert.Contains(t, tel.series(t), "retrygen.breaker.changes retrygen.breaker.state=open,"+send+": 1{change}")
}

func TestNoKeyOrErrorTextIsExported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tel := newTelemetry()
		rule := freq.Rule{Name: "sender", Limit: 1, Period: time.Second, Ban: time.Minute}
		method := define(t, wrap.Spec[string]{Rules: []freq.Rule{rule}}, tel.option)
		for i := range 200 {
			key := fmt.Sprint("private-", i/2)
			_, err := method.Call(t.Context(), returning(errors.New(key)), freq.Key(key))
			require.Error(t, err)
		}

		assert.ElementsMatch(t, []string{
			"retrygen.call.duration error.type=*errors.errorString,retrygen.call.outcome=failed,retrygen.call.queued=false," + send + ": 100 in 0s",
			"retrygen.call.duration error.type=limited,retrygen.call.outcome=limited,retrygen.call.queued=false," + send + ": 100 in 0s",
			"retrygen.attempt.duration error.type=*errors.errorString,retrygen.attempt.retry=false," + send + ": 100 in 0s",
			"retrygen.limit.refusals retrygen.limit.banned=true,retrygen.limit.rule=sender," + send + ": 100{refusal}",
		}, tel.series(t))
		require.Len(t, tel.GetSpans(), 300)
		for _, span := range tel.GetSpans() {
			assert.NotContains(t, fmt.Sprint(span.Name, span.Status, span.Attributes, span.Events), "private")
		}
		assert.Equal(t, "retrygen.limit.refusal", tel.lastSpan().Events[0].Name)
	})
}

func TestPanicEndsTheSpan(t *testing.T) {
	tel := newTelemetry()
	method := define(t, wrap.Spec[string]{Policy: &retry.Policy{Idempotent: true, Max: 1}}, tel.option)
	require.Panics(t, func() {
		_, _ = method.Call(t.Context(), func(ctx context.Context) (string, error) {
			if retry.AttemptNumber(ctx) == 1 {
				return "", errBadGateway
			}
			panic("private")
		})
	})
	span := tel.lastSpan()
	assert.Equal(t, sdktrace.Status{Code: codes.Error, Description: "panicked"}, span.Status)
	assert.Contains(t, text(span.Attributes), "error.type=panicked,")
	assert.NotContains(t, fmt.Sprint(span.Events), "private")
}

func TestQueuedCallIsAnErrorOnlyWhenItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tel := newTelemetry()
		observer := otelwrap.NewObserver(otelwrap.WithTracerProvider(tel.tracers), otelwrap.WithMeterProvider(tel.meters))
		turn := func(outcome wrap.Outcome, status codes.Code) {
			ctx := observer.Start(t.Context(), wrap.StartEvent{Method: "im.Client.Send", Queued: true})
			observer.End(ctx, wrap.EndEvent{Method: "im.Client.Send", Queued: true, Outcome: outcome})
			assert.Contains(t, text(tel.lastSpan().Attributes), "outcome="+string(outcome)+",retrygen.call.queued=true")
			assert.Equal(t, status, tel.lastSpan().Status.Code, outcome)
		}
		turn("rescheduled", codes.Unset)
		turn("limited", codes.Unset)
		turn("exhausted", codes.Error)

		observer.Queue(t.Context(), wrap.QueueEvent{Method: "im.Client.Send", ID: "17", Change: wrap.QueueFailed})
		assert.Contains(t, tel.series(t), "retrygen.queue.changes "+send+",retrygen.queue.change=failed: 1{change}")
	})
}

func TestTwoObserversEachEndTheirOwnSpan(t *testing.T) {
	first, second := newTelemetry(), newTelemetry()
	method := define(t, wrap.Spec[string]{}, first.option, second.option, wrap.WithObserver(otelwrap.NewObserver()))
	_, err := method.Call(t.Context(), returning(errBadGateway))
	require.Error(t, err)
	for _, tel := range []telemetry{first, second} {
		spans := tel.GetSpans()
		require.Len(t, spans, 2)
		assert.Equal(t, spans[1].SpanContext, spans[0].Parent)
	}
}
