// Package streamtest runs uploads and downloads through generated code and real
// connections.
package streamtest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
)

//go:generate go tool retrygen

// Object is a request with a reader in it.
type Object struct {
	Path string
	Body io.Reader
}

// Store takes and gives streams in the ways that SDKs do.
//
//retry:max=3 on=io,5xx backoff=fixed(0)
type Store interface {
	Put(ctx context.Context, path string, body io.Reader) error
	PutFile(ctx context.Context, path string, file *os.File) error
	//retry:replay
	PutBuffer(ctx context.Context, path string, buffer *bytes.Buffer) error
	PutObject(ctx context.Context, object *Object) error
	Download(ctx context.Context, path string, to io.Writer) error

	//retry:timeout=1s total-timeout=2s
	Open(ctx context.Context, path string) (io.ReadCloser, error)
}

// Transport is net/http's own interface.
//
//retry:max=3 on=io,5xx backoff=fixed(0)
type Transport interface {
	http.RoundTripper
}

// Doer is an http.Client.
//
//retry:max=3 on=5xx backoff=fixed(0)
type Doer interface {
	Do(req *http.Request) (*http.Response, error)
}

// Sender takes an argument of any shape.
//
//retry:max=1 on=any backoff=fixed(0)
type Sender interface {
	Send(ctx context.Context, in any) error
}

// LimitedTransport can refuse a request before any attempt.
//
//retry:timeout=1s
//freq:limit=1/1h
type LimitedTransport interface {
	http.RoundTripper
}
