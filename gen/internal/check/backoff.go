package check

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"strings"
	"time"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/retry/cron"
)

var (
	backoffForms    = []string{"fixed", "table", "arithmetic", "geometric", "cron"}
	backoffExamples = map[string]string{
		"fixed":      "fixed(1s)",
		"table":      "table(0,10ms,1s)",
		"arithmetic": "arithmetic(100ms,50ms)",
		"geometric":  "geometric(100ms,2)",
		"cron":       `cron("0 */5 * * * ?")`,
	}
	backoffSynonyms = map[string]string{
		"exponential": "geometric", "exp": "geometric", "linear": "arithmetic", "constant": "fixed", "list": "table",
	}
)

func (r valueReader) backoff(text string) (model.Field, error) {
	form, args, isCall := directive.Call(text)
	if !isCall {
		code, err := r.namedBackoff(text)
		return model.Field{Code: code}, err
	}
	example, known := backoffExamples[form]
	if !known {
		return model.Field{}, directive.Unknown("form", form, backoffForms, backoffSynonyms)
	}
	if spec, ok := cronSpec(text); ok {
		return model.Field{Code: call(model.Name{Path: model.CronPath, Name: "New"}, spec), Value: cron.New(spec)}, nil
	}
	items, err := directive.List(args)
	if err != nil || form == "cron" || form != "table" && len(items) != strings.Count(example, ",")+1 {
		return model.Field{}, fmt.Errorf("want %s, got %s", example, text)
	}

	var (
		code   = call(retryName(model.Title(form)))
		waits  []time.Duration
		factor float64
	)
	for i, item := range items {
		read := r.duration
		if form == "geometric" && i == 1 {
			read = r.number
		}
		arg, err := read(item)
		if err != nil {
			return model.Field{}, err
		}
		code.Args = append(code.Args, arg.Code)
		if wait, ok := arg.Value.(time.Duration); ok {
			waits = append(waits, wait)
		} else {
			factor = arg.Value.(float64)
		}
	}
	field := model.Field{Code: code}
	switch form {
	case "fixed":
		field.Value = retry.Fixed(waits[0])
	case "table":
		field.Value = retry.Table(waits...)
	case "arithmetic":
		field.Value = retry.Arithmetic(waits[0], waits[1])
	case "geometric":
		field.Value = retry.Geometric(waits[0], factor)
	}
	return field, nil
}

func (r valueReader) namedBackoff(text string) (model.Expr, error) {
	if _, err := r.duration(text); err == nil {
		return nil, fmt.Errorf("want a form around the duration, as in fixed(%s)", text)
	}
	object, err := r.lookup(r.line, text)
	if errors.Is(err, load.ErrUndefined) && !token.IsExported(text) {
		for _, form := range backoffForms {
			if text == form || backoffSynonyms[text] == form {
				return nil, fmt.Errorf("%s is no form by itself; write %s", text, backoffExamples[form])
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; want %s, or a retry.Backoff value", err, strings.Join(backoffForms, "(...), ")+"(...)")
	}

	waits := func(t types.Type) bool {
		return isFunc(t, isDuration, isType(model.RetryPath, "Attempt"))
	}
	implements := func(t types.Type) bool {
		method := methodOf(t, "Wait")
		return method != nil && waits(method.Type())
	}
	_, namesType := object.(*types.TypeName)
	_, isVar := object.(*types.Var)
	switch {
	case namesType:
		return nil, fmt.Errorf("%s is a type; name a variable that holds a retry.Backoff", text)
	case implements(object.Type()):
		return object, nil
	case isVar && implements(types.NewPointer(object.Type())):
		return model.Address{Of: object}, nil
	case waits(object.Type()):
		return call(retryName("BackoffFunc"), object), nil
	}
	return nil, fmt.Errorf("%s has type %s; want a retry.Backoff, whose method is Wait(retry.Attempt) time.Duration", text, r.show(object.Type()))
}
