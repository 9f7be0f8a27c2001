package compat

import "github.com/retrygen/retrygen/internal/compat/petstore"

// Pets is a client that oapi-codegen wrote.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25%
//retry:for=Get* idempotent on=standard,5xx
type Pets interface {
	petstore.ClientWithResponsesInterface
}
