// Package shop is a small SDK whose retries and quota are generated. Nothing of the
// wrapper shows in its API.
package shop

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
)

//go:generate go tool retrygen

// transport is what every request of the SDK goes through.
type transport struct {
	client *http.Client
	login  func(context.Context) (token string, err error)
	token  atomic.Pointer[string]
}

//retry:max=3 backoff=geometric(200ms,2) keep-error wrapper=limited
//retry:when=401 max=1 before=refresh
//freq:name=shop quota=40/1s
type sender interface {
	send(req *http.Request) (*http.Response, error)

	//retry:off
	//freq:off
	refresh(ctx context.Context) error
}

func (t *transport) send(req *http.Request) (*http.Response, error) {
	if token := t.token.Load(); token != nil {
		req.Header.Set("Authorization", "Bearer "+*token)
	}
	return t.client.Do(req)
}

func (t *transport) refresh(ctx context.Context) error {
	token, err := t.login(ctx)
	if err != nil {
		return fmt.Errorf("shop: logging in: %w", err)
	}
	t.token.Store(&token)
	return nil
}
