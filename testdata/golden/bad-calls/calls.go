package calls

import "net/http"

var region string

const huge = 1 << 40

func route(*http.Request) string         { return "" }
func parse(string) (string, error)       { return "", nil }
func weight(*http.Request, int8) float64 { return 0 }

type Client interface {
	//freq:limit=9/1s key=rout(req),route(),route(req.URL),route(request),parse(req.Host),route
	//freq:limit=9/2s key=region,region(req),"all",http.Header(req),req.Header.Get(1),req.Host+"x",len
	//freq:limit=9/3s cost=weight(req, 1)
	//freq:limit=9/4s cost=weight(req, 300)
	//freq:limit=9/5s cost=weight
	//freq:limit=9/6s cost=len(req.Host, 2)
	//freq:limit=9/7s cost=huge
	//freq:limit=9/8s cost=max(1, 10)
	//freq:limit=9/9s key=(req.Host),req.ContentLength/2,route(/*x*/1)
	//freq:limit=9k/10s cost=min(req.ContentLength,8,192)
	//freq:limit=9k/11s cost=int(req.ContentLength)
	//freq:limit=9k/12s key=req.Header.Get(req.Hots)
	Do(req *http.Request) error
}
