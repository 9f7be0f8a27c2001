package failure

import (
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/header"
)

// A layout says where one error type keeps its status, hint and error code.
// Most SDKs use fields, which no interface can see.
type layout struct {
	statuses []path // integers
	headers  []path // http.Header
	codes    []path // strings
	wait     path   // time.Duration
	seconds  path   // an integer
	reset    path   // time.Time

	reasons, reason path // Google's list of causes, and the code within each
	details         path // Google's list of decoded JSON objects

	rateLimit      bool // the type stands for a 429 and holds no status
	secondaryLimit bool // the type stands for GitHub's secondary limit

	rpc func(reflect.Value) rpcError // nil unless the type is gRPC's or Connect's
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	l, ok := layouts.Load(t)
	if !ok {
		l, _ = layouts.LoadOrStore(t, newLayout(t))
	}
	return l.(*layout)
}

func newLayout(t reflect.Type) *layout {
	l := &layout{
		wait:    find(t, is[time.Duration], "RetryAfter"),
		seconds: find(t, isInt, "ErrStatus", "Details", "RetryAfterSeconds"), // Kubernetes
		reset:   find(t, is[time.Time], "Rate", "Reset", "Time"),             // GitHub
		rpc:     rpcReader(t),
	}
	name := indirect(t).Name()
	l.rateLimit = l.wait != nil && strings.HasPrefix(name, "RateLimit") // Slack
	l.secondaryLimit = name == "AbuseRateLimitError"

	for _, name := range []string{"Code", "ErrorCode", "Type"} {
		l.codes = appendPath(l.codes, find(t, isString, name))
	}
	ownHeader := find(t, is[http.Header], "Header")
	l.headers = appendPath(nil, ownHeader)
	l.statuses = appendPath(nil, find(t, isInt, "StatusCode"), find(t, isInt, "HTTPStatusCode"), find(t, isInt, "ErrStatus", "Code"))

	// Alone, Code is as likely to be the application's own. Google's errors have
	// the header beside it, or the status's name and the details.
	details := find(t, isSlice, "Details")
	if code := find(t, isInt, "Code"); code != nil && (ownHeader != nil || details != nil && find(t, isString, "Status") != nil) {
		l.statuses, l.details = append(l.statuses, code), details
		if l.reasons = find(t, isSlice, "Errors"); l.reasons != nil {
			l.reason = find(l.reasons.elem(t), isString, "Reason")
		}
	}

	if t = indirect(t); t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			status, header := find(t, isInt, field.Name, "StatusCode"), find(t, is[http.Header], field.Name, "Header")
			if status != nil && header != nil { // a response, net/http's or the SDK's own
				l.statuses, l.headers = append(l.statuses, status), append(l.headers, header)
			}
		}
	}
	return l
}

func (l *layout) read(err error, r *reader) {
	// An SDK's getter may go through a nil response; the error then says no more.
	defer func() { _ = recover() }()

	v := reflect.ValueOf(err)
	if wait, ok := l.wait.in(v); ok {
		r.addStatedWait(time.Duration(wait.Int()), wait.Int() > 0)
	}
	if seconds, ok := l.seconds.in(v); ok && seconds.Int() > 0 {
		r.addHint(header.Duration(float64(seconds.Int()), time.Second), true)
	}
	if reset, ok := l.reset.in(v); ok && r.resetAt.IsZero() {
		r.resetAt, _ = reflect.TypeAssert[time.Time](reset)
	}
	status := l.status(err, v)
	r.addStatus(status)
	for _, p := range l.headers {
		if field, ok := p.in(v); ok {
			h, _ := reflect.TypeAssert[http.Header](field)
			r.addHeader(status, h)
		}
	}
	l.readCodes(err, v, r)
	if l.rpc != nil {
		r.addRPC(l.rpc(v))
	}
	if e, ok := err.(interface{ Header() http.Header }); ok {
		r.addHeader(status, e.Header())
	}
}

func (l *layout) status(err error, v reflect.Value) int {
	for _, p := range l.statuses {
		if status, ok := p.in(v); ok && status.Int() >= 100 && status.Int() <= 599 {
			return int(status.Int())
		}
	}
	switch e := err.(type) { //nolint:errorlint // one link of a chain that is being walked
	case interface{ HTTPStatusCode() int }:
		return e.HTTPStatusCode()
	case interface{ StatusCode() int }:
		return e.StatusCode()
	case interface{ HTTPCode() int }:
		return e.HTTPCode()
	}
	if l.rateLimit {
		return http.StatusTooManyRequests
	}
	return 0
}
