package main

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/internal/standin"
)

// The test starts itself as the program, with this in the environment.
const asProgram = "LLM_TEST_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// A process is a running copy of the program.
type process struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output strings.Builder
	want   []string
}

func start(ctx context.Context, t *testing.T, args ...string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{cmd: exec.CommandContext(ctx, self, args...)}
	p.cmd.Env = []string{asProgram + "=1", "ANTHROPIC_API_KEY=stand-in"}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, os.Stderr
	p.input, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	return p
}

func (p *process) prompt(model string, times int) {
	for range times {
		fmt.Fprintf(p.input, "%s say number %d\n", model, len(p.want))
		p.want = append(p.want, fmt.Sprintf("%s say number %d: SAY NUMBER %[2]d\n", model, len(p.want)))
	}
}

func TestTwoProcessesShareOneAccount(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Redis and two processes")
	}
	// The terse model runs out of requests, as it gets 54 and has 50 at first. The wordy one
	// runs out of tokens, as it gets 21 requests for 4,096 and has 80,000.
	// No header reports the terse model's tokens, so only settling can give them back.
	terse, wordy := newModel(100, nil), newModel(4096, standin.Anthropic("output-tokens"))
	v := &vendor{models: map[string]model{"terse": terse, "wordy": wordy}, flow: make(chan struct{})}
	server := httptest.NewServer(v)
	defer server.Close()
	// The work takes a few seconds. If the terse model's 54 reservations were not
	// settled, the quota would not have room for them within a minute.
	ctx, cancel := context.WithTimeout(t.Context(), 55*time.Second)
	defer cancel()
	args := []string{"-url", server.URL, "-redis", redistest.New(t).Addr}
	first, second := start(ctx, t, args...), start(ctx, t, args...)
	awaitStreams := func(n int) {
		require.Eventually(t, func() bool { return v.streams(0) >= n }, 30*time.Second, 10*time.Millisecond, "%d streams", n)
	}

	first.prompt("terse", 6)
	first.prompt("wordy", 6)
	awaitStreams(12)
	second.prompt("terse", 27)
	second.prompt("wordy", 10)
	awaitStreams(20)
	assert.Never(t, func() bool { return v.streams(0) > 20 }, 500*time.Millisecond, 10*time.Millisecond)
	first.prompt("terse", 21)
	first.prompt("wordy", 5)
	close(v.flow)

	for _, p := range []*process{first, second} {
		require.NoError(t, p.input.Close())
		assert.NoError(t, p.cmd.Wait())
		assert.ElementsMatch(t, p.want, slices.Collect(strings.Lines(p.output.String())))
	}
	assert.Equal(t, 20, v.streams(0), "the most streams that were open at once")
	for name, m := range v.models {
		requests, tokens := m.requests.Counts(), m.tokens.Counts()
		t.Logf("%s: %d replies, %d tokens, %d throttled", name, tokens.Accepted, tokens.Spent, requests.Throttled+tokens.Throttled)
		assert.Zero(t, requests.Throttled, "%s: refused for requests", name)
		assert.Zero(t, tokens.Throttled, "%s: refused for tokens", name)
	}
}
