package replay

import (
	"bytes"
	"context"
	"math"
	"math/big"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type oneArg struct{ In any }

func mustFork[A any](t *testing.T, args A) *Forked[A] {
	t.Helper()
	fork, ok := Fork(&args)
	require.True(t, ok)
	require.NotNil(t, fork)
	return fork
}

func TestForkSharesWhatNoAttemptCanHarm(t *testing.T) {
	for name, in := range map[string]any{
		"nil": nil,
		"values": struct {
			N    int
			At   time.Time
			Addr netip.Addr
			User *url.Userinfo
		}{1, time.Now(), netip.IPv6Loopback(), url.User("ada")},
		"nil streams": upload{},
		"http client": http.DefaultClient,
		"context":     struct{ Ctx context.Context }{t.Context()},
	} {
		fork, ok := Fork(&oneArg{in})
		assert.True(t, ok, name)
		assert.Nil(t, fork, name)
		assert.False(t, fork.Shares(), name)
	}
}

func TestForkSharesWhatGuardsItself(t *testing.T) {
	for _, in := range []any{&message{Kind: page{}}, new(atomic.Int64), new(sync.Mutex)} {
		fork := mustFork(t, oneArg{in})
		assert.True(t, fork.Shares())
		assert.Same(t, in, fork.Copy().In)
	}
	assert.False(t, mustFork(t, oneArg{&account{}}).Shares())
}

func TestForkRefusesWhatCannotBeMadePrivate(t *testing.T) {
	var deep *tree
	for range maxDepth + 2 {
		deep = &tree{Left: deep}
	}
	for name, in := range map[string]any{
		"reader":               &upload{Body: strings.NewReader("x")},
		"buffer by value":      &struct{ Out bytes.Buffer }{},
		"deep interfaces":      boxed(maxDepth + 1),
		"callback":             []func(){func() {}},
		"channel":              make(chan int),
		"cursor":               &rows{},
		"map behind a pointer": &struct{ Labels map[string]string }{map[string]string{}},
		"pointers as keys":     map[*int]bool{},
		"private slice":        big.NewInt(1),
		"callback and a lock": &struct {
			sync.Mutex
			Done func()
		}{},
		"request with a body": usualRequest(http.MethodGet, "text"),
		"too deep":            deep,
	} {
		_, ok := Fork(&oneArg{in})
		assert.False(t, ok, name)
	}
}

type (
	account struct {
		Name    string
		Tags    []string
		Owner   *account
		Message *message
		Ratio   float64
		version int
	}
	manyArgs struct {
		Out    *account
		Same   any
		Buffer []byte
		Query  url.Values
		Pair   [1]struct{ N *int }
	}
)

func newManyArgs() manyArgs {
	out := &account{Name: "old", Tags: []string{"a"}, Message: &message{}}
	out.Owner = out
	args := manyArgs{Out: out, Same: out, Buffer: make([]byte, 2), Query: url.Values{"q": {"old"}, "gone": nil}}
	args.Pair[0].N = new(0)
	return args
}

func (a manyArgs) write(text string) {
	a.Out.Name, a.Out.Tags[0], a.Query["q"][0] = text, text, text
	a.Out.version++
	a.Query.Add(text, text)
	delete(a.Query, "gone")
	copy(a.Buffer, text)
	*a.Pair[0].N = len(text)
}

func TestOverlappingAttemptsWriteToTheirOwnArguments(t *testing.T) {
	callers := newManyArgs()
	fork := mustFork(t, callers)
	var first sync.WaitGroup
	first.Go(func() {
		callers.write("first")
		callers.Out.Ratio = 1
	})

	lost, won := fork.Copy(), fork.Copy()
	assert.Equal(t, newManyArgs(), won)
	assert.Same(t, won.Out, won.Same)
	assert.Same(t, won.Out, won.Out.Owner)
	lost.write("lost")
	won.write("won")
	first.Wait()
	assert.Same(t, callers.Out.Message, won.Out.Message)

	fork.Adopt(won)
	want := newManyArgs()
	want.write("won")
	assert.Equal(t, want, callers)
	assert.Same(t, callers.Out, callers.Out.Owner)
}

func TestAdoptWritesOnlyWhatDiffers(t *testing.T) {
	callers := newManyArgs()
	callers.Out.Ratio = math.NaN()
	var calls sync.WaitGroup
	for range 4 { // the race detector would report a write
		fork := mustFork(t, callers)
		calls.Go(func() { fork.Adopt(fork.Copy()) })
	}
	calls.Wait()

	fork := mustFork(t, callers)
	callers.Out.Name = "first"
	fork.Adopt(fork.Copy())
	assert.Equal(t, "old", callers.Out.Name, "the loser's write is undone")
}

func TestForkClonesARequest(t *testing.T) {
	callers := usualRequest(http.MethodGet, "")
	fork := mustFork(t, struct{ Req *http.Request }{callers})
	callers.Header.Set("Cookie", "a=b")
	fork.Copy().Req.Header.Set("Cookie", "c=d")
	won := fork.Copy()
	assert.Equal(t, usualRequest(http.MethodGet, "").Header, won.Req.Header)
	fork.Adopt(won)
	assert.Equal(t, "a=b", callers.Header.Get("Cookie"))
}

func BenchmarkFork(b *testing.B) {
	args := struct{ In *account }{&account{Name: "ada", Tags: []string{"a"}}}
	b.ReportAllocs()
	for b.Loop() {
		Fork(&args)
	}
}
