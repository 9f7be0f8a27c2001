// Package shop is an SDK with several wrappers, which only its package's lines cover.
//
//retry:for=*Service.* max=0 breaker=2/1m
//freq:for=*Service.* limit=3/1m
//retry:for=Status.* max=0 breaker=2/1m
package shop

import "context"

// OrderService is one part of the SDK.
type OrderService interface {
	Read(ctx context.Context) error
}

// UserService is another.
type UserService interface {
	Write(ctx context.Context) error
}

// Status is under a line of its own.
type Status interface {
	Read(ctx context.Context) error
}
