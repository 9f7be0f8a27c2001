// Package guide follows docs/guide.md as a reader would.
package guide

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/e2e/installenv"
	"github.com/retrygen/retrygen/internal/redistest"
)

var (
	// A step is a block, and the file that the sentence before it ends with, if any.
	step     = regexp.MustCompile("(?ms)(?:`([\\w.]+)`:\n\n)?^```(\\w*)\n(.*?)^```")
	export   = regexp.MustCompile(`(?m)^export .*\n`)
	positive = regexp.MustCompile(`\b[1-9]\d*\b`)
)

func TestGuide(t *testing.T) {
	if testing.Short() {
		t.Skip("installs the command")
	}
	checkout, err := filepath.Abs("../../..")
	require.NoError(t, err)
	page, err := os.ReadFile(filepath.Join(checkout, "docs/guide.md"))
	require.NoError(t, err)
	// go test keeps a cached result unless the test itself has looked at what changed.
	for _, name := range []string{"cmd", "gen", "runtime"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(checkout, name), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	env := append(installenv.New(t, checkout), "REDIS="+redistest.Addr(t))
	t.Chdir(t.TempDir())

	var exports, output string
	checked := 0
	for _, s := range step.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r\n", "\n"), -1) {
		switch file, language, text := s[1], s[2], s[3]; language {
		case "go":
			require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
		case "diff":
			patch(t, file, text)
		case "sh":
			output = run(t, env, exports+text)
			exports += strings.Join(export.FindAllString(text, -1), "")
		case "text":
			checked++
			t.Log(output)
			assert.Equal(t, positive.ReplaceAllString(text, "some"), positive.ReplaceAllString(output, "some"), "output %d", checked)
		default:
			t.Fatalf("the test cannot follow a block of %q:\n%s", language, text)
		}
	}
	assert.Equal(t, strings.Count(string(page), "go run ."), checked, "each run shows its output")
	assert.Empty(t, run(t, env, exports+"go vet; gofmt -l ."))
}

func run(t *testing.T, env []string, script string) string {
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", script, output, &stderr)
	return string(output)
}

// patch applies a diff of one hunk, which has no header.
func patch(t *testing.T, file, diff string) {
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		if line == "\n" { // an editor has trimmed it
			line = " \n"
		}
		if line[0] != '+' {
			before.WriteString(line[1:])
		}
		if line[0] != '-' {
			after.WriteString(line[1:])
		}
	}
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(text), before.String()), "places in %s for\n%s", file, diff)
	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(text), before.String(), after.String(), 1)), 0o644))
}
