//go:build unix

package riverqueue_test

import (
	"context"
	"log"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/contrib/riverqueue"
	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
	"github.com/retrygen/retrygen/runtime/wrap"
)

const (
	databaseVariable = "RETRYGEN_DRILL_DATABASE"
	redisVariable    = "RETRYGEN_DRILL_REDIS"
)

var rescueSoon = riverqueue.WithRescueAfter(5 * time.Second)

func TestMain(m *testing.M) {
	if queuetest.IsWorker() {
		log.Fatal("worker failed: ", work())
	}
	if database := os.Getenv(migrateVariable); database != "" {
		log.Fatal("the migration was not killed: ", migrate(database))
	}
	m.Run()
	if err := server.stop(); err != nil {
		log.Fatal(err)
	}
}

func work() error {
	pool, err := pgxpool.New(context.Background(), os.Getenv(databaseVariable))
	if err != nil {
		return err
	}
	engine, err := riverqueue.Open(context.Background(), pool, rescueSoon)
	if err != nil {
		return err
	}
	rdb := redis.NewClient(&redis.Options{Addr: os.Getenv(redisVariable)})
	return queuetest.Work(engine, wrap.WithLimiter(redisfreq.New(rdb)), 25, 200*time.Millisecond)
}

func TestThreeWorkersKilledInTurnLoseNothingAndShareALimit(t *testing.T) {
	t.Parallel()
	database, redisAddr := newDatabase(t), redistest.New(t).Addr
	engine := open(t, connect(t, database), rescueSoon)
	drill := queuetest.NewDrill(t, databaseVariable+"="+database, redisVariable+"="+redisAddr)

	var kills []func()
	for i := range 9 {
		if i >= 3 {
			time.Sleep(time.Second + rand.N(time.Second))
			kills[i-3]()
		}
		working, kill := drill.Start()
		working()
		kills = append(kills, kill)
	}
	for _, kill := range kills[6:] {
		kill()
	}
	rdb := redis.NewClient(&redis.Options{Addr: redisAddr})
	defer rdb.Close()
	attempts := drill.Finish(engine, wrap.WithLimiter(redisfreq.New(rdb)))

	// Four seconds touch five windows, and one more allows for attempts that were noted late.
	// With a limit each, the three would send twelve windows' worth.
	const span, windows = 4 * time.Second, 6
	most, first := 0, 0
	for i, at := range attempts {
		for at.Sub(attempts[first]) >= span {
			first++
		}
		most = max(most, i-first+1)
	}
	t.Logf("at most %d attempts in any %v, under a limit of %d a second", most, span, queuetest.Quota)
	assert.Greater(t, len(attempts), 12*queuetest.Quota, "too few attempts to tell")
	assert.LessOrEqual(t, most, windows*queuetest.Quota)
}
