package header

import (
	"maps"
	"net/http"
	"slices"
	"time"
)

// A Profile says where one vendor reports one quota, and what its documentation
// adds to the headers.
type Profile struct {
	families []family
	ietf     bool // the RateLimit and RateLimit-Policy headers are read too
	refill   Refill
	period   time.Duration
	rounding int64
}

const day = 24 * time.Hour

var (
	rateLimit  = prefixed("RateLimit-")
	xRateLimit = prefixed("X-RateLimit-")
	xRateDash  = prefixed("X-Rate-Limit-")

	// standard reads the names that many vendors share, and so cannot know their meaning.
	standard = &Profile{families: slices.Concat(rateLimit, xRateLimit, xRateDash), ietf: true}
)

var profiles = map[string]*Profile{
	"anthropic.requests":      {families: prefixed("Anthropic-RateLimit-Requests-"), refill: Bucket, period: time.Minute},
	"anthropic.input-tokens":  {families: prefixed("Anthropic-RateLimit-Input-Tokens-"), refill: Bucket, period: time.Minute, rounding: 500},
	"anthropic.output-tokens": {families: prefixed("Anthropic-RateLimit-Output-Tokens-"), refill: Bucket, period: time.Minute, rounding: 500},

	// OpenAI has limits by the minute and by the day, and its headers do not say which they show.
	"openai.requests": {families: suffixed("Requests"), refill: Bucket},
	"openai.tokens":   {families: suffixed("Tokens"), refill: Bucket},
	"groq.requests":   {families: suffixed("Requests"), refill: Bucket, period: day},
	"groq.tokens":     {families: suffixed("Tokens"), refill: Bucket, period: time.Minute},

	"digitalocean": {families: rateLimit, refill: Sliding, period: time.Hour},
	"discord":      {families: xRateLimit, refill: Window},
	"github":       {families: xRateLimit, refill: Window}, // an hour, but a minute for searches
	"gitlab":       {families: rateLimit, refill: Window},
	"hetzner":      {families: rateLimit, refill: Bucket, period: time.Hour},
	"okta":         {families: xRateDash, refill: Window},
	"shopify":      {families: []family{{usedOfLimit: "X-Shopify-Shop-Api-Call-Limit"}}, refill: Bucket},
	"hubspot": {refill: Sliding, families: []family{{
		limit: "X-Hubspot-Ratelimit-Max", remaining: "X-Hubspot-Ratelimit-Remaining", periodMillis: "X-Hubspot-Ratelimit-Interval-Milliseconds",
	}}},
}

// Lookup returns the profile of that name, or nil. The empty name gives the
// profile that reads the IETF forms and the RateLimit-, X-RateLimit- and
// X-Rate-Limit- families.
func Lookup(name string) *Profile {
	if name == "" {
		return standard
	}
	return profiles[name]
}

// Names returns the names of the vendors' profiles, sorted.
func Names() []string { return slices.Sorted(maps.Keys(profiles)) }

func prefixed(prefix string) []family {
	key := func(word string) string { return http.CanonicalHeaderKey(prefix + word) }
	return []family{{limit: key("Limit"), remaining: key("Remaining"), reset: key("Reset"), resetAfter: key("Reset-After")}}
}

func suffixed(subject string) []family {
	key := func(word string) string { return "X-Ratelimit-" + word + "-" + subject }
	return []family{{limit: key("Limit"), remaining: key("Remaining"), reset: key("Reset")}}
}
