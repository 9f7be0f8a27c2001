package compat

import (
	"context"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// Resources stands for the interface of any Azure service client.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25%
//retry:for=Get* idempotent on=standard,5xx
type Resources interface {
	Get(ctx context.Context, id string) error
	Restart(ctx context.Context, id string) error
}

// NewResources wraps a client that is built on azcore, as all of Azure's are.
func NewResources(options azcore.ClientOptions) (Resources, error) {
	options.Retry.MaxRetries = -1
	client, err := azcore.NewClient("compat", "v1.0.0", runtime.PipelineOptions{}, &options)
	if err != nil {
		return nil, err
	}
	return NewResourcesWrapper(azureResources{client})
}

type azureResources struct{ client *azcore.Client }

func (a azureResources) Get(ctx context.Context, id string) error {
	return a.send(ctx, http.MethodGet, id)
}

func (a azureResources) Restart(ctx context.Context, id string) error {
	return a.send(ctx, http.MethodPost, id, "restart")
}

func (a azureResources) send(ctx context.Context, method string, path ...string) error {
	req, err := runtime.NewRequest(ctx, method, runtime.JoinPaths("https://management.azure.com", path...))
	if err != nil {
		return err
	}
	resp, err := a.client.Pipeline().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if !runtime.HasStatusCode(resp, http.StatusOK) {
		return runtime.NewResponseError(resp)
	}
	return nil
}
