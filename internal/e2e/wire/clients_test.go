package wire

import (
	"context"
	"net/http"
	"strings"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

//retry:default
type Transport interface{ http.RoundTripper }

//retry:default
type Doer interface {
	Do(req *http.Request) (*http.Response, error)
}

//retry:default
type Orders interface {
	//retry:idempotent
	Get(ctx context.Context) error
	Post(ctx context.Context) error
	//retry:idempotency-key
	KeyedPost(ctx context.Context) error
}

// A request is one of the three kinds that the table sends.
type request string

const (
	get       request = "GET"
	post      request = "POST"
	keyedPost request = "keyed POST"
)

// send makes the request to url, and returns a failed reply as an error.
func (r request) send(ctx context.Context, client Doer, url, key string) error {
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(payload)))
	switch r {
	case get:
		req = must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))
	case keyedPost:
		req.Header.Set("Idempotency-Key", key)
	case post:
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return retry.FromResponse(resp)
}

// orders is a hand-written SDK.
type orders struct {
	client *http.Client
	url    string
}

func (o orders) Get(ctx context.Context) error  { return get.send(ctx, o.client, o.url, "") }
func (o orders) Post(ctx context.Context) error { return post.send(ctx, o.client, o.url, "") }
func (o orders) KeyedPost(ctx context.Context) error {
	return keyedPost.send(ctx, o.client, o.url, retry.IdempotencyKey(ctx))
}

// A client is one place where a wrapper can stand.
type client struct {
	name string
	call func(ctx context.Context, r request, base http.RoundTripper, url string) error

	seesRequest bool // the wrapper has the *http.Request, so its key makes it idempotent
	seesHops    bool // wrap.Transport shows it each request of an attempt
	wrapsHops   bool // it stands below the redirects, so each hop is a call of its own
}

var clients = []client{
	{name: "RoundTripper", seesRequest: true, wrapsHops: true, call: func(ctx context.Context, r request, base http.RoundTripper, url string) error {
		return r.send(ctx, &http.Client{Transport: must(NewTransportWrapper(base))}, url, "key")
	}},
	{name: "Doer", seesRequest: true, call: func(ctx context.Context, r request, base http.RoundTripper, url string) error {
		return r.send(ctx, must(NewDoerWrapper(&http.Client{Transport: base})), url, "key")
	}},
	{name: "method", call: callMethod},
	{name: "method with wrap.Transport", seesHops: true, call: func(ctx context.Context, r request, base http.RoundTripper, url string) error {
		return callMethod(ctx, r, wrap.Transport(base), url)
	}},
}

func callMethod(ctx context.Context, r request, base http.RoundTripper, url string) error {
	methods := map[request]func(Orders, context.Context) error{get: Orders.Get, post: Orders.Post, keyedPost: Orders.KeyedPost}
	return methods[r](must(NewOrdersWrapper(orders{&http.Client{Transport: base}, url})), ctx)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
