package keys

import "context"

type Request struct {
	From  string
	Ratio float64
	Tags  []string
}

func (r *Request) Tokens() int       { return 0 }
func (r *Request) Pick(n int) string { return "" }

func tenant(context.Context) string { return "" }
func region() string                { return "" }

//freq:limit=9/1m key=req.From
type Client interface {
	//freq:limit=9/1s key=request.From,user,region
	//freq:limit=9/2s key=req.Form,req.Nope,req.Ratio,req,req.From(),req.Pick(),req.Tags[0]
	//freq:limit=9/3s cost=req.Tokens
	//freq:limit=9/4s cost=req.From
	//freq:limit=9/5s cost=len(req.Ratio)
	//freq:limit=9/6s cost=count
	Send(ctx context.Context, req *Request) error
	//freq:limit=9/1s key=tenant
	Ping() error
}
