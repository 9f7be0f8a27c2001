package compat

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openAI(t *testing.T, hc *http.Client) (Completions, Files) {
	completions, files, err := NewOpenAI(option.WithHTTPClient(hc), option.WithAPIKey("key"))
	require.NoError(t, err)
	return completions, files
}

func upload(t *testing.T, hc *http.Client, file io.Reader) error {
	_, files := openAI(t, hc)
	_, err := files.New(t.Context(), openai.FileNewParams{File: file, Purpose: "batch"})
	return err
}

func TestOpenAI(t *testing.T) {
	const failure = `{"error":{"code":"failed"}}`
	check[*openai.Error](t, recipe{
		host: "api.openai.com", ok: `{}`, failure: failure,
		hinted: answer(429, failure).with("retry-after-ms", "20000"),
		final: []reply{
			answer(429, `{"error":{"type":"insufficient_quota","code":"insufficient_quota"}}`).with("Retry-After", "1"),
			answer(429, `{"error":{"code":"project_spend_limit_exceeded"}}`),
		},
		repeatable: func(t *testing.T, hc *http.Client) error {
			params := openai.ChatCompletionNewParams{
				Model:       "model",
				Temperature: openai.Float(0.5),
				Messages:    []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hello")},
				Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
					Name: "add", Parameters: shared.FunctionParameters{"type": "object", "required": []string{"a"}},
				})},
			}
			params.SetExtraFields(map[string]any{"trace": true})
			completions, _ := openAI(t, hc)
			_, err := completions.New(t.Context(), params)
			return err
		},
		write: func(t *testing.T, hc *http.Client) error { return upload(t, hc, strings.NewReader("the text")) },
	})
}

func TestOpenAIUploadKeepsItsName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, file := range []io.Reader{
			tempFile(t, "the text"),
			openai.File(strings.NewReader("the text"), "notes.txt", "text/plain"),
			openai.File(tempFile(t, "the text"), "", "text/plain"),
		} {
			s := throttleOnce(t, `{}`)
			require.NoError(t, upload(t, s.client, file))
			require.Len(t, s.hits(), 2)
			for _, hit := range s.hits() {
				assert.Contains(t, hit.body, `filename="notes.txt"`)
				assert.Contains(t, hit.body, "the text")
			}
		}
	})
}
