package main

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/gen"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/retry"
	schedules "github.com/retrygen/retrygen/testdata/golden/waits"
)

const explained = `package app

import "context"

type Client interface {
	//retry:max=4 on=io backoff=geometric(1s,2) cap=4s jitter=50% async
	//retry:durable=send max=2 jitter=off
	//freq:name="a|b <i>*c*\n" limit=10/1s
	Send(ctx context.Context) error
	//retry:backoff=cron("*/5 * * * *")
	Sync(ctx context.Context) error
	Name() string
	Region() string
}
`

func explain(m module, format string) string {
	before := m.snapshot()
	got := m.run("-explain", "-format", format)
	require.Equal(m, outcome{stdout: got.stdout}, got)
	require.Equal(m, before, m.snapshot())
	return got.stdout
}

func TestExplainText(t *testing.T) {
	assert.Equal(t, `example.com/app.Client.Send
  retry:  A call is retried up to 4 times on a transport failure, waiting 1s, 2s, 4s and 4s. Jitter cuts each wait by up to 50%. There is also SendAsync.
  waits:  500ms to 1s, 1s to 2s, 2s to 4s (2 times)
  total:  5.5s to 11s
  from:   client.go:6: max=4 on=io backoff=geometric(1s,2) cap=4s jitter=50% async
  limit:  Its limit "a|b <i>*c*\n" is 10 calls per 1s.
  rule:   "a|b <i>*c*\n"
  from:   client.go:8: name="a|b <i>*c*\n" limit=10/1s
  queued: A queued call is retried up to 2 times on a transport failure, waiting 1s and 2s. It heeds a server's hint of up to 24h. It is stored as "send".
  waits:  1s, 2s
  total:  3s
  from:   client.go:6: on=io
  from:   client.go:7: max=2 jitter=off

example.com/app.Client.Sync
  retry:  A call is retried once on a connect error or a throttle, waiting for the next firing of "*/5 * * * *".
  from:   client.go:10: backoff=cron("*/5 * * * *")

example.com/app.Client.Name
  retry:  None.

example.com/app.Client.Region
  retry:  None.
`, explain(newModule(t, files{"client.go": explained}), "text"))
}

func TestExplainShowsSchedulesAndTheLineOfEachWord(t *testing.T) {
	got := explain(newModule(t, files{"doc.go": `//retry:for=*.Get* max=2 timeout=5s
package app
`, "client.go": `package app

import "context"

func isBusy(error) bool { return false }

//retry:pool timeout=1s
type Client interface {
	//retry:when=isBusy max=3 backoff=fixed(1m)
	Get(ctx context.Context) error
}
`}), "text")
	assert.Equal(t, `example.com/app.Client.Get
  retry:  A call is retried up to 2 times on a connect error or a throttle, waiting 0s and 5ms. A throttle with no hint means waiting at least 1s and 2s. `+
		`On certain errors it is retried up to 3 times, waiting 1m. An attempt may take 1s. In a pool, any member may take the call.
  waits:  0s, 5ms; if throttled, 1s to 1.5s, 2s to 3s; on isBusy, 1m (3 times)
  total:  5ms
  from:   client.go:7: timeout=1s
  from:   client.go:9: when=isBusy max=3 backoff=fixed(1m)
  from:   doc.go:1: max=2
`, got)
}

func TestExplainShowsWhatQueuedCallsKeepOfSchedules(t *testing.T) {
	queued := explainMethods(newModule(t, files{"client.go": `package app

//retry:on=io
//retry:when=503 max=2
//retry:when=409 max=0
//retry:durable max=3 jitter=off
type Client interface{ Send() error }
`}))[0].Queued
	assert.Equal(t, "A queued call is retried up to 3 times on a transport failure or 503, waiting 1s, 2s and 4s. "+
		"On 409 it is not retried. It heeds a server's hint of up to 24h.", queued.Description)
	assert.Equal(t, []string{"io", "503"}, queued.On)
	assert.Len(t, queued.Schedules, 1)
	assert.Equal(t, []string{"when=503"}, queued.Sources[1].Words)
}

