package standin

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachAlgorithmGrantsItsLimit(t *testing.T) {
	for algorithm, most := range map[Algorithm]int{Sliding: 100, Fixed: 110, Bucket: 110} {
		synctest.Test(t, func(t *testing.T) {
			v := New(Config{Limit: 10, Period: time.Second, Algorithm: algorithm})
			for range 1000 {
				v.Admit(1, http.Header{})
				time.Sleep(10 * time.Millisecond)
			}
			counts := v.Counts()
			assert.GreaterOrEqual(t, counts.Accepted, 100, algorithm)
			assert.LessOrEqual(t, counts.Accepted, most, algorithm)
			assert.Equal(t, 1000, counts.Accepted+counts.Throttled, algorithm)
		})
	}
}

func TestResetMeansWhatTheAlgorithmSays(t *testing.T) {
	for algorithm, want := range map[Algorithm]string{Sliding: `"default";r=8;t=59`, Bucket: `"default";r=8;t=11`} {
		synctest.Test(t, func(t *testing.T) {
			v, h := New(Config{Limit: 10, Period: time.Minute, Algorithm: algorithm, Headers: IETF}), http.Header{}
			v.Admit(1, h)
			time.Sleep(1500 * time.Millisecond)
			v.Admit(1, h)
			assert.Equal(t, want, h.Get("RateLimit"), algorithm)
		})
	}
}

func TestOverHTTP(t *testing.T) {
	server := httptest.NewServer(New(Config{Limit: 5, Period: time.Hour, Headers: Seconds, RetryAfter: true}))
	defer server.Close()
	for _, want := range []int{http.StatusOK, http.StatusTooManyRequests} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"?cost=3", nil)
		require.NoError(t, err)
		resp, err := server.Client().Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, want, resp.StatusCode)
		assert.Equal(t, "2", resp.Header.Get("RateLimit-Remaining"))
		assert.Equal(t, want != http.StatusOK, resp.Header.Get("Retry-After") != "")
	}
}
