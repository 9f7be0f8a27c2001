package behavior

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/freq"
)

type Quotas interface {
	//freq:quota=3/minute wait=off
	Refusing(ctx context.Context) error
	//freq:quota=2/minute
	Waiting(ctx context.Context) error
	//freq:quota=1/minute burst=3 wait=off
	Bucket(ctx context.Context) error
	//freq:quota=2/day reset=cron("0 6 * * *") wait=off
	Daily(ctx context.Context) error
	//freq:limit=2/day reset=cron("0 6 * * *")
	DailyLimit(ctx context.Context) error
}

func (u *upstream) Refusing(ctx context.Context) error   { return u.attempt(ctx) }
func (u *upstream) Waiting(ctx context.Context) error    { return u.attempt(ctx) }
func (u *upstream) Bucket(ctx context.Context) error     { return u.attempt(ctx) }
func (u *upstream) Daily(ctx context.Context) error      { return u.attempt(ctx) }
func (u *upstream) DailyLimit(ctx context.Context) error { return u.attempt(ctx) }

func TestQuotas(t *testing.T) {
	for name, c := range map[string]struct {
		call  func(Quotas, context.Context) error
		gap   time.Duration
		trace string
	}{
		"a sliding window":     {Quotas.Refusing, 13 * time.Second, "YYY..YYY.."},
		"a bucket":             {Quotas.Bucket, 13 * time.Second, "YYY..Y...."},
		"a quota's calendar":   {Quotas.Daily, 100 * time.Minute, "YY..YY.."},
		"a limit's calendar":   {Quotas.DailyLimit, 100 * time.Minute, "YY..YY.."},
		"waiting is a default": {Quotas.Waiting, 0, "YYYYY"},
	} {
		bubble(t, name, func(t *testing.T) {
			client := must(NewQuotasWrapper(new(upstream)))
			call := func(ctx context.Context) error { return c.call(client, ctx) }
			assert.Equal(t, c.trace, trace(t.Context(), call, len(c.trace), c.gap))
		})
	}
}

func fromHeaders(h http.Header) (freq.Report, bool) {
	if h.Get("Left") != "none" {
		return freq.Report{}, false
	}
	return freq.Report{Remaining: 0, Reset: 30 * time.Second}, true
}

//freq:quota=1k/minute follow
type Followed interface{ http.RoundTripper }

//freq:quota=1k/minute follow=openai.requests
type Profiled interface{ http.RoundTripper }

//freq:quota=auto
type Learned interface{ http.RoundTripper }

//freq:quota=1k/minute follow=fromHeaders wait=off
type Custom interface{ http.RoundTripper }

func TestAQuotaFollowsTheServersSmallerOne(t *testing.T) {
	for name, c := range map[string]struct {
		counts  standin.Algorithm
		headers standin.Headers
		wrap    func(http.RoundTripper) http.RoundTripper
	}{
		"follow":      {standin.Fixed, standin.IETF, func(next http.RoundTripper) http.RoundTripper { return must(NewFollowedWrapper(next)) }},
		"follow=name": {standin.Bucket, standin.OpenAI("requests"), func(next http.RoundTripper) http.RoundTripper { return must(NewProfiledWrapper(next)) }},
		"quota=auto":  {standin.Fixed, standin.Seconds, func(next http.RoundTripper) http.RoundTripper { return must(NewLearnedWrapper(next)) }},
	} {
		bubble(t, name, func(t *testing.T) {
			vendor := standin.New(standin.Config{Limit: 10, Period: time.Minute, Algorithm: c.counts, Headers: c.headers})
			transport := c.wrap(vendor)
			for range 35 {
				require.NoError(t, get(t.Context(), transport))
			}
			assert.Equal(t, standin.Counts{Accepted: 35, Spent: 35}, vendor.Counts())
		})
	}
}

func get(ctx context.Context, transport http.RoundTripper) error {
	resp, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://vendor.test", nil)))
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// exhausted says in every reply that nothing is left.
type exhausted struct{}

func (exhausted) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Left": {"none"}}, Body: http.NoBody}, nil
}

type completion struct{ Usage *usage }

type usage struct{ Tokens, Left int }

func fromBody(c *completion) (freq.Report, bool) {
	return freq.Report{Remaining: c.Usage.Left, Reset: 30 * time.Second}, true
}

type Metered interface {
	//freq:quota=100/minute wait=off cost=most settle=result.Usage.Tokens
	Complete(ctx context.Context, most int, reply *usage) (*completion, error)
	//freq:quota=100/minute wait=off follow=fromBody
	Query(ctx context.Context) (*completion, string, error)
	//freq:name=stream limit=100/minute cost=most
	Stream(ctx context.Context, most int) (func(tokens int64), error)
	//freq:inflight=1 hold
	Download(ctx context.Context) (io.ReadCloser, error)
}

type meter struct{}

func (meter) Complete(_ context.Context, _ int, reply *usage) (*completion, error) {
	return &completion{reply}, nil
}

func (meter) Query(context.Context) (*completion, string, error) {
	return &completion{&usage{Left: 0}}, "", nil
}

func (meter) Stream(ctx context.Context, _ int) (func(int64), error) {
	return func(tokens int64) { freq.Settle(ctx, "stream", tokens) }, nil
}

func (meter) Download(context.Context) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader("data")), nil
}

func TestFollowAFunction(t *testing.T) {
	bubble(t, "of the headers", func(t *testing.T) {
		transport := must(NewCustomWrapper(exhausted{}))
		assert.Equal(t, "Y..Y", trace(t.Context(), func(ctx context.Context) error { return get(ctx, transport) }, 4, 13*time.Second))
	})
	bubble(t, "of the result", func(t *testing.T) {
		client := must(NewMeteredWrapper(meter{}))
		assert.Equal(t, "Y..Y", trace(t.Context(), func(ctx context.Context) error {
			_, _, err := client.Query(ctx)
			return err
		}, 4, 13*time.Second))
	})
}

func TestSettle(t *testing.T) {
	for name, c := range map[string]struct {
		reply *usage
		trace string
	}{
		"less is given back":        {&usage{Tokens: 20}, "YYYY."},
		"more is owed":              {&usage{Tokens: 90}, "Y."},
		"a nil keeps the estimate":  {nil, "YY."},
		"a zero keeps the estimate": {&usage{}, "YY."},
	} {
		bubble(t, name, func(t *testing.T) {
			client := must(NewMeteredWrapper(meter{}))
			assert.Equal(t, c.trace, trace(t.Context(), func(ctx context.Context) error {
				_, err := client.Complete(ctx, 40, c.reply)
				return err
			}, len(c.trace), 0))
		})
	}
	bubble(t, "after the method has returned", func(t *testing.T) {
		client := must(NewMeteredWrapper(meter{}))
		end := must(client.Stream(t.Context(), 80))
		_, err := client.Stream(t.Context(), 80)
		assert.ErrorIs(t, err, freq.ErrLimited)
		end(10)
		_, err = client.Stream(t.Context(), 80)
		assert.NoError(t, err)
	})
}

func TestHoldKeepsThePermitUntilTheBodyIsClosed(t *testing.T) {
	client := must(NewMeteredWrapper(meter{}))
	body := must(client.Download(t.Context()))
	_, err := client.Download(t.Context())
	assert.ErrorIs(t, err, freq.ErrLimited)
	require.NoError(t, body.Close())
	assert.NoError(t, must(client.Download(t.Context())).Close())
}
