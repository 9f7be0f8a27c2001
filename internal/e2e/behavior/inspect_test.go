package behavior

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/retry"
)

//retry:max=2
type Inspected interface {
	//retry:inspect=byReply
	Concrete(ctx context.Context) (*reply, error)
	//retry:inspect=byInterface
	Implementing(ctx context.Context) (*reply, error)
	//retry:inspect=byTypeParameter
	Generic(ctx context.Context) (*reply, error)
	//retry:inspect=byReply
	FirstOfSeveral(ctx context.Context) (*reply, int, error)
	//retry:inspect=byError
	ErrorOnly(ctx context.Context) error
}

// A reply is always busy, inside a success.
type reply struct{ attempt int }

func (*reply) code() int { return 416 }

type coded interface{ code() int }

func byInterface(c coded, err error) error {
	if err == nil && c.code() == 416 {
		return retry.WithRetryAfter(errBusy, time.Second)
	}
	return err
}

func byReply(r *reply, err error) error             { return byInterface(r, err) }
func byTypeParameter[T coded](c T, err error) error { return byInterface(c, err) }

func byError(err error) error {
	if errors.Is(err, errBusy) {
		return errDial
	}
	return nil
}

func (u *upstream) Concrete(ctx context.Context) (*reply, error) {
	return &reply{retry.AttemptNumber(ctx)}, u.attempt(ctx)
}
func (u *upstream) Implementing(ctx context.Context) (*reply, error) { return u.Concrete(ctx) }
func (u *upstream) Generic(ctx context.Context) (*reply, error)      { return u.Concrete(ctx) }
func (u *upstream) ErrorOnly(ctx context.Context) error              { return u.attempt(ctx) }

func (u *upstream) FirstOfSeveral(ctx context.Context) (*reply, int, error) {
	r, err := u.Concrete(ctx)
	return r, 7, err
}

func TestInspectFindsAFailureInAResult(t *testing.T) {
	for name, call := range map[string]func(Inspected, context.Context) (*reply, error){
		"its type":         Inspected.Concrete,
		"an interface":     Inspected.Implementing,
		"a type parameter": Inspected.Generic,
		"first of several": func(c Inspected, ctx context.Context) (*reply, error) {
			r, _, err := c.FirstOfSeveral(ctx)
			return r, err
		},
	} {
		bubble(t, name, func(t *testing.T) {
			up := new(upstream)
			last, err := call(must(NewInspectedWrapper(up)), t.Context())
			assert.Equal(t, "1s 1s", up.waits())
			assert.NoError(t, err, "the caller gets the original outcome")
			assert.Equal(t, &reply{attempt: 3}, last)
		})
	}
}

func TestInspectReplacesTheErrorForConditionsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := must(NewInspectedWrapper(failing(errBusy))).ErrorOnly(t.Context())
		assert.ErrorIs(t, err, retry.ErrExhausted)
		assert.ErrorIs(t, err, errBusy)

		assert.Same(t, errDial, must(NewInspectedWrapper(failing(errDial))).ErrorOnly(t.Context()))
	})
}
