package replay

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInMemoryReadersKeepTheirTypeAndStart(t *testing.T) {
	for _, original := range []io.Reader{
		strings.NewReader("-text"), bytes.NewReader([]byte("-text")), bytes.NewBufferString("-text"),
		io.NewSectionReader(strings.NewReader("-text-"), 0, 5), io.NopCloser(strings.NewReader("-text")),
	} {
		_, err := original.Read(make([]byte, 1))
		require.NoError(t, err)
		in := original
		set := begin(t, &in)
		assert.True(t, in == original, "the first attempt has the caller's own") //nolint:testifylint // identity, not equality
		for range 3 {
			assert.IsType(t, original, in)
			assert.Equal(t, "text", readAll(t, in))
			again(t, set)
		}
	}
}

func TestCallMayEndWhileItsReaderIsBeingRead(t *testing.T) {
	for _, in := range []io.Reader{strings.NewReader("text"), bytes.NewBufferString("text")} {
		set := begin(t, &in)
		read := make(chan string)
		go func() {
			data, _ := io.ReadAll(in)
			read <- string(data)
		}()
		set.Close()
		assert.Equal(t, "text", <-read)
	}
}

type closer struct {
	io.Reader
	closes int
}

func (c *closer) Close() error { c.closes++; return nil }

func TestPlainReaderIsRetriedOnlyUntouched(t *testing.T) {
	original := &closer{Reader: plain("text")}
	var in io.ReadCloser = original
	set := begin(t, &in)
	first := in
	first.Close()
	again(t, set)
	_, err := first.Read(make([]byte, 1))
	assert.ErrorIs(t, err, errCutOff)
	assert.Zero(t, original.closes)
	assert.NotImplements(t, (*io.Seeker)(nil), in)

	_, err = in.Read(make([]byte, 1))
	require.NoError(t, err)
	assert.ErrorIs(t, set.Rewind(), errRead)
	assert.Equal(t, "ext", readAll(t, in), "with no retry to come, the upload goes on")
	in.Close()
	set.Close()
	assert.Equal(t, 1, original.closes)
}

func TestBlockedReadCountsAsUseAndCloseWakesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var in io.ReadCloser
		in, _ = io.Pipe()
		set := begin(t, &in)
		go io.Copy(io.Discard, in) //nolint:errcheck // ends with the Close
		synctest.Wait()
		assert.ErrorIs(t, set.Rewind(), errRead)
		in.Close()
	})
}

func TestRewindWaitsForAReadButNotForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer w.Close()
		var in io.Reader = struct {
			io.Reader
			io.Seeker
		}{r, strings.NewReader("")}
		set := begin(t, &in)
		go io.Copy(io.Discard, in) //nolint:errcheck // is cut off
		synctest.Wait()
		rewound := make(chan error, 1)
		go func() { rewound <- set.Rewind() }()
		synctest.Wait()
		assert.Empty(t, rewound)
		_, _ = w.Write([]byte("x"))
		require.NoError(t, <-rewound)

		require.NoError(t, set.Next())
		go io.Copy(io.Discard, in) //nolint:errcheck // ends with the Close
		synctest.Wait()
		assert.ErrorIs(t, set.Rewind(), errStalled)
	})
}

type named struct {
	io.Reader
	name string
}

func (n named) Filename() string { return n.name }

func TestAReadersNameAndLengthAreNeverLost(t *testing.T) {
	var in io.Reader = named{seekable("text"), "a.txt"}
	set := begin(t, &in)
	readAll(t, in)
	again(t, set)
	assert.Equal(t, "a.txt", in.(named).Filename())
	assert.Equal(t, "text", readAll(t, in))

	for _, original := range []io.Reader{&named{plain("text"), "a.txt"}, &struct{ *bytes.Buffer }{}} {
		in = original
		assert.ErrorIs(t, begin(t, &in).Rewind(), errUnseen)
		assert.Same(t, original, in)
	}
}

func TestWriterIsRetriedOnlyUntouched(t *testing.T) {
	out := bytes.NewBufferString("old ")
	var in io.Writer = out
	set := begin(t, &in)
	first := in
	again(t, set)
	_, err := io.WriteString(first, "late")
	assert.ErrorIs(t, err, errCutOff)
	_, err = io.WriteString(in, "new")
	require.NoError(t, err)
	assert.ErrorIs(t, set.Rewind(), errWritten)
	assert.Equal(t, "old new", out.String())
}

func TestWritersCanStillFlush(t *testing.T) {
	recorder := httptest.NewRecorder()
	var in io.Writer = recorder
	set := begin(t, &in)
	in.(http.Flusher).Flush()
	assert.True(t, recorder.Flushed)
	assert.ErrorIs(t, set.Rewind(), errWritten)

	var out bytes.Buffer
	in = bufio.NewWriter(&out)
	begin(t, &in)
	_, _ = io.WriteString(in, "x")
	require.NoError(t, in.(flusher).Flush())
	assert.Equal(t, "x", out.String())
}

func TestConnectionIsRetriedOnlyUntouched(t *testing.T) {
	conn, peer := net.Pipe()
	peer.Close()
	var in io.ReadWriter = conn
	set := begin(t, &in)
	again(t, set)
	readAll(t, in)
	assert.ErrorIs(t, set.Rewind(), errRead)
}

