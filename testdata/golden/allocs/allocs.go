// Package allocs is run, to count the allocations of generated code.
package allocs

import "context"

type Request struct{ From string }

//retry:max=3 on=any
type Client interface {
	Plain(ctx context.Context, id string) (int, error)
	Several(ctx context.Context, list ...int) (int, int, error)
	//freq:limit=1000000/1s key=req.From
	Keyed(ctx context.Context, req *Request) (int, error)
}
