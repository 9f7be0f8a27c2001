// Package header reads what a reply's headers say about the server's quota and
// about when to come back. It holds the table of vendors' profiles.
//
// Values are reported as the server stated them. Times are not capped, so a
// caller must bound how long it is willing to wait.
package header

import (
	"net/http"
	"strings"
	"time"
)

// Unknown stands for a count or a reset time that the reply did not give.
const Unknown = -1

// Refill says how a quota comes back, and so what its reset time means.
type Refill uint8

// The ways in which a quota comes back.
const (
	Unstated Refill = iota
	Window          // all at once, at the reset time
	Bucket          // steadily; the bucket is full at the reset time
	Sliding         // call by call; the oldest call expires at the reset time
)

// A Reading is what one reply says about one quota.
type Reading struct {
	Limit     int64 // positive, or Unknown
	Remaining int64 // never more than a known Limit; or Unknown
	Rounding  int64 // how much too high the server's rounding may have made Remaining

	Period     time.Duration // 0 unless the reply or the vendor's documentation states it
	Reset      time.Duration // from now, or Unknown
	ResetError time.Duration // how far Reset may be off, either way
	Refill     Refill
}

var nothing = Reading{Limit: Unknown, Remaining: Unknown, Reset: Unknown}

// Read returns what h says about the profile's quota, or false if it gives
// neither a limit nor what is left. If h reports several quotas, Read returns
// the one with the least left. A reply from a cache says nothing.
func (p *Profile) Read(h http.Header, now time.Time) (Reading, bool) {
	r := nothing
	if len(h) == 0 || count(Get(h, "Age")) > 0 {
		return r, false
	}
	for i := range p.families {
		r = tighter(r, p.families[i].read(h, now))
	}
	if p.ietf {
		r = readIETF(r, h, now)
	}
	if r.Period == 0 {
		r.Period = p.period
	}
	r.Refill, r.Rounding = p.refill, p.rounding
	return r, r.Limit != Unknown || r.Remaining != Unknown
}

// A family names the separate headers that describe one quota, in canonical
// form. A name is empty if there is no such header.
type family struct {
	limit, remaining, reset string

	resetAfter   string // a relative time, which is preferred as no clock can skew it
	usedOfLimit  string // as in "32/40"
	periodMillis string
}

func (f *family) read(h http.Header, now time.Time) Reading {
	limit, remaining := Get(h, f.limit), Get(h, f.remaining)
	r := nothing
	if used, size, ok := strings.Cut(Get(h, f.usedOfLimit), "/"); ok {
		if r.Limit = count(size); r.Limit != Unknown && count(used) != Unknown {
			r.Remaining = max(r.Limit-count(used), 0)
		}
		return r
	}
	if limit == "" && remaining == "" {
		return r
	}
	r.Limit, r.Remaining = count(bareItem(limit)), count(bareItem(remaining))
	if r.Period = windowOf(limit, r.Limit); r.Period == 0 {
		r.Period = period(Get(h, f.periodMillis), time.Millisecond)
	}
	if r.Reset, r.ResetError = parseReset(Get(h, f.resetAfter), h, now); r.Reset == Unknown {
		r.Reset, r.ResetError = parseReset(Get(h, f.reset), h, now)
	}
	return r
}

// tighter returns the reading with less left, and of two with as much left, the
// one that resets later. It drops next if its counts are sentinels.
func tighter(best, next Reading) Reading {
	if next.Limit == 0 { // Okta's way of refusing for concurrency, which says nothing of the rate
		return best
	}
	if next.Limit != Unknown {
		next.Remaining = min(next.Remaining, next.Limit)
	}
	switch {
	case next.Remaining == best.Remaining:
		if next.Reset > best.Reset || next.Reset == best.Reset && best.Limit == Unknown {
			return next
		}
	case best.Remaining == Unknown, next.Remaining != Unknown && next.Remaining < best.Remaining:
		return next
	}
	return best
}
