package yunxin

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/retrygen/retrygen/runtime/retry"
)

var (
	// ErrInvalid means that an argument is wrong, and nothing was sent.
	ErrInvalid = errors.New("yunxin: invalid argument")
	// ErrBadReply means that something other than the API answered, such as a proxy.
	ErrBadReply = errors.New("not a reply from the API")
)

// A Code is a business code. As an error, it matches each [*Error] that has it.
type Code int

// Codes from Yunxin's table of statuses.
const (
	ErrAddressNotAllowed Code = 315
	ErrForbidden         Code = 403
	ErrNotFound          Code = 404
	ErrTooLong           Code = 405
	ErrBadParameter      Code = 414
	ErrRateLimited       Code = 416
	ErrRepeatedOperation Code = 417
	ErrTooMany           Code = 419
	ErrAccountDisabled   Code = 422
	ErrRepeatedRequest   Code = 431
	ErrInternal          Code = 500
	ErrBusy              Code = 503
	ErrTooLateToRecall   Code = 508
	ErrUnavailable       Code = 514
)

// Codes of version 2. Which calls return them is not confirmed.
const (
	ErrNoAccount     Code = 102404
	ErrAccountExists Code = 102405
	ErrAlreadyFriend Code = 104405
	ErrNoMessage     Code = 107404
	ErrNoTeam        Code = 108404
	ErrAlreadyMember Code = 109311
)

const success Code = 200

func (c Code) Error() string { return "yunxin: code " + strconv.Itoa(int(c)) }

// An Error is the API's refusal of a call, which arrives inside an HTTP 200.
type Error struct {
	Code    Code
	Message string // the server's wording, which varies
	// RetryAfter is how long the app is blocked after ErrRateLimited, else 0.
	// retrygen reads a field of this name as the server's wait hint.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return fmt.Sprintf("%v: %.200q", e.Code, e.Message) }

// Unwrap returns e.Code.
func (e *Error) Unwrap() error { return e.Code }

// An EndpointError means that no answer came from the API. Err is the transport's
// error, a *retry.HTTPError, or wraps [ErrBadReply].
type EndpointError struct {
	Endpoint string
	Err      error
}

func (e *EndpointError) Error() string { return fmt.Sprintf("yunxin: %s: %v", e.Endpoint, e.Err) }

// Unwrap returns e.Err.
func (e *EndpointError) Unwrap() error { return e.Err }

// blameEndpoint has a bad reply count as a server error: it is not retried, but the
// pool leaves an endpoint that keeps giving one. The caller gets err as it was.
func blameEndpoint(err error) error {
	if errors.Is(err, ErrBadReply) {
		return errors.Join(&retry.HTTPError{StatusCode: http.StatusInternalServerError}, err)
	}
	return err
}

// A Failure is one account for which a call that succeeded did not.
type Failure struct {
	AccountID string `json:"account_id"`
	Code      Code   `json:"error_code"`
	Message   string `json:"error_msg"`
}
