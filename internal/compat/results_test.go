package compat

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/internal/compat/petstore"
	"github.com/retrygen/retrygen/runtime/retry"
)

// These clients have no error type: a failure is a result, and stays one.

func TestOapiCodegen(t *testing.T) {
	const rex = `{"name":"Rex"}`
	pets := func(hc *http.Client) Pets {
		return must(NewPetsWrapper(must(petstore.NewClientWithResponses("https://pets.invalid", petstore.WithHTTPClient(hc)))))
	}
	check[*retry.HTTPError](t, recipe{
		host: "pets.invalid", ok: rex, failure: rex,
		hinted: answer(429, "").with("Retry-After", "20"),
		repeatable: func(t *testing.T, hc *http.Client) error {
			resp, err := pets(hc).GetPetWithResponse(t.Context(), "Rex")
			if err != nil {
				return err
			}
			assert.JSONEq(t, rex, string(resp.Body))
			return retry.FromResponse(resp.HTTPResponse)
		},
		write: func(t *testing.T, hc *http.Client) error {
			resp, err := pets(hc).AddPetWithBodyWithResponse(t.Context(), "application/json", strings.NewReader(rex))
			if err != nil {
				return err
			}
			return retry.FromResponse(resp.HTTPResponse)
		},
	})
}

func TestRoundTripper(t *testing.T) {
	send := func(method string) call {
		return func(t *testing.T, hc *http.Client) error {
			req := must(http.NewRequestWithContext(t.Context(), method, "https://api.invalid", strings.NewReader("text")))
			resp, err := must(NewHTTPClient(hc.Transport)).Do(req)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			assert.Equal(t, "reply", string(must(io.ReadAll(resp.Body))))
			return retry.FromResponse(resp)
		}
	}
	check[*retry.HTTPError](t, recipe{
		host: "api.invalid", ok: "reply", failure: "reply",
		hinted:     answer(429, "").with("Retry-After", "20"),
		repeatable: send(http.MethodGet), write: send(http.MethodPost),
	})
}
