package yunxin_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func Example_observer() {
	server := startStandIn()
	defer server.Close()
	config := configFor(server.Live)

	client, err := yunxin.New(config, wrap.WithObserver(wrap.Observer{
		Attempt: func(_ context.Context, e wrap.AttemptEvent) {
			if e.Err != nil {
				fmt.Println(e.Method, "attempt", e.Number, "failed:", e.ErrorType)
			}
		},
		End: func(_ context.Context, e wrap.EndEvent) { fmt.Println(e.Method, e.Outcome) },
	}))
	check(err)
	_, err = client.GetAccount(context.Background(), "ada")
	check(err)
	// Output:
	// yunxin.Client.GetAccount attempt 1 failed: 502
	// yunxin.Client.GetAccount succeeded
}

func Example_logger() {
	config := inMemory(newServer(standin.Config{Fault: faults(standin.BadGatewayAfter)}))
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}))

	client, err := yunxin.New(config, wrap.WithLogger(logger))
	check(err)
	_, err = client.GetAccount(context.Background(), "ada")
	check(err)
	// Output:
	// level=INFO msg=retrying method=yunxin.Client.GetAccount member=http://127.0.0.1 reason=backoff wait=0s
}
