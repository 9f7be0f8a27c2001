package behavior

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

//retry:max=2 backoff=fixed(0) idempotency-key
type Signatures interface {
	Spread(ctx context.Context, args ...any) error
	Unnamed(context.Context, string, string) error
	Shadowing(context context.Context, retry, wrap, w, err string) error
	Options(ctx context.Context, opts ...func() string) error
	Several(ctx context.Context) (n int, text string, err error)
	ResponseSecond(ctx context.Context) (int, *http.Response, error)
	Name() string
	//retry:off
	Passed(ctx context.Context) string
}

func (u *upstream) Spread(ctx context.Context, args ...any) error {
	return u.attempt(ctx, len(args), args)
}
func (u *upstream) Unnamed(ctx context.Context, a, b string) error { return u.attempt(ctx, a, b) }
func (u *upstream) Shadowing(ctx context.Context, a, b, c, d string) error {
	return u.attempt(ctx, a, b, c, d)
}
func (u *upstream) Options(ctx context.Context, opts ...func() string) error {
	return u.attempt(ctx, opts[0]())
}
func (*upstream) Name() string { return "upstream" }

func (u *upstream) Several(ctx context.Context) (int, string, error) {
	return retry.AttemptNumber(ctx), fmt.Sprint(retry.PreviousError(ctx)), u.attempt(ctx)
}

func (*upstream) ResponseSecond(ctx context.Context) (int, *http.Response, error) {
	return retry.AttemptNumber(ctx), &http.Response{StatusCode: http.StatusBadGateway, Body: http.NoBody}, nil
}

func (*upstream) Passed(ctx context.Context) string {
	return fmt.Sprintf("%d %q", retry.AttemptNumber(ctx), retry.IdempotencyKey(ctx))
}

func TestEveryAttemptGetsTheSameArguments(t *testing.T) {
	ctx := t.Context()
	for want, call := range map[string]func(Signatures) error{
		"2 [a 1]": func(c Signatures) error { return c.Spread(ctx, "a", 1) },
		"0 []":    func(c Signatures) error { return c.Spread(ctx) },
		"a b":     func(c Signatures) error { return c.Unnamed(ctx, "a", "b") },
		"a b c d": func(c Signatures) error { return c.Shadowing(ctx, "a", "b", "c", "d") },
		"option":  func(c Signatures) error { return c.Options(ctx, func() string { return "option" }) },
	} {
		up := failingFirst(2, errDial)
		assert.NoError(t, call(must(NewSignaturesWrapper(up))))
		assert.Equal(t, []string{want, want, want}, up.heard)
	}
}

func TestSeveralResults(t *testing.T) {
	n, text, err := must(NewSignaturesWrapper(failingFirst(2, errDial))).Several(t.Context())
	assert.Equal(t, []any{3, errDial.Error(), nil}, []any{n, text, err})

	n, text, err = must(NewSignaturesWrapper(failing(io.EOF))).Several(t.Context())
	assert.Equal(t, []any{1, "<nil>", io.EOF}, []any{n, text, err})

	n, resp, err := must(NewSignaturesWrapper(new(upstream))).ResponseSecond(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int{3, http.StatusBadGateway}, []int{n, resp.StatusCode})
}

func TestPassingThrough(t *testing.T) {
	up := new(upstream)
	client := must(NewSignaturesWrapper(up))
	assert.Equal(t, "upstream", client.Name())

	up.answer = func(ctx context.Context) error {
		assert.Equal(t, `1 ""`, client.Passed(ctx), "a nested call inherits no attempt and no key")
		return errDial
	}
	assert.ErrorIs(t, client.Spread(t.Context()), retry.ErrExhausted)
}

//retry:default
type Repo[K comparable, V any] interface {
	//retry:async
	Load(ctx context.Context, key K) (V, bool, error)
}

func (u *upstream) Load(ctx context.Context, key int) (string, bool, error) {
	return "value", true, u.attempt(ctx, key)
}

func TestGenericInterface(t *testing.T) {
	up := failingFirst(1, errDial)
	value, found, err := must(NewRepoWrapper[int, string](up)).Load(t.Context(), 7)
	assert.Equal(t, []any{"value", true, nil}, []any{value, found, err})
	assert.Equal(t, []string{"7", "7"}, up.heard)
}

