package failure

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
)

// secondaryLimitWait is what GitHub asks for when a secondary limit gives no hint.
const secondaryLimitWait = time.Minute

// throttleCodes are the error codes that mean a throttle, whatever the status.
var throttleCodes = []string{
	// The codes that AWS's own SDK treats as throttles.
	"BandwidthLimitExceeded", "EC2ThrottledException", "LimitExceededException", "PriorRequestNotComplete",
	"ProvisionedThroughputExceededException", "RequestLimitExceeded", "RequestThrottled", "RequestThrottledException",
	"SlowDown", "ThrottledException", "Throttling", "ThrottlingException", "TooManyRequestsException",
	"TransactionInProgressException",
	// Google's reasons, in the older and the newer form of its errors.
	"rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED",
}

// spentCodes come with a 429, but no wait will help until someone pays.
var spentCodes = []string{
	// OpenAI
	"insufficient_quota", "credit_balance_exhausted", "billing_not_active", "organization_usage_limit_exceeded",
	"api_key_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_spend_limit_exceeded",
	// Anthropic
	"enforced_spend_limit_reached", "contract_spend_limit_reached", "linked_organization_spend_limit_reached",
}

func (r *reader) addCode(code string) {
	if code != "" {
		r.Throttled = r.Throttled || slices.Contains(throttleCodes, code)
		r.Spent = r.Spent || slices.Contains(spentCodes, code)
	}
}

// readCodes reads what an SDK has taken from the reply's body.
func (l *layout) readCodes(err error, v reflect.Value, r *reader) {
	if l.secondaryLimit {
		r.Throttled, r.ThrottleWait = true, secondaryLimitWait
	}
	for _, p := range l.codes {
		r.addCode(p.text(v))
	}
	if list, ok := l.reasons.in(v); ok {
		for i := range list.Len() {
			r.addCode(l.reason.text(list.Index(i)))
		}
	}
	if list, ok := l.details.in(v); ok {
		for i := range list.Len() {
			detail, _ := reflect.TypeAssert[map[string]any](list.Index(i))
			r.addGoogleDetail(detail)
		}
	}
	switch e := err.(type) { //nolint:errorlint // one link of a chain that is being walked
	case interface{ ErrorCode() string }: // AWS
		r.addCode(e.ErrorCode())
	case interface{ RawJSON() string }: // Anthropic, whose code is nested or not decoded at all
		if r.Status == http.StatusTooManyRequests {
			for text := range strings.SplitSeq(e.RawJSON(), `"`) {
				r.Spent = r.Spent || slices.Contains(spentCodes, text)
			}
		}
	}
}

// addGoogleDetail reads one of the details of an error from a REST API of Google's.
func (r *reader) addGoogleDetail(detail map[string]any) {
	text := func(key string) string { s, _ := detail[key].(string); return s }
	switch text("@type") {
	case "type.googleapis.com/" + retryInfoName:
		wait, err := time.ParseDuration(text("retryDelay"))
		r.addHint(wait, err == nil && wait >= 0)
	case "type.googleapis.com/google.rpc.ErrorInfo":
		r.addCode(text("reason"))
	}
}
