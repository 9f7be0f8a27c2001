// Package quotas has a server's quotas, and the other words that came with them.
package quotas

import (
	"context"
	"io"
	"net/http"

	"github.com/retrygen/retrygen/runtime/freq"
)

type (
	Request struct {
		Model     string
		MaxTokens int
	}
	Reply struct{ Usage *Usage }
	Usage struct{ Output, Left int }
)

func fromHeader(http.Header) (freq.Report, bool) { return freq.Report{}, false }
func fromBody(*Reply) (freq.Report, bool)        { return freq.Report{}, false }
func tokens(r *Reply) int                        { return r.Usage.Output }
func route(r *Request) string                    { return r.Model }

//freq:name=requests quota=500/1m key=req.Model follow=anthropic.requests mode=cluster
//freq:name=tokens quota=80_000/1m key=req.Model follow=anthropic.output-tokens mode=cluster cost=req.MaxTokens settle=result.Usage.Output
type Model interface {
	Complete(ctx context.Context, req *Request) (*Reply, error)
}

type Vendor interface {
	//freq:quota=auto
	Learned(ctx context.Context) error

	//freq:quota=2/1s burst=40 follow wait=off
	Bucket(ctx context.Context) error

	//freq:quota=600/minute smooth wait=5s pushback=10m key=route(req)
	Spaced(ctx context.Context, req *Request) error

	//freq:quota=1000/day reset=cron("TZ=America/Los_Angeles 0 0 * * *") follow=fromHeader
	//freq:limit=100/day reset=cron("0 0 * * *")
	Daily(ctx context.Context) error

	//freq:name=points quota=1k/1m follow=fromBody settle=tokens
	Query(ctx context.Context) (*Reply, error)

	//freq:name=points quota=1k/1m follow=fromBody settle=tokens(result)
	QueryPage(ctx context.Context) (reply *Reply, cursor string, err error)

	//freq:inflight=4 hold mode=cluster outage=share
	//freq:limit=10/1s mode=cluster outage=local
	Download(ctx context.Context) (io.ReadCloser, error)
}
