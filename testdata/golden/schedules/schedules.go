// Package schedules has when=, before=, until= and the words on what is safe to repeat.
package schedules

import (
	"context"
	"errors"
	"net/http"

	"github.com/retrygen/retrygen/runtime/retry"
)

var (
	ErrLocked = errors.New("locked")
	errStale  = errors.New("stale")
)

type Job struct{ State string }

func (j *Job) Finished() bool { return j.State == "done" }

func refresh(context.Context, retry.Attempt) error { return nil }
func isDone(job *Job) bool                         { return job.Finished() }
func finished(job interface{ Finished() bool }) bool {
	return job.Finished()
}

//retry:max=3 keep-error
//retry:when=401 before=refresh
//retry:when=throttled max=5
//retry:for=Get,Wait* idempotent
type Jobs interface {
	Get(ctx context.Context, id string) (*Job, error)

	// A later line for the same failures wins key by key.
	//
	//retry:when=401 max=2
	//retry:when=ErrLocked,errStale max=10 backoff=fixed(1s) cap=500ms jitter=10%
	Start(ctx context.Context) (*Job, error)

	//retry:when=off
	//retry:until=isDone total-timeout=10m
	Wait(ctx context.Context, id string) (*Job, error)

	//retry:until=finished backoff=fixed(2s)
	WaitWithETag(ctx context.Context, id string) (job *Job, etag string, err error)

	//retry:durable
	//retry:durable when=503 max=50 backoff=fixed(1m)
	Cancel(ctx context.Context, id string) error
}

type Tenants interface {
	//retry:max=0
	//retry:when=401 before=Login key=tenant
	Read(ctx context.Context, tenant string) (string, error)

	//retry:breaker=5/30s key=tenant
	//retry:when=409 max=0
	//retry:when=401 before=refresh key=job.State
	//freq:limit=10/1s
	Write(ctx context.Context, tenant string, job *Job) error

	Login(ctx context.Context) error
}

//retry:max=2 breaker=5/30s key=req.URL.Host
type Transport interface{ http.RoundTripper }

//retry:default
type Doer interface {
	Do(ctx context.Context, req, probe *http.Request) (*http.Response, error)
}

// A line with only for= retries those methods with the defaults.
//
//retry:for=Get
type Picked interface {
	Get(ctx context.Context) error
	Put(ctx context.Context) error
}

//retry:on=503
//retry:when=503 max=5
type Described interface {
	OnlyScheduled(ctx context.Context) error

	//retry:except=503 on=io
	Excepted(ctx context.Context) error

	//retry:when=off
	//retry:max=0 until=isDone
	OnlyPolled(ctx context.Context) (*Job, error)
}

//retry:wrapper=Outbox
//retry:durable
type sender interface {
	Send(ctx context.Context) error
}
