// Llm streams a model's reply to each line of its input, all at once. Any number of
// copies that share a Redis stay within one account's quotas.
package main

import (
	"bufio"
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/wrap"
)

//go:generate go tool retrygen

// Model passes each piece of a reply to emit as it arrives.
//
//retry:max=3
//freq:name=requests quota=50/1m key=req.Model follow=anthropic.requests mode=cluster
//freq:name=tokens quota=80_000/1m key=req.Model follow=anthropic.output-tokens cost=req.MaxTokens mode=cluster
//freq:name=streams inflight=20 wait mode=cluster
type Model interface {
	Stream(ctx context.Context, req anthropic.MessageNewParams, emit func(text string)) error
}

type sdk struct{ messages anthropic.MessageService }

func (s *sdk) Stream(ctx context.Context, req anthropic.MessageNewParams, emit func(text string)) error {
	stream := s.messages.NewStreaming(ctx, req)
	defer stream.Close()
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "content_block_delta":
			emit(event.Delta.Text)
		case "message_delta": // The reply has ended, and this is what it cost.
			freq.Settle(ctx, "tokens", event.Usage.OutputTokens)
		}
	}
	return stream.Err()
}

func main() {
	url := flag.String("url", "", "the API's base `URL`; its key is in ANTHROPIC_API_KEY")
	addr := flag.String("redis", "", "the `host:port` of the Redis that the copies share")
	if flag.Parse(); *url == "" || *addr == "" {
		log.Fatal(`want -url and -redis, and lines of "model prompt" on standard input`)
	}
	messages := anthropic.NewMessageService(
		option.WithBaseURL(*url), option.WithAPIKey(os.Getenv("ANTHROPIC_API_KEY")),
		option.WithMaxRetries(0), // The wrapper retries, so that each request is counted.
		option.WithHTTPClient(&http.Client{Transport: wrap.Transport(nil)}), // It shows follow= the headers.
	)
	limiter := redisfreq.New(redis.NewClient(&redis.Options{Addr: *addr}))
	model, err := NewModelWrapper(&sdk{messages}, wrap.WithLimiter(limiter))
	if err != nil {
		log.Fatal(err)
	}

	var calls errgroup.Group
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		name, prompt, _ := strings.Cut(lines.Text(), " ")
		calls.Go(func() error { return ask(model, name, prompt) })
	}
	if err := cmp.Or(calls.Wait(), lines.Err()); err != nil {
		log.Fatal(err)
	}
}

func ask(model Model, name, prompt string) error {
	var reply strings.Builder
	err := model.Stream(context.Background(), anthropic.MessageNewParams{
		Model: name, MaxTokens: 4096,
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
	}, func(text string) { reply.WriteString(text) })
	if err == nil {
		fmt.Printf("%s %s: %s\n", name, prompt, &reply)
	}
	return err
}