func TestExplainMarkdown(t *testing.T) {
	const limit = `Its limit "a\|b \<i\>\*c\*\\n" is 10 calls per 1s.`
	assert.Equal(t, `### example.com/app.Client

| Methods | Retries | Waits | Total wait | Limits |
|---|---|---|---|---|
| Send | A call is retried up to 4 times on a transport failure, waiting 1s, 2s, 4s and 4s. Jitter cuts each wait by up to 50%. There is also SendAsync. | 500ms to 1s, 1s to 2s, 2s to 4s (2 times) | 5.5s to 11s | `+limit+` |
| Send (queued) | A queued call is retried up to 2 times on a transport failure, waiting 1s and 2s. It heeds a server's hint of up to 24h. It is stored as "send". | 1s, 2s | 3s | `+limit+` |
| Sync | A call is retried once on a connect error or a throttle, waiting for the next firing of "\*/5 \* \* \* \*". |  |  |  |
| Name, Region | None. |  |  |  |
`, explain(newModule(t, files{"client.go": explained}), "markdown"))
}

func explainMethods(m module) []gen.Method {
	var interfaces []gen.Interface
	require.NoError(m, json.Unmarshal([]byte(explain(m, "json")), &interfaces))
	require.Len(m, interfaces, 1)
	return interfaces[0].Methods
}

func TestExplainJSON(t *testing.T) {
	methods := explainMethods(newModule(t, files{"client.go": explained}))
	require.Len(t, methods, 4)
	assert.Equal(t, "a|b <i>*c*\n", methods[0].Rules[0].Name)
	assert.Equal(t, &gen.Wait{Least: 5500 * time.Millisecond, Most: 11 * time.Second}, methods[0].Retry.Total)
	assert.Nil(t, methods[1].Retry.Total, "cron's waits depend on the clock")
	assert.Nil(t, methods[2].Retry)

	assert.Equal(t, "[]\n", explain(newModule(t, files{"client.go": "package app\n"}), "json"))
}

func TestExplainTotalSaturates(t *testing.T) {
	const source = "package app\n//retry:max=128 backoff=geometric(1s,2)\ntype C interface{ Get() error }\n"
	total := explainMethods(newModule(t, files{"client.go": source}))[0].Retry.Total
	assert.Equal(t, time.Duration(1<<63-1), total.Most)
}

// failing notes when it is called.
type failing struct{ calls []time.Time }

func (f *failing) Default() error {
	f.calls = append(f.calls, time.Now())
	return errors.New("down")
}

func (f *failing) Table() error      { return f.Default() }
func (f *failing) Arithmetic() error { return f.Default() }
func (f *failing) Geometric() error  { return f.Default() }
func (f *failing) Jitter() error     { return f.Default() }
func (f *failing) Queued() error     { return f.Default() }

func (f *failing) waited(t *testing.T, policy *gen.Policy) {
	within := func(want gen.Wait, got time.Duration) {
		assert.GreaterOrEqual(t, got, want.Least)
		assert.LessOrEqual(t, got, want.Most)
	}
	require.Len(t, f.calls, len(policy.Waits)+1)
	for i, wait := range policy.Waits {
		within(wait, f.calls[i+1].Sub(f.calls[i]))
	}
	within(*policy.Total, f.calls[len(policy.Waits)].Sub(f.calls[0]))
}

func TestExplainedWaitsAreThoseOfARealRun(t *testing.T) {
	methods := explainMethods(module{t, "../../testdata/golden/waits"})
	require.Len(t, methods, reflect.TypeFor[schedules.Client]().NumMethod())
	for _, method := range methods {
		t.Run(method.Name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				upstream := new(failing)
				client, err := schedules.NewClientWrapper(upstream)
				require.NoError(t, err)
				reflect.ValueOf(client).MethodByName(method.Name).Call(nil)
				upstream.waited(t, method.Retry)

				if method.Queued != nil {
					upstream.calls = nil
					runQueued(t, client)
					upstream.waited(t, method.Queued)
				}
			})
		})
	}
}

func runQueued(t *testing.T, client *schedules.ClientWrapper) {
	engine, err := boltqueue.Open(filepath.Join(t.TempDir(), "calls.db"))
	require.NoError(t, err)
	defer engine.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()

	runner := durable.New(engine)
	queue, err := schedules.NewClientQueue(client, runner, schedules.ClientCallbacks{
		Queued: func(context.Context, durable.Call[schedules.ClientQueuedArgs], retry.Result[struct{}]) error {
			stop()
			return nil
		},
	})
	require.NoError(t, err)
	_, err = queue.Queued(ctx)
	require.NoError(t, err)
	require.NoError(t, runner.Run(ctx))
}
