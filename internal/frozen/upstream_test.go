package frozen

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/retrygen/retrygen/runtime/retry"
)

// upstream implements every interface here. Its first call fails with failure.
type upstream struct {
	failure error
	calls   int
	seen    []string
}

func (u *upstream) call() error {
	if u.calls++; u.calls == 1 {
		return u.failure
	}
	return nil
}

func (u *upstream) Plain(_ context.Context, id string) (string, error) { return id, u.call() }
func (u *upstream) NoContext(...int) error                             { return u.call() }
func (u *upstream) Conditions(context.Context) error                   { return u.call() }
func (u *upstream) InspectedError(context.Context) error               { return u.call() }
func (u *upstream) Hourly(context.Context) error                       { return u.call() }
func (u *upstream) Passed(context.Context) error                       { return u.call() }
func (u *upstream) Name() string                                       { return "upstream" }
func (u *upstream) Keyed(context.Context, *Message) error              { return u.call() }
func (u *upstream) Banned(context.Context, int) error                  { return u.call() }
func (u *upstream) Paced(context.Context) error                        { return u.call() }
func (u *upstream) Single(context.Context) error                       { return u.call() }
func (u *upstream) Refuse(context.Context) error                       { return u.call() }
func (u *upstream) Pass(context.Context) error                         { return u.call() }
func (u *upstream) Local(context.Context) error                        { return u.call() }
func (u *upstream) Whole(context.Context) error                        { return u.call() }

func (u *upstream) Split(_ context.Context, text string) (left, right string, err error) {
	left, right, _ = strings.Cut(text, " ")
	return left, right, u.call()
}

func (u *upstream) Guarded(ctx context.Context) error {
	u.seen = append(u.seen, retry.IdempotencyKey(ctx))
	return u.call()
}

func (u *upstream) Inspected(context.Context) (*Reply, error) {
	if u.call() != nil {
		return &Reply{Code: 1}, nil
	}
	return &Reply{}, nil
}

func (u *upstream) InspectedPair(ctx context.Context) (*Reply, int, error) {
	reply, err := u.Inspected(ctx)
	return reply, u.calls, err
}

func (u *upstream) Upload(_ context.Context, body io.Reader) error {
	u.seen = append(u.seen, string(must(io.ReadAll(body))))
	return u.call()
}

func (u *upstream) Each(_ context.Context, visit func()) error {
	visit()
	return u.call()
}

func (u *upstream) Do(req *http.Request) (*http.Response, error) {
	if u.Upload(req.Context(), req.Body) != nil {
		return &http.Response{StatusCode: http.StatusTooManyRequests, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (u *upstream) Mail(_ context.Context, m *Message, copies int) (string, error) {
	return strings.Repeat(m.From, copies), u.call()
}

func (u *upstream) Find(_ context.Context, key int) (string, bool, error) {
	return strconv.Itoa(key), true, u.call()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
