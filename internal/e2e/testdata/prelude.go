package api

import (
	"context"
	"errors"
	htmltemplate "html/template"
	"io"
	"iter"
	"net/http"
	"net/url"
	"text/template"
	"time"

	"github.com/retrygen/retrygen/runtime/retry"
)

// What the random interfaces and directives may refer to.

type (
	ID      string
	Count   uint16
	Ctx     = context.Context
	Failure = error
	Request struct {
		From  string
		Size  int64
		Items []string
		Owner *Request
	}
	Page[E any]   struct{ Items []E }
	Alias[E any]  = Page[E]
	Upload        struct{ Body io.Reader }
	Option        func(*Request)
	QuotaError    struct{}
	constantPause time.Duration
)

func (r *Request) Tokens() int { return len(r.Items) }

func (*QuotaError) Error() string { return "quota" }

func (p constantPause) Wait(retry.Attempt) time.Duration { return time.Duration(p) }

var ErrBusy = errors.New("busy")

const pause = constantPause(time.Second)

func isBusy(error) bool                           { return true }
func isEarly(context.Context, retry.Attempt) bool { return true }
func tenant(context.Context) string               { return "" }
func join(parts ...string) string                 { return parts[0] }
func weigh[E any](list []E, n int64) int64        { return n }
func byError(err error) error                     { return err }
func byAny(_ any, err error) error                { return err }
func byGeneric[R any](_ R, err error) error       { return err }

var (
	_ htmltemplate.HTML
	_ iter.Seq[int]
	_ http.Header
	_ url.URL
	_ template.FuncMap
)
