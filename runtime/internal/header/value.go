package header

import (
	"math"
	"net/http"
	"strings"
	"time"
)

// Get returns a header's first value. The key must be in canonical form, which
// spares the work of [http.Header.Get].
func Get(h http.Header, key string) string {
	if values := h[key]; len(values) > 0 {
		return strings.TrimSpace(values[0])
	}
	return ""
}

// decimal accepts digits with at most one point: no sign, exponent or NaN,
// all of which strconv would take.
func decimal(text string) (n float64, ok bool) {
	point, place := false, 1.0
	for _, c := range []byte(text) {
		switch {
		case c == '.' && !point:
			point = true
		case c < '0' || c > '9':
			return 0, false
		case !point:
			n, ok = n*10+float64(c-'0'), true
		default:
			place /= 10
			n, ok = n+place*float64(c-'0'), true
		}
	}
	return n, ok
}

// maxCount is more than any real quota. Some servers write the largest integer
// to mean that there is no limit.
const maxCount = 1 << 53

// count reads a limit or what is left of it, rounded down, or returns Unknown.
func count(text string) int64 {
	if n, ok := decimal(text); ok && n < maxCount {
		return int64(n)
	}
	return Unknown
}

// Duration returns n units, or the longest duration if that would overflow.
// n must not be negative.
func Duration(n float64, unit time.Duration) time.Duration {
	if n *= float64(unit); n < math.MaxInt64 {
		return time.Duration(math.Round(n))
	}
	return math.MaxInt64
}

// period reads a length of time in the given unit, or returns 0.
func period(text string, unit time.Duration) time.Duration {
	n, _ := decimal(text)
	return Duration(n, unit)
}

// serverTime returns the time to measure a reply's absolute times from. Date is
// cut to the second and has been in transit, so the local clock is the better
// one unless Date shows it to be wrong.
func serverTime(h http.Header, now time.Time) (_ time.Time, fromDate bool) {
	if sent, ok := httpDate(Get(h, "Date")); ok && (now.Before(sent) || now.Sub(sent) > 2*time.Second) {
		return sent, true
	}
	return now, false
}

func httpDate(text string) (time.Time, bool) {
	if text == "" {
		return time.Time{}, false // a failed parse would allocate its error
	}
	at, err := http.ParseTime(text)
	return at, err == nil
}

// parseReset reads a reset time in any of the forms that servers use. It
// returns the wait, or Unknown, and how far that may be off.
func parseReset(text string, h http.Header, now time.Time) (wait, inexact time.Duration) {
	if text == "" || text[0] == '-' || text[0] == '+' {
		return Unknown, 0
	}
	inexact = time.Second
	if strings.Contains(text, ".") || strings.HasSuffix(text, "ms") {
		inexact = time.Millisecond
	}
	at, isTime := time.Time{}, false
	n, isNumber := decimal(text)
	switch {
	case isNumber:
		var unit time.Duration
		if at, unit = epoch(n, now); unit == 0 {
			return Duration(n, time.Second), inexact
		}
		inexact, isTime = min(inexact, unit), true
	case !strings.Contains(text, ":"):
		if wait, err := time.ParseDuration(text); err == nil {
			return wait, inexact
		}
	case text[0] > '9': // the name of a weekday
		at, isTime = httpDate(text)
	default:
		at, isTime = isoTime(text)
	}
	if !isTime {
		return Unknown, 0
	}
	from, fromDate := serverTime(h, now)
	if fromDate {
		inexact += time.Second
	}
	return max(at.Sub(from), 0), inexact
}

// epoch reads n as a Unix time in seconds or milliseconds, whichever is nearer
// to now. The unit is 0 if n taken as seconds from now is nearer still.
func epoch(n float64, now time.Time) (at time.Time, unit time.Duration) {
	const farFuture = 1e12 // in seconds; further off than any Duration
	nearest := n
	for _, u := range [...]time.Duration{time.Second, time.Millisecond} {
		seconds := n * u.Seconds()
		if distance := math.Abs(seconds - float64(now.Unix())); distance < nearest {
			nearest, unit = distance, u
			at = time.UnixMilli(int64(math.Round(min(seconds, farFuture) * 1000)))
		}
	}
	return at, unit
}

// isoTime reads RFC 3339, and also the form without seconds that Jira sends.
func isoTime(text string) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		at, err = time.Parse("2006-01-02T15:04Z07:00", text)
	}
	return at, err == nil
}
