package check

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// This file checks the words that name a function of the user's.

func isAnything(types.Type) bool { return true }

// function finds a function that fits, or says what is wanted.
func (c *wrapperChecker) function(l *line, text, want string, fits func(*types.Signature) bool) (types.Object, *types.Signature, error) {
	object, err := c.lookup(l, text)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; want %s", err, want)
	}
	_, namesType := object.(*types.TypeName)
	sig, _ := object.Type().Underlying().(*types.Signature)
	if namesType || sig == nil || !fits(sig) {
		return nil, nil, fmt.Errorf("%s has type %s; want %s", text, c.show(object.Type()), want)
	}
	return object, sig, nil
}

// checkFunc checks as much of a word as can be told without a method.
func (c *wrapperChecker) checkFunc(l *line, word *directive.Word) (err error) {
	switch word.Key {
	case "inspect":
		_, _, err = c.inspectFunc(l, word.Value)
	case "until":
		_, _, err = c.untilFunc(l, word.Value)
	case "fallback":
		if c.standsOnOriginal(l) && c.nextMethod(word.Value) == nil {
			want := "a function, or a method of " + c.Original.Name() + ", that takes a call's parameters and then its error"
			_, _, err = c.function(l, word.Value, want, func(*types.Signature) bool { return true })
		}
	}
	return err
}

func (c *wrapperChecker) inspectFunc(l *line, text string) (types.Object, *types.Signature, error) {
	return c.function(l, text, "a func(error) error or a func(T, error) error", func(sig *types.Signature) bool {
		return isFunc(sig, isError, isError) || hasShape(sig, isError, isAnything, isError)
	})
}

func (c *wrapperChecker) untilFunc(l *line, text string) (types.Object, *types.Signature, error) {
	return c.function(l, text, "a func(T) bool that accepts the result", func(sig *types.Signature) bool { return hasShape(sig, isBool, isAnything) })
}

// inspector fits a sound inspect= to a method.
func (c *wrapperChecker) inspector(m *model.Method, s *setting) *model.ResultFunc {
	object, sig, _ := c.inspectFunc(s.line, s.Value)
	if sig.Params().Len() == 1 {
		return &model.ResultFunc{Func: object, Takes: model.NoResult}
	}
	fn, err := c.resultFunc(m, s.Value, object, sig)
	if err != nil {
		c.refuse(s.Word, fmt.Errorf("%w; name one that fits, such as a func(error) error%s", err, c.orClear(m, s)))
	}
	return fn
}

// until fits a sound until= to a method.
func (c *wrapperChecker) until(m *model.Method, s *setting) *model.ResultFunc {
	object, sig, _ := c.untilFunc(s.line, s.Value)
	fn, err := c.resultFunc(m, s.Value, object, sig)
	if err != nil {
		c.refuse(s.Word, fmt.Errorf("%w; name one that fits%s", err, c.orClear(m, s)))
	}
	return fn
}

// resultFunc fits a function whose first parameter is a result to a method. A second
// parameter is an error.
func (c *wrapperChecker) resultFunc(m *model.Method, name string, object types.Object, sig *types.Signature) (*model.ResultFunc, error) {
	if len(m.Results) == 0 {
		return nil, fmt.Errorf("%s takes a result, and %s has none but its error", name, m.Name)
	}
	takes, result := sig.Params().At(0).Type(), m.Results[0].Type()
	if len(m.Results) == 1 && sig.TypeParams().Len() == 0 && !sig.Variadic() && types.Identical(takes, result) {
		return &model.ResultFunc{Func: object, Takes: model.ExactResult}, nil
	}
	if tryCall(sig, []types.Type{result, errorType}[:sig.Params().Len()]) == nil {
		return nil, fmt.Errorf("%s takes %s, but the first result of %s is %s", name, c.show(takes), m.Name, c.show(result))
	}
	return &model.ResultFunc{Func: object, Takes: model.FirstResult}, nil
}

// tryCall returns the types that a call gives, or nil if it does not compile. Type
// arguments are inferred as the compiler will infer them.
func tryCall(sig *types.Signature, args []types.Type) (results []types.Type) {
	objects := []types.Object{types.NewFunc(token.NoPos, nil, "fn", sig)}
	var names []string
	for i, t := range args {
		names = append(names, fmt.Sprint("arg", i))
		objects = append(objects, types.NewVar(token.NoPos, nil, names[i], t))
	}
	value, err := evaluate("fn("+strings.Join(names, ", ")+")", objects...)
	if err != nil {
		return nil
	}
	tuple, several := value.Type.(*types.Tuple)
	if !several {
		return []types.Type{value.Type}
	}
	for result := range tuple.Variables() {
		results = append(results, result.Type())
	}
	return results
}

// fallback fits a fallback= to a method.
func (c *wrapperChecker) fallback(m *model.Method, s *setting) *model.Fallback {
	var params, results []types.Type
	for _, p := range m.Params {
		params = append(params, p.Type)
	}
	for _, result := range m.Results {
		results = append(results, result.Type())
	}
	params, results = append(params, errorType), append(results, errorType)
	want := fmt.Sprintf("a function, or a method of %s, that suits %s by having type %s", c.Original.Name(), m.Name, c.showFunc(params, results))
	fits := func(sig *types.Signature) bool {
		// A nil pointer of a concrete error type would become an error that is not nil.
		return returnsError(sig) && slices.EqualFunc(tryCall(sig, params), results, types.AssignableTo)
	}

	var (
		fallback model.Fallback
		err      error
	)
	if method := c.nextMethod(s.Value); method == nil {
		fallback.Func, _, err = c.function(s.line, s.Value, want, fits)
	} else if fallback = (model.Fallback{Func: method, IsMethod: true}); !fits(method.Signature()) {
		err = fmt.Errorf("the method %s has type %s; want %s", s.Value, c.show(method.Type()), want)
	}
	if err != nil {
		c.refuse(s.Word, fmt.Errorf("%w%s", err, c.orClear(m, s)))
	}
	return &fallback
}

func (c *wrapperChecker) showFunc(params, results []types.Type) string {
	tuple := func(list []types.Type) *types.Tuple {
		var vars []*types.Var
		for _, t := range list {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", t))
		}
		return types.NewTuple(vars...)
	}
	return c.show(types.NewSignatureType(nil, nil, nil, tuple(params), tuple(results), false))
}

func (r valueReader) before(text string) (model.Field, error) {
	if r.Original == nil { // only a type can tell whether the name is a method's
		return model.Field{}, nil
	}
	want := "a func(context.Context, retry.Attempt) error, or the name of a func(context.Context) error method of " + r.Original.Name()
	if method := r.nextMethod(text); method != nil {
		if !isFunc(method.Type(), isError, isContext) {
			return model.Field{}, fmt.Errorf("the method %s has type %s; want %s", text, r.show(method.Type()), want)
		}
		// Each wrapper has a value of its own to call, so a group shares nothing.
		return model.Field{Code: &model.State{Type: "Before", Fields: []model.Field{{Name: "Run", Code: model.BeforeMethod(text)}}}}, nil
	}
	object, _, err := r.function(r.line, text, want, func(sig *types.Signature) bool {
		return isFunc(sig, isError, isContext, isType(model.RetryPath, "Attempt"))
	})
	return model.Field{Code: r.state("Before", model.Field{Name: "Run", Code: object})}, err
}

// needPredeclared refuses a word if the package hides a name that its code needs.
func (c *wrapperChecker) needPredeclared(word *directive.Word, names ...string) {
	for _, name := range names {
		if err := c.predeclared(name); err != nil {
			c.refuse(word, err)
		}
	}
}
