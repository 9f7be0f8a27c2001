package compat

import (
	"context"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// Completions is the part of *openai.ChatCompletionService that a program uses.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25% idempotent on=standard,5xx
type Completions interface {
	New(ctx context.Context, body openai.ChatCompletionNewParams, opts ...option.RequestOption) (*openai.ChatCompletion, error)
}

// Files is the part of *openai.FileService that a program uses.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25%
type Files interface {
	New(ctx context.Context, body openai.FileNewParams, opts ...option.RequestOption) (*openai.FileObject, error)
}

// NewOpenAI wraps two of OpenAI's services.
func NewOpenAI(opts ...option.RequestOption) (Completions, Files, error) {
	client := openai.NewClient(append(opts, option.WithMaxRetries(0))...)
	completions, err := NewCompletionsWrapper(&client.Chat.Completions)
	if err != nil {
		return nil, nil, err
	}
	files, err := NewFilesWrapper(&client.Files)
	return completions, files, err
}
