package compat

import (
	"context"
	"errors"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/retrygen/retrygen/runtime/retry"
)

// Messages is the part of Anthropic's message service that a program uses.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25% idempotent on=standard,5xx
type Messages interface {
	New(ctx context.Context, params anthropic.MessageNewParams, opts ...option.RequestOption) (*anthropic.Message, error)

	//retry:inspect=streamFailure
	Stream(ctx context.Context, params anthropic.MessageNewParams, each func(anthropic.MessageStreamEventUnion)) error
}

// NewMessages wraps Anthropic's message service.
func NewMessages(opts ...option.RequestOption) (Messages, error) {
	client := anthropic.NewClient(append(opts, option.WithMaxRetries(0))...)
	return NewMessagesWrapper(streamer{&client.Messages})
}

type streamer struct{ *anthropic.MessageService }

func (s streamer) Stream(ctx context.Context, params anthropic.MessageNewParams, each func(anthropic.MessageStreamEventUnion)) error {
	stream := s.NewStreaming(ctx, params)
	defer stream.Close()
	for stream.Next() {
		each(stream.Current())
	}
	return stream.Err()
}

// streamFailure gives a status to an error event, which arrives inside a 200.
func streamFailure(err error) error {
	if e, ok := errors.AsType[*anthropic.Error](err); ok && e.StatusCode == http.StatusOK {
		switch e.Type() {
		case anthropic.ErrorTypeOverloadedError:
			return &retry.HTTPError{StatusCode: 529}
		case anthropic.ErrorTypeAPIError:
			return &retry.HTTPError{StatusCode: http.StatusInternalServerError}
		}
	}
	return err
}
