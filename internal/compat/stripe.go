package compat

import (
	"context"
	"net/http"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// Customers is the part of Stripe's customer service that a program uses.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25% idempotency-key on=standard,io,5xx
type Customers interface {
	Create(ctx context.Context, params *stripe.CustomerCreateParams) (*stripe.Customer, error)
}

// NewCustomers wraps a Stripe client.
func NewCustomers(key string, base http.RoundTripper) (Customers, error) {
	backends := stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		MaxNetworkRetries: stripe.Int64(0),
		HTTPClient:        &http.Client{Transport: wrap.Transport(base), Timeout: 80 * time.Second},
	})
	client := stripe.NewClient(key, stripe.WithBackends(backends))
	return NewCustomersWrapper(keyedCustomers{client.V1Customers})
}

// keyedCustomers sends one key with all of a call's attempts.
type keyedCustomers struct{ Customers }

func (c keyedCustomers) Create(ctx context.Context, params *stripe.CustomerCreateParams) (*stripe.Customer, error) {
	var keyed stripe.CustomerCreateParams
	if params != nil {
		keyed = *params
	}
	if keyed.IdempotencyKey == nil {
		keyed.SetIdempotencyKey(retry.IdempotencyKey(ctx))
	}
	return c.Customers.Create(ctx, &keyed)
}
