package compat

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/stripe/stripe-go/v85"
)

func TestMain(m *testing.M) {
	// The recipes must find their base URLs with no help from a developer's environment.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OPENAI_") || strings.HasPrefix(name, "ANTHROPIC_") {
			_ = os.Unsetenv(name)
		}
	}
	stripe.EnableTelemetry, stripe.DefaultLeveledLogger = false, &stripe.LeveledLogger{Level: stripe.LevelNull}
	m.Run()
}

// A pipeListener joins clients to a server in memory. Nothing leaves the process
// whatever host a client asks for, and the clock of testing/synctest can run.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func listen() *pipeListener {
	return &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *pipeListener) dial() (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }

type reply struct {
	status int
	header map[string]string
	body   string

	hangUp bool // after the body, or with no reply at all if there is no status
	refuse bool // the dial
}

type hit struct {
	at     time.Time
	host   string
	header http.Header
	body   string
}

// A server gives its replies in order, and repeats the last.
type server struct {
	client *http.Client // reaches this server, whatever the URL

	mu     sync.Mutex
	script []reply
	seen   []hit
}

func serve(t *testing.T, script ...reply) *server {
	s, listener := &server{script: script}, listen()
	dial := func(context.Context, string, string) (net.Conn, error) {
		if s.refuses() {
			return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
		}
		return listener.dial()
	}
	// On a reused connection, net/http would resend a GET by itself.
	s.client = &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}}

	httpServer := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		s.record(hit{time.Now(), r.Host, r.Header, string(body)}).write(w)
	})}
	go httpServer.Serve(listener) //nolint:errcheck // the call fails if this does
	t.Cleanup(func() {
		assert.NoError(t, httpServer.Close())
		time.Sleep(time.Second) // on the fake clock, while the server lingers over its connections
	})
	return s
}

func (s *server) refuses() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.script[0].refuse && s.pop().refuse
}

func (s *server) record(h hit) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, h)
	return s.pop()
}

func (s *server) pop() reply {
	next := s.script[0]
	if len(s.script) > 1 {
		s.script = s.script[1:]
	}
	return next
}

func (s *server) hits() []hit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

func (r reply) write(w http.ResponseWriter) {
	if r.status != 0 {
		w.Header().Set("Content-Type", "application/json")
		for key, value := range r.header {
			w.Header().Set(key, value)
		}
		w.WriteHeader(r.status)
		_, _ = io.WriteString(w, r.body)
	}
	if r.hangUp {
		if r.status != 0 {
			_ = http.NewResponseController(w).Flush()
		}
		panic(http.ErrAbortHandler)
	}
}

func answer(status int, body string) reply { return reply{status: status, body: body} }

func (r reply) with(key, value string) reply {
	r.header = map[string]string{key: value}
	return r
}

// throttleOnce serves one 429, then body.
func throttleOnce(t *testing.T, body string) *server {
	return serve(t, answer(http.StatusTooManyRequests, `{"error":{}}`), answer(http.StatusOK, body))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func tempFile(t *testing.T, text string) *os.File {
	name := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	f := must(os.Open(name))
	t.Cleanup(func() { f.Close() })
	return f
}
