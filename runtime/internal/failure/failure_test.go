package failure

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// These have the shapes that SDKs use. internal/compat tests the SDKs themselves.
type (
	message struct{}

	withStatus struct {
		message
		StatusCode int
		Header     http.Header
	}
	withResponse struct {
		message
		Raw *http.Response
	}
	reply struct {
		Header     http.Header
		StatusCode int
	}
	resource     struct{ LastResponse *reply }
	withOwnReply struct {
		message
		resource
	}
	withEmbeddedPointer struct {
		message
		*withResponse
	}
	withGetter struct {
		message
		response *http.Response
	}
	withCode struct {
		message
		Code int
	}
	withCodeAndHeader struct {
		message
		Code   int
		Header http.Header
	}
	withWait struct {
		message
		RetryAfter *time.Duration
	}
	RateLimitedError struct {
		message
		RetryAfter time.Duration
	}
	kubeDetails struct{ RetryAfterSeconds int32 }
	kubeStatus  struct {
		Code    int32
		Details *kubeDetails
	}
	kubeError struct {
		message
		ErrStatus kubeStatus
	}
	refused struct {
		message
		Refusal
		RetryAfter time.Duration
	}
	link struct {
		message
		next error
	}
	brokenLink struct{ *link }
)

func (message) Error() string            { return "failed" }
func (e withGetter) HTTPStatusCode() int { return e.response.StatusCode }
func (l *link) Unwrap() error            { return l.next }

func headers(pairs ...string) http.Header {
	h := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		h.Add(pairs[i], pairs[i+1])
	}
	return h
}

func TestRead(t *testing.T) {
	in2s := headers("Retry-After", "2")
	throttled := Facts{Status: 429, RetryAfter: 2 * time.Second, Hinted: true, Throttled: true}
	response := &http.Response{StatusCode: http.StatusTooManyRequests, Header: in2s}
	for name, c := range map[string]struct {
		err  error
		want Facts
	}{
		"nil":                  {nil, Facts{}},
		"plain":                {io.EOF, Facts{}},
		"fields":               {&withStatus{StatusCode: 429, Header: in2s}, throttled},
		"fields of a value":    {withStatus{StatusCode: 429, Header: in2s}, throttled},
		"response":             {&withResponse{Raw: response}, throttled},
		"nil response":         {&withResponse{}, Facts{}},
		"own response type":    {&withOwnReply{resource: resource{&reply{in2s, 429}}}, throttled},
		"embedded pointer":     {withEmbeddedPointer{withResponse: &withResponse{Raw: response}}, throttled},
		"nil embedded pointer": {withEmbeddedPointer{}, Facts{}},
		"getter":               {withGetter{response: response}, Facts{Status: 429, Throttled: true}},
		"getter that panics":   {withGetter{}, Facts{}},
		"code beside a header": {&withCodeAndHeader{Code: 429, Header: in2s}, throttled},
		"business code":        {&withCode{Code: 502}, Facts{}},
		"exit code":            {&withStatus{StatusCode: 137}, Facts{}},
		"code out of range":    {&withStatus{StatusCode: 40001}, Facts{}},
		"hint on a success":    {&withStatus{StatusCode: 202, Header: in2s}, Facts{}},
		"wait field":           {&withWait{RetryAfter: new(time.Second)}, Facts{RetryAfter: time.Second, Hinted: true, Throttled: true}},
		"nil wait field":       {&withWait{}, Facts{}},
		"rate limit type":      {&RateLimitedError{RetryAfter: 2 * time.Second}, throttled},
		"zero wait field":      {&RateLimitedError{}, Facts{Status: 429, Throttled: true}},
		"kubernetes":           {&kubeError{ErrStatus: kubeStatus{429, &kubeDetails{2}}}, throttled},
		"kubernetes, no wait":  {&kubeError{ErrStatus: kubeStatus{Code: 503}}, Facts{Status: 503}},
		"wrapped and joined":   {fmt.Errorf("x: %w", errors.Join(io.EOF, &withResponse{Raw: response})), throttled},
		"outermost status":     {errors.Join(&withStatus{StatusCode: 429}, &withStatus{StatusCode: 500, Header: in2s}), Facts{Status: 429, RetryAfter: 2 * time.Second, Hinted: true}},
		"outermost hint":       {&Hint{Err: &withResponse{Raw: response}}, Facts{Status: 429, Hinted: true, Throttled: true}},
		"negative hint":        {&Hint{Err: &withResponse{Raw: response}, RetryAfter: -1}, throttled},
		"permanent":            {&link{next: &Permanent{&withStatus{StatusCode: 503}}}, Facts{Status: 503, Permanent: true, Final: true}},
		"local refusal":        {&link{next: refused{RetryAfter: time.Second}}, Facts{Refused: true, Final: true}},
	} {
		got := Read(c.err)
		got.Header = nil
		assert.Equal(t, c.want, got, name)
	}
}

func TestUnsoundChainsAreFinal(t *testing.T) {
	cycle, fork := &link{}, &link{}
	cycle.next, fork.next = cycle, errors.Join(fork, fork)
	chain := func(links int) error {
		err := io.EOF
		for range links - 1 {
			err = &link{next: err}
		}
		return err
	}
	for name, err := range map[string]error{
		"typed nil":          (*withStatus)(nil),
		"wrapped typed nil":  &link{next: (*link)(nil)},
		"cycle":              cycle,
		"forking cycle":      fork,
		"too long":           chain(maxLinks + 1),
		"Unwrap that panics": brokenLink{},
	} {
		assert.True(t, Read(err).Permanent && Read(err).Final, name)
		assert.False(t, IO(err), name)
	}
	assert.False(t, Read(chain(maxLinks)).Final)
}

func TestRetryDelay(t *testing.T) {
	wait, ok := retryDelay([]byte{0x0a, 5, 0x08, 2, 0x10, 0xe8, 0x07})
	assert.True(t, ok)
	assert.Equal(t, 2*time.Second+time.Microsecond, wait)

	negative := []byte{0x0a, 11, 0x08, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01}
	for _, junk := range [][]byte{nil, {0x0a, 9, 0x08}, {0x0a, 1, 0x08}, {0x0a, 2, 0x18, 1}, negative} {
		_, ok := retryDelay(junk)
		assert.False(t, ok, "%x", junk)
	}
}

func FuzzHint(f *testing.F) {
	for _, seed := range []string{"1", "1.5", "-3", "soon", "10000000000", "2000000000250", "Sun Nov  6 08:49:37 1994", "\x0a\x02\x08\x02"} {
		f.Add(seed, "Sun, 06 Nov 1994 08:49:37 GMT")
	}
	f.Fuzz(func(t *testing.T, value, date string) {
		for _, key := range []string{"Retry-After", "Retry-After-Ms", "X-RateLimit-Reset"} {
			facts := Read(&withStatus{StatusCode: 429, Header: headers(key, value, "X-RateLimit-Remaining", "0", "Date", date)})
			assert.False(t, facts.Final)
			assert.GreaterOrEqual(t, facts.RetryAfter, time.Duration(0))
			assert.True(t, facts.Hinted || facts.RetryAfter == 0)
			if facts.Hinted {
				assert.Regexp(t, `\d`, value)
			}
		}
		wait, _ := retryDelay([]byte(value))
		assert.GreaterOrEqual(t, wait, time.Duration(0))
	})
}
