package status_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/status"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	ctx, mux := context.Background(), http.NewServeMux()
	mailer := upstream(func(context.Context, string) error { return nil })
	dir, err := os.MkdirTemp("", "status")
	check(err)
	defer os.RemoveAll(dir)
	engine, err := boltqueue.Open(filepath.Join(dir, "calls.db"))
	check(err)
	defer engine.Close()
	runner := durable.New(engine)

	limiter, recorder := freq.New(), new(status.Recorder)
	client, err := NewMailerWrapper(mailer, wrap.WithLimiter(limiter), wrap.WithObserver(recorder.Observer()))
	check(err)
	mux.Handle("/debug/retrygen", status.Handler(
		status.WithLimiter(limiter),
		status.WithObserved(recorder),
		status.WithRunner(runner),
	))

	check(client.Send(ctx, "ada", "hello"))
	fmt.Println(strings.Contains(get(mux, "/debug/retrygen"), "<b>1</b> succeeded"))
	// Output: true
}
