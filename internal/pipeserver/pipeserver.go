// Package pipeserver runs an HTTP server over connections in memory, so that a test
// can use the real client and server of net/http on the clock of testing/synctest.
package pipeserver

import (
	"context"
	"net"
	"net/http"
	"testing"
)

// Start serves until the test ends. It returns a transport that sends every request
// to handler, whatever its host, and with no TLS.
func Start(t *testing.T, handler http.Handler) http.RoundTripper {
	l := listener{make(chan net.Conn), t.Context()}
	server := &http.Server{Handler: handler}
	go server.Serve(l) //nolint:errcheck // it ends when the test does
	transport := &http.Transport{DialContext: l.dial, DialTLSContext: l.dial}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		_ = server.Close()
	})
	return transport
}

type listener struct {
	conns chan net.Conn
	test  context.Context
}

func (l listener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.test.Done():
		return nil, net.ErrClosed
	}
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.test.Done():
		return nil, net.ErrClosed
	}
}

func (listener) Close() error   { return nil }
func (listener) Addr() net.Addr { return &net.TCPAddr{} }
