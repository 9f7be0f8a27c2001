package yunxin_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/retry"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// startStandIn serves a stand-in that answers its first request with a 502,
// after carrying it out.
func startStandIn() *standin.Endpoints {
	endpoints, err := newServer(standin.Config{Fault: faults(standin.BadGatewayAfter)}).Listen()
	check(err)
	return endpoints
}

func Example() {
	ctx := context.Background()
	server := startStandIn()
	defer server.Close()

	client, err := yunxin.New(yunxin.Config{
		AppKey:    "demo-key",
		AppSecret: "demo-secret",
		Endpoints: []string{server.Live, server.Backup}, // or yunxin.China(), yunxin.Singapore()
	}, yunxin.WithPlan(yunxin.Flagship), yunxin.WithRetries(3))
	check(err)

	sent, err := client.SendMessage(ctx, yunxin.Direct("ada", "bob"), yunxin.Message{Text: "hello"})
	check(err)
	fmt.Println("sent as", sent.ServerID)

	_, err = client.GetAccount(ctx, "nobody")
	fmt.Println(errors.Is(err, yunxin.ErrNoAccount), err)
	// Output:
	// sent as 4611686018427387905
	// true yunxin: code 102404: "no such account"
}

func ExampleWithPolicy() {
	server := startStandIn()
	defer server.Close()

	persistent := yunxin.WithPolicy(func(p *retry.Policy) {
		p.Max, p.Backoff, p.Jitter = 5, retry.Geometric(100*time.Millisecond, 2), 0.5
		p.On = append(p.On, retry.Is(yunxin.ErrBusy))
	})
	client, err := yunxin.New(configFor(server.Live), persistent)
	check(err)

	account, err := client.GetAccount(context.Background(), "ada")
	check(err)
	fmt.Println(account.ID)
	// Output: ada
}

func ExampleClientWrapper_SendMessageAsync() {
	ctx := context.Background()
	server := startStandIn()
	defer server.Close()
	client, err := yunxin.New(configFor(server.Live))
	check(err)

	future := client.SendMessageAsync(ctx, yunxin.Direct("ada", "bob"), yunxin.Message{Text: "hello"})
	sent, err := future.Wait(ctx) // or future.OnDone(callback)
	check(err)
	fmt.Println(sent.Text)
	// Output: hello
}

func ExampleNewClientQueue() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	server := startStandIn()
	defer server.Close()
	client, err := yunxin.New(configFor(server.Live))
	check(err)
	dir, err := os.MkdirTemp("", "yunxin")
	check(err)
	defer os.RemoveAll(dir)

	engine, err := boltqueue.Open(filepath.Join(dir, "calls.db"))
	check(err)
	defer engine.Close()
	runner := durable.New(engine)
	queue, err := yunxin.NewClientQueue(client, runner, yunxin.ClientCallbacks{
		SendMessage: func(_ context.Context, call durable.Call[yunxin.ClientSendMessageArgs], res retry.Result[*yunxin.SentMessage]) error {
			fmt.Println(call.Args.Message.Text, res.Attempts, res.Err)
			stop()
			return nil
		},
	})
	check(err)

	_, err = queue.SendMessage(ctx, yunxin.Direct("ada", "bob"), yunxin.Message{Text: "hello"}) // on disk when it returns
	check(err)
	check(runner.Run(ctx)) // until ctx ends; it also resumes what an earlier process left
	// Output: hello 2 <nil>
}
