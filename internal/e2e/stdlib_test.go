package e2e

import (
	"cmp"
	"fmt"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// The second set of lines asks for more than many methods can do.
var sweepLines = map[string][]string{
	"plain":     {"//retry:max=2", "//freq:limit=10/1s"},
	"demanding": {"//retry:max=2 async timeout=1s", "//freq:inflight=4 wait"},
}

func TestEveryInterfaceOfTheStandardLibrary(t *testing.T) {
	module := newModule(t)
	interfaces := slices.DeleteFunc(standardTypes(t), func(name *types.TypeName) bool { return !types.IsInterface(name.Type()) })
	require.Greater(t, len(interfaces), 150)
	all := map[string]*embedding{}
	for set, lines := range sweepLines {
		for i, name := range interfaces {
			all[fmt.Sprintf("%s/i%d.go", set, i)] = &embedding{name: fmt.Sprint(name.Name(), i), of: name, lines: slices.Clone(lines)}
		}
	}

	for round := 1; ; round++ {
		for file, e := range all {
			module.write(file, e.source())
		}
		found := module.generate()
		if len(found) == 0 {
			break
		}
		require.Less(t, round, 4, "the advice was followed, and there is more: %v", found)
		for file, diagnostics := range found {
			for _, d := range diagnostics {
				require.True(t, all[file].follow(d.message), "no rule explains this, or it gives no advice:\n%s\n%s", d.message, all[file].source())
			}
		}
	}
	module.run("go", "vet", "./...")

	counts := map[string]int{}
	for file, e := range all {
		if e.lines != nil {
			assert.Contains(t, module.read(outputOf(file)), "func New"+e.name+"Wrapper")
		}
		set, _, _ := strings.Cut(file, "/")
		advice := strings.Join(slices.Compact(slices.Sorted(slices.Values(e.followed))), ", ")
		counts[set+" lines; advice taken: "+cmp.Or(advice, "none")]++
	}
	t.Logf("%d interfaces", len(interfaces))
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d compile with %s", counts[outcome], outcome)
	}
}

// standardTypes lists the public interfaces and structs.
func standardTypes(t *testing.T) (names []*types.TypeName) {
	std, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "std")
	require.NoError(t, err)
	private := regexp.MustCompile(`(^|/)(internal|vendor)(/|$)`)
	for _, pkg := range std {
		require.Empty(t, pkg.Errors)
		for _, name := range pkg.Types.Scope().Names() {
			object, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName)
			if !ok || !object.Exported() || private.MatchString(pkg.PkgPath) {
				continue
			}
			switch object.Type().Underlying().(type) {
			case *types.Interface, *types.Struct:
				names = append(names, object)
			}
		}
	}
	return names
}

// An embedding is a user's interface around one of the standard library.
type embedding struct {
	name     string
	of       *types.TypeName
	lines    []string
	declared bool     // it lists the exported methods instead of embedding them
	followed []string // the rules whose advice it took
}

func (e *embedding) iface() *types.Interface { return e.of.Type().Underlying().(*types.Interface) }

func (e *embedding) source() string {
	var imports []string
	qualify := func(pkg *types.Package) string {
		imports = append(imports, fmt.Sprintf("import %q\n", pkg.Path()))
		return pkg.Name()
	}
	var body strings.Builder
	if e.declared {
		for method := range e.iface().Methods() {
			if method.Exported() {
				fmt.Fprintf(&body, "\t%s%s\n", method.Name(), strings.TrimPrefix(types.TypeString(method.Type(), qualify), "func"))
			}
		}
	} else {
		fmt.Fprintf(&body, "\t%s\n", types.TypeString(e.of.Type(), qualify))
	}
	slices.Sort(imports)
	return fmt.Sprintf("package sweep\n\n%s\n%s\ntype %s interface {\n%s}\n",
		strings.Join(slices.Compact(imports), ""), strings.Join(e.lines, "\n"), e.name, &body)
}

var lineAdvice = regexp.MustCompile(`write (//\w+:for=(\w+) (\S+)) above the type`)

// follow does what a diagnostic says, provided that the rule it cites applies.
func (e *embedding) follow(message string) bool {
	methods := slices.Collect(e.iface().Methods())
	rule := ""
	switch advice := lineAdvice.FindStringSubmatch(message); {
	case advice != nil:
		line, name, word := advice[1], advice[2], advice[3]
		e.lines = append(e.lines, line)
		rule = ruleAgainst(word, methods[slices.IndexFunc(methods, func(m *types.Func) bool { return m.Name() == name })].Signature())
	case strings.Contains(message, "declare the methods you need") && slices.ContainsFunc(methods, unexported):
		e.declared, rule = true, "an unexported method"
	case strings.Contains(message, "governs no method") && !slices.ContainsFunc(exportedMethods(e.of), fails):
		e.lines, rule = nil, "no method that can fail"
	case strings.Contains(message, "an interface of methods only") && !e.iface().IsMethodSet():
		e.declared, rule = true, "a type constraint"
	}
	e.followed = append(e.followed, rule)
	return rule != ""
}

func unexported(method *types.Func) bool { return !method.Exported() }

func fails(method *types.Func) bool {
	results := method.Signature().Results()
	return results.Len() > 0 && results.At(results.Len()-1).Type().String() == "error"
}

// ruleAgainst returns the rule by which a method needs this word, if there is one.
func ruleAgainst(word string, method *types.Signature) string {
	params, results := method.Params().String(), method.Results().String()
	hasContext := strings.Contains(params, "context.Context") || strings.Contains(params, "*net/http.Request")
	switch fails := strings.HasSuffix(results, "error)"); {
	case word == "off" && hasContext && !fails:
		return "a context but no error"
	case word == "timeout=off" && fails && !hasContext:
		return "a timeout but no context"
	case word == "timeout=off" && fails && slices.ContainsFunc(slices.Collect(method.Results().Variables()), mayStream):
		return "a timeout on a stream"
	}
	return ""
}

func mayStream(result *types.Var) bool {
	switch t := result.Type(); t.Underlying().(type) {
	case *types.Chan, *types.Signature:
		return true
	default:
		methods := types.NewMethodSet(t)
		return t.String() != "io.ReadCloser" && (methods.Lookup(nil, "Close") != nil || methods.Lookup(nil, "Read") != nil)
	}
}
