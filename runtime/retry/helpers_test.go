package retry_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

const ms = time.Millisecond

var (
	errBusy     = errors.New("busy")
	unreachable = &net.OpError{Op: "dial", Net: "tcp", Err: errors.New("connection refused")}
	anything    = []retry.Condition{retry.Any}
)

// upstream fails with its errors in turn, the last for ever, and notes the waits
// between attempts.
type upstream struct {
	errs     []error
	attempts int
	last     time.Time
	waits    []time.Duration
}

func failing(errs ...error) *upstream { return &upstream{errs: errs} }

func (u *upstream) call(context.Context) (int, error) {
	if u.attempts > 0 {
		u.waits = append(u.waits, time.Since(u.last))
	}
	u.last = time.Now()
	u.attempts++
	return u.attempts, u.errs[min(u.attempts, len(u.errs))-1]
}

func hang(ctx context.Context) (int, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

func gaveUp(t *testing.T, err error, attempts int, reason error) retry.Error {
	t.Helper()
	var e *retry.Error
	require.ErrorAs(t, err, &e)
	require.ErrorIs(t, err, reason)
	require.Equal(t, attempts, e.Attempts)
	return *e
}

func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}
