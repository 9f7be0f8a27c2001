package compat

import (
	"context"
	"errors"
	"net/http"

	"github.com/slack-go/slack"

	"github.com/retrygen/retrygen/runtime/retry"
)

// Chat is the part of *slack.Client that a program uses.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25%
//retry:for=Get* idempotent on=standard,5xx
type Chat interface {
	PostMessageContext(ctx context.Context, channel string, options ...slack.MsgOption) (string, string, error)

	//retry:inspect=slackFailure
	GetUserInfoContext(ctx context.Context, user string, options ...slack.GetUserInfoOption) (*slack.User, error)
}

// slackFailure gives a status to an outage that Slack reports inside a 200.
func slackFailure(err error) error {
	if e, ok := errors.AsType[slack.SlackErrorResponse](err); ok && e.Err == "service_unavailable" {
		return &retry.HTTPError{StatusCode: http.StatusServiceUnavailable}
	}
	return err
}
