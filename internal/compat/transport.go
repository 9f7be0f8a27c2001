package compat

import "net/http"

// Transport retries beneath any client that takes an *http.Client.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25%
type Transport interface {
	http.RoundTripper
}

// NewHTTPClient returns a client that retries.
func NewHTTPClient(base http.RoundTripper) (*http.Client, error) {
	transport, err := NewTransportWrapper(base)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: transport}, nil
}
