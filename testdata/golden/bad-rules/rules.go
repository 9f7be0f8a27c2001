package rules

//freq:off
//freq:name=app limit=100/1s
//freq:for=Nothing* limit=1/1m
type Client interface {
	//freq:limit=0/1s
	//freq:limit=10/0s
	//freq:limit=10
	//freq:limit=10/year
	//freq:ban=1s
	//freq:limit=10/1s extend burst=2 outage=pass
	//freq:limit=10/2s outage=local
	//freq:limit=10/3s mode=misc outage=fail wait=0 pushback=x
	//freq:inflight=2 limit=10/4s mode=cluster
	//freq:limit=10/5s smooth cost=n
	//freq:limit=10/6s cost=11
	//freq:limit=10/7s cost=-1
	Values(n int) error

	//freq:limit=10/1s
	//freq:limit=20/1s
	Clash() error
	//freq:off=app
	//freq:name=app limit=5/1s
	Differs() error
	//freq:name=app limit=100/1s
	Twice() error
	//freq:off=ap,other limit=1/s
	Exempt() error
}
