package compat

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/stripe/stripe-go/v85"
)

func createCustomer(t *testing.T, hc *http.Client) error {
	params := &stripe.CustomerCreateParams{Name: new("Ada")}
	params.Context = t.Context()
	params.AddExtra("trace", "1")
	_, err := must(NewCustomers("key", hc.Transport)).Create(t.Context(), params)
	return err
}

const stripeFailure = `{"error":{"type":"api_error"}}`

func TestStripe(t *testing.T) {
	check[*stripe.Error](t, recipe{
		host: "api.stripe.com", ok: `{}`, failure: stripeFailure,
		hinted:     answer(429, stripeFailure).with("Retry-After", "20"),
		final:      []reply{answer(500, stripeFailure).with("Stripe-Should-Retry", "false")},
		repeatable: createCustomer,
	})
}

// stripe-go's error for a page that is not its JSON holds no status, so only wrap.Transport sees the 502.
func TestStripeAttemptsShareAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, answer(502, "<html>"), answer(409, stripeFailure).with("Stripe-Should-Retry", "true"), answer(200, `{}`))
		require.NoError(t, createCustomer(t, s.client))
		require.NoError(t, createCustomer(t, s.client))
		require.Len(t, s.hits(), 4)
		key := func(i int) string { return s.hits()[i].header.Get("Idempotency-Key") }
		assert.Equal(t, key(0), key(1))
		assert.Equal(t, key(0), key(2))
		assert.NotEqual(t, key(0), key(3))
	})
}