func TestBufferThatMayBeInputOrOutput(t *testing.T) {
	t.Run("empty", func(t *testing.T) {
		callers := new(bytes.Buffer)
		in := callers
		set := begin(t, &in)
		again(t, set)
		in.WriteString("new")
		assert.ErrorIs(t, set.Rewind(), errWritten)
		assert.Equal(t, "new", callers.String())
	})
	t.Run("with data", func(t *testing.T) {
		callers := bytes.NewBufferString("text")
		in := callers
		assert.ErrorIs(t, begin(t, &in).Rewind(), errBuffer)
		assert.Same(t, callers, in)
	})
	t.Run("reusable", func(t *testing.T) {
		in := bytes.NewBufferString("text")
		set := Open([]Arg{NewArg("in", &in)}, true)
		require.NoError(t, set.Next())
		for range 3 {
			assert.Equal(t, "text", readAll(t, in))
			again(t, set)
		}
	})
}

func TestCallbacksAreRetriedOnlyUncalled(t *testing.T) {
	join := func(parts ...string) string { return strings.Join(parts, "+") }
	set := begin(t, &join)
	again(t, set)
	require.NoError(t, set.Rewind())
	assert.Equal(t, "a+b", join("a", "b"))
	assert.ErrorIs(t, set.Next(), errCalled, "called during the wait")

	var items any = slices.Values([]int{1, 2})
	set = begin(t, &items)
	assert.Equal(t, []int{1, 2}, slices.Collect(items.(iter.Seq[int])))
	assert.ErrorIs(t, set.Rewind(), errCalled)
}

func TestReusableStreamsAreLeftAloneButStillRewound(t *testing.T) {
	type custom struct{ io.ReadSeeker }
	var (
		r, seeker           = plain("a"), seekable("b")
		w         io.Writer = new(strings.Builder)
		fn                  = func() {}
		concrete            = &custom{strings.NewReader("c")}
	)
	set := Open([]Arg{NewArg("r", &r), NewArg("s", &seeker), NewArg("w", &w), NewArg("fn", &fn), NewArg("c", &concrete)}, true)
	require.NoError(t, set.Next())
	assert.Equal(t, "abc", readAll(t, io.MultiReader(r, seeker, concrete)))
	assert.IsType(t, new(strings.Builder), w)
	fn()
	again(t, set)
	assert.Equal(t, "bc", readAll(t, io.MultiReader(r, seeker, concrete)))
}

func TestRequestBodies(t *testing.T) {
	t.Run("GetBody", func(t *testing.T) {
		callers, err := http.NewRequest(http.MethodPut, "/", strings.NewReader("text"))
		require.NoError(t, err)
		in, body := callers, callers.Body
		set := begin(t, &in)
		assert.Same(t, callers, in)
		readAll(t, in.Body)
		again(t, set)
		assert.Equal(t, "text", readAll(t, in.Body))
		assert.Equal(t, body, callers.Body)
	})
	t.Run("GetBody fails", func(t *testing.T) {
		errGone := errors.New("gone")
		in := &http.Request{Body: &closer{}, GetBody: func() (io.ReadCloser, error) { return nil, errGone }}
		set := begin(t, &in)
		require.NoError(t, set.Rewind())
		assert.ErrorIs(t, set.Next(), errGone)
	})
	t.Run("plain", func(t *testing.T) {
		in := &http.Request{Body: io.NopCloser(plain("text"))}
		set := begin(t, &in)
		again(t, set)
		var sent strings.Builder
		_, err := io.Copy(&sent, in.Body) // through NopCloser's WriteTo
		require.NoError(t, err)
		assert.Equal(t, "text", sent.String())
		assert.ErrorContains(t, set.Rewind(), "in.Body")
	})
	t.Run("never sent", func(t *testing.T) {
		for _, reusable := range []bool{false, true} {
			body := &closer{}
			in := &http.Request{Body: body}
			Open([]Arg{NewArg("req", &in)}, reusable).Close()
			assert.Equal(t, 1, body.closes)
		}
	})
}

func TestTruncatedBufferKeepsItsHead(t *testing.T) {
	callers := bytes.NewBufferString("head tail")
	in := callers
	set := begin(t, &in)
	in.Truncate(4)
	set.Close()
	assert.Equal(t, "head", callers.String())
}

func TestEachRetryGetsTheRequestAsItWas(t *testing.T) {
	callers, err := http.NewRequest(http.MethodGet, "/path?a=1", nil)
	require.NoError(t, err)
	callers.Header = http.Header{"User-Agent": nil, "Many": strings.Fields("a b c d e f g h i j")}
	want, in := callers.Header.Clone(), callers
	set := begin(t, &in)
	assert.Same(t, callers, in)
	for range 3 {
		assert.Equal(t, want, in.Header)
		assert.Equal(t, "a=1", in.URL.RawQuery)
		in.Header.Add("Signature", "s")
		in.Header["Many"][0] = "changed"
		in.URL.RawQuery += "&key=k"
		again(t, set)
	}
	assert.Equal(t, []string{"s"}, callers.Header["Signature"], "the first attempt's write stays")
}