//retry:for=Callback,Vouched replay
//retry:default
type Streams interface {
	Reader(ctx context.Context, body io.Reader) error
	//retry:replay
	Buffer(ctx context.Context, body *bytes.Buffer) error
	Field(ctx context.Context, in *upload) error
	Readers(ctx context.Context, parts ...io.Reader) error
	Any(ctx context.Context, body any) error
	Writer(ctx context.Context, out io.Writer) error
	Channel(ctx context.Context, in <-chan string) error
	Iterator(ctx context.Context, in iter.Seq[string]) error
	//retry:replay=off
	Callback(ctx context.Context, each func() string) error
	Vouched(ctx context.Context, each func() string) error
}

type upload struct{ Body io.Reader }

func (u *upstream) Reader(ctx context.Context, body io.Reader) error {
	return u.attempt(ctx, string(must(io.ReadAll(body))))
}
func (u *upstream) Buffer(ctx context.Context, body *bytes.Buffer) error { return u.Reader(ctx, body) }
func (u *upstream) Field(ctx context.Context, in *upload) error          { return u.Reader(ctx, in.Body) }
func (u *upstream) Readers(ctx context.Context, parts ...io.Reader) error {
	return u.Reader(ctx, io.MultiReader(parts...))
}
func (u *upstream) Any(ctx context.Context, body any) error             { return u.Reader(ctx, body.(io.Reader)) }
func (u *upstream) Channel(ctx context.Context, in <-chan string) error { return u.attempt(ctx, <-in) }
func (u *upstream) Iterator(ctx context.Context, in iter.Seq[string]) error {
	return u.attempt(ctx, slices.Collect(in)[0])
}
func (u *upstream) Callback(ctx context.Context, each func() string) error {
	return u.attempt(ctx, each())
}
func (u *upstream) Vouched(ctx context.Context, each func() string) error {
	return u.attempt(ctx, each())
}

func (u *upstream) Writer(ctx context.Context, out io.Writer) error {
	must(io.WriteString(out, "data"))
	return u.attempt(ctx, "data")
}

func TestARetryNeverSendsLessOrDeliversTwice(t *testing.T) {
	ctx, data := t.Context(), func() string { return "data" }
	channel := make(chan string, 1)
	channel <- data()
	close(channel)
	for name, c := range map[string]struct {
		call    func(Streams) error
		retried bool
	}{
		"reader":       {func(c Streams) error { return c.Reader(ctx, strings.NewReader("data")) }, true},
		"buffer":       {func(c Streams) error { return c.Buffer(ctx, bytes.NewBufferString("data")) }, true},
		"field":        {func(c Streams) error { return c.Field(ctx, &upload{strings.NewReader("data")}) }, true},
		"variadic":     {func(c Streams) error { return c.Readers(ctx, strings.NewReader("da"), strings.NewReader("ta")) }, true},
		"any":          {func(c Streams) error { return c.Any(ctx, strings.NewReader("data")) }, true},
		"replay":       {func(c Streams) error { return c.Vouched(ctx, data) }, true},
		"plain reader": {func(c Streams) error { return c.Reader(ctx, iotest.HalfReader(strings.NewReader("data"))) }, false},
		"writer":       {func(c Streams) error { return c.Writer(ctx, new(strings.Builder)) }, false},
		"channel":      {func(c Streams) error { return c.Channel(ctx, channel) }, false},
		"iterator":     {func(c Streams) error { return c.Iterator(ctx, slices.Values([]string{"data"})) }, false},
		"callback":     {func(c Streams) error { return c.Callback(ctx, data) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			up := failingFirst(1, errDial)
			if err := c.call(must(NewStreamsWrapper(up))); c.retried {
				assert.NoError(t, err)
				assert.Equal(t, []string{"data", "data"}, up.heard)
			} else {
				assert.ErrorIs(t, err, retry.ErrNotReplayable)
				assert.Equal(t, []string{"data"}, up.heard)
			}
		})
	}
}
