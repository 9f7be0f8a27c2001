package queued

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
)

// sdks implements Models with the real clients.
type sdks struct {
	chat       openai.ChatCompletionService
	responses  responses.ResponseService
	embeddings openai.EmbeddingService
	messages   anthropic.MessageService
}

func (s *sdks) Chat(ctx context.Context, body openai.ChatCompletionNewParams) error {
	_, err := s.chat.New(ctx, body)
	return err
}

func (s *sdks) Respond(ctx context.Context, body responses.ResponseNewParams) error {
	_, err := s.responses.New(ctx, body)
	return err
}

func (s *sdks) Embed(ctx context.Context, body openai.EmbeddingNewParams) error {
	_, err := s.embeddings.New(ctx, body)
	return err
}

func (s *sdks) Message(ctx context.Context, body anthropic.MessageNewParams) error {
	_, err := s.messages.New(ctx, body)
	return err
}

// start returns the SDKs, a running queue in front of them, and the bodies that their server gets.
func start(t *testing.T) (*sdks, *ModelsQueue, <-chan string) {
	bodies := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		bodies <- string(body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(server.Close)
	opts := []option.RequestOption{option.WithBaseURL(server.URL), option.WithAPIKey("test")}
	direct := &sdks{
		chat:       openai.NewChatCompletionService(opts...),
		responses:  responses.NewResponseService(opts...),
		embeddings: openai.NewEmbeddingService(opts...),
		messages:   anthropic.NewMessageService(anthropicoption.WithBaseURL(server.URL), anthropicoption.WithAPIKey("test")),
	}

	engine, err := boltqueue.Open(filepath.Join(t.TempDir(), "calls.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, engine.Close()) })
	client, err := NewModelsWrapper(direct)
	require.NoError(t, err)
	runner := durable.New(engine)
	queue, err := NewModelsQueue(client, runner, ModelsCallbacks{})
	require.NoError(t, err)
	queuetest.Background(t, runner.Run)
	return direct, queue, bodies
}

// sendsTheSame checks that each request reaches the server from the queue as it does directly.
func sendsTheSame[R any](
	t *testing.T,
	direct func(context.Context, R) error,
	queue func(context.Context, R) (durable.ID, error),
	bodies <-chan string,
	requests map[string]R,
) {
	for name, request := range requests {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, direct(t.Context(), request))
			want := queuetest.Receive(t, bodies)
			_, err := queue(t.Context(), request)
			require.NoError(t, err)
			assert.Equal(t, want, queuetest.Receive(t, bodies))
		})
	}
}

var (
	properties = map[string]any{"city": map[string]any{"type": "string", "maxLength": 80}}
	schema     = map[string]any{"type": "object", "properties": properties, "required": []string{"city"}}
	hello      = []openai.ChatCompletionMessageParamUnion{openai.SystemMessage("Be brief."), openai.UserMessage("<b>你好</b> & bye")}
)

func TestOpenAIRequestsAreSentUnchanged(t *testing.T) {
	direct, queue, bodies := start(t)
	sendsTheSame(t, direct.Chat, queue.Chat, bodies, map[string]openai.ChatCompletionNewParams{
		"empty": {},
		"text":  {Model: "m", Messages: hello, Temperature: openai.Float(0), Seed: openai.Int(1<<53 + 1)},
		"null":  {Model: "m", Messages: hello, TopP: param.Null[float64]()},
		"image": {Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
			openai.TextContentPart("What is this?"),
			openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: "data:image/png;base64,AAAA"}),
		})}},
		"tools": {
			Model:      "m",
			Messages:   []openai.ChatCompletionMessageParamUnion{openai.AssistantMessage("Looking."), openai.ToolMessage("sunny", "call_1")},
			Tools:      []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{Name: "weather", Parameters: schema})},
			ToolChoice: openai.ChatCompletionToolChoiceOptionUnionParam{OfAuto: openai.String("auto")},
		},
		"schema": {Model: "m", Messages: hello, ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{
			OfJSONSchema: &shared.ResponseFormatJSONSchemaParam{JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "place", Schema: schema}},
		}},
		"json object": {Model: "m", Messages: hello, ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{
			OfJSONObject: &shared.ResponseFormatJSONObjectParam{},
		}},
	})
	sendsTheSame(t, direct.Respond, queue.Respond, bodies, map[string]responses.ResponseNewParams{
		"response to text": {Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Hello")}},
		"response to items": {
			Model: "m",
			Input: responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
				{OfMessage: &responses.EasyInputMessageParam{
					Type: "message", Role: "user", Content: responses.EasyInputMessageContentUnionParam{OfString: openai.String("Hello")},
				}},
			}},
			Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("weather", schema, true)},
		},
	})
	sendsTheSame(t, direct.Embed, queue.Embed, bodies, map[string]openai.EmbeddingNewParams{
		"embed texts":  {Model: "m", Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"a", "b"}}},
		"embed tokens": {Model: "m", Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfTokens: []int64{1, 2}}},
	})
}

func TestAnthropicRequestsAreSentUnchanged(t *testing.T) {
	direct, queue, bodies := start(t)
	question := []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("<b>你好</b> & bye"))}
	sendsTheSame(t, direct.Message, queue.Message, bodies, map[string]anthropic.MessageNewParams{
		"text": {Model: "m", MaxTokens: 100, Messages: question, Thinking: anthropic.ThinkingConfigParamOfEnabled(1024)},
		"cached system": {Model: "m", MaxTokens: 100, Messages: question, System: []anthropic.TextBlockParam{
			{Text: "Be brief.", CacheControl: anthropic.NewCacheControlEphemeralParam()},
		}},
		"image": {Model: "m", MaxTokens: 100, Messages: []anthropic.MessageParam{
			anthropic.NewUserMessage(anthropic.NewImageBlockBase64("image/png", "AAAA")),
		}},
		"tools": {
			Model: "m", MaxTokens: 100,
			Messages: []anthropic.MessageParam{
				anthropic.NewAssistantMessage(anthropic.NewToolUseBlock("call_1", map[string]any{"city": "Oslo"}, "weather")),
				anthropic.NewUserMessage(anthropic.NewToolResultBlock("call_1", "sunny", false)),
			},
			Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
				Name: "weather", InputSchema: anthropic.ToolInputSchemaParam{Properties: properties, Required: []string{"city"}},
			}}},
		},
	})
}

func TestRequestsThatTheSDKCannotReadBackAreRefused(t *testing.T) {
	_, queue, _ := start(t)
	extended := openai.ChatCompletionNewParams{Model: "m", Messages: hello}
	extended.SetExtraFields(map[string]any{"top_k": 5})
	// A model writes its answer in the order of the schema, which the SDK reads back into a map.
	ordered := openai.ChatCompletionNewParams{Model: "m", Messages: hello, ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{
		OfJSONSchema: &shared.ResponseFormatJSONSchemaParam{JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{
			Name: "steps", Schema: json.RawMessage(`{"properties":{"reasoning":{},"answer":{}}}`),
		}},
	}}
	for _, request := range []openai.ChatCompletionNewParams{extended, ordered} {
		_, err := queue.Chat(t.Context(), request)
		assert.ErrorIs(t, err, durable.ErrNotStorable)
	}

	// The SDK drops the whole input when it reads a message that has no Type.
	_, err := queue.Respond(t.Context(), responses.ResponseNewParams{Input: responses.ResponseNewParamsInputUnion{
		OfInputItemList: responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage("Hello", responses.EasyInputMessageRoleUser)},
	}})
	assert.ErrorContains(t, err, "see Body.Input")
}
