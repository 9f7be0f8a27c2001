package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/retrygen/retrygen/internal/standin"
)

// A model is one of the stand-in's, with the buckets that limit it.
type model struct {
	replyTokens      int
	requests, tokens *standin.Vendor
}

func newModel(replyTokens int, tokenHeaders standin.Headers) model {
	bucket := func(limit int, headers standin.Headers) *standin.Vendor {
		return standin.New(standin.Config{
			Limit: limit, Period: time.Minute, Algorithm: standin.Bucket,
			Headers: headers, RetryAfter: true, Delay: 10 * time.Millisecond,
		})
	}
	return model{replyTokens, bucket(50, standin.Anthropic("requests")), bucket(80_000, tokenHeaders)}
}

// A vendor imitates Anthropic's streaming of messages. It reserves a request's
// max_tokens until the reply ends, and replies with the prompt in capitals.
type vendor struct {
	models map[string]model
	flow   chan struct{} // streams stay open until this is closed

	mu         sync.Mutex
	open, peak int
}

// streams adds n to the number of open streams, and returns the most there have been.
func (v *vendor) streams(n int) (peak int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.open += n
	v.peak = max(v.peak, v.open)
	return v.peak
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		Messages  [1]struct{ Content [1]struct{ Text string } }
	}
	err := json.NewDecoder(r.Body).Decode(&req)
	m, known := v.models[req.Model]
	if err != nil || !known || m.requests.Travel(r.Context()) != nil {
		refuse(w, http.StatusBadRequest, "invalid_request_error")
		return
	}
	if !m.requests.Admit(1, w.Header()) || !m.tokens.Admit(req.MaxTokens, w.Header()) {
		refuse(w, http.StatusTooManyRequests, "rate_limit_error")
		return
	}
	v.streams(+1)
	defer v.streams(-1)

	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event, fields string) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\": %[1]q%s}\n\n", event, fields)
		w.(http.Flusher).Flush()
	}
	send("message_start", `, "message": {"role": "assistant", "content": [], "usage": {"output_tokens": 1}}`)
	select {
	case <-v.flow:
	case <-r.Context().Done():
		return
	}
	send("content_block_start", `, "index": 0, "content_block": {"type": "text", "text": ""}`)
	for word := range strings.SplitAfterSeq(strings.ToUpper(req.Messages[0].Content[0].Text), " ") {
		time.Sleep(30 * time.Millisecond)
		send("content_block_delta", fmt.Sprintf(`, "index": 0, "delta": {"type": "text_delta", "text": %q}`, word))
	}
	send("content_block_stop", `, "index": 0`)
	m.tokens.Charge(m.replyTokens - req.MaxTokens)
	send("message_delta", fmt.Sprintf(`, "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": %d}`, m.replyTokens))
	send("message_stop", "")
}

func refuse(w http.ResponseWriter, status int, kind string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type": "error", "error": {"type": %q, "message": "refused"}}`, kind)
}
