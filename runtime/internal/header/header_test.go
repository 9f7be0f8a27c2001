package header

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	second  = time.Second
	milli   = time.Millisecond
	forever = time.Duration(math.MaxInt64)
)

var now = time.Unix(2e9, 0) // Wed, 18 May 2033 03:33:20 GMT

// lines builds a header from "Key: value" lines.
func lines(text ...string) http.Header {
	h := http.Header{}
	for _, line := range text {
		key, value, _ := strings.Cut(line, ": ")
		h.Add(key, value)
	}
	return h
}

func triple(prefix, limit, remaining, reset string, more ...string) http.Header {
	return lines(append(more, prefix+"Limit: "+limit, prefix+"Remaining: "+remaining, prefix+"Reset: "+reset)...)
}

var replies = []struct {
	name, profile string
	header        http.Header
	want          Reading
}{
	{
		"separate headers", "", triple("RateLimit-", "20", "7", "9", "RateLimit-Policy: 500;w=3600, 20;w=10"),
		Reading{Limit: 20, Remaining: 7, Period: 10 * second, Reset: 9 * second, ResetError: second},
	},
	{
		"windows in the limit", "", triple("RateLimit-", "20, 500;w=3600, 20;w=10", "7", "9"),
		Reading{Limit: 20, Remaining: 7, Period: 10 * second, Reset: 9 * second, ResetError: second},
	},
	{
		"dictionary", "", lines("RateLimit: limit=20, remaining=7, reset=9", "RateLimit-Policy: 20;w=10"),
		Reading{Limit: 20, Remaining: 7, Period: 10 * second, Reset: 9 * second, ResetError: second},
	},
	{
		"named, over several lines", "", lines(`RateLimit: "day";r=400;t=900`, `RateLimit: "a,\";b"; r=7; t=9;pk=:YQ==:`, `RateLimit-Policy: "day";q=500;w=86400,"a,\";b";q=20;w=10`),
		Reading{Limit: 20, Remaining: 7, Period: 10 * second, Reset: 9 * second, ResetError: second},
	},
	{
		"newest syntax, another name's policy", "", lines(`RateLimit: "main";a=7;w=9;c=2`, `RateLimit-Policy: "burst";q=20;w=10`),
		Reading{Limit: Unknown, Remaining: 7, Reset: 9 * second, ResetError: second},
	},
	{
		"other units are passed over", "", lines(`RateLimit: "open";r=1, "calls";r=7`, `RateLimit-Policy: "open";q=4;qu="concurrent-requests"`),
		Reading{Limit: Unknown, Remaining: 7, Reset: Unknown},
	},
	{
		"two with nothing left", "", lines(`RateLimit: "a";r=0;t=5, "b";r=0;t=50, "c";r=0;t=7`),
		Reading{Limit: Unknown, Reset: 50 * second, ResetError: second},
	},
	{
		"no reset", "", lines("RateLimit-Limit: 200;w=21600", "RateLimit-Remaining: 31;w=21600"),
		Reading{Limit: 200, Remaining: 31, Period: 6 * time.Hour, Reset: Unknown},
	},
	{
		"no limit, and a fraction", "", lines("X-RateLimit-Remaining: 41.9", "X-RateLimit-Reset: 77"),
		Reading{Limit: Unknown, Remaining: 41, Reset: 77 * second, ResetError: second},
	},
	{
		"absence is not zero", "", lines("X-Rate-Limit-Limit: 9"),
		Reading{Limit: 9, Remaining: Unknown, Reset: Unknown},
	},
	{
		"more left than the limit", "", triple("X-Rate-Limit-", "9", "1000", "junk", "Age: 0"),
		Reading{Limit: 9, Remaining: 9, Reset: Unknown},
	},
	{
		"epoch", "github", triple("X-RateLimit-", "5000", "12", "2000000600"),
		Reading{Limit: 5000, Remaining: 12, Reset: 600 * second, ResetError: second, Refill: Window},
	},
	{
		"a skewed clock", "okta", triple("X-Rate-Limit-", "600", "12", "1999998030", "Date: Wed, 18 May 2033 03:00:00 GMT"),
		Reading{Limit: 600, Remaining: 12, Reset: 30 * second, ResetError: 2 * second, Refill: Window},
	},
	{
		"the relative time is preferred", "discord", triple("X-RateLimit-", "5", "1", "2000000099.5", "X-RateLimit-Reset-After: 1.25"),
		Reading{Limit: 5, Remaining: 1, Reset: 1250 * milli, ResetError: milli, Refill: Window},
	},
	{
		"duration", "openai.tokens", lines("x-ratelimit-limit-tokens: 9000", "x-ratelimit-remaining-tokens: 8997", "x-ratelimit-reset-tokens: 20ms", "x-ratelimit-remaining-requests: 1"),
		Reading{Limit: 9000, Remaining: 8997, Reset: 20 * milli, ResetError: milli, Refill: Bucket},
	},
	{
		"a daily bucket", "groq.requests", lines("x-ratelimit-limit-requests: 1000", "x-ratelimit-remaining-requests: 999", "x-ratelimit-reset-requests: 1m26.4s"),
		Reading{Limit: 1000, Remaining: 999, Period: day, Reset: 86400 * milli, ResetError: milli, Refill: Bucket},
	},
	{
		"rounded tokens", "anthropic.output-tokens", triple("anthropic-ratelimit-output-tokens-", "8000", "4000", "2033-05-18T03:33:50Z"),
		Reading{Limit: 8000, Remaining: 4000, Rounding: 500, Period: time.Minute, Reset: 30 * second, ResetError: second, Refill: Bucket},
	},
	{
		"used of a size", "shopify", lines("X-Shopify-Shop-Api-Call-Limit: 31/40"),
		Reading{Limit: 40, Remaining: 9, Reset: Unknown, Refill: Bucket},
	},
	{
		"a period of its own", "hubspot", lines("X-HubSpot-RateLimit-Max: 110", "X-HubSpot-RateLimit-Remaining: 3", "X-HubSpot-RateLimit-Interval-Milliseconds: 10000"),
		Reading{Limit: 110, Remaining: 3, Period: 10 * second, Reset: Unknown, Refill: Sliding},
	},
}

