//go:build unix

package riverqueue_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
)

var errNoPostgres = errors.New("PostgreSQL is not installed under /usr/lib/postgresql")

// postgres is the throw-away server that the tests share. It listens only on a socket in its
// own directory, and starts when a test first needs it.
type postgres struct {
	once      sync.Once
	err       error
	bin, dir  string
	owner     *syscall.Credential
	databases atomic.Int32
}

var server postgres

func (p *postgres) start() error {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl")
	if len(found) == 0 {
		return errNoPostgres
	}
	p.bin = filepath.Dir(found[len(found)-1])
	var err error
	if p.dir, err = os.MkdirTemp("", "riverqueue"); err != nil {
		return err
	}
	if os.Geteuid() == 0 { // as which it refuses to run
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(p.dir, uid, gid); err != nil {
			return err
		}
	}
	if err := p.run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C", "data"); err != nil {
		return err
	}
	return p.run("pg_ctl", "start", "--pgdata=data", "--log=log", "-o", "-c listen_addresses= -c fsync=off -c max_connections=200 -k "+p.dir)
}

func (p *postgres) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

func (p *postgres) stop() error {
	if p.dir == "" {
		return nil
	}
	return errors.Join(p.run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate"), os.RemoveAll(p.dir))
}

// newDatabase returns the connection string of an empty database.
func newDatabase(t testing.TB) string {
	if testing.Short() {
		t.Skip("needs PostgreSQL")
	}
	server.once.Do(func() { server.err = server.start() })
	if errors.Is(server.err, errNoPostgres) {
		t.Skip(server.err)
	}
	require.NoError(t, server.err)

	prefix, name := "host="+server.dir+" user=test dbname=", fmt.Sprint("test", server.databases.Add(1))
	conn, err := pgx.Connect(t.Context(), prefix+"postgres")
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	return prefix + name
}

func connect(t testing.TB, database string) *pgxpool.Pool {
	pool, err := pgxpool.New(context.WithoutCancel(t.Context()), database)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// behindPgBouncer returns the connection string of the database through a PgBouncer in
// transaction mode, which has only one connection to share among its clients.
func behindPgBouncer(t *testing.T, database string) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		t.Skip("pgbouncer is not installed")
	}
	// It listens only on a socket beside the server's, and the port is just part of that name.
	port := 6000 + server.databases.Add(1)
	settings := filepath.Join(server.dir, fmt.Sprint(port, ".ini"))
	require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, `
[databases]
pooled = %s
[pgbouncer]
unix_socket_dir = %s
listen_port = %d
auth_type = any
pool_mode = transaction
default_pool_size = 1
`, database, server.dir, port), 0o644))
	cmd := exec.Command(program, settings)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: server.owner}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})

	pooled := fmt.Sprintf("host=%s port=%d user=test dbname=pooled default_query_exec_mode=exec", server.dir, port)
	await(t, connect(t, pooled), `SELECT true`)
	return pooled
}

func execute(t testing.TB, pool *pgxpool.Pool, sql string) {
	_, err := pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

// await waits for a query to return true.
func await(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	require.Eventually(t, func() (holds bool) {
		return pool.QueryRow(t.Context(), sql).Scan(&holds) == nil && holds
	}, time.Minute, 20*time.Millisecond, sql)
}
