package compat

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
)

func chat(hc *http.Client) Chat {
	return must(NewChatWrapper(slack.New("token", slack.OptionHTTPClient(hc))))
}

func getUser(t *testing.T, hc *http.Client) error {
	_, err := chat(hc).GetUserInfoContext(t.Context(), "ada")
	return err
}

func TestSlack(t *testing.T) {
	check[slack.StatusCodeError](t, recipe{
		host: "slack.com", ok: `{"ok":true}`,
		hinted:     answer(429, "").with("Retry-After", "20"),
		repeatable: getUser,
		write: func(t *testing.T, hc *http.Client) error {
			_, _, err := chat(hc).PostMessageContext(t.Context(), "general", slack.MsgOptionText("hello", false))
			return err
		},
	})
}

func TestSlackFailsInsideA200(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for code, want := range map[string]int{"service_unavailable": attempts, "user_not_found": 1} {
			s := serve(t, answer(http.StatusOK, `{"ok":false,"error":"`+code+`"}`))
			assert.ErrorAs(t, getUser(t, s.client), new(slack.SlackErrorResponse))
			assert.Len(t, s.hits(), want)
		}
	})
}