func TestRead(t *testing.T) {
	for _, c := range replies {
		got, ok := Lookup(c.profile).Read(c.header, now)
		assert.True(t, ok, c.name)
		assert.Equal(t, c.want, got, c.name)
	}
}

func TestRepliesThatSayNothing(t *testing.T) {
	for name, h := range map[string]http.Header{
		"no headers":        nil,
		"cached":            triple("X-RateLimit-", "60", "59", "9", "Age: 3"),
		"a limit of zero":   triple("X-Rate-Limit-", "0", "0", "2000000030"),
		"minus one":         triple("X-RateLimit-", "-1", "-1", "0"),
		"the largest int64": triple("X-RateLimit-", "9223372036854775807", "9223372036854775807", "0"),
		"only a reset":      lines("X-RateLimit-Reset: 9"),
		"malformed":         lines(`RateLimit: "a;r=1`, "RateLimit: ;;=,", `RateLimit: "b";r=x`),
	} {
		_, ok := Lookup("").Read(h, now)
		assert.False(t, ok, name)
	}
}

func TestLookup(t *testing.T) {
	assert.Nil(t, Lookup("GitHub"))
	assert.IsIncreasing(t, Names())
	for _, name := range Names() {
		p := Lookup(name)
		require.NotNil(t, p, name)
		assert.NotEqual(t, Unstated, p.refill, name)
		for _, f := range p.families {
			for _, key := range []string{f.limit, f.remaining, f.reset, f.resetAfter, f.usedOfLimit, f.periodMillis} {
				assert.Equal(t, http.CanonicalHeaderKey(key), key, name)
			}
		}
	}
}

func TestResetForms(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0":                             0,
		"7":                             7 * second,
		"2592000":                       30 * day,
		"2000000007":                    7 * second,
		"2000000007.5":                  7500 * milli,
		"2000000000250":                 250 * milli,
		"1999999999":                    0,
		"99999999999999999999999999999": forever,
		"6m0s":                          6 * time.Minute,
		"2033-05-18T05:33:27+02:00":     7 * second,
		"2033-05-18T03:34Z":             40 * second,
		"Wed, 18 May 2033 03:33:27 GMT": 7 * second,
		"-1":                            Unknown,
		"-5s":                           Unknown,
		"1e3":                           Unknown,
		"later":                         Unknown,
		"12:00":                         Unknown,
	} {
		got, _ := parseReset(text, nil, now)
		assert.Equal(t, want, got, text)
	}
}

// testing/synctest starts in the year 2000, when an epoch had nine digits.
func TestANumberIsJudgedByHowNearItIsToNow(t *testing.T) {
	then := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{"40", "946684840", "946684840000"} {
		got, _ := parseReset(text, nil, then)
		assert.Equal(t, 40*second, got, text)
	}
}

