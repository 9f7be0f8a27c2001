package wrap

import (
	"net/http"

	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/failure"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// Transport returns a transport for an SDK's HTTP client, over base or, if that is
// nil, [http.DefaultTransport]. It only watches, and retries nothing.
//
// It shows each attempt of a wrapped method the methods of its requests, and the
// statuses and headers of their replies. So an SDK whose errors and results hide
// these needs no inspect=, a quota can follow the headers of successful replies, a
// rule with hold sees when a body is closed, and an earlier GET does not keep a
// throttled POST from being retried. The SDK must pass its context on to its requests.
func Transport(base http.RoundTripper) http.RoundTripper { return &transport{base} }

type transport struct{ base http.RoundTripper }

// next looks the default up each time, as net/http does.
func (t *transport) next() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}

func (t *transport) CloseIdleConnections() { CloseIdleConnections(t.next()) }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.watch(scope.Find(req.Context()), req)
}

// watch sends req in sight of s, and of the attempts that enclose s.
func (t *transport) watch(s *scope.Scope, req *http.Request) (*http.Response, error) {
	for s != nil && !s.Watched {
		s = scope.Find(s.Context)
	}
	if s == nil {
		return t.next().RoundTrip(req)
	}
	writes := req.Method != "" && req.Method != http.MethodGet && req.Method != http.MethodHead
	var written int
	s.Wire().Update(func(seen *scope.Traffic) {
		seen.Request, seen.Status, seen.Header, seen.Accepted = req, 0, nil, false
		seen.Stage, written = scope.Unseen, seen.Written
		if writes {
			seen.Effects++
		}
	})

	resp, err := t.watch(scope.Find(s.Context), req)

	s.Wire().Update(func(seen *scope.Traffic) {
		harmless := false
		if err != nil {
			harmless = failure.Connect(err) || failure.StreamDeclined(err) ||
				seen.Written == written && call.WroteNothing(seen.Stage, err, req.Context().Err() != nil)
		} else if resp != nil {
			seen.Request, seen.Status, seen.Header = req, resp.StatusCode, resp.Header
			seen.Stage, seen.Replies = scope.Answered, max(seen.Replies, 1)
			seen.Accepted, harmless = writes && resp.StatusCode/100 == 2, wasDeclined(resp)
		}
		if writes && harmless {
			seen.Effects--
		}
	})
	if permit := s.Permit(); permit != nil && resp != nil && resp.StatusCode < http.StatusMultipleChoices {
		resp.Body = permit.Hold(resp.Body)
	}
	return resp, err
}

// wasDeclined reports whether a reply says that its request was not carried out.
func wasDeclined(resp *http.Response) bool {
	switch code := resp.StatusCode; {
	case code == http.StatusTemporaryRedirect, code == http.StatusPermanentRedirect, code/100 == 4:
		return true
	case code < http.StatusInternalServerError:
		return false
	}
	return failure.ReadReply(resp.StatusCode, resp.Header).Throttled
}
