//go:build unix

package soak

import (
	"context"
	"net/http"
	"path"
	"time"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// The pool's retry conditions are the default ones, as those must never repeat a write.
//
//retry:pool=spread max=3 backoff=geometric(10ms,2) cap=100ms
//retry:timeout=400ms total-timeout=3s max-retry-after=1s breaker=8/300ms
type pooled interface {
	//freq:name=ranked quota=4/1s key=apiKey mode=cluster outage=refuse wait=300ms
	Ranked(ctx context.Context, apiKey string) error

	//freq:name=shared quota=2/1s key=apiKey mode=cluster wait=off
	Shared(ctx context.Context, apiKey string) error

	//freq:name=local quota=3/1s burst=2 key=apiKey wait=100ms
	Local(ctx context.Context, apiKey string) error

	// The vendor grants a tenth of this, and says so.
	//
	//freq:name=followed quota=50/1s key=apiKey follow mode=cluster wait=300ms
	Followed(ctx context.Context, apiKey string) error

	Write(ctx context.Context, id string) error

	//retry:idempotency-key hedge=30ms
	KeyedWrite(ctx context.Context, id string) error

	//retry:idempotent hedge=30ms
	Lookup(ctx context.Context) (*http.Response, error)
}

// accounts gives each member's account.
var accounts = map[string]string{"east": "main", "west": "main", "backup": "spare"}

func newPool(url string, transport http.RoundTripper, opts ...wrap.Option) (*pooledWrapper, error) {
	client := &http.Client{Transport: wrap.Transport(transport)}
	var members []wrap.Member[pooled]
	for name, account := range accounts {
		members = append(members, wrap.Member[pooled]{Name: name, Account: account, Next: &member{url, name, client}})
	}
	return newPooledPool(members, opts...)
}

// A member is one upstream of the pool.
type member struct {
	url, name string
	client    *http.Client
}

func (m *member) Ranked(ctx context.Context, key string) error { return m.spend(ctx, "ranked", key) }
func (m *member) Shared(ctx context.Context, key string) error { return m.spend(ctx, "shared", key) }
func (m *member) Local(ctx context.Context, key string) error  { return m.spend(ctx, "local", key) }

// Followed reports no permit, as its vendor's throttles are the judge.
func (m *member) Followed(ctx context.Context, key string) error {
	return statusOf(m.post(ctx, "spend", "followed", key))
}

func (m *member) Write(ctx context.Context, id string) error {
	return statusOf(m.post(ctx, "write", id))
}

func (m *member) KeyedWrite(ctx context.Context, id string) error {
	return statusOf(m.post(ctx, "write", id, retry.IdempotencyKey(ctx)))
}

func (m *member) Lookup(ctx context.Context) (*http.Response, error) { return m.post(ctx, "lookup") }

// spend reports its permit only after the reply, which tells whether the quota keeps it.
func (m *member) spend(ctx context.Context, rule, key string) error {
	idleSince := ctx.Value(idleSinceKey{}).(*time.Time)
	defer func() { *idleSince = time.Now() }()
	p := newPermit(rule, accounts[m.name], 1, *idleSince)
	err := statusOf(m.post(ctx, "spend", rule, key))
	p.Refundable = err != nil
	report(event{Permit: p})
	return err
}

func (m *member) post(ctx context.Context, route ...string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url+path.Join("/pool", m.name, path.Join(route...)), nil)
	if err != nil {
		return nil, err
	}
	return m.client.Do(req)
}

func statusOf(resp *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return retry.FromResponse(resp)
}
