//go:build unix

package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/retry"
)

//retry:max=3 on=io,5xx,retry-after,errJunk backoff=geometric(10ms,2) cap=100ms jitter=50%
//retry:timeout=400ms total-timeout=3s max-retry-after=1s budget=50% breaker=8/300ms
//freq:name=inflight inflight=4 wait=1s
type service interface {
	//freq:name=read limit=10/1s smooth burst=2 mode=cluster outage=refuse wait=200ms pushback=300ms
	Read(ctx context.Context) error

	//freq:name=search limit=6/1s key=user cost=len(terms) ban=1s extend mode=hybrid outage=refuse
	Search(ctx context.Context, user string, terms ...string) error

	//freq:name=upload limit=4/1s
	Upload(ctx context.Context, sum string, body io.Reader) error

	//freq:name=download limit=5/1s mode=cluster outage=local(1/1s)
	Download(ctx context.Context) (*http.Response, error)

	// Every visitor is new, so that idle keys have to be freed.
	//
	//retry:async idempotency-key inspect=busyReply
	//freq:name=visit limit=2/1s key=visitor mode=hybrid outage=pass
	Visit(ctx context.Context, visitor string) (reply, error)

	//retry:durable on=any max=128 backoff=fixed(100ms)
	//freq:name=send limit=15/1s smooth burst=3 mode=cluster outage=refuse
	Send(ctx context.Context, id string) error
}

const (
	maxInflight    = 4
	attemptTimeout = 400 * time.Millisecond
)

// bounds repeats the rules of service and pooled for the ledger, and gives those of the busy key.
var bounds = map[string]bound{
	"read":     {limit: 10, burst: 2, shared: true},
	"search":   {limit: 6, shared: true},
	"upload":   {limit: 4},
	"download": {limit: 5, shared: true, outageShare: 1},
	"send":     {limit: 15, burst: 3, shared: true},

	"ranked": {limit: 4, quota: true, shared: true},
	"local":  {limit: 3, burst: 2},
	// In an outage the shares add up to the rule, give or take a permit each. A process that has none takes a tenth.
	"shared": {limit: 2, quota: true, shared: true, fleetShare: 2, outageShare: 2},

	"busy-smooth": {limit: 10_000, burst: 2000, shared: true},
	"busy-window": {limit: 10_000, shared: true},
}

type reply struct{ Status string } // "ok" or "busy"

var (
	errJunk = errors.New("the reply makes no sense")
	errBusy = retry.WithRetryAfter(errors.New("busy"), 20*time.Millisecond)
)

func busyReply(r reply, err error) error {
	if r.Status == "busy" {
		return errBusy
	}
	return err
}

// httpService is what the workers wrap. It reports each attempt.
type httpService struct {
	url      string
	client   *http.Client
	inflight atomic.Int64
}

func (s *httpService) Read(ctx context.Context) error {
	_, err := s.exchange(ctx, permit{Rule: "read", Cost: 1}, "/read", nil)
	return err
}

func (s *httpService) Search(ctx context.Context, user string, terms ...string) error {
	_, err := s.exchange(ctx, permit{Rule: "search", Key: user, Cost: len(terms)}, "/search", nil)
	return err
}

func (s *httpService) Upload(ctx context.Context, sum string, body io.Reader) error {
	_, err := s.exchange(ctx, permit{Rule: "upload", Cost: 1}, "/upload/"+sum, body)
	return err
}

func (s *httpService) Download(ctx context.Context) (*http.Response, error) {
	return s.post(ctx, permit{Rule: "download", Cost: 1}, "/download", nil)
}

func (s *httpService) Visit(ctx context.Context, _ string) (reply, error) {
	return s.exchange(ctx, permit{}, "/visit", nil)
}

func (s *httpService) Send(ctx context.Context, id string) error {
	_, err := s.exchange(ctx, permit{Rule: "send", Cost: 1}, "/send/"+id+"/"+retry.IdempotencyKey(ctx), nil)
	return err
}

func (s *httpService) exchange(ctx context.Context, p permit, path string, body io.Reader) (reply, error) {
	resp, err := s.post(ctx, p, path, body)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	if err := retry.FromResponse(resp); err != nil {
		return reply{}, err
	}
	var r reply
	if err := json.NewDecoder(resp.Body).Decode(&r); err != nil {
		return reply{}, errJunk
	}
	return r, nil
}

func (s *httpService) post(ctx context.Context, p permit, path string, body io.Reader) (*http.Response, error) {
	idleSince := ctx.Value(idleSinceKey{}).(*time.Time)
	defer func() { *idleSince = time.Now() }()
	if p.Rule != "" {
		report(event{Permit: newPermit(p.Rule, p.Key, p.Cost, *idleSince)})
	}
	defer s.inflight.Add(-1)
	if n := s.inflight.Add(1); n > maxInflight {
		report(event{Fault: fmt.Sprintf("%d calls in flight", n)})
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+path, body)
	if err != nil {
		return nil, err
	}
	return s.client.Do(req)
}
