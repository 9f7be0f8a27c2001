package freq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestHowRefusalsOutagesAndModesRead(t *testing.T) {
	for want, value := range map[string]any{
		`rate limited by rule "r"`:                                       &freq.LimitError{Rule: "r"},
		`rate limited by rule "r", banned, retry after 1m0s`:             &freq.LimitError{Rule: "r", Banned: true, RetryAfter: time.Minute},
		`rate limited by rule "r", paused by the server, retry after 1s`: &freq.LimitError{Rule: "r", Paused: true, RetryAfter: time.Second},
		`rate limited by rule "r": the shared store is out of reach`:     &freq.LimitError{Rule: "r", Err: freq.ErrOutage},

		"share": freq.Outage{}, "local": freq.Whole(), "local(5/1s)": freq.Local(5, time.Second), "pass": freq.Pass(), "refuse": freq.Refuse(),

		"hybrid": freq.Hybrid, "Mode(3)": freq.Mode(3), "Mode(-1)": freq.Mode(-1),
	} {
		assert.Equal(t, want, fmt.Sprint(value))
	}
}

// A quota with a burst of 1 is a bucket, and one with none is a window.
func TestABurstOfOneIsTheDefaultOfALimitButNotOfAQuota(t *testing.T) {
	for _, quota := range []bool{false, true} {
		unstated := freq.Rule{Name: "r", Quota: quota, Limit: 10, Period: time.Second, Smooth: true}
		stated := unstated
		stated.Burst = 1
		assert.Equal(t, !quota, stated.AllowsSame(&unstated))
	}
}
