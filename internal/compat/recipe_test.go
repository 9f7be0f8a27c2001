package compat

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

// attempts is how many a wrapper in this package makes at most.
const attempts = 4

// A call builds a recipe's client on hc, and calls one method.
type call func(t *testing.T, hc *http.Client) error

// A recipe is what the shared checks need to know of a client.
type recipe struct {
	host        string // where the SDK sends its calls when nobody tells it
	ok, failure string // bodies

	repeatable call // a read, or a keyed write
	write      call // nil if the recipe has no write that is unsafe to repeat

	hinted    reply   // a throttle that asks for 20 seconds
	throttles []reply // the vendor's own throttles without a hint
	final     []reply // the vendor's own failures that no retry can cure, such as a spent balance
}

// check holds a recipe, whose SDK's error type is E, to what the manual promises.
func check[E error](t *testing.T, r recipe) {
	ok := answer(http.StatusOK, r.ok)
	failed := func(status int) reply { return answer(status, r.failure) }

	for name, c := range map[string]call{"repeatable": r.repeatable, "write": r.write} {
		if c == nil {
			continue
		}
		run := func(behaviour string, test func(*testing.T, error, []hit), script ...reply) {
			c.run(t, name+"/"+behaviour, test, script...)
		}
		run("reaches the vendor after a refused dial", func(t *testing.T, err error, hits []hit) {
			require.NoError(t, err)
			require.Len(t, hits, 1)
			assert.Equal(t, r.host, hits[0].host)
		}, reply{refuse: true}, ok)
		run("waits for the hint", func(t *testing.T, err error, hits []hit) {
			require.NoError(t, err)
			require.Len(t, hits, 2)
			assert.WithinRange(t, hits[1].at, hits[0].at.Add(20*time.Second), hits[0].at.Add(25*time.Second))
		}, r.hinted, ok)
		for _, throttle := range append(r.throttles, failed(http.StatusTooManyRequests)) {
			run("backs off from a throttle", backsOff, throttle, throttle, throttle, ok)
		}
		run("gives up with the SDK's error", func(t *testing.T, err error, hits []hit) {
			assert.Len(t, hits, attempts, "the SDK's own retries are off")
			assert.ErrorAs(t, err, new(E))
			if _, isResult := errors.AsType[*retry.HTTPError](err); !isResult {
				assert.ErrorIs(t, err, retry.ErrExhausted)
			}
		}, failed(http.StatusTooManyRequests))
		for _, final := range append(r.final, failed(http.StatusBadRequest)) {
			run("returns a final failure untouched", func(t *testing.T, err error, hits []hit) {
				assert.Len(t, hits, 1)
				assert.ErrorAs(t, err, new(E))
				assert.NotErrorAs(t, err, new(*retry.Error))
			}, final, ok)
		}
	}

	hangUp := reply{hangUp: true}
	r.repeatable.run(t, "repeatable/outlasts an outage", backsOff, failed(http.StatusServiceUnavailable), hangUp, failed(http.StatusBadGateway), ok)
	if r.write == nil {
		return
	}
	for _, unknownFate := range []reply{
		failed(http.StatusInternalServerError), failed(http.StatusBadGateway), failed(http.StatusServiceUnavailable),
		failed(http.StatusGatewayTimeout).with("Retry-After", "1"), hangUp,
	} {
		r.write.run(t, "write/is not repeated", func(t *testing.T, err error, hits []hit) {
			assert.Error(t, err)
			assert.Len(t, hits, 1)
		}, unknownFate, ok)
	}
}

func (c call) run(t *testing.T, name string, test func(*testing.T, error, []hit), script ...reply) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := serve(t, script...)
			err := c(t, s.client)
			test(t, err, s.hits())
		})
	})
}

// backsOff wants success at the last attempt, after waits of about 1, 2 and 4 seconds.
func backsOff(t *testing.T, err error, hits []hit) {
	require.NoError(t, err)
	require.Len(t, hits, attempts)
	for i, wait := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		assert.WithinRange(t, hits[i+1].at, hits[i].at.Add(wait*3/4), hits[i].at.Add(wait))
		assert.Len(t, hits[i+1].body, len(hits[0].body))
	}
}
