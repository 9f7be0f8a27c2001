package replay

import (
	"bufio"
	"bytes"
	"container/list"
	"context"
	"database/sql"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open[P any](variable *P) *Set { return Open([]Arg{NewArg("in", variable)}, false) }

// begin opens a set and starts its first attempt.
func begin[P any](t *testing.T, variable *P) *Set {
	t.Helper()
	set := open(variable)
	require.NotNil(t, set)
	require.NoError(t, set.Next())
	return set
}

func again(t *testing.T, set *Set) {
	t.Helper()
	require.NoError(t, set.Rewind())
	require.NoError(t, set.Next())
}

func readAll(t *testing.T, r io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	return string(data)
}

func plain(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }

// seekable is no reader that could be copied.
func seekable(text string) io.Reader { return struct{ io.ReadSeeker }{strings.NewReader(text)} }

type tree struct {
	Parent, Left, Right *tree
	Value               any
}

type (
	rows         struct{ left []string }
	receiver     struct{}
	clientStream struct{}
	page         struct{}

	// message has the shape of a protobuf message with a oneof.
	message struct {
		_    [0]sync.Mutex
		Text string
		Kind isKind
	}
	isKind interface{ isKind() }
)

func (r *rows) Next() (string, bool)               { return "", len(r.left) > 0 }
func (receiver) Recv(context.Context) (int, error) { return 0, nil }
func (*clientStream) Receive() bool                { return false }
func (p page) Next() (page, bool)                  { return p, true }
func (page) isKind()                               {}

func TestOrdinaryValuesHoldNoStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cycle := &tree{Value: 1}
	cycle.Parent, cycle.Left = cycle, cycle
	loop := map[string]any{}
	loop["a"], loop["b"] = loop, []any{loop}
	diamond := &tree{}
	for range 200 {
		diamond = &tree{Left: diamond, Right: diamond}
	}
	type service struct {
		client *http.Client
		log    func(string)
	}
	for name, v := range map[string]any{
		"nil":          nil,
		"nil reader":   (*bytes.Reader)(nil),
		"payload":      map[string]any{"a": []any{1, "b", nil, time.Now(), map[string]any{"c": []byte("d")}}},
		"large":        make([]any, 1_000_000),
		"context":      struct{ Ctx, hidden context.Context }{ctx, ctx},
		"error":        struct{ Err error }{errors.New("x")},
		"unset fields": &upload{},
		"metadata":     struct{ extra any }{map[string]any{"a": 1}},
		"builder":      struct{ service *service }{&service{http.DefaultClient, func(string) {}}},
		"logger":       slog.Default(),
		"no body":      http.NoBody,
		"http client":  struct{ Client *http.Client }{&http.Client{Transport: http.DefaultTransport, CheckRedirect: func(*http.Request, []*http.Request) error { return nil }}},
		"any context":  context.WithValue(ctx, tree{}, 1),
		"no cursors":   []any{&sql.NullString{}, list.New().PushBack(1), &page{}},
		"message":      &message{Kind: page{}},
		"locked map": &struct {
			sync.Mutex
			Meta map[string]any
		}{Meta: map[string]any{"a": 1}},
		"discard":      io.Discard,
		"reader at":    struct{ R io.ReaderAt }{strings.NewReader("x")},
		"cycle":        cycle,
		"map cycle":    loop,
		"shared parts": diamond,
	} {
		assert.Nil(t, open(&v), name)
	}
}

// boxed nests a value in interfaces, with no pointer between them.
func boxed(levels int) (v any) {
	for range levels {
		v = struct{ Next any }{v}
	}
	return v
}

