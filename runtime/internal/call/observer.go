package call

import (
	"context"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
)

// An Observer is told what the calls of one method do. It decides nothing.
type Observer interface {
	// Start returns the context to make the call with.
	Start(ctx context.Context, queued bool) context.Context
	// Admitted gives the rules' answer to an attempt.
	Admitted(ctx context.Context, decision freq.Decision, err error)
	Attempted(ctx context.Context, attempt Attempt, took time.Duration)
	// Waiting comes before the wait for a retry or a poll.
	Waiting(ctx context.Context, wait time.Duration, why WaitReason)
	BreakerEntered(ctx context.Context, state BreakerState)
	Hedging(ctx context.Context, delay time.Duration)
	FallingBack(ctx context.Context, last Attempt, stop error)
	// End comes last, even after a panic.
	End(ctx context.Context, end End)
	// Queue is for package durable, which says what became of a queued call.
	Queue(ctx context.Context, id, change string, attempts int)
}

// A WaitReason says what set the length of a wait.
type WaitReason uint8

// The reasons to wait.
const (
	ForBackoff WaitReason = iota
	ForHint
	ForPoll
)

// End describes the end of a call, or of one turn of a queued call.
type End struct {
	Last Attempt
	// Stop is why the call gave up or was refused. It is nil if the last attempt
	// succeeded, or failed in a way that is not retried.
	Stop        error
	Duration    time.Duration
	Queued      bool
	Rescheduled bool
}
