//go:build unix

package redisfreq

import (
	"bufio"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
)

func TestAPauseOfTheProcessIsNoOutage(t *testing.T) {
	slow(t)
	proxy := redistest.NewProxy(t, newServer(t), 4*ms) // so that it is mostly waiting for a reply
	process := replica(t, "busy", proxy.Addr)
	stop, err := process.StdinPipe()
	require.NoError(t, err)
	output, err := process.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())
	lines := bufio.NewScanner(output)
	require.True(t, lines.Scan())

	for range 2 {
		require.NoError(t, process.Process.Signal(syscall.SIGSTOP))
		time.Sleep(faultLimit + 200*ms)
		require.NoError(t, process.Process.Signal(syscall.SIGCONT))
		time.Sleep(100 * ms)
	}
	require.NoError(t, stop.Close())
	require.True(t, lines.Scan())
	require.Equal(t, "outages: 0", lines.Text())
	require.NoError(t, process.Wait())
}
