package boltqueue_test

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/wrap"
)

var kills = flag.Int("kills", 15, "how many workers TestKillDrill kills")

const pathVariable = "RETRYGEN_DRILL_FILE"

func TestMain(m *testing.M) {
	if queuetest.IsWorker() {
		engine, err := boltqueue.Open(os.Getenv(pathVariable))
		if err == nil {
			err = queuetest.Work(engine, wrap.WithoutLimits(), 1000, 0)
		}
		log.Fatal("worker failed: ", err)
	}
	if path := os.Getenv(pathVariable); path != "" { // for TestMigrationSurvivesKills
		fmt.Println("opening")
		if _, err := boltqueue.Open(path); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

func tempPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "calls.db") }

func open(tb testing.TB, path string) *boltqueue.Engine {
	tb.Helper()
	engine, err := boltqueue.Open(path)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, engine.Close()) })
	return engine
}

func TestConformance(t *testing.T) {
	queuetest.Conformance(t, func(t *testing.T) durable.Engine { return open(t, tempPath(t)) })
}

func TestKillDrill(t *testing.T) {
	if testing.Short() {
		t.Skip("kills processes")
	}
	path := tempPath(t)
	drill := queuetest.NewDrill(t, fmt.Sprint(pathVariable, "=", path))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *kills {
		working, kill := drill.Start()
		window := 15 * time.Millisecond // while it starts and opens the file
		if i%4 != 0 {
			working()
			window = 200 * time.Millisecond
		}
		time.Sleep(time.Duration(random.Int64N(int64(window))))
		kill()
	}
	drill.Finish(open(t, path), wrap.WithoutLimits())
}

func TestCloseStopsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := open(t, tempPath(t))
		stopped := make(chan error)
		go func() {
			stopped <- engine.Watch(t.Context(), []string{"a", "b"}, func(string, durable.Lane, time.Time) {})
		}()
		synctest.Wait()
		require.NoError(t, engine.Close())
		assert.ErrorContains(t, <-stopped, "not open")
		_, err := engine.Add(t.Context(), durable.Entry{Name: "a"})
		assert.ErrorContains(t, err, "not open")
	})
}
