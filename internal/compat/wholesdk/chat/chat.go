// Package chat wraps the client of sashabaranov/go-openai, which is a struct, with no
// signature written again.
package chat

import (
	"net/http"

	"github.com/sashabaranov/go-openai"

	"github.com/retrygen/retrygen/runtime/wrap"
)

//go:generate go tool retrygen

// Client is the SDK's client.
//
//retry:max=3 backoff=geometric(200ms,2) keep-error
//retry:for=Get*,List*,Retrieve* idempotent
type Client = openai.Client

// New returns a client that retries. The SDK's errors have no headers, and neither
// has a stream that fails to open, so it needs [wrap.Transport] to see Retry-After.
func New(config openai.ClientConfig, transport http.RoundTripper, opts ...wrap.Option) (*ClientWrapper, error) {
	config.HTTPClient = &http.Client{Transport: wrap.Transport(transport)}
	return NewClientWrapper(openai.NewClientWithConfig(config), opts...)
}
