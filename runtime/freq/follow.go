package freq

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/header"
)

// Unknown is the Remaining of a [Report] that does not say what is left.
const Unknown = -1

// A Report is what a server says about its quota in one reply.
type Report struct {
	// Limit is the size of the quota; 0 if the reply does not say.
	Limit int
	// Remaining is what is left after this call. Here 0 means that nothing is, so
	// write [Unknown], or any negative number, if the reply does not say.
	Remaining int
	// Period is the time in which the server grants Limit; 0 if the reply does not say.
	Period time.Duration
	// Reset is the time from now until the server's window ends or its bucket is
	// full; 0 if the reply does not say. The limiter works out which it means.
	Reset time.Duration
}

// Follow says where a quota finds the server's own count. The zero Follow does
// not look for one.
type Follow struct {
	on      bool
	profile *header.Profile
	// read is a pointer so that rules stay comparable.
	read *func(http.Header) (Report, bool)
	// problem says what is wrong with the argument that this Follow was made from.
	problem string
}

// FollowHeaders reads the IETF's RateLimit headers, and those that start with
// RateLimit-, X-RateLimit- or X-Rate-Limit-.
func FollowHeaders() Follow { return Follow{on: true, profile: header.Lookup("")} }

// FollowProfile reads the headers of one vendor. [Profiles] lists the names.
func FollowProfile(name string) Follow {
	f := Follow{on: true, profile: header.Lookup(name)}
	if f.profile == nil || name == "" {
		f.problem = unknownProfile(name)
	}
	return f
}

// FollowFunc reads each reply's headers with a function, which returns false if
// they say nothing about the quota. Several goroutines may call it at once.
func FollowFunc(read func(http.Header) (Report, bool)) Follow {
	f := Follow{on: true, read: &read}
	if read == nil {
		f.problem = "want a function, got nil"
	}
	return f
}

// FollowReports reads no headers, and takes only the Reports of a [Reply].
// It is for a quota that is reported in the body.
func FollowReports() Follow { return Follow{on: true} }

// Profiles returns the names that [FollowProfile] accepts, sorted.
func Profiles() []string { return header.Names() }

func (f Follow) readsHeaders() bool { return f.profile != nil || f.read != nil }

func (f Follow) reading(h http.Header) (header.Reading, bool) {
	switch {
	case h == nil:
	case f.profile != nil:
		return f.profile.Read(h, time.Now())
	case f.read != nil:
		report, ok := (*f.read)(h)
		return report.reading(), ok
	}
	return header.Reading{}, false
}

func (r Report) reading() header.Reading {
	reading := header.Reading{
		Limit: int64(r.Limit), Remaining: max(int64(r.Remaining), header.Unknown), Period: r.Period,
		Reset: r.Reset, ResetError: time.Millisecond,
	}
	if r.Reset <= 0 {
		reading.Reset = header.Unknown
	} else if r.Reset%time.Second == 0 {
		reading.ResetError = time.Second
	}
	return reading
}

func unknownProfile(name string) string {
	return fmt.Sprintf("no profile is called %q; want a function, or one of %s", name, strings.Join(Profiles(), ", "))
}
