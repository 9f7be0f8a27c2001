package freq_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestReplyOf(t *testing.T) {
	hint := http.Header{"Retry-After": {"30"}}
	of := func(status int, h http.Header) freq.Reply {
		return freq.ReplyOf(&http.Response{StatusCode: status, Header: h})
	}
	assert.Equal(t, freq.Reply{Unanswered: true}, freq.ReplyOf(nil))
	assert.Equal(t, freq.Reply{Header: hint}, of(http.StatusAccepted, hint))
	assert.Equal(t, freq.Reply{}, of(http.StatusServiceUnavailable, nil))
	assert.Equal(t, freq.Reply{Throttled: true}, of(http.StatusTooManyRequests, nil))
	assert.Equal(t, freq.Reply{Header: hint, Throttled: true, RetryAfter: 30 * time.Second}, of(http.StatusServiceUnavailable, hint))
}

// Whichever came first would otherwise decide whether a cost above the limit can pass.
func TestQuotasOfOneNameAllFollowOrNone(t *testing.T) {
	limiter := freq.New()
	rule := freq.Rule{Name: "r", Quota: true, Limit: 10, Period: time.Minute, Follow: freq.FollowHeaders()}
	_, err := limiter.Gate(rule)
	require.NoError(t, err)
	rule.Follow = freq.FollowProfile("github")
	_, err = limiter.Gate(rule)
	require.NoError(t, err)
	rule.Follow = freq.Follow{}
	_, err = limiter.Gate(rule)
	require.ErrorContains(t, err, "allows something else")
}
