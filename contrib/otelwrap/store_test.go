package otelwrap_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestRedisOutageIsCountedOnce(t *testing.T) {
	server := miniredis.RunT(t)
	server.SetError("ERR out of order")
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer rdb.Close()

	tel := newTelemetry()
	rule := freq.Rule{Name: "app", Limit: 10, Period: time.Second, Mode: freq.Cluster, Outage: freq.Whole()}
	limiter := redisfreq.New(rdb, redisfreq.WithLogger(slog.New(slog.DiscardHandler)))
	method := define(t, wrap.Spec[string]{Rules: []freq.Rule{rule}}, tel.option, wrap.WithLimiter(limiter))
	for range 3 {
		_, err := method.Call(t.Context(), returning(nil))
		require.NoError(t, err)
	}
	assert.Contains(t, tel.series(t), "retrygen.store.changes "+send+",retrygen.store.reachable=false: 1{change}")
	assert.Equal(t, "retrygen.store.change", tel.GetSpans()[0].Events[0].Name)
}