func TestWhatCannotBeWatchedIsAssumedUsed(t *testing.T) {
	deep := &tree{}
	for range maxDepth {
		deep = &tree{Left: deep}
	}
	type part struct{ r io.Reader }
	type session struct {
		sync.Mutex
		Out io.Writer
	}
	for name, v := range map[string]any{
		"deep interfaces":  boxed(maxDepth + 1),
		"channel":          make(chan int),
		"hidden reader":    part{strings.NewReader("x")},
		"hidden embedding": struct{ *common }{&common{plain("x")}},
		"hidden far away":  struct{ parts []*part }{[]*part{{plain("x")}}},
		"hidden callback":  &struct{ done func() }{func() {}},
		"concrete reader":  struct{ R *io.LimitedReader }{&io.LimitedReader{}},
		"buffer by value":  &struct{ Out bytes.Buffer }{},
		"shared struct":    &session{Out: new(bytes.Buffer)},
		"printable":        new(strings.Builder),
		"next":             &rows{},
		"recv":             struct{ From receiver }{receiver{}},
		"receive":          &struct{ From clientStream }{},
		"scan":             bufio.NewScanner(nil),
		"sql row":          &sql.Row{},
		"reader as any":    plain("x"),
		"counter and callback": &struct {
			Sent atomic.Int64
			Done func()
		}{},
		"embeds a context": struct {
			context.Context
			Out chan int
		}{Out: make(chan int)},
		"map of callbacks' holders": &struct{ M map[int]struct{ F func() } }{map[int]struct{ F func() }{}},
		"too deep":                  deep,
	} {
		original := v
		assert.ErrorContains(t, begin(t, &v).Rewind(), "add replay", name)
		if _, isTree := v.(*tree); isTree {
			assert.Same(t, original, v, name)
		}
		assert.Nil(t, Open([]Arg{NewArg("in", &v)}, true), name)
	}
}

type (
	common struct{ Cover io.Reader }
	upload struct {
		common
		Name  string
		Body  io.Reader
		Parts []io.Reader
		Pair  [2]struct{ R io.Reader }
		Form  []any
		ByID  map[int]io.Reader
		state int
	}
)

func (u *upload) readers() []io.Reader {
	return []io.Reader{u.Cover, u.Body, u.Parts[1], u.Pair[1].R, u.Form[0].([]io.Reader)[0], u.ByID[7]}
}

func TestNestedReadersAreReplayedInCopies(t *testing.T) {
	for _, reader := range []func(string) io.Reader{seekable, func(s string) io.Reader { return strings.NewReader(s) }} {
		callers := &upload{
			common: common{reader("a")}, Name: "n", Body: reader("b"), Parts: []io.Reader{nil, reader("c")},
			Form: []any{[]io.Reader{reader("e")}, 1}, ByID: map[int]io.Reader{7: reader("f")},
		}
		callers.Pair[1].R = reader("d")
		before, in := callers.readers(), callers

		set := begin(t, &in)
		for range 3 {
			assert.Equal(t, "abcdef", readAll(t, io.MultiReader(in.readers()...)))
			assert.Equal(t, "n", in.Name)
			assert.Equal(t, 1, in.Form[1])
			again(t, set)
		}
		set.Close()
		for i, r := range callers.readers() {
			assert.True(t, r == before[i], "the caller's reader %d was replaced", i) //nolint:testifylint // identity, not equality
		}
	}
}

func TestStructPassedByValue(t *testing.T) {
	in := upload{Body: strings.NewReader("a"), common: common{strings.NewReader("b")}}
	set := begin(t, &in)
	for range 3 {
		assert.Equal(t, "ab", readAll(t, io.MultiReader(in.Body, in.Cover)))
		again(t, set)
	}
}

func TestWritesToACopyReachTheCaller(t *testing.T) {
	callers := []*upload{{Body: seekable("a"), Name: "old"}}
	in := callers
	set := begin(t, &in)
	in[0].state++
	again(t, set)
	in[0].state++
	callers[0].Name = "set by a callback"
	set.Close()
	assert.Equal(t, 2, callers[0].state)
	assert.Equal(t, "set by a callback", callers[0].Name)
}

func TestOneReaderInTwoPlacesHasOneView(t *testing.T) {
	r := strings.NewReader("once")
	in := []io.Reader{r, r}
	again(t, begin(t, &in))
	assert.Equal(t, "once", readAll(t, io.MultiReader(in...)))
}

func TestErrorNamesFieldsButNoKeys(t *testing.T) {
	in := struct{ ByID map[int]*common }{map[int]*common{4711: {plain("x")}}}
	set := begin(t, &in)
	readAll(t, in.ByID[4711].Cover)
	assert.EqualError(t, set.Rewind(),
		"argument in.ByID.Cover was read and cannot seek back; if it is safe to use again, add replay to the //retry: line")
}

func TestReaderBehindALockIsNotOverlooked(t *testing.T) {
	in := &struct {
		mu   sync.Mutex
		body io.Reader
	}{body: plain("text")}
	set := Open([]Arg{NewArg("in", &in)}, false)
	require.NotNil(t, set)
	assert.ErrorIs(t, set.Rewind(), errUnseen)
}

