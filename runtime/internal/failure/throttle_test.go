package failure

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// These have the shapes that SDKs use. internal/compat tests the SDKs themselves.
type (
	awsError struct {
		message
		code string
	}
	statusOver struct {
		link
		StatusCode int
	}
	googleItem  struct{ Reason string }
	googleError struct {
		message
		Code    int
		Header  http.Header
		Details []any
		Errors  []googleItem
	}
	geminiError struct {
		message
		Code    int
		Status  string
		Details []map[string]any
	}
	modelError struct {
		withStatus
		Code, Type, raw string
	}
	AbuseRateLimitError struct{ withResponse }
	withHeaderMethod    struct {
		message
		header http.Header
	}
	anyProto struct {
		TypeUrl string //nolint:revive // as protobuf spells it
		Value   []byte
	}
	statusProto struct {
		Code    int32
		Message string
		Details []*anyProto
	}
	grpcStatus struct {
		_     int // the message is not the first field, so only Proto can find it
		proto *statusProto
	}
	grpcError struct {
		message
		proto *statusProto
	}
)

func (e awsError) ErrorCode() string           { return e.code }
func (e modelError) RawJSON() string           { return e.raw }
func (e withHeaderMethod) Header() http.Header { return e.header }
func (e grpcError) GRPCStatus() *grpcStatus    { return &grpcStatus{proto: e.proto} }
func (s *grpcStatus) Proto() *statusProto      { return s.proto }

func TestReadReply(t *testing.T) {
	in2s := headers("Retry-After", "2")
	nothingLeft := headers("X-Rate-Limit-Remaining", "0", "X-Rate-Limit-Reset", "2")
	hinted := func(throttled bool) Facts {
		return Facts{RetryAfter: 2 * time.Second, Hinted: true, Throttled: throttled}
	}
	for _, c := range []struct {
		status int
		header http.Header
		want   Facts
	}{
		{429, nil, Facts{Throttled: true}},
		{529, nil, Facts{Throttled: true}},
		{403, nil, Facts{}},
		{503, nil, Facts{}},
		{403, in2s, hinted(true)},
		{503, in2s, hinted(true)},
		{504, in2s, hinted(false)},
		{202, in2s, Facts{}},
		{403, nothingLeft, hinted(true)},
		{429, nothingLeft, hinted(true)},
		{503, nothingLeft, Facts{}}, // the call that failed happened to take the last permit
		{200, nothingLeft, Facts{}},
		{429, headers("Retry-After", "2", "RateLimit", `"a";r=0;t=9`), hinted(true)},
		{429, headers("X-GitHub-Request-Id", "1"), Facts{Throttled: true, ThrottleWait: time.Minute}},
		{403, headers("X-GitHub-Request-Id", "1", "X-RateLimit-Remaining", "9", "X-RateLimit-Reset", "2"), Facts{}},
		{500, headers("X-Should-Retry", "false"), Facts{ShouldRetry: DoNotRetry}},
		{409, headers("Stripe-Should-Retry", "True"), Facts{ShouldRetry: Retry}},
		{409, headers("X-Should-Retry", "false", "Stripe-Should-Retry", "true"), Facts{ShouldRetry: DoNotRetry}},
		{409, headers("X-Should-Retry", "perhaps"), Facts{}},
		{200, headers("X-Should-Retry", "true"), Facts{}},
	} {
		if c.want.Header = c.header; c.status >= 400 {
			c.want.Status = c.status
		}
		assert.Equal(t, c.want, ReadReply(c.status, c.header), "%d %v", c.status, c.header)
		assert.Equal(t, c.want, Read(&withStatus{StatusCode: c.status, Header: c.header}), "%d %v", c.status, c.header)
	}
}

func TestVendorsThrottles(t *testing.T) {
	aws := func(code string) error { return &statusOver{link{next: awsError{code: code}}, 400} }
	retryInfo := map[string]any{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "22.5s"}
	errorInfo := map[string]any{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "RATE_LIMIT_EXCEEDED"}
	in22s := Facts{Status: 429, RetryAfter: 22500 * time.Millisecond, Hinted: true, Throttled: true}
	hinted429 := withStatus{StatusCode: 429, Header: headers("Retry-After", "2")}
	spent := Facts{Status: 429, Spent: true}
	exhausted := func(text string, details ...*anyProto) error { return grpcError{proto: &statusProto{8, text, details}} }
	in2s := Facts{Status: 429, RetryAfter: 2 * time.Second, Hinted: true, Throttled: true}

	for name, c := range map[string]struct {
		err  error
		want Facts
	}{
		"AWS":                   {aws("ThrottlingException"), Facts{Status: 400, Throttled: true}},
		"AWS, another code":     {aws("ValidationException"), Facts{Status: 400}},
		"Google's reason":       {&googleError{Code: 403, Errors: []googleItem{{"userRateLimitExceeded"}}}, Facts{Status: 403, Throttled: true}},
		"Google's ErrorInfo":    {&googleError{Code: 403, Details: []any{nil, "junk", errorInfo}}, Facts{Status: 403, Throttled: true}},
		"Google, forbidden":     {&googleError{Code: 403, Errors: []googleItem{{"forbidden"}}}, Facts{Status: 403}},
		"Google's RetryInfo":    {&googleError{Code: 429, Details: []any{retryInfo}}, in22s},
		"Gemini":                {geminiError{Code: 429, Details: []map[string]any{nil, retryInfo}}, in22s},
		"secondary limit":       {&AbuseRateLimitError{withResponse{Raw: &http.Response{StatusCode: http.StatusForbidden}}}, Facts{Status: 403, Throttled: true, ThrottleWait: time.Minute}},
		"spent, by type":        {modelError{withStatus: hinted429, Type: "insufficient_quota"}, spent},
		"spent, by code":        {&Hint{Err: modelError{withStatus: hinted429, Code: "credit_balance_exhausted"}}, spent},
		"spent, in the body":    {modelError{withStatus: hinted429, raw: `{"details":{"error_code":"enforced_spend_limit_reached"}}`}, spent},
		"a message quotes it":   {modelError{withStatus: hinted429, raw: `{"message":"not \"insufficient_quota\""}`}, in2s},
		"a hint, no status":     {&Hint{Err: errors.New("busy")}, Facts{Hinted: true, Throttled: true}},
		"a hint on a 504":       {&Hint{Err: answered{504}}, Facts{Status: 504, Hinted: true}},
		"a header, no status":   {withHeaderMethod{header: hinted429.Header}, Facts{RetryAfter: 2 * time.Second, Hinted: true}},
		"a header under a 429":  {&statusOver{link{next: withHeaderMethod{header: hinted429.Header}}, 429}, in2s},
		"gRPC":                  {exhausted("slow down", nil, &anyProto{"x/google.rpc.RetryInfo", []byte{0x0a, 2, 0x08, 2}}), in2s},
		"gRPC's size limit":     {exhausted("grpc: received message larger than max (9 vs. 8)"), Facts{Status: 413}},
		"gRPC's stream reset":   {exhausted("stream terminated by RST_STREAM with error code: ENHANCE_YOUR_CALM"), Facts{Status: 500}},
		"gRPC, an unknown code": {grpcError{proto: &statusProto{Code: -1}}, Facts{}},
		"gRPC, no status":       {grpcError{}, Facts{}},
	} {
		got := Read(fmt.Errorf("call: %w", c.err))
		got.Header = nil
		assert.Equal(t, c.want, got, name)
	}
}
