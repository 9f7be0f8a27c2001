// Package pools shows several upstreams behind one client, with a hedge and a fallback.
package pools

import "context"

//go:generate go tool retrygen

// Model is served in several regions, under several API keys.
//
//retry:pool max=3
//freq:name=requests quota=500/1m
type Model interface {
	Complete(ctx context.Context, prompt string) (string, error)

	//retry:idempotent hedge=auto fallback=lastKnownPrice
	Price(ctx context.Context, model string) (cents int, err error)
}

// lastKnownPrice answers when no member can.
func lastKnownPrice(_ context.Context, model string, err error) (int, error) {
	if cents, ok := listPrices[model]; ok {
		return cents, nil
	}
	return 0, err
}

var listPrices = map[string]int{"small": 15, "large": 300}
