package calls

import (
	"context"
	"net/http"
	"strings"
)

const (
	accountHeader = "X-Account"
	flatRate      = 3
)

type Body struct {
	Prompt *string
	Parts  []string
	Meta   *struct{ Scale uint8 }
}

type counter struct{}

func (counter) Count(parts ...string) int { return len(parts) }

var tokenizer counter

func route(*http.Request) string           { return "" }
func tenant(context.Context, bool) string  { return "" }
func estimate(*Body, uint8, float64) int64 { return 1 }
func first[T any](list []T) (zero T)       { return zero }

//freq:limit=1/1s key=route(req)
//freq:limit=2/2s key=req.Header.Get("X.Org, unit"),strings.ToLower(req.Header.Get(accountHeader))
//freq:limit=3/3s key=net/url.PathEscape(req.URL.Path)
type Transport interface{ http.RoundTripper }

type Model interface {
	//freq:limit=100/1s key=tenant(ctx, true),first(body.Parts) cost=estimate(body, body.Meta.Scale, -1.5)
	//freq:limit=100/2s cost=max(flatRate, len(body.Prompt))
	//freq:limit=100/3s cost=tokenizer.Count(route, "a")
	Complete(ctx context.Context, body *Body, route string) error

	//freq:limit=5/1s key=from
	Move(from, to string) error
}

// Renamed is keyed by its first parameter still, whatever it calls that.
//
//retry:for=Move default
type Renamed interface {
	Model
	Move(to, from string) error
}

var _ = strings.ToLower

type Amounts interface {
	//freq:limit=10k/1s cost=min(len(ids),4k)
	//freq:limit=10k/2s cost=min(len(ids), 8, 192) key=strings.Trim(name,"a,1,000,b")
	Get(name string, ids []int) error
}
