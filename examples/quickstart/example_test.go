package quickstart_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	im "github.com/retrygen/retrygen/examples/quickstart"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// flakyServer answers its first requests with 502.
func flakyServer(failures int64) *httptest.Server {
	var requests atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= failures {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		fmt.Fprint(w, `{"name": "Ada"}`)
	}))
}

func Example() {
	server := flakyServer(2)
	defer server.Close()
	store, err := miniredis.Run()
	if err != nil {
		panic(err)
	}
	defer store.Close()
	rdb := redis.NewClient(&redis.Options{Addr: store.Addr()})
	defer rdb.Close()
	ctx, impl := context.Background(), im.HTTPClient{BaseURL: server.URL}

	client, err := im.NewClientWrapper(impl, wrap.WithLimiter(redisfreq.New(rdb)))
	if err != nil {
		panic(err)
	}
	user, err := client.GetUser(ctx, "ada")
	fmt.Println(user.Name, err)
	// Output: Ada <nil>
}

func Example_errors() {
	server := flakyServer(100)
	defer server.Close()
	client, err := im.NewClientWrapper(im.HTTPClient{BaseURL: server.URL}, wrap.WithLimiter(freq.New()))
	if err != nil {
		panic(err)
	}
	_, err = client.GetUser(context.Background(), "ada")

	if gaveUp, ok := errors.AsType[*retry.Error](err); ok {
		fmt.Println("sent", gaveUp.Attempts, "times:", gaveUp.Err)
	} else if refusal, ok := errors.AsType[*freq.LimitError](err); ok {
		fmt.Println("not sent; try again in", refusal.RetryAfter)
	}
	// Output: sent 4 times: HTTP 502 Bad Gateway
}

// Send is not idempotent, and a server may have carried out what it answers with a 502.
func Example_write() {
	server := flakyServer(1)
	defer server.Close()
	client, err := im.NewClientWrapper(im.HTTPClient{BaseURL: server.URL}, wrap.WithLimiter(freq.New()))
	if err != nil {
		panic(err)
	}
	fmt.Println(client.Send(context.Background(), &im.Message{From: "ada", To: "bob", Text: "hello"}))
	// Output: HTTP 502 Bad Gateway
}
