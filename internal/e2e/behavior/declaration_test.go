//retry:for=*Desk.* max=0 on=any breaker=2/1m
//freq:for=*Desk.* limit=3/1h key=branch(req.Header.Get("X-Branch"),2)
package behavior

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

type frontDesk interface{ Ask(*http.Request) error }

type backDesk struct{ err error }

func (d *backDesk) Ask(*http.Request) error { return d.err }

func branch(name string, length int) string { return name[:length] }

func desks(t *testing.T, desk *backDesk) (front, back frontDesk) {
	group := wrap.NewGroup(wrap.WithLimiter(freq.New()))
	front, _ = newFrontDeskWrapper(desk, group.Option())
	back, _ = newBackDeskWrapper(desk, group.Option())
	require.NoError(t, group.Err())
	return front, back
}

func fromBranch(name string) *http.Request {
	return &http.Request{Header: http.Header{"X-Branch": {name}}}
}

func TestAPackagesRuleIsOneAllowanceForEachKey(t *testing.T) {
	front, back := desks(t, new(backDesk))
	require.NoError(t, front.Ask(fromBranch("eu-1")))
	require.NoError(t, back.Ask(fromBranch("eu-2")))
	require.NoError(t, front.Ask(fromBranch("eu-3")))
	require.ErrorIs(t, back.Ask(fromBranch("eu-4")), freq.ErrLimited)
	require.NoError(t, back.Ask(fromBranch("us-1")))
	assert.ErrorContains(t, front.Ask(nil), "req is nil")
}

func TestAPackagesBreakerIsSharedWithinAGroup(t *testing.T) {
	down := &backDesk{errors.New("down")}
	front, back := desks(t, down)
	require.ErrorIs(t, front.Ask(fromBranch("eu")), down.err)
	require.ErrorIs(t, back.Ask(fromBranch("eu")), down.err)
	require.ErrorIs(t, front.Ask(fromBranch("us")), retry.ErrBreakerOpen)

	other, _ := desks(t, down)
	assert.ErrorIs(t, other.Ask(fromBranch("us")), down.err)
}

func TestANilStructIsRefused(t *testing.T) {
	_, err := newBackDeskWrapper(nil)
	require.ErrorContains(t, err, "nil")
	assert.NotContains(t, err.Error(), "backDesk", "the error names no private type")
}
