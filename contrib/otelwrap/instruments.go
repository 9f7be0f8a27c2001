package otelwrap

import (
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const (
	methodKey    = attribute.Key("retrygen.method")
	queuedKey    = attribute.Key("retrygen.call.queued")
	outcomeKey   = attribute.Key("retrygen.call.outcome")
	retryKey     = attribute.Key("retrygen.attempt.retry")
	reasonKey    = attribute.Key("retrygen.wait.reason")
	ruleKey      = attribute.Key("retrygen.limit.rule")
	bannedKey    = attribute.Key("retrygen.limit.banned")
	stateKey     = attribute.Key("retrygen.breaker.state")
	reachableKey = attribute.Key("retrygen.store.reachable")
	memberKey    = attribute.Key("retrygen.pool.member")
	throttledKey = attribute.Key("retrygen.attempt.throttled")
	changeKey    = attribute.Key("retrygen.queue.change")

	// These have too many values for a metric, and appear on spans only.
	attemptsKey = attribute.Key("retrygen.call.attempts")
	numberKey   = attribute.Key("retrygen.attempt.number")
	waitKey     = attribute.Key("retrygen.wait.duration")
)

type instruments struct {
	callDuration, attemptDuration, waitDuration          metric.Float64Histogram
	refusals, breakerChanges, storeChanges, queueChanges metric.Int64Counter
	hedges, fallbacks                                    metric.Int64Counter
}

func newInstruments(meter metric.Meter) instruments {
	// The bounds advised for HTTP requests, and three more for calls that wait.
	bounds := metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 30, 60, 300)
	duration := func(name, description string) metric.Float64Histogram {
		return handled(meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), bounds))
	}
	counter := func(name, unit, description string) metric.Int64Counter {
		return handled(meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	return instruments{
		callDuration:    duration("retrygen.call.duration", "Duration of a call, with all its attempts and waits."),
		attemptDuration: duration("retrygen.attempt.duration", "Duration of one attempt."),
		waitDuration:    duration("retrygen.wait.duration", "Duration of a wait for a retry or a permit."),
		refusals:        counter("retrygen.limit.refusals", "{refusal}", "Number of attempts that a limit refused."),
		breakerChanges:  counter("retrygen.breaker.changes", "{change}", "Number of times that a breaker changed its state."),
		storeChanges:    counter("retrygen.store.changes", "{change}", "Number of times that Redis was lost or found again."),
		hedges:          counter("retrygen.hedges", "{attempt}", "Number of attempts that were started beside a slow one."),
		fallbacks:       counter("retrygen.fallbacks", "{call}", "Number of calls whose fallback gave the outcome."),
		queueChanges:    counter("retrygen.queue.changes", "{change}", "Number of steps in the lives of queued calls."),
	}
}

// handled reports err. A meter returns a usable instrument even beside one.
func handled[I any](instrument I, err error) I {
	if err != nil {
		otel.Handle(err)
	}
	return instrument
}
