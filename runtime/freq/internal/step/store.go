package step

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// A Store runs scripts atomically on state that processes share, by its own clock.
type Store interface {
	// Send has the key encode a run, and decode the reply. It does not wait for the
	// store, but during an outage it calls Decode itself, so no lock may be held.
	Send(key Key)
	// SendAndWait is Send for a caller that will wait for the reply. It may make the
	// round trip itself, if that will be over by the deadline, which may be zero.
	SendAndWait(key Key, deadline time.Time)
	// Change edits the setting of the named rule, for all its keys and all processes.
	Change(ctx context.Context, rule string, edit func(*Setting)) (Setting, error)
}

// A Key is one key of one rule that has requests for a Store. It is not sent again
// before its Decode.
type Key interface {
	Address() *Address
	// Encode appends the script's argument, for about most requests or fewer. It is called
	// again if the rule's setting turns out to have changed.
	Encode(arg []byte, rule Setting, most int) []byte
	// Decode returns true if the key is to be sent again.
	Decode(reply Reply) (again bool)
}

// An Address says where a Key is stored.
type Address struct {
	Script *Script
	Rule   string // any bytes
	Key    string // any bytes, at most 65 of them; empty for a rule without keys

	// The rest is the Store's own.
	Names    [2]string // of the key and its side key
	FailedAt time.Time // when this key alone last failed
}

// A Reply is the outcome of one key's run.
type Reply struct {
	Text       string
	ServerTime int64 // in Unix microseconds
	RoundTrip  time.Duration

	// Err, which the Store has already reported, means that there is no reply.
	Err error
	// Since is when the outage began.
	Since time.Time
	// Final says that it will never end, as the client has been closed.
	Final bool
}

// ErrForeignKey is a Store's error for one key that holds something else. The
// Store serves the others.
var ErrForeignKey = errors.New("the key holds something else")

// Setup is what the options of a limiter set. It is here so that package redisfreq
// can write an option that users cannot.
type Setup struct {
	MaxKeys, MaxWaiters int64
	Store               Store
	Logger              *slog.Logger // nil is the default logger of the moment
	Err                 error        // a mistake in the options
}
