//go:build unix

package soak

import (
	"bytes"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// buildWorker builds this package's test at a commit. So a worker's arguments, its events
// and the rules of service must stay as they were at the release that "make soak" names.
func buildWorker(t *testing.T, commit string) (program string) {
	tree := t.TempDir()
	run := func(dir, name string, args ...string) {
		cmd := exec.Command(name, args...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", cmd, output)
	}
	run("../..", "git", "archive", "--output", filepath.Join(tree, "tree.tar"), commit)
	run(tree, "tar", "-xf", "tree.tar")
	run(tree, "go", "test", "-c", "-race", "-trimpath", "-o", "worker", "./internal/soak")
	return filepath.Join(tree, "worker")
}

// A process is a running worker.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.Closer
	stderr bytes.Buffer
	ended  chan struct{}
	err    error
}

func start(t *testing.T, l *ledger, steady bool, program string, args ...string) *process {
	p := &process{t: t, cmd: exec.Command(program, append([]string{workerCommand}, args...)...), ended: make(chan struct{})}
	p.cmd.Stderr = &p.stderr
	stdout, err := p.cmd.StdoutPipe()
	require.NoError(t, err)
	p.stdin, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	t.Cleanup(p.kill)

	go func() {
		defer close(p.ended)
		for events := json.NewDecoder(stdout); events.More(); {
			var e event
			if !assert.NoError(t, events.Decode(&e)) {
				break
			}
			l.record(p.cmd.Process.Pid, steady, e)
		}
		p.err = p.cmd.Wait()
		assert.Empty(t, p.stderr.String(), "a worker failed, panicked or raced")
	}()
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// stall stops the process for a while, as a busy machine may.
func (p *process) stall(d time.Duration) {
	require.NoError(p.t, p.cmd.Process.Signal(syscall.SIGSTOP))
	time.Sleep(d)
	require.NoError(p.t, p.cmd.Process.Signal(syscall.SIGCONT))
}

// finish stops the load, and waits for the worker to empty its queue and end.
func (p *process) finish() {
	assert.NoError(p.t, p.stdin.Close())
	defer time.AfterFunc(2*timeLimit, p.kill).Stop()
	<-p.ended
	assert.NoError(p.t, p.err)
}
