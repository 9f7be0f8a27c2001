package redistest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	clusterNodes = 3
	clusterSlots = 16384
)

var clusterArgs = []string{"--cluster-enabled", "yes", "--repl-diskless-sync-delay", "0"}

// Cluster is a Redis Cluster of three masters that split the slots evenly.
type Cluster struct {
	Nodes []*Server
}

// StartCluster runs a cluster and returns once every node serves, which takes
// a few seconds. The caller must Close it.
func StartCluster() (*Cluster, error) {
	c := &Cluster{}
	if err := c.form(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) form() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for range clusterNodes {
		node, err := Start(clusterArgs...)
		if err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, node)
	}
	for i := range c.Nodes {
		if err := c.join(ctx, i); err != nil {
			return err
		}
	}
	for _, node := range c.Nodes {
		if err := awaitSlots(ctx, node); err != nil {
			return fmt.Errorf("the cluster did not form: %w", err)
		}
	}
	return nil
}

// join gives node i its slots and introduces it to the nodes before it.
func (c *Cluster) join(ctx context.Context, i int) error {
	rdb := c.Nodes[i].client()
	defer rdb.Close()
	_, err := rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.Do(ctx, "cluster", "set-config-epoch", i+1)
		pipe.ClusterAddSlotsRange(ctx, i*clusterSlots/clusterNodes, (i+1)*clusterSlots/clusterNodes-1)
		for _, other := range c.Nodes[:i] {
			host, port, err := net.SplitHostPort(other.Addr)
			if err != nil {
				return err
			}
			pipe.Do(ctx, "cluster", "meet", host, port, other.busPort)
		}
		return nil
	})
	return err
}

func awaitSlots(ctx context.Context, node *Server) error {
	rdb := node.client()
	defer rdb.Close()
	return await(ctx, func() bool { return strings.Contains(rdb.ClusterInfo(ctx).Val(), "cluster_state:ok") })
}

// Addrs lists the nodes' addresses.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		addrs[i] = node.Addr
	}
	return addrs
}

// Close stops every node for good.
func (c *Cluster) Close() error {
	var err error
	for _, node := range c.Nodes {
		err = errors.Join(err, node.Close())
	}
	return err
}

// SetNodeTimeout sets how long the nodes wait before they take a silent one for dead.
func (c *Cluster) SetNodeTimeout(ctx context.Context, timeout time.Duration) (err error) {
	for _, node := range c.Nodes {
		rdb := node.client()
		err = errors.Join(err, rdb.ConfigSet(ctx, "cluster-node-timeout", fmt.Sprint(timeout.Milliseconds())).Err(), rdb.Close())
	}
	return err
}

// AddReplica gives node i a replica, and returns once that could take over.
func (c *Cluster) AddReplica(ctx context.Context, i int) (*Server, error) {
	replica, err := Start(clusterArgs...)
	if err != nil {
		return nil, err
	}
	c.Nodes = append(c.Nodes, replica)
	master, rdb := c.Nodes[i].client(), replica.client()
	defer master.Close()
	defer rdb.Close()
	host, port, _ := net.SplitHostPort(replica.Addr)
	id, err := master.ClusterMyID(ctx).Result()
	if err := errors.Join(err, master.Do(ctx, "cluster", "meet", host, port, replica.busPort).Err()); err != nil {
		return nil, err
	}
	err = await(ctx, func() bool { return rdb.ClusterReplicate(ctx, id).Err() == nil })
	for _, node := range c.Nodes {
		other := node.client()
		err = errors.Join(err, await(ctx, func() bool { return strings.Contains(other.ClusterNodes(ctx).Val(), "slave "+id) }), other.Close())
	}
	return replica, errors.Join(err, await(ctx, func() bool { return isInSync(ctx, rdb) }))
}
