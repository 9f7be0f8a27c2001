package compat

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// Health is a client that protoc-gen-go-grpc wrote.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25%
//retry:for=Check,List idempotent
type Health interface {
	grpc_health_v1.HealthClient
}

// DialHealth wraps a gRPC client. The caller closes the connection.
func DialHealth(target string, opts ...grpc.DialOption) (Health, *grpc.ClientConn, error) {
	conn, err := grpc.NewClient(target, append(opts, grpc.WithDisableRetry())...)
	if err != nil {
		return nil, nil, err
	}
	client, err := NewHealthWrapper(grpc_health_v1.NewHealthClient(conn))
	return client, conn, err
}
