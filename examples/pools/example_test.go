package pools

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// region stands in for a vendor's client.
type region struct{ err error }

func (r region) Complete(ctx context.Context, _ string) (string, error) {
	return "answered by " + wrap.MemberName(ctx), r.err
}

func (region) Price(context.Context, string) (int, error) {
	return 0, &retry.HTTPError{StatusCode: http.StatusInternalServerError}
}

func Example() {
	throttled := region{retry.WithRetryAfter(errors.New("slow down"), time.Minute)}
	east, west, backup := throttled, throttled, region{}

	larger := wrap.WithRule("requests", func(r *freq.Rule) { r.Limit = 2000 })
	client, err := NewModelPool([]wrap.Member[Model]{
		{Name: "east", Next: east, Account: "main"},
		{Name: "west", Next: west, Account: "main"},
		{Name: "backup", Next: backup, Options: []wrap.Option{larger}},
	})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(client.Complete(context.Background(), "Hello"))
	fmt.Println(client.Price(context.Background(), "small"))
	// Output:
	// answered by backup <nil>
	// 15 <nil>
}
