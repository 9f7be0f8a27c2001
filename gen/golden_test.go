package gen_test

import (
	"flag"
	"go/format"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/gen"
)

var update = flag.Bool("update", false, "rewrite the expected files in testdata/golden")

const (
	goldenDir       = "../testdata/golden"
	diagnosticsFile = "diagnostics.txt"
)

// TestGolden holds each folder of testdata/golden to its generated files, or to its
// diagnostics.txt, and then compiles and vets what was generated.
func TestGolden(t *testing.T) {
	result, err := gen.Generate(t.Context(), gen.Config{Dir: goldenDir, Patterns: []string{"./..."}})
	require.NoError(t, err)
	assert.Empty(t, result.Notices)

	got := map[string]string{}
	for _, file := range result.Files {
		if file.New != nil {
			got[filepath.ToSlash(file.Path)] = string(file.New)
		}
	}
	for _, d := range result.Diagnostics {
		text := strings.ReplaceAll(d.String(), string(filepath.Separator), "/")
		got[caseOf(text)+"/"+diagnosticsFile] += text + "\n"
	}
	// This keeps -update from approving of a good case that is refused, or the reverse.
	cases, err := os.ReadDir(goldenDir)
	require.NoError(t, err)
	for _, c := range cases {
		diagnostics := got[c.Name()+"/"+diagnosticsFile]
		require.Equal(t, strings.HasPrefix(c.Name(), "bad-"), diagnostics != "", "only a bad- case has diagnostics; %s has %q", c.Name(), diagnostics)
	}
	if *update {
		rewrite(t, got)
	}
	want := expected(t)
	require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))

	var compiled []string
	for path, content := range got {
		t.Run(path, func(t *testing.T) {
			assert.Equal(t, want[path], content, "if this is meant, run go test ./gen -update")
			if filepath.Ext(path) == ".go" {
				formatted, err := format.Source([]byte(content))
				require.NoError(t, err)
				assert.Equal(t, string(formatted), content, "gofmt would change it")
				compiled = append(compiled, "./"+filepath.Dir(path))
			}
		})
	}
	vet := exec.CommandContext(t.Context(), "go", append([]string{"vet"}, compiled...)...)
	vet.Dir = goldenDir
	out, err := vet.CombinedOutput()
	assert.NoError(t, err, "%s", out)
}

func caseOf(path string) string {
	name, _, _ := strings.Cut(path, "/")
	return name
}

// expected reads the outputs and diagnostics that are checked in.
func expected(t *testing.T) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(goldenDir), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.Contains(path, ".retrygen") && filepath.Base(path) != diagnosticsFile {
			return err
		}
		content, err := os.ReadFile(filepath.Join(goldenDir, path))
		files[path] = string(content)
		return err
	}))
	return files
}

func rewrite(t *testing.T, files map[string]string) {
	for path := range expected(t) {
		require.NoError(t, os.Remove(filepath.Join(goldenDir, path)))
	}
	for path, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(goldenDir, path), []byte(content), 0o666))
	}
}
