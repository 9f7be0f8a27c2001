package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

const payload = "one pot of tea"

// A network is the servers that the calls of one protocol share. Every host
// name leads to one of them, so nothing leaves the loopback interface.
type network struct {
	t     *testing.T
	major int // of the HTTP version

	api      *httptest.Server
	proxy    *httptest.Server // refuses every CONNECT
	refusing string           // an address where nothing listens

	// These reset each connection: at once, at the TLS client's first message, and after the handshake.
	resetAtAccept, resetInHandshake, resetAfterHandshake string

	calls  sync.Map // id to *call
	nextID atomic.Int64
}

type connKey struct{}

func newNetwork(t *testing.T, major int) *network {
	n := &network{t: t, major: major}
	n.api = httptest.NewUnstartedServer(n)
	n.api.EnableHTTP2 = major == 2
	n.api.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0)
	n.api.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn.(*tls.Conn).NetConn())
	}
	n.api.StartTLS()
	t.Cleanup(n.api.Close)

	n.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(n.proxy.Close)

	n.resetAtAccept = n.resetAfter(func(net.Conn) {})
	n.resetInHandshake = n.resetAfter(func(conn net.Conn) { _, _ = conn.Read(make([]byte, 1)) })
	n.resetAfterHandshake = n.resetAfter(func(conn net.Conn) { _ = tls.Server(conn, n.api.TLS).HandshakeContext(t.Context()) })

	// A closed listener's port could pass to another program. The near end of an open connection cannot.
	held := must(net.Dial("tcp", n.proxy.Listener.Addr().String()))
	t.Cleanup(func() { held.Close() })
	n.refusing = held.LocalAddr().String()
	return n
}

func (n *network) resetAfter(step func(net.Conn)) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	n.t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				step(conn)
				reset(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func reset(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0)
	conn.Close()
}

// A call is one cell of the table. Its fault strikes once; then all is well.
type call struct {
	fault     fault
	url       string
	transport *http.Transport

	struck     atomic.Bool
	carriedOut atomic.Int32 // how often the server did what the request asked
}

func (c *call) strikes() bool { return !c.struck.Swap(true) }

func (n *network) newCall(f fault) *call {
	id := strconv.FormatInt(n.nextID.Add(1), 10)
	c := &call{fault: f, url: "https://first.invalid/?call=" + id}
	n.calls.Store(id, c)

	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1", NextProtos: n.api.TLS.NextProtos}
	config.RootCAs.AddCert(n.api.Certificate())
	c.transport = &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: n.major == 2}
	c.transport.DialContext = func(ctx context.Context, _, host string) (net.Conn, error) {
		address := n.api.Listener.Addr().String()
		switch {
		case host == "proxy.invalid:80":
			address = n.proxy.Listener.Addr().String()
		case f.dial != nil && (f.redirect == 0 || host == "next.invalid:443") && c.strikes():
			address = f.dial(n)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	if f.proxied {
		c.transport.Proxy = func(*http.Request) (*url.URL, error) {
			if c.strikes() {
				return url.Parse("http://proxy.invalid")
			}
			return nil, nil //nolint:nilnil // no proxy
		}
	}
	if f.awaitReset {
		c.transport.DialTLSContext = func(ctx context.Context, _, host string) (net.Conn, error) {
			doomed := !c.struck.Load()
			raw, err := c.transport.DialContext(ctx, "tcp", host)
			if err != nil {
				return nil, err
			}
			conn := tls.Client(raw, config)
			if err = conn.HandshakeContext(ctx); doomed {
				_, _ = io.Copy(io.Discard, raw)
			}
			return conn, err
		}
	}
	return c
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, _ := n.calls.Load(r.URL.Query().Get("call"))
	c := found.(*call)
	assert.Equal(n.t, n.major, r.ProtoMajor)
	if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
		assert.Equal(n.t, payload, string(body))
	}

	f, isFirstHop := c.fault, r.Host == "first.invalid"
	// A 303 comes after the work, and a 307 leaves the work to the next hop.
	doesTheWork := isFirstHop != (f.redirect == http.StatusTemporaryRedirect)
	respond, declines := func(http.ResponseWriter, *http.Request) {}, false
	switch {
	case isFirstHop && f.redirect != 0:
		respond = http.RedirectHandler("https://next.invalid/?"+r.URL.RawQuery, f.redirect).ServeHTTP
	case f.respond != nil && c.strikes():
		respond, declines = f.respond, f.declines
	}
	if doesTheWork && !declines {
		c.carriedOut.Add(1)
	}
	respond(w, r)
}
