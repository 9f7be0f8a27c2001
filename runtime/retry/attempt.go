package retry

import (
	"net/http"
	"time"
)

// An Attempt describes one finished attempt of a call.
type Attempt struct {
	Method string // such as "im.Client.Send"; empty from Do and Go
	Number int    // 1 for the first attempt
	Member string // the member of a pool that it went to, or ""
	// Err is what conditions are read from: the attempt's error, an *HTTPError
	// for a failed response, or what an inspect function made of the outcome.
	Err error
	// Request is the method's *http.Request argument, or else the last request that
	// a wrap.Transport saw. It is nil if neither is known. Do not change it.
	Request    *http.Request
	Status     int           // the HTTP status of the failure, or 0
	RetryAfter time.Duration // the server's wait hint
	Hinted     bool          // the server gave a hint, which may be 0
	Throttled  bool          // the server declined the request for now
	TimedOut   bool          // the attempt reached Policy.Timeout

	// At is when the attempt ended, and Elapsed the call's age by then. Reading
	// the clock would cost more than the rest of a call, so they are set only
	// under a policy with a When condition, a Before, or a Backoff from outside
	// this package.
	At      time.Time
	Elapsed time.Duration
}
