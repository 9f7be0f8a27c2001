// Package queued sends the request types of OpenAI's and Anthropic's SDKs through a durable queue.
package queued

import (
	"context"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
)

//go:generate go tool retrygen

// Models takes the SDKs' requests without their options, which are functions and cannot be stored.
//
//retry:durable
type Models interface {
	Chat(ctx context.Context, body openai.ChatCompletionNewParams) error
	Respond(ctx context.Context, body responses.ResponseNewParams) error
	Embed(ctx context.Context, body openai.EmbeddingNewParams) error
	Message(ctx context.Context, body anthropic.MessageNewParams) error
}
