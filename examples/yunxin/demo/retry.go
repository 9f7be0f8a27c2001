package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
)

// A trouble is what a message meets at the first of two endpoints.
type trouble struct {
	name  string
	down  bool
	fault standin.Fault
}

var troubles = []trouble{
	{name: "first endpoint is down", down: true},
	{name: "502 before it is stored", fault: standin.BadGatewayBefore},
	{name: "502 after it is stored", fault: standin.BadGatewayAfter},
	{name: "no trouble"},
}

func retryScene(ctx context.Context, out io.Writer) error {
	const row = "   %-26s%-27s%s\n"
	fmt.Fprint(out, "\n1. Retries: the same four messages, and the reply to each attempt\n",
		"   //retry:max=1 on=connect,502,retry-after timeout=5s idempotency-key pool\n\n")
	fmt.Fprintf(out, row, "", "bare client", "generated client")
	for _, trouble := range troubles {
		bare, err := trouble.send(ctx, yunxin.NewBare)
		if err != nil {
			return err
		}
		generated, err := trouble.send(ctx, func(c yunxin.Config) (yunxin.Client, error) { return yunxin.New(c) })
		if err != nil {
			return err
		}
		fmt.Fprintf(out, row, trouble.name, bare, generated)
	}
	return nil
}

// send sends one message through the trouble, and says what became of it.
func (t trouble) send(ctx context.Context, newClient func(yunxin.Config) (yunxin.Client, error)) (string, error) {
	next := t.fault
	server, endpoints, err := serve(standin.Config{Fault: func(standin.Request) (fault standin.Fault) {
		fault, next = next, standin.None
		return fault
	}})
	if err != nil {
		return "", err
	}
	defer endpoints.Close()
	config := configFor(endpoints.Live, endpoints.Backup)
	if t.down {
		config.Endpoints[0] = endpoints.Dead
	}
	var wire wiretap
	config.Transport = &wire
	client, err := newClient(config)
	if err != nil {
		return "", err
	}
	_, err = client.SendMessage(ctx, adaToBob, yunxin.Message{Text: t.name})
	return strings.Join(wire.replies, ", ") + ": " + fate(len(server.Messages()), err), ctx.Err()
}

func fate(copies int, err error) string {
	switch {
	case copies == 0:
		return "LOST"
	case copies > 1:
		return fmt.Sprintf("arrived %d TIMES", copies)
	case err != nil:
		return "FAILED, yet arrived"
	}
	return "arrived once"
}

// A wiretap notes the reply to each request of one goroutine.
type wiretap struct {
	http.Transport
	replies []string
}

func (w *wiretap) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := w.Transport.RoundTrip(r)
	reply := "refused"
	if err == nil {
		reply = strconv.Itoa(resp.StatusCode)
	}
	w.replies = append(w.replies, reply)
	return resp, err
}
