package check

import (
	"errors"
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/retry"
)

// conditionConstants maps words to the names of package retry.
var conditionConstants = map[string]string{
	"standard": "Standard", "connect": "Connect", "throttled": "Throttled", "timeout": "Timeout", "io": "IO", "retry-after": "Hinted", "any": "Any",
}

const conditionForms = "standard, connect, throttled, timeout, io, retry-after, any, a status such as 429 or 5xx, " +
	"or the Go name of an error value, an error type or a func(error) bool"

// conditions leaves the field's value unknown, as some conditions are the program's.
func (r valueReader) conditions(text string) (model.Field, error) {
	items, err := directive.List(text)
	if err != nil {
		return model.Field{}, err
	}
	var (
		list  model.Conditions
		wrong []string
	)
	for _, item := range items {
		condition, err := r.condition(item)
		if err != nil {
			wrong = append(wrong, err.Error())
		}
		list = append(list, condition)
	}
	if wrong != nil {
		return model.Field{}, errors.New(strings.Join(wrong, "; and "))
	}
	return model.Field{Code: list}, nil
}

func (r valueReader) condition(text string) (model.Expr, error) {
	if name := conditionConstants[text]; name != "" {
		return retryName(name), nil
	}
	digits, isClass := strings.CutSuffix(strings.ToLower(text), "xx")
	if n, err := strconv.Atoi(digits); err == nil {
		name, value := "Status", retry.Status(n)
		if isClass {
			name, value = "StatusClass", retry.StatusClass(n)
		}
		return call(retryName(name), n), validate(model.Field{Name: "On", Value: []retry.Condition{value}})
	}

	name, pointer := strings.CutPrefix(text, "*")
	object, err := r.lookup(r.line, name)
	if errors.Is(err, load.ErrUndefined) {
		if meant := directive.Closest(text, slices.Sorted(maps.Keys(conditionConstants))); meant != "" {
			return nil, fmt.Errorf("unknown condition %q; did you mean %s?", text, meant)
		}
		err = fmt.Errorf("%w; want %s", err, conditionForms)
	}
	if err != nil {
		return nil, err
	}
	matcher, err := r.matcher(object, name, pointer)
	if matcher == "As" {
		return call(model.Instance{Func: retryName(matcher), Type: object, Pointer: pointer}), err
	}
	return call(retryName(matcher), object), err
}

// matcher returns the function of package retry that makes a condition of object.
func (c *wrapperChecker) matcher(object types.Object, name string, pointer bool) (string, error) {
	t := object.Type()
	if _, namesType := object.(*types.TypeName); namesType {
		generic, _ := t.(interface{ TypeParams() *types.TypeParamList })
		iface, isInterface := t.Underlying().(*types.Interface)
		byValue, byPointer := types.Implements(t, errorInterface), types.Implements(types.NewPointer(t), errorInterface)
		switch {
		case generic != nil && generic.TypeParams().Len() > 0, isInterface && !iface.IsMethodSet():
			return "", fmt.Errorf("%s is generic or a constraint; declare an alias for one error type, and name that", name)
		case pointer && byPointer, !pointer && byValue:
			return "As", nil
		case byPointer:
			return "", fmt.Errorf("%s is not an error, but a pointer to it is; write *%s", name, name)
		case byValue:
			return "", fmt.Errorf("*%s is not an error; write %s", name, name)
		}
		return "", fmt.Errorf("the type %s has no Error method; want %s", name, conditionForms)
	}
	switch {
	case pointer:
		return "", fmt.Errorf("%s is not a type; write it without the *", name)
	case types.Implements(t, errorInterface):
		return "Is", nil
	case isFunc(t, isBool, isError):
		return "If", nil
	case isFunc(t, isBool, isContext, isType(model.RetryPath, "Attempt")):
		return "When", nil
	}
	return "", fmt.Errorf("%s has type %s; want an error, a func(error) bool or a func(context.Context, retry.Attempt) bool", name, c.show(t))
}
