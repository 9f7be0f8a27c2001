// Package sdk stands for somebody else's client, which has no directives.
package sdk

import "context"

type Droplet struct{ Name string }

type Droplets interface {
	Get(context.Context, int) (*Droplet, error)
	Rename(context.Context, int, string, *Droplet) error
}

// DropletsOp names the parameters that Droplets leaves unnamed.
type DropletsOp struct{}

func (*DropletsOp) Get(ctx context.Context, dropletID int) (*Droplet, error) { return nil, nil }

type Client struct{}

type secret struct{}

func (*Client) Complete(ctx context.Context, model string) (string, error) { return "", nil }
func (Client) Region() string                                              { return "" }
func (*Client) Debug(secret) error                                         { return nil }
func (*Client) sign() error                                                { return nil }
