package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/retrygen/retrygen/examples/yunxin/standin"
)

func crashScene(ctx context.Context, out io.Writer) error {
	var mended atomic.Bool
	server, endpoints, err := serve(standin.Config{Fault: func(standin.Request) standin.Fault {
		if mended.Load() {
			return standin.None
		}
		return standin.BadGatewayAfter
	}})
	if err != nil {
		return err
	}
	defer endpoints.Close()
	dir, err := os.MkdirTemp("", "retrygen-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	env := []string{endpointVar + "=" + endpoints.Live, queueVar + "=" + filepath.Join(dir, "calls.db")}

	fmt.Fprint(out, "\n4. A crash: one durable send, and two real processes\n",
		"   //retry:durable=yunxin.SendMessage\n\n")
	if err := runWorker(ctx, out, append(env, sendVar+"=hello"), retryScheduled); err != nil {
		return err
	}
	mended.Store(true)
	if err := runWorker(ctx, out, env, ""); err != nil {
		return err
	}
	fmt.Fprintf(out, "   %-16sgot %d requests and stored %d message\n", "the server", len(server.Requests()), len(server.Messages()))
	return nil
}

// runWorker relays the lines of a new worker process, and kills it once it has
// said its last words, unless those are empty.
func runWorker(ctx context.Context, out io.Writer, env []string, lastWords string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	say := func(line any) { fmt.Fprintf(out, "   process %-8d%v\n", cmd.Process.Pid, line) }
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if say(lines.Text()); lines.Text() == lastWords {
			if err := cmd.Process.Kill(); err != nil {
				return errors.Join(err, cmd.Wait())
			}
			_ = cmd.Wait() // it reports the kill
			say("KILLED")
			return nil
		}
	}
	return cmd.Wait()
}
