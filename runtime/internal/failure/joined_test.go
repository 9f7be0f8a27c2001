package failure

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

type answered struct{ StatusCode int }

func (answered) Error() string { return "failed reply" }

func TestJoinedFailuresAreConnectOnlyIfNoneWasSent(t *testing.T) {
	refused := &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	for _, sent := range []error{&net.OpError{Op: "read", Err: syscall.ECONNRESET}, os.ErrDeadlineExceeded, answered{500}} {
		err := fmt.Errorf("every endpoint failed: %w", errors.Join(sent, refused))
		assert.False(t, Connect(err), sent)
		assert.True(t, IO(err), sent)
	}
	assert.True(t, Connect(errors.Join(refused, &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded})))
	assert.True(t, Connect(fmt.Errorf("%w: %w", errors.New("unavailable"), refused)))
}

func TestJoinedFailuresAreThrottledOnlyIfNoneMayHaveRun(t *testing.T) {
	for _, sent := range []error{&net.OpError{Op: "read", Err: syscall.ECONNRESET}, os.ErrDeadlineExceeded, answered{500}} {
		assert.False(t, Read(errors.Join(answered{429}, errors.Join(sent))).Throttled, sent)
	}
	unsent := errors.Join(answered{429}, answered{529}, &net.OpError{Op: "dial"}, errors.New("no endpoint is left"))
	assert.True(t, Read(unsent).Throttled)
	assert.False(t, Connect(unsent))
}

func TestNothingWasSentOnlyIfEveryBranchIsARefusal(t *testing.T) {
	assert.True(t, Read(errors.Join(refused{}, fmt.Errorf("second: %w", errors.Join(refused{})))).Refused)
	for _, other := range []error{answered{500}, errors.New("failed"), errors.Join(refused{}, os.ErrDeadlineExceeded)} {
		facts := Read(errors.Join(refused{}, other))
		assert.False(t, facts.Refused, other)
		assert.False(t, facts.Permanent, other)
		assert.True(t, facts.Final, other)
	}
}

// Joining in a loop nests each error one level deeper. Reading must not take time exponential in the depth.
func TestDeeplyNestedJoins(t *testing.T) {
	var err error
	for range 400 {
		err = errors.Join(err, answered{429})
	}
	assert.True(t, Read(err).Throttled)
}
