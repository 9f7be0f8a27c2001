package redistest

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// New is Start for a test, which it skips if there is no redis-server.
func New(tb testing.TB, args ...string) *Server {
	tb.Helper()
	server, err := Start(args...)
	adopt(tb, server, err)
	return server
}

// NewCluster is StartCluster for a test, which it skips under -short or if there is no redis-server.
func NewCluster(tb testing.TB) *Cluster {
	tb.Helper()
	if testing.Short() {
		tb.Skip("a cluster takes seconds to form")
	}
	cluster, err := StartCluster()
	adopt(tb, cluster, err)
	return cluster
}

// NewSentinel is StartSentinel for a test, which it skips if there is no redis-server.
func NewSentinel(tb testing.TB) *Sentinel {
	tb.Helper()
	sentinel, err := StartSentinel()
	adopt(tb, sentinel, err)
	return sentinel
}

// NewProxy is StartProxy for a test.
func NewProxy(tb testing.TB, target string, roundTrip time.Duration) *Proxy {
	tb.Helper()
	proxy, err := StartProxy(target, roundTrip)
	adopt(tb, proxy, err)
	return proxy
}

// Addr gives a test that needs no faults the address of an empty server: a
// real one, or else miniredis, whose keys do not expire.
func Addr(tb testing.TB) string {
	tb.Helper()
	server, err := Start()
	if errors.Is(err, ErrNotInstalled) {
		tb.Logf("%v: using miniredis", err)
		return miniredis.RunT(tb).Addr()
	}
	adopt(tb, server, err)
	return server.Addr
}

// adopt closes what was started when the test ends.
func adopt(tb testing.TB, started io.Closer, err error) {
	tb.Helper()
	if errors.Is(err, ErrNotInstalled) {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := started.Close(); err != nil {
			tb.Error(err)
		}
	})
}
