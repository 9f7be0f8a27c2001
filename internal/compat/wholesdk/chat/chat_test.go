package chat

import (
	"fmt"
	"net/http"
	"reflect"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/pipeserver"
)

var question = openai.ChatCompletionRequest{Model: openai.GPT4o}

func TestEveryMethodKeepsItsSignature(t *testing.T) {
	bare, wrapped := reflect.ValueOf(new(openai.Client)), reflect.ValueOf(new(ClientWrapper))
	require.Equal(t, 91, bare.NumMethod())
	for method, value := range bare.Methods() {
		assert.Equal(t, value.Type(), wrapped.MethodByName(method.Name).Type(), method.Name)
	}
}

// throttling answers 429 with this error code so many times, and then succeeds.
func throttling(t *testing.T, times int32, code string) (http.RoundTripper, *atomic.Int32) {
	requests := new(atomic.Int32)
	return pipeserver.Start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) > times {
			fmt.Fprint(w, `{"id": "answer"}`)
			return
		}
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprintf(w, `{"error": {"message": "no", "type": %[1]q, "code": %[1]q}}`, code)
	})), requests
}

func TestItWaitsAsRetryAfterSays(t *testing.T) {
	config := openai.DefaultConfig("key")
	complete := func(t *testing.T, client *ClientWrapper) {
		reply, err := client.CreateChatCompletion(t.Context(), question)
		require.NoError(t, err)
		assert.Equal(t, "answer", reply.ID)
	}
	stream := func(t *testing.T, client *ClientWrapper) {
		stream, err := client.CreateChatCompletionStream(t.Context(), question)
		require.NoError(t, err)
		assert.NoError(t, stream.Close())
	}
	watched := func(transport http.RoundTripper) (*ClientWrapper, error) { return New(config, transport) }
	unwatched := func(transport http.RoundTripper) (*ClientWrapper, error) {
		config := config
		config.HTTPClient = &http.Client{Transport: transport}
		return NewClientWrapper(openai.NewClientWithConfig(config))
	}
	for name, c := range map[string]struct {
		client func(http.RoundTripper) (*ClientWrapper, error)
		call   func(*testing.T, *ClientWrapper)
	}{
		"a completion":                    {watched, complete},
		"a stream":                        {watched, stream},
		"from the result's Header method": {unwatched, complete},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				transport, requests := throttling(t, 2, "rate_limit_exceeded")
				client, err := c.client(transport)
				require.NoError(t, err)
				start := time.Now()
				c.call(t, client)
				assert.Equal(t, 14*time.Second, time.Since(start))
				assert.EqualValues(t, 3, requests.Load())
			})
		})
	}
}

func TestCallersStillAssertTheErrorsType(t *testing.T) {
	for code, attempts := range map[string]int32{"rate_limit_exceeded": 4, "insufficient_quota": 1} {
		t.Run(code, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				transport, requests := throttling(t, 100, code)
				client, err := New(openai.DefaultConfig("key"), transport)
				require.NoError(t, err)
				_, err = client.CreateChatCompletion(t.Context(), question)
				failure, ok := err.(*openai.APIError) //nolint:errorlint // as the SDK's callers write it
				require.True(t, ok, "%T", err)
				assert.Equal(t, code, failure.Code)
				assert.Equal(t, attempts, requests.Load())
			})
		})
	}
}
