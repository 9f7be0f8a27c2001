//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// failAfter only bounds a test that is failing.
const failAfter = 2 * time.Minute

// A browser is one tab of a headless Chromium, driven over the DevTools protocol's pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
}

type object = map[string]any

func newBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	commandsIn, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, repliesOut, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 { // as which it refuses to start otherwise
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{commandsIn, repliesOut}, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	_, _ = commandsIn.Close(), repliesOut.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // with its helpers, which write to the profile
		_, _, _ = cmd.Wait(), commands.Close(), replies.Close()
	})

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	tab := b.must("Target.createTarget", object{"url": "about:blank"})
	b.session = b.must("Target.attachToTarget", object{"targetId": tab["targetId"], "flatten": true})["sessionId"].(string)
	return b
}

// send returns a command's result, or else what the browser had against it.
func (b *browser) send(method string, params object) (result, refusal object) {
	b.lastID++
	command, err := json.Marshal(object{"id": b.lastID, "sessionId": b.session, "method": method, "params": params})
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	require.NoError(b.t, err)
	for {
		message, err := b.replies.ReadBytes(0)
		require.NoError(b.t, err)
		var reply struct {
			ID            int
			Result, Error object
		}
		require.NoError(b.t, json.Unmarshal(message[:len(message)-1], &reply))
		if reply.ID == b.lastID {
			return reply.Result, reply.Error
		}
	}
}

func (b *browser) must(method string, params object) object {
	result, refusal := b.send(method, params)
	require.Nil(b.t, refusal, method)
	return result
}

// await evaluates JavaScript until it gives a string that is not empty, across page loads.
func (b *browser) await(expression string) string {
	b.t.Helper()
	for deadline := time.Now().Add(failAfter); ; time.Sleep(50 * time.Millisecond) {
		reply, _ := b.send("Runtime.evaluate", object{"expression": expression})
		result, _ := reply["result"].(object)
		if value, _ := result["value"].(string); value != "" {
			return value
		}
		require.True(b.t, time.Now().Before(deadline), "%s gave %v", expression, reply)
	}
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.await(`document.querySelector("` + selector + `").click(), "clicked"`)
}

// show gives the tab a width, and a "light" or "dark" scheme.
func (b *browser) show(width int, scheme string) {
	b.must("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 600, "deviceScaleFactor": 1, "mobile": false})
	b.must("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}
