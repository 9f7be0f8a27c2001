package header

import (
	"net/http"
	"time"
)

// RetryAfter returns the wait that a reply asks for in so many words.
func RetryAfter(h http.Header, now time.Time) (time.Duration, bool) {
	for _, key := range [...]string{"Retry-After-Ms", "X-Ms-Retry-After-Ms", "X-Amz-Retry-After"} {
		if n, ok := decimal(Get(h, key)); ok {
			return Duration(n, time.Millisecond), true
		}
	}
	text := Get(h, "Retry-After")
	if n, ok := decimal(text); ok {
		return Duration(n, time.Second), true
	}
	if at, ok := httpDate(text); ok {
		from, _ := serverTime(h, now)
		return max(at.Sub(from), 0), true
	}
	return 0, false
}

// The profiles that can be told by their headers' names alone.
var (
	callQuotas  = []*Profile{standard, profiles["openai.requests"], profiles["anthropic.requests"]}
	tokenQuotas = []*Profile{profiles["openai.tokens"], profiles["anthropic.input-tokens"], profiles["anthropic.output-tokens"]}
)

// UntilReset returns the wait until every quota that a reply shows to have
// nothing left has room again. It reports false if there is no such quota.
// Reset headers come on every reply, so this is a wait only after a throttle.
func UntilReset(h http.Header, now time.Time) (time.Duration, bool) {
	longest := time.Duration(Unknown)
	for _, p := range callQuotas {
		if r, _ := p.Read(h, now); r.Remaining == 0 {
			if r.Refill == Bucket && r.Limit > 0 && r.Reset > time.Second {
				// A call needs one permit, not a full bucket. The second leaves room for other waiters.
				r.Reset = max(r.Reset/time.Duration(r.Limit), time.Second)
			}
			longest = max(longest, r.Reset)
		}
	}
	for _, p := range tokenQuotas { // the call's cost is not known, so only a full bucket is sure to do
		if r, _ := p.Read(h, now); r.Remaining == 0 {
			longest = max(longest, r.Reset)
		}
	}
	return max(longest, 0), longest != Unknown
}

// OnlyAReset reports whether a reply's hint comes from [UntilReset] alone. A quota that
// follows the server knows better what that reset means.
func OnlyAReset(h http.Header, now time.Time) bool {
	_, explicit := RetryAfter(h, now)
	_, reset := UntilReset(h, now)
	return reset && !explicit
}
