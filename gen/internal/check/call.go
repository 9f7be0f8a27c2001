package check

import (
	"fmt"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// groupedDigits matches arguments that may be one number, as in min(n,8,192).
var groupedDigits = regexp.MustCompile(`(?:^|[,\s])([1-9]\d{0,2}(?:,\d{3})+)\s*(?:,|$)`)

// arguments splits what stands between the parentheses of a call.
func arguments(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	items, err := directive.List(text)
	// The second test leaves out a match that lies inside a string.
	if m := groupedDigits.FindStringSubmatch(text); m != nil && slices.Contains(items, m[1][len(m[1])-3:]) {
		return nil, fmt.Errorf("%s may be one number or several; write %s or %s",
			m[1], strings.ReplaceAll(m[1], ",", "_"), strings.ReplaceAll(m[1], ",", ", "))
	}
	return items, err
}

// call applies fn to the arguments. It has the type checker try the call, so that
// constants, variadics and type arguments are judged as the compiler will judge them.
func (r *operandReader) call(fn value, name, args string) (value, error) {
	items, err := arguments(args)
	if err != nil {
		return fn, err
	}
	callee := fn.Source.String()
	var objects []types.Object
	if fn.typ != nil { // else it is built in
		sig, ok := fn.typ.Underlying().(*types.Signature)
		switch {
		case !ok:
			return fn, fmt.Errorf("%s is not a function; write it without ()", name)
		case sig.Results().Len() != 1:
			return fn, fmt.Errorf("%s has %d results; want a function with one", name, sig.Results().Len())
		case fn.addressable: // a variable
			fn = fn.guarded()
		}
		callee, objects = "fn", append(objects, types.NewFunc(token.NoPos, nil, "fn", sig))
	}

	result := fn.with("(")
	var names, typeNames []string
	for i, item := range items {
		arg, err := r.read(item)
		if err != nil {
			return fn, err
		}
		if callee == "len" {
			arg = arg.deref()
		}
		if i > 0 {
			result = result.with(", ")
		}
		result.Source, result.Guards = slices.Concat(result.Source, arg.Source), slices.Concat(result.Guards, arg.Guards)
		names, typeNames = append(names, "arg"+strconv.Itoa(i)), append(typeNames, r.show(arg.typ))
		if arg.constant.Value != nil {
			objects = append(objects, types.NewConst(token.NoPos, nil, names[i], arg.typ, arg.constant.Value))
		} else {
			objects = append(objects, types.NewVar(token.NoPos, nil, names[i], arg.typ))
		}
		if _, isChan := arg.typ.Underlying().(*types.Chan); callee == "len" && (isChan || !compiles("len("+names[i]+")", objects...)) {
			return fn, fmt.Errorf("%s has type %s; len wants a slice, an array, a map or a string", item, r.show(arg.typ))
		}
	}
	outcome, err := evaluate(callee+"("+strings.Join(names, ",")+")", objects...)
	if err != nil {
		if fn.typ != nil {
			name += ", which is a " + r.show(fn.typ)
		}
		return fn, fmt.Errorf("the arguments (%s) do not fit %s", strings.Join(typeNames, ", "), name)
	}
	result.typ, result.constant, result.addressable = outcome.Type, outcome, false
	return result.with(")"), nil
}
