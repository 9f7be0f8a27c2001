// Package otelwrap reports what a generated wrapper does as OpenTelemetry spans
// and metrics.
//
// Each call is one span, which the implementation's own spans nest under. No
// span or metric holds an argument, a key value, a body or an error's text, and
// every metric attribute comes from a small set.
package otelwrap

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrygen/retrygen/runtime/wrap"
)

// ScopeName is the instrumentation scope of all spans and metrics.
const ScopeName = "github.com/retrygen/retrygen/contrib/otelwrap"

// An Option configures [NewObserver].
type Option func(*config)

type config struct {
	tracers trace.TracerProvider
	meters  metric.MeterProvider
}

// WithTracerProvider sets where spans go. The default, and the meaning of nil, is
// the global provider.
func WithTracerProvider(p trace.TracerProvider) Option { return func(c *config) { c.tracers = p } }

// WithMeterProvider sets where metrics go. The default, and the meaning of nil, is
// the global provider.
func WithMeterProvider(p metric.MeterProvider) Option { return func(c *config) { c.meters = p } }

// NewObserver returns an observer for [wrap.WithObserver]. Any number of wrappers
// may share it. A provider's errors go to [otel.Handle].
func NewObserver(opts ...Option) wrap.Observer {
	var c config
	for _, opt := range opts {
		opt(&c)
	}
	if c.tracers == nil {
		c.tracers = otel.GetTracerProvider()
	}
	if c.meters == nil {
		c.meters = otel.GetMeterProvider()
	}
	o := &observer{
		tracer:      c.tracers.Tracer(ScopeName, trace.WithSchemaURL(semconv.SchemaURL)),
		instruments: newInstruments(c.meters.Meter(ScopeName, metric.WithSchemaURL(semconv.SchemaURL))),
	}
	return wrap.Observer{
		Start: o.start, Attempt: o.attempt, Wait: o.wait, Refusal: o.refusal,
		Breaker: o.breaker, Store: o.store, Hedge: o.hedge, Fallback: o.fallback, End: o.end, Queue: o.queue,
	}
}

type observer struct {
	tracer trace.Tracer
	instruments
}

// spanKey finds an observer's span for the call. The context's current span will
// not do, as a later observer may have started one too.
type spanKey struct{ *observer }

func (o *observer) span(ctx context.Context) trace.Span {
	return ctx.Value(spanKey{o}).(trace.Span)
}

func (o *observer) start(ctx context.Context, e wrap.StartEvent) context.Context {
	attrs := []attribute.KeyValue{methodKey.String(e.Method), queuedKey.Bool(e.Queued)}
	ctx, span := o.tracer.Start(ctx, e.Method, trace.WithAttributes(attrs...))
	return context.WithValue(ctx, spanKey{o}, span)
}

// attempt gives a failure a span of its own: by the conventions, an error that
// was retried does not belong on the call's.
func (o *observer) attempt(ctx context.Context, e wrap.AttemptEvent) {
	attrs := withMember(e.Member, methodKey.String(e.Method), retryKey.Bool(e.Number > 1))
	if e.Throttled {
		attrs = append(attrs, throttledKey.Bool(true))
	}
	if e.Err != nil {
		attrs = append(attrs, semconv.ErrorTypeKey.String(e.ErrorType))
		_, span := o.tracer.Start(trace.ContextWithSpan(ctx, o.span(ctx)), e.Method+" attempt",
			trace.WithTimestamp(time.Now().Add(-e.Duration)),
			trace.WithAttributes(attrs...), trace.WithAttributes(numberKey.Int(e.Number)))
		span.SetStatus(codes.Error, "")
		span.End()
	}
	o.attemptDuration.Record(ctx, e.Duration.Seconds(), metric.WithAttributes(attrs...))
}

func (o *observer) wait(ctx context.Context, e wrap.WaitEvent) {
	reason := reasonKey.String(string(e.Reason))
	o.span(ctx).AddEvent("retrygen.wait", trace.WithAttributes(reason, waitKey.Float64(e.Duration.Seconds())))
	o.waitDuration.Record(ctx, e.Duration.Seconds(), metric.WithAttributes(withMember(e.Member, methodKey.String(e.Method), reason)...))
}

func (o *observer) refusal(ctx context.Context, e wrap.RefusalEvent) {
	o.count(ctx, o.refusals, "retrygen.limit.refusal", e.Method, withMember(e.Member, ruleKey.String(e.Rule), bannedKey.Bool(e.Banned))...)
}

func (o *observer) breaker(ctx context.Context, e wrap.BreakerEvent) {
	o.count(ctx, o.breakerChanges, "retrygen.breaker.change", e.Method, withMember(e.Member, stateKey.String(e.State.String()))...)
}

func (o *observer) store(ctx context.Context, e wrap.StoreEvent) {
	o.count(ctx, o.storeChanges, "retrygen.store.change", e.Method, reachableKey.Bool(e.Reachable))
}

func (o *observer) hedge(ctx context.Context, e wrap.HedgeEvent) {
	o.count(ctx, o.hedges, "retrygen.hedge", e.Method, withMember(e.Member)...)
}

func (o *observer) fallback(ctx context.Context, e wrap.FallbackEvent) {
	o.count(ctx, o.fallbacks, "retrygen.fallback", e.Method, outcomeKey.String(string(e.Outcome)))
}

// withMember adds the member of a pool, if there is one.
func withMember(member string, attrs ...attribute.KeyValue) []attribute.KeyValue {
	if member == "" {
		return attrs
	}
	return append(attrs, memberKey.String(member))
}

// count records one event of a call, on its span and on a counter.
func (o *observer) count(ctx context.Context, counter metric.Int64Counter, event, method string, attrs ...attribute.KeyValue) {
	o.span(ctx).AddEvent(event, trace.WithAttributes(attrs...))
	counter.Add(ctx, 1, metric.WithAttributes(append(attrs, methodKey.String(method))...))
}

func (o *observer) queue(ctx context.Context, e wrap.QueueEvent) {
	o.queueChanges.Add(ctx, 1, metric.WithAttributes(methodKey.String(e.Method), changeKey.String(string(e.Change))))
}

func (o *observer) end(ctx context.Context, e wrap.EndEvent) {
	span := o.span(ctx)
	attrs := withMember(e.Member, methodKey.String(e.Method), queuedKey.Bool(e.Queued), outcomeKey.String(string(e.Outcome)))
	if kind := errorType(e); kind != "" {
		attrs = append(attrs, semconv.ErrorTypeKey.String(kind))
		span.SetStatus(codes.Error, string(e.Outcome))
	}
	o.callDuration.Record(ctx, e.Duration.Seconds(), metric.WithAttributes(attrs...))
	span.SetAttributes(append(attrs, attemptsKey.Int(e.Attempts))...)
	span.End()
}

// errorType is empty unless the call has failed for good.
func errorType(e wrap.EndEvent) string {
	switch e.Outcome {
	case wrap.Succeeded, wrap.Rescheduled:
		return ""
	case wrap.Limited, wrap.BreakerOpen, wrap.BudgetSpent, wrap.Canceled:
		if e.Queued { // it gets another turn
			return ""
		}
	case wrap.Panicked: // any failure is that of the attempt before
		return string(e.Outcome)
	}
	return cmp.Or(e.ErrorType, string(e.Outcome))
}
