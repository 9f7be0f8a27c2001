// Package frozen holds code that retrygen's first release generated, so that the
// runtime goes on compiling and running it.
//
// Never edit or regenerate client_v1.go: if it stops compiling, so does the code of
// users who have not run go generate again. Commit cda60c3 wrote it from
// testdata/client.go.txt. This file is that one without its directives, and the
// output's name is not one that retrygen writes or removes.
package frozen

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/runtime/retry"
)

// ErrBusy is a failure that the wrappers retry.
var ErrBusy = errors.New("busy")

// A QuotaError is a failure that Client.Conditions leaves alone.
type QuotaError struct{}

func (*QuotaError) Error() string { return "over quota" }

// A Message is an argument with keys and a cost in it.
type Message struct {
	From    string
	Account int64
	Urgent  bool
	Items   []string
}

// A Reply may report a failure in its Code.
type Reply struct{ Code int }

func inspectReply(reply *Reply, err error) error {
	if err == nil && reply.Code != 0 {
		return ErrBusy
	}
	return err
}

func inspectError(err error) error { return errors.Unwrap(err) }

func isEOF(err error) bool { return errors.Is(err, io.EOF) }

func isFirst(_ context.Context, a retry.Attempt) bool { return a.Number == 1 }

func oneMinute(retry.Attempt) time.Duration { return time.Minute }

func tenant(context.Context) string { return "tenant" }

// Client has a method for each kind of retrying code.
type Client interface {
	Plain(ctx context.Context, id string) (string, error)
	NoContext(ids ...int) error
	Split(ctx context.Context, text string) (left, right string, err error)
	Conditions(ctx context.Context) error
	Guarded(ctx context.Context) error
	Inspected(ctx context.Context) (*Reply, error)
	InspectedPair(ctx context.Context) (*Reply, int, error)
	InspectedError(ctx context.Context) error
	Hourly(ctx context.Context) error
	Upload(ctx context.Context, body io.Reader) error
	Each(ctx context.Context, visit func()) error
	Do(req *http.Request) (*http.Response, error)
	Passed(ctx context.Context) error
	Name() string
}

// Limited has a method for each kind of rule and charge.
type Limited interface {
	Keyed(ctx context.Context, m *Message) error
	Banned(ctx context.Context, n int) error
	Paced(ctx context.Context) error
	Single(ctx context.Context) error
}

// Fleet has a method for each way to share a rule.
type Fleet interface {
	Refuse(ctx context.Context) error
	Pass(ctx context.Context) error
	Local(ctx context.Context) error
	Whole(ctx context.Context) error
}

// Mailer has a queue.
type Mailer interface {
	Mail(ctx context.Context, m *Message, copies int) (string, error)
}

// Repo is generic.
type Repo[K cmp.Ordered, V any] interface {
	Find(ctx context.Context, key K) (V, bool, error)
}