func TestRetryAfter(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		want   time.Duration
	}{
		{lines("Retry-After: 3"), 3 * second},
		{lines("Retry-After:  1.1 "), 1100 * milli},
		{lines("Retry-After: 0"), 0},
		{lines("Retry-After: 10000000000"), forever},
		{lines("Retry-After: 1" + strings.Repeat("0", 400)), forever},
		{lines("Retry-After: Wed, 18 May 2033 03:33:50 GMT"), 30 * second},
		{lines("Retry-After: Wednesday, 18-May-33 03:33:50 GMT"), 30 * second},
		{lines("Retry-After: Wed May 18 03:33:50 2033"), 30 * second},
		{lines("Retry-After: Sun, 06 Nov 1994 08:49:37 GMT"), 0},
		{lines("Retry-After: Fri, 31 Dec 9999 23:59:59 GMT"), forever},
		{lines("Retry-After: Wed, 18 May 2033 03:00:10 GMT", "Date: Wed, 18 May 2033 03:00:00 GMT"), 10 * second},
		{lines("Retry-After: Wed, 18 May 2033 03:33:50 GMT", "Date: Wed, 18 May 2033 03:33:19 GMT"), 30 * second},
		{lines("Retry-After: Wed, 18 May 2033 03:33:50 GMT", "Date: Wed, 18 May 2033 03:33:21 GMT"), 29 * second},
		{lines("retry-after-ms: 1.5", "Retry-After: 1"), 1500 * time.Microsecond},
		{lines("retry-after-ms: junk", "Retry-After: 1"), second},
		{lines("x-ms-retry-after-ms: 20"), 20 * milli},
		{lines("x-amz-retry-after: 1500"), 1500 * milli},
	} {
		got, ok := RetryAfter(c.header, now)
		assert.True(t, ok, c.header)
		assert.Equal(t, c.want, got, c.header)
	}
	for _, text := range []string{"", "-3", "+3", "1e3", "NaN", "1.2.3", ".", "soon"} {
		_, ok := RetryAfter(lines("Retry-After: "+text), now)
		assert.False(t, ok, text)
	}
}

func TestUntilReset(t *testing.T) {
	requests := func(limit, reset string, more ...string) http.Header {
		return lines(append(more, "x-ratelimit-limit-requests: "+limit, "x-ratelimit-remaining-requests: 0", "x-ratelimit-reset-requests: "+reset)...)
	}
	for name, c := range map[string]struct {
		header http.Header
		want   time.Duration
	}{
		"a window":            {triple("X-Rate-Limit-", "15", "0", "2000000040"), 40 * second},
		"the IETF form":       {lines(`RateLimit: "a";r=3;t=90, "b";r=0;t=5`), 5 * second},
		"one call's worth":    {requests("3", "1m0s"), 20 * second},
		"at least a second":   {requests("5000", "1m0s"), second},
		"but not past full":   {requests("5", "200ms"), 200 * milli},
		"all the tokens":      {requests("3", "1m0s", "x-ratelimit-remaining-tokens: 0", "x-ratelimit-reset-tokens: 45s"), 45 * second},
		"tokens that are not": {requests("3", "1m0s", "x-ratelimit-remaining-tokens: 9", "x-ratelimit-reset-tokens: 45s"), 20 * second},
		"something left":      {triple("X-RateLimit-", "15", "1", "7"), Unknown},
		"no reset":            {triple("X-RateLimit-", "15", "0", "later"), Unknown},
	} {
		got, ok := UntilReset(c.header, now)
		assert.Equal(t, c.want != Unknown, ok, name)
		assert.Equal(t, max(c.want, 0), got, name)
	}
}

func TestReadDoesNotAllocate(t *testing.T) {
	for _, c := range replies {
		if c.want.Reset == Unknown {
			continue // a malformed time costs its parser's error
		}
		p := Lookup(c.profile)
		assert.Zero(t, testing.AllocsPerRun(10, func() { p.Read(c.header, now) }), c.name)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("20, 20;w=10", "7", "2000000007.5", `"a";r=0;t=5`, `"a";q=9;w=60`, "Wed, 18 May 2033 03:00:00 GMT")
	f.Add("-1", "31/40", "6m0s", "limit=5, remaining=9, reset=1", "5;w=1", "")
	f.Add("0", "0", "2033-05-18T03:34Z", `"\`, `;`, "junk")
	f.Fuzz(func(t *testing.T, limit, remaining, reset, ietf, policy, date string) {
		for _, name := range append(Names(), "") {
			p := Lookup(name)
			h := http.Header{"Ratelimit": {ietf, ietf}, "Ratelimit-Policy": {policy}, "Date": {date}, "Retry-After": {reset}}
			for key, value := range map[string]string{
				p.families[0].limit: limit, p.families[0].remaining: remaining, p.families[0].reset: reset,
				p.families[0].usedOfLimit: remaining, p.families[0].periodMillis: reset,
			} {
				if key != "" {
					h.Set(key, value)
				}
			}
			r, ok := p.Read(h, now)
			require.Equal(t, r.Limit > 0 || r.Remaining >= 0, ok)
			require.True(t, r.Limit == Unknown || r.Limit > 0 && r.Remaining <= r.Limit, r)
			require.True(t, r.Remaining >= Unknown && r.Reset >= Unknown && r.Period >= 0 && r.ResetError >= 0, r)
			for _, hint := range []func(http.Header, time.Time) (time.Duration, bool){RetryAfter, UntilReset} {
				wait, ok := hint(h, now)
				require.True(t, wait == 0 || ok && wait > 0, wait)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	h := triple("X-RateLimit-", "5000", "12", "2000000600", "Date: Wed, 18 May 2033 03:33:20 GMT")
	for name, p := range map[string]*Profile{"bare": Lookup(""), "github": Lookup("github")} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				p.Read(h, now)
			}
		})
	}
}