func TestReaderOutOfReachStopsRetriesEvenIfReusable(t *testing.T) {
	r := strings.NewReader("x")
	cycle := &tree{Value: r}
	cycle.Left, cycle.Right = cycle, cycle
	for name, test := range map[string]struct {
		arg any
		why error
	}{
		"beside a counter": {&struct {
			Body io.Reader
			Sent atomic.Int64
		}{Body: r}, errShared},
		"in a map's elements": {&struct{ ByID map[int]common }{map[int]common{1: {r}}}, errShared},
		"in a cycle":          {cycle, errCycle},
		"as two types": {&struct {
			A io.Reader
			B io.ReadSeeker
		}{r, r}, errTwice},
	} {
		in := test.arg
		set := Open([]Arg{NewArg("in", &in)}, true)
		require.NoError(t, set.Next(), name)
		assert.Same(t, test.arg, in, name)
		assert.ErrorIs(t, set.Rewind(), test.why, name)
	}
}

func TestCycleBesideAStreamIsNoObstacle(t *testing.T) {
	cycle := &tree{}
	cycle.Left = cycle
	in := &tree{Left: cycle, Value: strings.NewReader("text")}
	set := begin(t, &in)
	readAll(t, in.Value.(io.Reader))
	again(t, set)
	assert.Equal(t, "text", readAll(t, in.Value.(io.Reader)))
}

func TestSharedPartsStayShared(t *testing.T) {
	type options struct{ Progress func() }
	shared := &options{func() {}}
	in := struct {
		Parts  []*options
		Nested *struct{ Options *options }
	}{slices.Repeat([]*options{shared}, 1000), &struct{ Options *options }{shared}}
	set := begin(t, &in)
	again(t, set)
	assert.Same(t, in.Parts[0], in.Parts[999])
	assert.Same(t, in.Parts[0], in.Nested.Options)
	in.Parts[500].Progress()
	assert.ErrorIs(t, set.Rewind(), errCalled)

	diamond := &tree{Value: func() {}}
	for range 200 {
		diamond = &tree{Left: diamond, Right: diamond}
	}
	again(t, begin(t, &diamond))
}

func TestMapBehindAPointerIsNotRead(t *testing.T) {
	var (
		mu      sync.Mutex
		wg      sync.WaitGroup
		session = &struct {
			Meta  map[string]any
			Extra any
		}{map[string]any{}, map[string]any{}}
	)
	for range 4 {
		wg.Go(func() {
			for i := range 1000 {
				assert.Nil(t, open(&session))
				mu.Lock()
				session.Meta["n"], session.Extra.(map[string]any)["n"] = i, i
				mu.Unlock()
			}
		})
	}
	wg.Wait()
}

func TestWritesToACopiedMapReachTheCaller(t *testing.T) {
	callers := map[string]any{"done": func() {}, "old": 1, "changed": 1}
	in := callers
	set := begin(t, &in)
	in["new"], in["changed"] = nil, 2
	delete(in, "old")
	set.Close()
	delete(callers, "done")
	assert.Equal(t, map[string]any{"new": nil, "changed": 2}, callers)
}

func TestReadersThatOverlap(t *testing.T) {
	r := strings.NewReader("HEADbody")
	in := struct{ Head, Body io.Reader }{io.LimitReader(r, 4), r}
	set := begin(t, &in)
	assert.ErrorIs(t, set.Rewind(), errOverlaps)
	assert.Equal(t, "HEAD|body", readAll(t, in.Head)+"|"+readAll(t, in.Body))

	in.Head, in.Body = tempFile(t, "file", os.O_RDONLY), strings.NewReader("text")
	again(t, begin(t, &in))
}

func TestReadersThatAnAttemptMovedAreNotMixedUp(t *testing.T) {
	for _, reader := range []func(string) io.Reader{seekable, func(s string) io.Reader { return strings.NewReader(s) }} {
		callers := []upload{{Name: "b", Body: reader("B")}, {Name: "a", Body: reader("A")}}
		in := callers
		set := begin(t, &in)
		slices.Reverse(in)
		assert.ErrorIs(t, set.Rewind(), errMoved)
		set.Close()
		assert.Equal(t, "aA", callers[0].Name+readAll(t, callers[0].Body))
	}
}
