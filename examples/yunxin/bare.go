package yunxin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

const maxReply = 4 << 20

// NewBare returns what [New] wraps for the first of config's endpoints. Each of its
// calls is one request, with no retry, failover, quota or timeout.
func NewBare(config Config) (Client, error) {
	members, err := newMembers(config)
	if err != nil {
		return nil, err
	}
	return members[0].Next, nil
}

// newMembers returns a bare client for each endpoint. All belong to one account, as
// the endpoints share the app's quotas and know each other's trace ids.
func newMembers(config Config) (members []wrap.Member[Client], _ error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	if config.Transport == nil {
		config.Transport = defaultTransport()
	}
	client := &http.Client{
		Transport: config.Transport,
		// A signature is good for any request, so it must not follow a redirect.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	sum := func(nonce, now string) string { return checksum(config.AppSecret, nonce, now) }
	for i, endpoint := range config.Endpoints {
		if slices.Index(config.Endpoints, endpoint) == i {
			next := &bare{endpoint: strings.TrimRight(endpoint, "/"), appKey: config.AppKey, checksum: sum, http: client}
			members = append(members, wrap.Member[Client]{Name: endpoint, Account: "app", Next: next})
		}
	}
	return members, nil
}

type bare struct {
	endpoint string
	appKey   string
	checksum func(nonce, now string) string // hides the secret from whatever prints a client
	http     *http.Client
}

func checksum(secret Secret, nonce, now string) string {
	sum := sha1.Sum([]byte(string(secret) + nonce + now))
	return hex.EncodeToString(sum[:])
}

// A version is what differs between the API's two generations.
type version struct {
	contentType string
	traceHeader string
	nested      bool          // the payload is under "data", not beside "code"
	block       time.Duration // how long a broken quota shuts the app out
}

var (
	v1 = version{"application/x-www-form-urlencoded;charset=UTF-8", "RequestId", false, time.Minute}
	v2 = version{"application/json;charset=UTF-8", "X-custom-traceid", true, 10 * time.Second}
)

type request struct {
	version
	method, target string
	body           []byte
}

// call makes a request of version 2, whose body is params unless that is nil.
func call[T any](ctx context.Context, b *bare, method, target string, params any) (*T, error) {
	r := request{version: v2, method: method, target: target}
	if params != nil {
		var err error
		if r.body, err = json.Marshal(params); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	payload := new(T)
	if err := b.do(ctx, r, payload); err != nil {
		return nil, err
	}
	return payload, nil
}

// do makes one request, and decodes its reply into payload unless that is nil.
func (b *bare) do(ctx context.Context, r request, payload any) error {
	reply, err := b.exchange(ctx, r)
	if err == nil {
		err = r.decode(reply, payload)
	}
	if _, answered := errors.AsType[*Error](err); answered || err == nil {
		return err
	}
	return &EndpointError{Endpoint: b.endpoint, Err: err}
}

// exchange returns the body of an HTTP 200.
func (b *bare) exchange(ctx context.Context, r request) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, b.endpoint+r.target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	b.sign(req.Header)
	if r.body != nil {
		req.Header.Set("Content-Type", r.contentType)
	}
	if key := retry.IdempotencyKey(ctx); key != "" {
		req.Header.Set(r.traceHeader, key)
	}

	resp, err := b.http.Do(req)
	if err != nil {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			failed.URL = b.endpoint // the rest of it names accounts
		}
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, cmp.Or(retry.FromResponse(resp), fmt.Errorf("%w: HTTP %d", ErrBadReply, resp.StatusCode))
	}
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if len(reply) > maxReply {
		return nil, fmt.Errorf("%w: it is over %d MiB", ErrBadReply, maxReply>>20)
	}
	return reply, err
}

func (b *bare) sign(h http.Header) {
	nonce, now := rand.Text(), strconv.FormatInt(time.Now().Unix(), 10)
	h.Set("AppKey", b.appKey)
	h.Set("Nonce", nonce)
	h.Set("CurTime", now)
	h.Set("CheckSum", b.checksum(nonce, now))
	h.Set("User-Agent", "retrygen-yunxin")
}

// decode never quotes what it cannot read: a proxy's page may echo the request.
func (v version) decode(reply []byte, payload any) error {
	var envelope struct {
		Code Code             `json:"code"`
		Msg  string           `json:"msg"`
		Desc string           `json:"desc"`
		Data *json.RawMessage `json:"data"`
	}
	switch err := json.Unmarshal(reply, &envelope); {
	case len(reply) == 0:
		return fmt.Errorf("%w: it is empty", ErrBadReply)
	case err != nil || envelope.Code == 0:
		return fmt.Errorf("%w: want JSON with a code, got %d bytes of %s", ErrBadReply, len(reply), http.DetectContentType(reply))
	case envelope.Code != success:
		refusal := &Error{Code: envelope.Code, Message: cmp.Or(envelope.Msg, envelope.Desc)}
		if refusal.Code == ErrRateLimited {
			refusal.RetryAfter = v.block
		}
		return refusal
	case payload == nil:
		return nil
	case v.nested && envelope.Data == nil:
		return fmt.Errorf("%w: it reports success, but has no data", ErrBadReply)
	case v.nested:
		reply = *envelope.Data
	}
	if err := json.Unmarshal(reply, payload); err != nil {
		return fmt.Errorf("%w: it reports success, but: %w", ErrBadReply, err)
	}
	return nil
}
