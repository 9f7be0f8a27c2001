// Package installenv lets a test install retrygen as the manual says to.
package installenv

import (
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// New returns the environment of a new user. RETRYGEN is a git repository that holds
// the checkout's files as they are now. The module cache is the test's own, filled
// from the real one where it can be. Without git or sh, the test is skipped.
func New(t *testing.T, checkout string) []string {
	for _, program := range []string{"git", "sh"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	repository := t.TempDir()
	// One tree and one date always give one version, which the build cache knows again.
	env := []string{"GOWORK=off", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z"}
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = repository, append(os.Environ(), env...), t.Output()
		output, err := cmd.Output()
		require.NoError(t, err, cmd.Args)
		return strings.TrimSpace(string(output))
	}
	run("git", "-c", "init.defaultBranch=main", "init")
	run("git", "--work-tree", checkout, "add", "--all")
	run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Working tree")

	downloads := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(run("go", "env", "GOMODCACHE")), "cache/download")}
	return append(env,
		"RETRYGEN="+filepath.ToSlash(repository),
		"GOMODCACHE="+t.TempDir(),
		"GOFLAGS=-modcacherw -trimpath",
		"GOPROXY="+downloads.String()+","+run("go", "env", "GOPROXY"),
		"GOSUMDB=off",
		"GIT_ALLOW_PROTOCOL=file",
	)
}
