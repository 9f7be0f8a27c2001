package behavior

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/retry"
)

type Conditions interface {
	//retry:default
	OnNothingSaid(ctx context.Context) error
	//retry:on=standard,errBusy
	OnStandardAndValue(ctx context.Context) error
	//retry:on=connect
	OnConnect(ctx context.Context) error
	//retry:on=timeout
	OnTimeout(ctx context.Context) error
	//retry:on=io
	OnIO(ctx context.Context) error
	//retry:on=retry-after
	OnHint(ctx context.Context) error
	//retry:on=429, 5xx
	OnStatuses(ctx context.Context) error
	//retry:on=4xx,502 except=429,5xx
	OnExcept(ctx context.Context) error
	//retry:on=any except=io,4xx,5xx,retry-after,*quotaError
	OnAny(ctx context.Context) error
	//retry:on=*quotaError,codeError
	OnTypes(ctx context.Context) error
	//retry:on=io.EOF,*fs.PathError,net.Error except=connect
	OnImported(ctx context.Context) error
	//retry:on=io/fs.ErrClosed,net/http.ErrHandlerTimeout
	OnByPath(ctx context.Context) error
	//retry:on=isBusy
	OnFunc(ctx context.Context) error
	//retry:on=isBadRequest
	OnAttemptFunc(ctx context.Context) error
}

func (u *upstream) OnNothingSaid(ctx context.Context) error      { return u.attempt(ctx) }
func (u *upstream) OnStandardAndValue(ctx context.Context) error { return u.attempt(ctx) }
func (u *upstream) OnConnect(ctx context.Context) error          { return u.attempt(ctx) }
func (u *upstream) OnTimeout(ctx context.Context) error          { return u.attempt(ctx) }
func (u *upstream) OnIO(ctx context.Context) error               { return u.attempt(ctx) }
func (u *upstream) OnHint(ctx context.Context) error             { return u.attempt(ctx) }
func (u *upstream) OnStatuses(ctx context.Context) error         { return u.attempt(ctx) }
func (u *upstream) OnExcept(ctx context.Context) error           { return u.attempt(ctx) }
func (u *upstream) OnAny(ctx context.Context) error              { return u.attempt(ctx) }
func (u *upstream) OnTypes(ctx context.Context) error            { return u.attempt(ctx) }
func (u *upstream) OnImported(ctx context.Context) error         { return u.attempt(ctx) }
func (u *upstream) OnByPath(ctx context.Context) error           { return u.attempt(ctx) }
func (u *upstream) OnFunc(ctx context.Context) error             { return u.attempt(ctx) }
func (u *upstream) OnAttemptFunc(ctx context.Context) error      { return u.attempt(ctx) }

var errBusy = errors.New("busy")

type quotaError struct{}

func (*quotaError) Error() string { return "quota" }

type codeError int

func (codeError) Error() string { return "code" }

func isBusy(err error) bool { return errors.Is(err, errBusy) }

func isBadRequest(_ context.Context, a retry.Attempt) bool {
	return a.Status == 400 && a.Number == 1 && strings.HasSuffix(a.Method, "Conditions.OnAttemptFunc")
}

func TestConditions(t *testing.T) {
	failures := map[string]error{
		"plain": errPlain, "busy": errBusy, "quota": &quotaError{}, "code": codeError(7),
		"dial": errDial, "slow": &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded},
		"short": io.ErrUnexpectedEOF, "eof": io.EOF, "closed": &fs.PathError{Err: fs.ErrClosed},
		"400": status(400), "429": status(429), "502": status(502), "503": status(503),
		"hint": retry.WithRetryAfter(errPlain, time.Second), "permanent": retry.Permanent(errBusy),
	}
	for name, c := range map[string]struct {
		call    func(Conditions, context.Context) error
		retried string
	}{
		"nothing said":   {Conditions.OnNothingSaid, "dial 429 hint"},
		"standard":       {Conditions.OnStandardAndValue, "dial 429 hint busy"},
		"connect":        {Conditions.OnConnect, "dial"},
		"timeout":        {Conditions.OnTimeout, "slow"},
		"io":             {Conditions.OnIO, "dial slow short"},
		"retry-after":    {Conditions.OnHint, "hint"},
		"statuses":       {Conditions.OnStatuses, "429 502 503"},
		"except wins":    {Conditions.OnExcept, "400"},
		"any":            {Conditions.OnAny, "plain busy code eof closed"},
		"types":          {Conditions.OnTypes, "quota code"},
		"imported names": {Conditions.OnImported, "eof closed slow"},
		"names by path":  {Conditions.OnByPath, "closed"},
		"func":           {Conditions.OnFunc, "busy"},
		"attempt func":   {Conditions.OnAttemptFunc, "400"},
	} {
		bubble(t, name, func(t *testing.T) {
			var retried []string
			for kind, failure := range failures {
				failure = fmt.Errorf("wrapped: %w", failure)
				up := failingFirst(1, failure)
				if err := c.call(must(NewConditionsWrapper(up)), t.Context()); err == nil {
					retried = append(retried, kind)
				} else {
					assert.Same(t, failure, err, "%s must come back untouched", kind)
				}
			}
			assert.ElementsMatch(t, strings.Fields(c.retried), retried)
		})
	}
}
