package signatures

import (
	"context"
	"net/http"
	"time"
	"unsafe"
)

type (
	Item struct{}
	Ctx  = context.Context
	Err  = error
)

//retry:default
type Client interface {
	NoContext(id string) (int, error)
	Unnamed(context.Context, string, int) error
	Blank(_ context.Context, _ string) error
	ContextLast(id string, c Ctx) Err
	Several(ctx context.Context) ([]*Item, *http.Response, int, int, error)
	Named(ctx context.Context) (n int, id string, _ time.Time, err error)
	Variadic(ctx context.Context, format string, args ...any) error
	RoundTrip(*http.Request) (*http.Response, error)
	Literals(s struct {
		A int `json:"a"`
	}, m map[[2]byte]unsafe.Pointer) (func(...int) <-chan struct{}, error)
	Name() string
	Reset()
	//retry:off
	Serve(http.ResponseWriter, *http.Request)
	//retry:off
	Watch(ctx context.Context, names ...string) <-chan Item
}
