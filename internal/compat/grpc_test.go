package compat

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/retrygen/retrygen/runtime/retry"
)

// healthServer fails as scripted, then succeeds.
type healthServer struct {
	health.UnimplementedHealthServer
	script chan error
	hits   chan time.Time
}

func (s *healthServer) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	s.hits <- time.Now()
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, <-s.script
}

func serveHealth(t *testing.T, script ...error) (_ Health, hits chan time.Time) {
	s := &healthServer{script: make(chan error, len(script)), hits: make(chan time.Time, 100)}
	for _, err := range script {
		s.script <- err
	}
	close(s.script)
	listener, server := listen(), grpc.NewServer()
	health.RegisterHealthServer(server, s)
	go server.Serve(listener) //nolint:errcheck // the call fails if this does
	t.Cleanup(server.Stop)

	client, conn, err := DialHealth("passthrough:///health.invalid", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return listener.dial() }))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return client, s.hits
}

func checkHealth(t *testing.T, script ...error) (hits chan time.Time, _ error) {
	client, hits := serveHealth(t, script...)
	_, err := client.Check(t.Context(), &health.HealthCheckRequest{})
	return hits, err
}

func retryInfo(wait time.Duration) *errdetails.RetryInfo {
	return &errdetails.RetryInfo{RetryDelay: durationpb.New(wait)}
}

func grpcThrottled(wait time.Duration) error {
	return must(status.New(codes.ResourceExhausted, "slow down").WithDetails(&errdetails.ErrorInfo{}, retryInfo(wait))).Err()
}

func TestGRPC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hint = 20500 * time.Millisecond
		hits, err := checkHealth(t, grpcThrottled(hint))
		require.NoError(t, err)
		require.Len(t, hits, 2)
		first, second := <-hits, <-hits
		assert.GreaterOrEqual(t, second.Sub(first), hint)

		down := status.Error(codes.Unavailable, "down")
		hits, err = checkHealth(t, down, down)
		require.NoError(t, err)
		assert.Len(t, hits, 3)

		hits, err = checkHealth(t, status.Error(codes.InvalidArgument, "bad"))
		assert.Equal(t, codes.InvalidArgument, status.Code(err))
		assert.Len(t, hits, 1)

		hits, err = checkHealth(t, down, down, down, down, down)
		assert.ErrorIs(t, err, retry.ErrExhausted)
		assert.ErrorAs(t, err, new(interface{ GRPCStatus() *status.Status }))
		assert.Equal(t, codes.Unavailable, status.Code(err))
		assert.Len(t, hits, attempts)
	})
}

func TestGRPCSizeLimitsAreNoThrottles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, hits := serveHealth(t)
		for _, limit := range []grpc.CallOption{grpc.MaxCallRecvMsgSize(1), grpc.MaxCallSendMsgSize(1)} {
			_, err := client.Check(t.Context(), &health.HealthCheckRequest{Service: "service"}, limit)
			assert.Equal(t, codes.ResourceExhausted, status.Code(err))
			assert.NotErrorAs(t, err, new(*retry.Error))
		}
		assert.Len(t, hits, 1)
	})
}

func TestConnectSizeLimitsAreNoThrottles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, answer(http.StatusOK, strings.Repeat("x", 100)).with("Content-Type", "application/proto"))
		for _, limit := range []connect.ClientOption{connect.WithReadMaxBytes(1), connect.WithSendMaxBytes(1)} {
			client := connect.NewClient[health.HealthCheckRequest, health.HealthCheckResponse](s.client, "https://health.invalid/Health/Check", limit)
			_, err := client.CallUnary(t.Context(), connect.NewRequest(&health.HealthCheckRequest{Service: "service"}))
			require.Equal(t, connect.CodeResourceExhausted, connect.CodeOf(err))
			seen := read(t, err)
			assert.Equal(t, http.StatusRequestEntityTooLarge, seen.Status)
			assert.False(t, seen.Throttled)
		}
	})
}
