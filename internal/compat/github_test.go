package compat

import (
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-github/v93/github"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

func repositories(hc *http.Client) Repositories {
	return must(NewRepositories(must(github.NewClient(github.WithHTTPClient(hc)))))
}

func getRepository(t *testing.T, client Repositories) error {
	_, _, err := client.Get(t.Context(), "ada", "engine")
	return err
}

func primaryLimit(wait time.Duration) reply {
	return reply{status: http.StatusForbidden, body: `{"message":"API rate limit exceeded"}`, header: map[string]string{
		"X-RateLimit-Limit": "60", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": strconv.FormatInt(time.Now().Add(wait).Unix(), 10),
	}}
}

var secondaryLimit = answer(http.StatusForbidden, `{"documentation_url":"https://docs.github.com/rest#secondary-rate-limits"}`)

func TestGitHub(t *testing.T) {
	check[*github.ErrorResponse](t, recipe{
		host: "api.github.com", ok: `{}`, failure: `{"message":"failed"}`,
		hinted:     secondaryLimit.with("Retry-After", "20"),
		repeatable: func(t *testing.T, hc *http.Client) error { return getRepository(t, repositories(hc)) },
		write: func(t *testing.T, hc *http.Client) error {
			_, _, err := repositories(hc).CreateHook(t.Context(), "ada", "engine", &github.Hook{})
			return err
		},
	})
}

func TestGitHubLimitsAreWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, primaryLimit(40*time.Minute), secondaryLimit, answer(http.StatusOK, `{}`))
		require.NoError(t, getRepository(t, repositories(s.client)))
		hits := s.hits()
		require.Len(t, hits, 3)
		assert.WithinRange(t, hits[1].at, hits[0].at.Add(40*time.Minute), hits[0].at.Add(42*time.Minute))
		assert.WithinRange(t, hits[2].at, hits[1].at.Add(time.Minute), hits[1].at.Add(90*time.Second))
	})
}

// The second call is refused by go-github itself, with a response that it makes up.
func TestGitHubLimitsTooLongToWaitFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			limit reply
			own   any
		}{
			{primaryLimit(2 * time.Hour), new(*github.RateLimitError)},
			{secondaryLimit.with("Retry-After", "7200"), new(*github.AbuseRateLimitError)},
		} {
			s := serve(t, c.limit)
			client := repositories(s.client)
			for range 2 {
				err := getRepository(t, client)
				assert.ErrorIs(t, err, retry.ErrRetryAfterTooLong)
				assert.ErrorAs(t, err, c.own)
				wait, _ := retry.RetryAfter(err)
				assert.Equal(t, 2*time.Hour, wait)
			}
			assert.Len(t, s.hits(), 1)
		}
	})
}

func TestGitHubForbiddenIsNotALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		forbidden := primaryLimit(time.Minute)
		forbidden.header["X-RateLimit-Remaining"] = "59"
		s := serve(t, forbidden)
		assert.ErrorAs(t, getRepository(t, repositories(s.client)), new(*github.ErrorResponse))
		assert.Len(t, s.hits(), 1)
	})
}

func TestGitHubUploadIsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := throttleOnce(t, `{}`)
		_, _, err := repositories(s.client).UploadReleaseAsset(t.Context(), "ada", "engine", 1, &github.UploadOptions{Name: "notes"}, tempFile(t, "text"))
		require.NoError(t, err)
		require.Len(t, s.hits(), 2)
		assert.Equal(t, "text", s.hits()[1].body)
	})
}
