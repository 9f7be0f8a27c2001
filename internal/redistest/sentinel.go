package redistest

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// MasterName is what a [Sentinel] calls its master.
const MasterName = "main"

// A Sentinel is a master, its replica, and one sentinel that promotes the replica half a
// second after the master has gone.
type Sentinel struct {
	Master, Replica, Watcher *Server
}

// StartSentinel returns once the replica could take over. The caller must Close the result.
func StartSentinel() (*Sentinel, error) {
	s := &Sentinel{}
	if err := s.form(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sentinel) form() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if s.Master, err = Start("--repl-diskless-sync-delay", "0"); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(s.Master.Addr)
	if s.Replica, err = Start("--replicaof", host, port); err != nil {
		return err
	}
	replica := s.Replica.client()
	defer replica.Close()
	if err := await(ctx, func() bool { return isInSync(ctx, replica) }); err != nil {
		return err
	}
	s.Watcher, err = start("sentinel monitor "+MasterName+" "+host+" "+port+" 1\n"+
		"sentinel down-after-milliseconds "+MasterName+" 500\nsentinel failover-timeout "+MasterName+" 3000\n", nil)
	if err != nil {
		return err
	}
	watcher := redis.NewSentinelClient(&redis.Options{Addr: s.Watcher.Addr})
	defer watcher.Close()
	return await(ctx, func() bool {
		replicas := watcher.Replicas(ctx, MasterName).Val()
		return len(replicas) > 0 && replicas[0]["master-link-status"] == "ok"
	})
}

// Close stops all three for good.
func (s *Sentinel) Close() (err error) {
	for _, server := range []*Server{s.Watcher, s.Replica, s.Master} {
		if server != nil {
			err = errors.Join(err, server.Close())
		}
	}
	return err
}

func (s *Server) client() *redis.Client { return redis.NewClient(&redis.Options{Addr: s.Addr}) }

func isInSync(ctx context.Context, replica *redis.Client) bool {
	return strings.Contains(replica.Info(ctx, "replication").Val(), "master_link_status:up")
}

func await(ctx context.Context, condition func() bool) error {
	for !condition() && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	return ctx.Err()
}
