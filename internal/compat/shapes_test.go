package compat

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/anthropics/anthropic-sdk-go/v2"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/google/go-github/v93/github"
	"github.com/googleapis/gax-go/v2/apierror"
	"github.com/openai/openai-go/v3"
	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
	"github.com/stripe/stripe-go/v85"
	"google.golang.org/api/googleapi"
	kube "k8s.io/apimachinery/pkg/api/errors"

	"github.com/retrygen/retrygen/runtime/retry"
)

// throttledErrors all stand for a 429 that asks for two seconds.
func throttledErrors() map[string]error {
	header := http.Header{"Retry-After": {"2"}}
	resp := &http.Response{StatusCode: http.StatusTooManyRequests, Header: header}
	last := stripe.APIResource{LastResponse: &stripe.APIResponse{StatusCode: resp.StatusCode, Header: header}}
	exhausted := connect.NewError(connect.CodeResourceExhausted, errors.New("slow down"))
	exhausted.AddDetail(must(connect.NewErrorDetail(retryInfo(2 * time.Second))))
	cloud, _ := apierror.FromError(grpcThrottled(2 * time.Second))
	return map[string]error{
		"anthropic": &anthropic.Error{StatusCode: resp.StatusCode, Response: resp},
		"aws": &smithy.OperationError{Err: &awshttp.ResponseError{ResponseError: &smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: resp}, Err: &smithy.GenericAPIError{},
		}}},
		"azure":      &azcore.ResponseError{StatusCode: resp.StatusCode, RawResponse: resp},
		"connect":    exhausted,
		"github":     &github.ErrorResponse{Response: resp},
		"google":     &googleapi.Error{Code: resp.StatusCode, Header: header},
		"google rpc": cloud,
		"grpc":       grpcThrottled(2 * time.Second),
		"kubernetes": kube.NewTooManyRequests("slow down", 2),
		"openai":     &openai.Error{StatusCode: resp.StatusCode, Response: resp},
		"slack":      &slack.RateLimitedError{RetryAfter: 2 * time.Second},
		"stripe":     &stripe.Error{APIResource: last},
		"stripe v2":  &stripe.RateLimitError{APIResource: last},
	}
}

// read returns what a condition is shown of err.
func read(t *testing.T, err error) (seen retry.Attempt) {
	look := retry.When(func(_ context.Context, a retry.Attempt) bool { seen = a; return false })
	_, _ = retry.Do(t.Context(), retry.Policy{Max: 1, On: []retry.Condition{look}}, func(context.Context) (int, error) { return 0, err })
	return seen
}

func TestShapes(t *testing.T) {
	for name, err := range throttledErrors() {
		seen := read(t, errors.Join(err))
		assert.Equal(t, http.StatusTooManyRequests, seen.Status, name)
		assert.Equal(t, 2*time.Second, seen.RetryAfter, name)
		assert.True(t, seen.Throttled, name)
	}
}

func TestEmptyErrorsSayNothing(t *testing.T) {
	for _, err := range []error{
		&smithyhttp.ResponseError{}, &smithyhttp.ResponseError{Response: &smithyhttp.Response{}},
		&azcore.ResponseError{}, &github.ErrorResponse{}, &github.RateLimitError{}, &github.AbuseRateLimitError{},
		&googleapi.Error{}, &kube.StatusError{}, &openai.Error{}, &anthropic.Error{}, &stripe.Error{}, &connect.Error{},
	} {
		seen := read(t, err)
		assert.Equal(t, 1, seen.Number, "%T", err)
		assert.Zero(t, seen.Status, "%T", err)
		assert.False(t, seen.Hinted, "%T", err)
	}
}

// RetryAfter is one reading of the whole chain, status included.
func BenchmarkClassify(b *testing.B) {
	for name, err := range throttledErrors() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if wait, _ := retry.RetryAfter(err); wait != 2*time.Second {
					b.Fatal(wait)
				}
			}
		})
	}
}
