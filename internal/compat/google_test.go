package compat

import (
	"net/http"
	"testing"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/tasks/v1"
)

func TestGoogle(t *testing.T) {
	client := func(t *testing.T, hc *http.Client) Tasks {
		// With a client of its own, the service looks for no credentials.
		return must(NewTasksWrapper(googleTasks{must(tasks.NewService(t.Context(), option.WithHTTPClient(hc)))}))
	}
	check[*googleapi.Error](t, recipe{
		host: "tasks.googleapis.com", ok: `{}`, failure: `{"error":{"message":"failed"}}`,
		hinted: answer(429, `{"error":{"code":429,"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"20s"}]}}`),
		throttles: []reply{
			answer(403, `{"error":{"code":403,"errors":[{"reason":"rateLimitExceeded"}]}}`),
			answer(403, `{"error":{"code":403,"details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"RATE_LIMIT_EXCEEDED"}]}}`),
		},
		final: []reply{answer(403, `{"error":{"code":403,"errors":[{"reason":"dailyLimitExceeded"}]}}`)},
		repeatable: func(t *testing.T, hc *http.Client) error {
			_, err := client(t, hc).Get(t.Context(), "list", "id")
			return err
		},
		write: func(t *testing.T, hc *http.Client) error {
			_, err := client(t, hc).Insert(t.Context(), "list", &tasks.Task{Title: "title"})
			return err
		},
	})
}
