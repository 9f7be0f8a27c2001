package compat

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/retry"
)

var greeting = anthropic.MessageNewParams{
	Model: "model", MaxTokens: 16,
	Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hello"))},
}

func messages(hc *http.Client) Messages {
	return must(NewMessages(option.WithHTTPClient(hc), option.WithAPIKey("key")))
}

func anthropicError(kind string) string { return `{"type":"error","error":{"type":"` + kind + `"}}` }

func TestAnthropic(t *testing.T) {
	check[*anthropic.Error](t, recipe{
		host: "api.anthropic.com", ok: `{}`, failure: anthropicError("api_error"),
		hinted:    answer(429, anthropicError("rate_limit_error")).with("Retry-After", "20"),
		throttles: []reply{answer(529, anthropicError("overloaded_error"))},
		final: []reply{
			answer(429, `{"type":"error","error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`),
			answer(500, anthropicError("api_error")).with("X-Should-Retry", "false"),
		},
		repeatable: func(t *testing.T, hc *http.Client) error {
			_, err := messages(hc).New(t.Context(), greeting)
			return err
		},
	})
}

func TestAnthropicStream(t *testing.T) {
	event := func(kind string) string { return "event: " + kind + "\ndata: {\"type\":\"" + kind + "\"}\n\n" }
	failure := func(kind string) string { return "event: error\ndata: " + anthropicError(kind) + "\n\n" }
	stream := func(body string) reply { return answer(200, body).with("Content-Type", "text/event-stream") }
	cut := func(body string) reply { r := stream(body); r.hangUp = true; return r }
	start, whole := []string{"message_start"}, []string{"message_start", "message_stop"}

	for name, c := range map[string]struct {
		first    reply
		requests int
		events   []string
		wantErr  any // the type of the error, if any
	}{
		"declined":                          {answer(529, anthropicError("overloaded_error")), 2, whole, nil},
		"overloaded before the first event": {stream(event("ping") + failure("overloaded_error")), 2, whole, nil},
		"failed before the first event":     {stream(failure("api_error")), 2, whole, nil},
		"cut before the first event":        {cut(event("ping")), 2, whole, nil},
		"invalid before the first event":    {stream(failure("invalid_request_error")), 1, nil, new(*anthropic.Error)},
		"overloaded after the first event":  {stream(event("message_start") + failure("overloaded_error")), 1, start, new(*anthropic.Error)},
		"cut after the first event":         {cut(event("message_start")), 1, start, new(*retry.Error)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := serve(t, c.first, stream(event("message_start")+event("message_stop")))
				var events []string
				err := messages(s.client).Stream(t.Context(), greeting, func(e anthropic.MessageStreamEventUnion) { events = append(events, e.Type) })
				assert.Len(t, s.hits(), c.requests)
				assert.Equal(t, c.events, events)
				if c.wantErr == nil {
					assert.NoError(t, err)
					return
				}
				assert.ErrorAs(t, err, c.wantErr)
				if len(events) > 0 {
					assert.ErrorIs(t, err, retry.ErrNotReplayable)
				}
			})
		})
	}
}
