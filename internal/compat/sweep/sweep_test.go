package sweep

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/retrygen/retrygen/gen"
)

var sdks = []string{
	"github.com/Azure/azure-sdk-for-go/sdk/azcore",
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy",
	"github.com/aws/aws-sdk-go-v2/aws",
	"github.com/aws/aws-sdk-go-v2/service/s3",
	"github.com/google/go-github/v93/github",
	"github.com/openai/openai-go/v3",
	"github.com/retrygen/retrygen/internal/compat/petstore",
	"github.com/slack-go/slack",
	"github.com/stripe/stripe-go/v85",
	"google.golang.org/api/googleapi",
	"google.golang.org/api/tasks/v1",
	"google.golang.org/grpc",
	"google.golang.org/grpc/health/grpc_health_v1",
}

var (
	goFlags    = os.Getenv("GOFLAGS")
	markAdvice = regexp.MustCompile(`write (//\w+:for=\w+ off) above the (?:interface|type)`)
)

// follow does what a diagnostic advises, and reports false if it knows no such advice.
func (sub *subject) follow(message string) bool {
	if match := markAdvice.FindStringSubmatch(message); match != nil {
		if !slices.Contains(sub.directives, match[1]) {
			sub.directives = append(sub.directives, match[1])
		}
		return true
	}
	if strings.Contains(message, "governs no method") {
		sub.directives = nil
		return true
	}
	if strings.Contains(message, "declare the methods you need") {
		sub.embedded = ""
		return true
	}
	return false
}

// scratchModule returns a module with the parent's name and dependencies.
func scratchModule(t *testing.T) string {
	dir := t.TempDir()
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "petstore"), os.DirFS("../petstore")))
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join("..", name))
		require.NoError(t, err)
		write(t, filepath.Join(dir, name), strings.ReplaceAll(string(data), "=> ../..", fmt.Sprintf("=> %q", root)))
	}
	return dir
}

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) { return i[path], nil }

// typeCheck finds what the compiler would, without the minutes that it takes to
// emit code for thousands of methods.
func typeCheck(t *testing.T, dir string, outputs []gen.File) {
	var (
		fset  = token.NewFileSet()
		pairs [][]*ast.File
		paths []string
	)
	for _, output := range outputs {
		generated, err := parser.ParseFile(fset, output.Path, output.New, 0)
		require.NoError(t, err)
		source, err := parser.ParseFile(fset, filepath.Join(dir, filepath.Dir(output.Path), "swept.go"), nil, 0)
		require.NoError(t, err)
		pairs = append(pairs, []*ast.File{source, generated})
		for _, spec := range slices.Concat(source.Imports, generated.Imports) {
			path, _ := strconv.Unquote(spec.Path.Value)
			if !slices.Contains(sdks, path) {
				require.NotContains(t, strings.Split(path, "/"), "internal", "the go command would refuse this import")
			}
			paths = append(paths, path)
		}
	}
	imports := importer{}
	for _, pkg := range load(t, dir, paths) {
		imports[pkg.PkgPath] = pkg.Types
	}
	for _, files := range pairs {
		_, err := (&types.Config{Importer: imports}).Check("swept", fset, files, nil)
		require.NoError(t, err)
	}
}

func load(t *testing.T, dir string, paths []string) []*packages.Package {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	require.NoError(t, err)
	require.Zero(t, packages.PrintErrors(loaded))
	return loaded
}

func TestEveryClientInterfaceCanBeWrapped(t *testing.T) {
	t.Setenv("GOFLAGS", goFlags)
	dir := scratchModule(t)
	loaded := load(t, dir, sdks)
	require.Len(t, loaded, len(sdks))
	sources := map[string]*source{}
	for i, pkg := range loaded {
		s := newSource(pkg.Types)
		require.NotEmpty(t, s.subjects, pkg.PkgPath)
		sources[filepath.Join("swept", fmt.Sprint(pkg.Name, i), "swept.go")] = s
	}

	advised := map[*subject]bool{}
	for round := 1; ; round++ {
		owners := map[string]map[int]*subject{}
		for path, s := range sources {
			var text string
			text, owners[path] = s.text()
			write(t, filepath.Join(dir, path), text)
		}
		result, err := gen.Generate(t.Context(), gen.Config{Dir: dir, Patterns: []string{"./swept/..."}})
		require.NoError(t, err)
		if len(result.Diagnostics) == 0 {
			annotated := 0
			for _, s := range sources {
				if slices.ContainsFunc(s.subjects, func(sub *subject) bool { return sub.directives != nil }) {
					annotated++
				}
			}
			require.Len(t, result.Files, annotated)
			typeCheck(t, dir, result.Files)
			break
		}
		require.Less(t, round, 3, "the advice was followed in vain: %v", result.Diagnostics)
		for _, d := range result.Diagnostics {
			sub := owners[d.Position.Filename][d.Position.Line]
			require.True(t, sub != nil && sub.follow(d.Message), "no advice to follow: %v", d)
			advised[sub] = true
		}
	}

	var interfaces, methods, left int
	for _, s := range sources {
		interfaces, left = interfaces+len(s.subjects), left+s.left
		for _, sub := range s.subjects {
			methods += len(sub.methods)
		}
	}
	t.Logf("%d interfaces with %d methods; %d needed advice; %d methods cannot be spelled outside their SDK", interfaces, methods, len(advised), left)
}
