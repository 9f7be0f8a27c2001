package standin

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Standing is an account's quota just after a request was decided on.
type Standing struct {
	Now              time.Time
	Limit, Remaining int
	Period, Reset    time.Duration
}

// Headers writes a standing in one vendor's style. Times are rounded up.
type Headers func(h http.Header, s Standing)

// Seconds writes RateLimit-Limit, -Remaining and -Reset, in seconds from now.
func Seconds(h http.Header, s Standing) { family(h, "RateLimit-%s", s, seconds(s.Reset)) }

// Epoch writes X-RateLimit-Limit, -Remaining and -Reset, in Unix seconds, and Date.
func Epoch(h http.Header, s Standing) {
	h.Set("Date", s.Now.UTC().Format(http.TimeFormat))
	family(h, "X-RateLimit-%s", s, strconv.FormatInt(s.resetAt().Unix(), 10))
}

// IETF writes RateLimit and RateLimit-Policy, which states the period.
func IETF(h http.Header, s Standing) {
	h.Set("RateLimit", fmt.Sprintf(`"default";r=%d;t=%s`, s.Remaining, seconds(s.Reset)))
	h.Set("RateLimit-Policy", fmt.Sprintf(`"default";q=%d;w=%s`, s.Limit, seconds(s.Period)))
}

// OpenAI writes that vendor's headers for "requests" or "tokens".
func OpenAI(subject string) Headers {
	return func(h http.Header, s Standing) {
		family(h, "X-RateLimit-%s-"+subject, s, (s.Reset + time.Millisecond - 1).Truncate(time.Millisecond).String())
	}
}

// Anthropic writes that vendor's headers for "requests", "input-tokens" or
// "output-tokens". It rounds remaining tokens to the nearest thousand.
func Anthropic(subject string) Headers {
	return func(h http.Header, s Standing) {
		if subject != "requests" {
			s.Remaining = (s.Remaining + 500) / 1000 * 1000
		}
		family(h, "Anthropic-RateLimit-"+subject+"-%s", s, s.resetAt().UTC().Format(time.RFC3339))
	}
}

func family(h http.Header, name string, s Standing, reset string) {
	h.Set(fmt.Sprintf(name, "Limit"), strconv.Itoa(s.Limit))
	h.Set(fmt.Sprintf(name, "Remaining"), strconv.Itoa(s.Remaining))
	h.Set(fmt.Sprintf(name, "Reset"), reset)
}

func (s Standing) resetAt() time.Time {
	return s.Now.Add(s.Reset + time.Second - 1).Truncate(time.Second)
}

func seconds(d time.Duration) string {
	return strconv.FormatInt(int64((d+time.Second-1)/time.Second), 10)
}
