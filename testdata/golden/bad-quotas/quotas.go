package quotas

import (
	"context"
	"net/http"

	"github.com/retrygen/retrygen/runtime/freq"
)

func fromBody(string) (freq.Report, bool)            { return freq.Report{}, false }
func generic[T any](http.Header) (freq.Report, bool) { return freq.Report{}, false }
func noReport(string) int                            { return 0 }

type Client interface {
	//freq:quota=500
	//freq:quota=5/1s limit=5/1s
	//freq:quota=5/2s ban=1s mode=hybrid
	//freq:quota=auto burst=5
	//freq:quota=5/3s pushback
	//freq:limit=5/4s wait=off
	//freq:limit=5/5s hold
	//freq:inflight=5 settle=result
	Words(ctx context.Context) (int, error)

	//freq:quota=5/day reset=midnight
	//freq:quota=5/7d reset=cron("0 0 31 2 *")
	Resets(ctx context.Context) error

	//freq:quota=5/1s follow=gihub
	//freq:quota=5/2s follow=acme.requests
	//freq:quota=5/3s follow=noReport
	//freq:quota=5/4s follow=fromBody
	//freq:limit=5/5s follow
	//freq:quota=5/6s follow=generic
	Follows(ctx context.Context) (int, error)

	//freq:quota=5/1s settle=result.Tokens
	NoResult(ctx context.Context) error
}
