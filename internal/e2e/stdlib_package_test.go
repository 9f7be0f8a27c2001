package e2e

import (
	"fmt"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// One package has an alias of every interface and struct, and two lines to cover them.
func TestEveryTypeOfTheStandardLibraryUnderPackageLines(t *testing.T) {
	module, aliased := newModule(t), map[string]*types.TypeName{}
	for i, name := range standardTypes(t) {
		alias := fmt.Sprint(name.Name(), "_", i)
		aliased[alias] = name
		module.write(sourceOf(alias), aliasSource(alias, name))
	}
	lines := map[string]bool{}
	generate := func() map[string][]diagnostic {
		module.write("all/doc.go", "//retry:for=*.* max=2\n//freq:for=*.* limit=10/1s\n"+strings.Join(slices.Sorted(maps.Keys(lines)), "")+"package all\n")
		return module.generate()
	}

	advice, sealed := regexp.MustCompile(`write (//\w+:for=(\w+)\.(\w+) off) above the package clause`), map[string]bool{}
	for file, diagnostics := range generate() {
		alias := strings.TrimSuffix(strings.TrimPrefix(file, "all/t"), "_.go")
		for _, d := range diagnostics {
			if found := advice.FindStringSubmatch(d.message); found != nil {
				method, _, _ := types.LookupFieldOrMethod(aliased[alias].Type(), true, nil, found[3])
				sig := method.Type().(*types.Signature)
				require.True(t, ruleAgainst("off", sig) != "" || namesPrivateType.MatchString(sig.String()), "no rule explains %s", d.message)
				lines[found[1]+"\n"] = true
				continue
			}
			require.Contains(t, d.message, "declare the methods you need")
			require.True(t, types.IsInterface(aliased[alias].Type()), d.message)
			lines["//retry:for="+alias+".* off\n"], lines["//freq:for="+alias+".* off\n"], sealed[alias] = true, true, true
		}
	}
	require.Empty(t, generate(), "the advice was followed")
	module.run("go", "vet", "./...")

	wrapped := map[bool]int{}
	for alias, name := range aliased {
		output := outputOf(sourceOf(alias))
		methods := slices.DeleteFunc(exportedMethods(name), func(m *types.Func) bool { return lines["//retry:for="+alias+"."+m.Name()+" off\n"] })
		if sealed[alias] || !slices.ContainsFunc(methods, fails) {
			assert.NoFileExists(t, module.path(output))
			continue
		}
		wrapped[types.IsInterface(name.Type())]++
		source := module.read(output)
		for _, method := range methods {
			if !namesPrivateType.MatchString(method.Type().String()) {
				assert.Contains(t, source, ") "+method.Name()+"(", alias)
			}
		}
		assert.NotRegexp(t, `\barg\d`, source)
	}
	assert.Greater(t, wrapped[false], 150)
	t.Logf("%d structs and %d interfaces are wrapped, with %d more lines", wrapped[false], wrapped[true], len(lines))
}

var namesPrivateType = regexp.MustCompile(`\w\.[a-z]|\binternal/`)

// sourceOf keeps a name such as Linux or Test from becoming a build constraint.
func sourceOf(alias string) string { return "all/t" + alias + "_.go" }

func aliasSource(alias string, name *types.TypeName) string {
	imports := map[string]bool{}
	qualify := func(pkg *types.Package) string {
		imports[fmt.Sprintf("import %q\n", pkg.Path())] = true
		return pkg.Name()
	}
	target := qualify(name.Pkg()) + "." + name.Name()
	var params, args []string
	for param := range name.Type().(interface{ TypeParams() *types.TypeParamList }).TypeParams().TypeParams() {
		params, args = append(params, param.String()+" "+types.TypeString(param.Constraint(), qualify)), append(args, param.String())
	}
	if params != nil {
		alias, target = alias+"["+strings.Join(params, ", ")+"]", target+"["+strings.Join(args, ", ")+"]"
	}
	return fmt.Sprintf("package all\n\n%s\ntype %s = %s\n", strings.Join(slices.Sorted(maps.Keys(imports)), ""), alias, target)
}

func exportedMethods(name *types.TypeName) (methods []*types.Func) {
	t := name.Type()
	if !types.IsInterface(t) {
		t = types.NewPointer(t)
	}
	for selection := range types.NewMethodSet(t).Methods() {
		methods = append(methods, selection.Obj().(*types.Func))
	}
	return slices.DeleteFunc(methods, unexported)
}
