package result

import (
	"io"
	"net"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/streamrule"
)

type body struct {
	*strings.Reader
	closes int
}

func newBody() *body         { return &body{Reader: strings.NewReader("text")} }
func (b *body) Close() error { b.closes++; return nil }

type (
	embedding struct {
		Page int
		*http.Response
	}
	inner struct{ Raw *http.Response }
	outer struct {
		Count int
		*inner
	}
	packed struct {
		Name   string
		Result *outer
	}
	download struct {
		Body, Alias io.ReadCloser
		Request     *http.Request
	}
	List struct {
		*List
		Next *List
	}
)

func TestOfIsNilWhereNothingCanBeHeld(t *testing.T) {
	assert.Nil(t, Of[int]())
	assert.Nil(t, Of[any]())
	assert.Nil(t, Of[*List]())
	assert.Nil(t, Of[*http.Request]())
	assert.Nil(t, Of[struct{ raw *http.Response }]())
	assert.Nil(t, Of[struct{ Deep packed }]())
}

func responseOf[T any](v T) *http.Response { return Response(Of[T](), &v) }

func TestResponse(t *testing.T) {
	resp := &http.Response{}
	assert.Same(t, resp, responseOf(resp))
	assert.Same(t, resp, responseOf(embedding{Response: resp}))
	assert.Same(t, resp, responseOf(packed{Result: &outer{inner: &inner{resp}}}))
	assert.Same(t, resp, responseOf(struct{ A, B *http.Response }{B: resp}))

	assert.Nil(t, responseOf((*http.Response)(nil)))
	assert.Nil(t, responseOf((*packed)(nil)))
	assert.Nil(t, responseOf(packed{Result: &outer{}}))
	assert.Nil(t, responseOf[io.ReadCloser](newBody()))
}

func discard[T any](v T) { Of[T]().Discard(&v) }

func TestDiscardClosesOnlyTheResultsBodies(t *testing.T) {
	a, b, c, sent := newBody(), newBody(), newBody(), newBody()
	discard(packed{Result: &outer{inner: &inner{&http.Response{Body: a}}}})
	discard(&download{Body: b, Request: &http.Request{Body: sent}})
	discard(c)
	assert.Equal(t, []int{1, 1, 1, 0}, []int{a.closes, b.closes, c.closes, sent.closes})

	assert.NotPanics(t, func() {
		discard((*download)(nil))
		discard(&http.Response{})
		discard[io.ReadCloser](nil)
		discard[io.ReadCloser]((*body)(nil))
	})
}

func TestDiscardDrainsOnlyWhatIsCheap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		small, large := newBody(), newBody()
		discard(&http.Response{ProtoMajor: 1, ContentLength: -1, Body: small})
		discard(&http.Response{ProtoMajor: 1, ContentLength: 1 << 20, Body: large})
		assert.Equal(t, []int{0, 4}, []int{small.Len(), large.Len()})

		stalled, _ := io.Pipe()
		start := time.Now()
		discard(&http.Response{ProtoMajor: 1, ContentLength: -1, Body: stalled})
		assert.Equal(t, drainTime, time.Since(start))
	})
}

func onClose[T any](v T) (_ T, watching bool, releases *int) {
	releases = new(0)
	watching = Of[T]().OnClose(&v, func() { *releases++ })
	return v, watching, releases
}

func TestOnCloseReleasesOnceAfterTheLastBody(t *testing.T) {
	a, b := newBody(), newBody()
	v, watching, releases := onClose(download{Body: a, Alias: b})
	require.True(t, watching)
	v.Body.Close()
	v.Body.Close()
	assert.Zero(t, *releases)
	v.Alias.Close()
	assert.Equal(t, []int{1, 2, 1}, []int{*releases, a.closes, b.closes})

	v, _, releases = onClose(download{Body: a, Alias: a})
	v.Alias.Close()
	assert.Equal(t, 1, *releases)
}

func TestOnCloseWithoutABodyToWatch(t *testing.T) {
	for _, resp := range []*http.Response{nil, {}, {Body: http.NoBody}} {
		_, watching, _ := onClose(resp)
		assert.False(t, watching)
	}
	file, watching, _ := onClose(os.Stdin)
	assert.False(t, watching)
	assert.Same(t, os.Stdin, file)
}

func TestOnCloseKeepsAbilities(t *testing.T) {
	conn, _ := net.Pipe()
	upgraded, _, releases := onClose(&http.Response{StatusCode: http.StatusSwitchingProtocols, Body: conn})
	assert.Implements(t, (*io.ReadWriteCloser)(nil), upgraded.Body)
	upgraded.Body.Close()
	assert.Equal(t, 1, *releases)

	tcp, _, _ := onClose[io.ReadCloser](&net.TCPConn{})
	assert.Implements(t, (*halfCloser)(nil), tcp)

	seekable, watching, _ := onClose[io.ReadSeekCloser](newBody())
	assert.True(t, watching)
	_, writes := seekable.(io.Writer)
	assert.False(t, writes)
}

func TestStandInHasEveryMethodThatTheGeneratorAccepts(t *testing.T) {
	standIn := reflect.TypeOf((&watched{ReadCloser: os.Stdin}).withAbilities())
	for _, name := range streamrule.BodyMethods {
		_, ok := standIn.MethodByName(name)
		assert.True(t, ok, name)
	}
}

// object has a Close of its own around the body that it embeds.
type object struct {
	io.ReadCloser
	closes int
}

func (o *object) Close() error { o.closes++; return o.ReadCloser.Close() }

func TestEmbeddedBody(t *testing.T) {
	plain, watching, releases := onClose(struct{ io.ReadCloser }{newBody()})
	require.True(t, watching)
	plain.Close()
	assert.Equal(t, 1, *releases)

	inner := newBody()
	own, _, releases := onClose(&object{ReadCloser: inner})
	discard(own)
	assert.Equal(t, []int{1, 1, 1}, []int{own.closes, inner.closes, *releases})

	assert.NotPanics(t, func() { discard(struct{ io.ReadCloser }{}) })
}

type Reply struct{ header http.Header }

func (r *Reply) Header() http.Header { return r.header }

func headerOf[T any](v T) http.Header { return Header(Of[T](), &v) }

func TestHeader(t *testing.T) {
	header := http.Header{"A": {"b"}}
	assert.Equal(t, header, headerOf(&http.Response{Header: header}))
	assert.Equal(t, header, headerOf(embedding{Response: &http.Response{Header: header}}))
	assert.Equal(t, header, headerOf(&Reply{header}))
	assert.Equal(t, header, headerOf[headerer](&Reply{header}))
	assert.Equal(t, header, headerOf(struct{ First, Second *Reply }{Second: &Reply{header}}))

	assert.Nil(t, headerOf((*http.Response)(nil)))
	assert.Nil(t, headerOf((*Reply)(nil)))
	assert.Nil(t, headerOf[headerer](nil))
	assert.Nil(t, headerOf(struct{ *Reply }{}))
	assert.Nil(t, headerOf(newBody()))
}

func TestHasBody(t *testing.T) {
	assert.True(t, Of[*http.Response]().HasBody())
	assert.True(t, Of[download]().HasBody())
	assert.False(t, Of[*Reply]().HasBody())
	assert.False(t, Of[int]().HasBody())
}
