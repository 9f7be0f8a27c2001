package durable_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/retry"
)

//go:generate go run ../../cmd/retrygen

var ErrBusy = errors.New("the server is busy")

type Client interface {
	//retry:on=standard,ErrBusy async
	//retry:durable=chat.send max=30 backoff=geometric(10ms,2) cap=10m
	//freq:limit=10/1s key=to
	Send(ctx context.Context, to, text string) (int, error)
}

// chat is busy at the first attempt of each call.
type chat struct{}

func (chat) Send(ctx context.Context, _, _ string) (int, error) {
	if retry.AttemptNumber(ctx) == 1 {
		return 0, ErrBusy
	}
	return 42, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	client, err := NewClientWrapper(chat{})
	check(err)

	engine, err := boltqueue.Open(filepath.Join(dir, "calls.db"))
	check(err)
	defer engine.Close()
	runner := durable.New(engine)
	queue, err := NewClientQueue(client, runner, ClientCallbacks{
		Send: func(_ context.Context, call durable.Call[ClientSendArgs], res retry.Result[int]) error {
			fmt.Println(call.Args.To, res.Value, res.Err, res.Attempts)
			stop()
			return nil
		},
	})
	check(err)

	_, err = queue.Send(ctx, "ada", "hello") // on disk when this returns
	check(err)
	check(runner.Run(ctx)) // until ctx ends; also runs what an earlier process left
	// Output: ada 42 <nil> 2
}

func Example_async() {
	ctx := context.Background()
	client, err := NewClientWrapper(chat{})
	check(err)

	future := client.SendAsync(ctx, "ada", "hello")
	id, err := future.Wait(ctx)
	fmt.Println(id, err)
	// Output: 42 <nil>
}

func ExampleRunner() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	ctx := context.Background()
	client, err := NewClientWrapper(chat{})
	check(err)
	engine, err := boltqueue.Open(filepath.Join(dir, "calls.db"))
	check(err)
	defer engine.Close()
	runner := durable.New(engine)
	queue, err := NewClientQueue(client, runner, ClientCallbacks{})
	check(err)
	_, err = queue.Send(ctx, "ada", "hello")
	check(err)

	check(runner.Pause(ctx, "chat.send")) // in every process, until Resume
	counts, err := runner.Counts(ctx)
	check(err)
	for _, count := range counts {
		fmt.Println(count.Name, count.Paused, count.Calls[durable.Pending], count.Calls[durable.Failed])
	}

	for call, err := range runner.List(ctx) {
		check(err)
		fmt.Println(call.ID, call.Name, call.Status, string(call.Args))
		if call.Status == durable.SetAside {
			check(runner.Rerun(ctx, call.ID))
		}
	}
	// Output:
	// chat.send true 1 0
	// 1 chat.send pending {"to":"ada","text":"hello"}
}
