package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/retrygen/retrygen"

// A folder is a place to write files and run commands.
type folder struct {
	t   *testing.T
	dir string
	env []string
}

func newFolder(t *testing.T, env ...string) folder {
	return folder{t, t.TempDir(), append([]string{"GOWORK=off"}, env...)}
}

func checkout(t *testing.T) folder {
	dir, err := filepath.Abs("../..")
	require.NoError(t, err)
	// go test keeps a cached result unless the test itself has looked at what changed.
	for _, name := range []string{"cmd", "contrib", "gen", "runtime"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(dir, name), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	return folder{t: t, dir: dir}
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(f.path(name))
	require.NoError(f.t, err)
	return string(text)
}

func (f folder) write(name, text string) {
	f.t.Helper()
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	require.NoError(f.t, os.WriteFile(f.path(name), []byte(text), 0o644))
}

func (f folder) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.t.Context(), program, args...)
	cmd.Dir = f.dir
	cmd.Env = append(cmd.Environ(), f.env...)
	return cmd
}

// run returns the standard output of a command that has to succeed.
func (f folder) run(program string, args ...string) string {
	f.t.Helper()
	cmd := f.command(program, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(f.t, err, "%v\n%s%s", cmd.Args, output, &stderr)
	return strings.TrimSpace(string(output))
}

// newModule returns a module that takes retrygen straight from the checkout.
func newModule(t *testing.T) folder {
	if testing.Short() {
		t.Skip("builds the command")
	}
	root, module := checkout(t), newFolder(t)
	module.write("go.mod", root.read("go.mod"))
	module.write("go.sum", root.read("go.sum"))
	module.run("go", "mod", "edit", "-module=example.com/user", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+root.dir)
	return module
}

type diagnostic struct {
	line, column int
	message      string
}

var diagnosticLine = regexp.MustCompile(`^(\S+\.go):(\d+):(\d+): (.+)\n$`)

// generate runs retrygen on the whole module, and returns its diagnostics by file.
func (f folder) generate() map[string][]diagnostic {
	f.t.Helper()
	cmd := f.command("go", "tool", "retrygen", "./...")
	output, err := cmd.CombinedOutput()
	found := map[string][]diagnostic{}
	for text := range strings.Lines(string(output)) {
		parts := diagnosticLine.FindStringSubmatch(text)
		require.NotNil(f.t, parts, "%q is no diagnostic:\n%s", text, output)
		file := filepath.ToSlash(parts[1])
		line, _ := strconv.Atoi(parts[2])
		column, _ := strconv.Atoi(parts[3])
		found[file] = append(found[file], diagnostic{line, column, parts[4]})
	}
	require.Equal(f.t, min(len(found), 1), cmd.ProcessState.ExitCode(), "%v\n%s", err, output)
	return found
}

func outputOf(source string) string { return strings.TrimSuffix(source, ".go") + ".retrygen.go" }
