package compat

import (
	"net/http"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
)

func TestAzure(t *testing.T) {
	resources := func(hc *http.Client) Resources { return must(NewResources(azcore.ClientOptions{Transport: hc})) }
	check[*azcore.ResponseError](t, recipe{
		host: "management.azure.com", failure: `{"error":{"code":"Failed"}}`,
		hinted:     answer(429, "").with("x-ms-retry-after-ms", "20000"),
		repeatable: func(t *testing.T, hc *http.Client) error { return resources(hc).Get(t.Context(), "id") },
		write:      func(t *testing.T, hc *http.Client) error { return resources(hc).Restart(t.Context(), "id") },
	})
}
