package failure

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func conditions(err error) (matched []string) {
	for name, match := range map[string]func(error) bool{"connect": Connect, "timeout": Timeout, "io": IO} {
		if match(err) {
			matched = append(matched, name)
		}
	}
	return matched
}

func get(transport *http.Transport, url string) error {
	defer transport.CloseIdleConnections()
	resp, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.ReadAll(resp.Body)
	return err
}

func TestRealFailures(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/abort", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/stall", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/short", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") })
	mux.HandleFunc("/reset", func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		assert.NoError(t, conn.(*net.TCPConn).SetLinger(0))
		conn.Close()
	})
	plain := httptest.NewServer(mux)
	defer plain.Close()
	secure := httptest.NewUnstartedServer(mux)
	secure.EnableHTTP2, secure.Config.ErrorLog = true, slog.NewLogLogger(slog.DiscardHandler, 0)
	secure.StartTLS()
	defer secure.Close()
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer mute.Close()
	gone := httptest.NewServer(mux)
	gone.Close()
	proxy := func(s *httptest.Server) *http.Transport {
		return &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(s.URL) }}
	}
	expired := &net.Dialer{Deadline: time.Unix(1, 0)}

	for name, c := range map[string]struct {
		err  error
		want []string
	}{
		"refused":           {get(&http.Transport{}, gone.URL), []string{"connect", "io"}},
		"proxy refused":     {get(proxy(gone), plain.URL), []string{"connect", "io"}},
		"dial timeout":      {get(&http.Transport{DialContext: expired.DialContext}, plain.URL), []string{"connect", "timeout", "io"}},
		"handshake timeout": {get(&http.Transport{TLSHandshakeTimeout: time.Millisecond}, "https://"+mute.Addr().String()), []string{"connect", "timeout", "io"}},
		"header timeout":    {get(&http.Transport{ResponseHeaderTimeout: time.Millisecond}, plain.URL+"/stall"), []string{"timeout", "io"}},
		"hung up":           {get(&http.Transport{}, plain.URL+"/abort"), []string{"io"}},
		"reset":             {get(&http.Transport{}, plain.URL+"/reset"), []string{"io"}},
		"cut short":         {get(&http.Transport{}, plain.URL+"/short"), []string{"io"}},
		"HTTP/2 reset":      {get(secure.Client().Transport.(*http.Transport), secure.URL+"/abort"), []string{"io"}},
		"bad certificate":   {get(&http.Transport{}, secure.URL), nil},
		"proxy certificate": {get(proxy(secure), plain.URL), nil},
	} {
		require.Error(t, c.err, name)
		assert.ElementsMatch(t, c.want, conditions(c.err), "%s: %v", name, c.err)
	}
}

func TestFailuresThatCannotBeStaged(t *testing.T) {
	for _, c := range []struct {
		err  error
		want []string
	}{
		{&net.DNSError{IsNotFound: true}, []string{"connect", "io"}},
		{os.NewSyscallError("connectex", syscall.Errno(10061)), []string{"connect", "io"}},
		{os.NewSyscallError("wsarecv", syscall.Errno(10054)), []string{"io"}},
		{os.NewSyscallError("wsarecv", syscall.Errno(10060)), []string{"timeout", "io"}},
		{fromClient(refusedStream), []string{"connect", "io"}},
		{fromClient(gracefulGoAway), []string{"connect", "io"}},
		{fromClient("http2: Transport: cannot retry err [" + refusedStream + "] after Request.Body was written"), []string{"connect", "io"}},
		{errors.New("http2: server sent GOAWAY and closed the connection; LastStreamID=1"), []string{"io"}},
		{errors.New("http: server closed idle connection"), []string{"io"}},
		{&net.OpError{Op: "remote error", Err: tls.AlertError(42)}, nil},
		{&url.Error{Op: "Get", Err: context.Canceled}, nil},
		{io.EOF, nil},
		{nil, nil},
	} {
		assert.ElementsMatch(t, c.want, conditions(c.err), "%v", c.err)
	}
}

const (
	refusedStream  = "stream error: stream ID 3; REFUSED_STREAM; received from peer"
	gracefulGoAway = "http2: Transport received Server's graceful shutdown GOAWAY"
)

func fromClient(text string) error { return &url.Error{Op: "Post", Err: errors.New(text)} }

// A gateway written in Go puts its own transport's errors in the body of a 502.
func TestAServersTextIsNoEvidence(t *testing.T) {
	for _, text := range []string{refusedStream, gracefulGoAway, "net/http: TLS handshake timeout", "dial tcp: connection refused"} {
		assert.False(t, Connect(errors.New(text)), text)
		assert.False(t, Connect(fmt.Errorf("create: %w", errors.New(text))), text)
	}
	for _, text := range []string{
		`stream error: stream ID 3; PROTOCOL_ERROR; invalid header field name "; REFUSED_STREAM"`,
		`http2: server sent GOAWAY and closed the connection; LastStreamID=1, ErrCode=NO_ERROR, debug="graceful shutdown GOAWAY"`,
	} {
		assert.ElementsMatch(t, []string{"io"}, conditions(fromClient(text)), text)
		assert.False(t, StreamDeclined(fromClient(text)), text)
	}
}

func TestSignsThatNeedATrace(t *testing.T) {
	assert.True(t, StreamDeclined(errors.New(refusedStream)))
	assert.True(t, StreamDeclined(fromClient(gracefulGoAway)))
	assert.True(t, HungUp(io.EOF))
	assert.True(t, HungUp(&url.Error{Err: io.EOF}))
	assert.False(t, HungUp(context.Canceled))
	assert.True(t, Untrusted(&url.Error{Err: x509.UnknownAuthorityError{}}))
	assert.False(t, Untrusted(fromClient(refusedStream)))
}
