// A user's program, which calls the constructor before it has been generated.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

//go:generate go tool retrygen

//retry:max=2 idempotent
//freq:limit=3/1h
type Greeter interface {
	Greet(ctx context.Context, name string) (string, error)
}

type flaky struct{}

func (flaky) Greet(ctx context.Context, name string) (string, error) {
	if retry.AttemptNumber(ctx) < 3 {
		return "", &retry.HTTPError{StatusCode: 502}
	}
	return "hello, " + name, nil
}

func main() {
	client, err := NewGreeterWrapper(flaky{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Greet(context.Background(), "Ada"))
	_, err = client.Greet(context.Background(), "Bob")
	fmt.Println("limited:", errors.Is(err, freq.ErrLimited))
}
