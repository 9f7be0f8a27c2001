//go:build unix

package soak

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
)

var (
	duration = flag.Duration("duration", 6*time.Second, "how long the soak runs")
	release  = flag.String("release", "", "a commit to build half of the workers from")
)

// The fleet's slots. Each has a queue file, which a killed worker leaves to the next.
const (
	steadySlot   = iota // is never killed, so that a leak shows
	currentSlot         // runs this commit, as the steady one does
	releaseSlot         // runs the release to the end
	upgradedSlot        // runs the release until it is killed in the second half of the run
	slots
)

const (
	// timeLimit is how long anything may take that a healthy fleet does in seconds.
	timeLimit     = 2 * time.Minute
	workerCommand = "worker"

	shortestRoundTrip = 2 * time.Millisecond // to Redis
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == workerCommand {
		if err := work(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func TestSoak(t *testing.T) {
	if testing.Short() {
		t.Skip("runs a fleet for several seconds")
	}
	released := os.Args[0]
	if *release != "" {
		released = buildWorker(t, *release)
	}
	redis, l, dir := redistest.New(t), newLedger(t), t.TempDir()
	proxy := redistest.NewProxy(t, redis.Addr, shortestRoundTrip)
	mux := http.NewServeMux()
	mux.Handle("/", newServer(l))
	mux.Handle("/pool/", newPoolServer(l))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Cleanup(l.print)

	end := time.Now().Add(*duration)
	var fleet [slots]*process
	launch := func(slot int) {
		program := os.Args[0]
		if left := time.Until(end); slot == releaseSlot && left > 0 || slot == upgradedSlot && left > *duration/2 {
			program = released
		}
		if program != os.Args[0] {
			l.count("workers started from " + *release)
		}
		fleet[slot] = start(t, l, slot == steadySlot, program, server.URL, proxy.Addr, filepath.Join(dir, fmt.Sprint(slot, ".db")))
	}
	for slot := range fleet {
		launch(slot)
	}
	faults := []func(){
		func() {
			slot := pick(currentSlot, releaseSlot, upgradedSlot)
			fleet[slot].kill()
			l.count("workers killed")
			launch(slot)
		},
		func() {
			fleet[rand.N(slots)].stall(rand.N(time.Second))
			l.count("workers stalled")
		},
		func() {
			redis.Stop()
			l.redisStopped()
			time.Sleep(rand.N(500 * time.Millisecond))
			require.NoError(t, redis.Restart())
		},
		func() {
			require.NoError(t, redis.Freeze())
			l.count("Redis freezes")
			time.Sleep(rand.N(time.Second))
			require.NoError(t, redis.Thaw())
		},
	}

	calm := min(*duration/6, 3*time.Second)
	for turn := 0; time.Now().Before(end) || len(l.unexercised()) > 0; turn++ {
		require.Less(t, time.Since(end), timeLimit, "some checks had nothing to look at: %q", l.unexercised())
		time.Sleep(calm/2 + rand.N(calm))
		faults[turn%len(faults)]()
		proxy.SetRoundTrip(pick(shortestRoundTrip, shortestRoundTrip, 5*time.Millisecond, 20*time.Millisecond))
		l.checkFlat()
		if t.Failed() {
			return
		}
	}

	// The release puts a call that is often refused off for minutes. An upgrade makes it due again.
	for _, slot := range []int{releaseSlot, upgradedSlot} {
		fleet[slot].kill()
		launch(slot)
	}
	var finishing sync.WaitGroup
	for _, p := range fleet {
		finishing.Go(p.finish)
	}
	finishing.Wait()
	l.checkFinished()
	l.checkShares()
}
