package check

import (
	"errors"
	"fmt"
	"go/constant"
	"go/types"
	"math"
	"strings"
	"time"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// The numbers and durations here are literals or Go constants. Generated code names
// the constant, so that it follows a change of it.

// constant looks for the constant that stands where a literal could not be read.
func (r valueReader) constant(text string, notLiteral error) (*types.Const, error) {
	if !directive.IsName(text) {
		return nil, notLiteral
	}
	object, err := r.lookup(r.line, text)
	if errors.Is(err, load.ErrUndefined) || errors.Is(err, load.ErrNoPackage) {
		return nil, fmt.Errorf("%w; nor is it a Go constant, as %w", notLiteral, err)
	} else if err != nil {
		return nil, err
	}
	if named, ok := object.(*types.Const); ok {
		return named, nil
	}
	return nil, fmt.Errorf("%s is not a constant; declare it with const, or set the value at run time with wrap.WithPolicy or wrap.WithRule", text)
}

// converted spells a numeric constant as a value of a predeclared type.
func (r valueReader) converted(named *types.Const, to types.BasicKind) (model.Expr, error) {
	basic, isBasic := types.Unalias(named.Type()).(*types.Basic)
	if isBasic && (basic.Kind() == to || basic.Info()&types.IsUntyped != 0) {
		return named, nil
	}
	name := types.Typ[to].Name()
	return call(model.Name{Name: name}, named), r.predeclared(name)
}

func isDuration(t types.Type) bool { return isNamed(t, "time", "Duration") }

func (r valueReader) integer(text string) (model.Field, error) {
	n, err := directive.Int(text)
	if err == nil {
		return plain(n), nil
	}
	named, err := r.constant(text, err)
	if err != nil {
		return model.Field{}, err
	}
	value := constant.ToInt(named.Val())
	if value.Kind() != constant.Int || isDuration(named.Type()) {
		return model.Field{}, fmt.Errorf("want a whole number, but %s is %s", text, r.showConstant(named))
	}
	exact, fits := constant.Int64Val(value)
	if !fits || exact < -math.MaxInt32 || exact > math.MaxInt32 {
		return model.Field{}, fmt.Errorf("%s is out of range; numbers go up to %d", text, math.MaxInt32)
	}
	code, err := r.converted(named, types.Int)
	return model.Field{Code: code, Value: int(exact)}, err
}

func (r valueReader) count(text string) (model.Field, error) {
	field, err := r.integer(text)
	if err == nil && field.Value.(int) <= 0 {
		err = fmt.Errorf("want a positive number, got %d", field.Value)
	}
	return field, err
}

func (r valueReader) number(text string) (model.Field, error) {
	f, err := directive.Number(text)
	if err == nil {
		return plain(f), nil
	}
	named, err := r.constant(text, err)
	if err != nil {
		return model.Field{}, err
	}
	value := constant.ToFloat(named.Val())
	if value.Kind() != constant.Float || isDuration(named.Type()) {
		return model.Field{}, fmt.Errorf("want a number, but %s is %s", text, r.showConstant(named))
	}
	f, _ = constant.Float64Val(value)
	code, err := r.converted(named, types.Float64)
	return model.Field{Code: code, Value: f}, err
}

func (r valueReader) duration(text string) (model.Field, error) {
	d, err := directive.Duration(text)
	if err == nil {
		return plain(d), nil
	}
	named, err := r.constant(text, err)
	if err != nil {
		return model.Field{}, err
	}
	if !isDuration(named.Type()) { // a bare 5 would be five nanoseconds
		return model.Field{}, fmt.Errorf("want a time.Duration such as 5 * time.Second, but %s is %s", text, r.showConstant(named))
	}
	nanos, _ := constant.Int64Val(named.Val())
	return model.Field{Code: named, Value: time.Duration(nanos)}, nil
}

// span reads a positive duration. To the runtime, zero means "not set".
func (r valueReader) span(text string) (model.Field, error) {
	field, err := r.duration(text)
	if err == nil && field.Value.(time.Duration) <= 0 {
		err = fmt.Errorf("want a positive duration, got %s", text)
	}
	return field, err
}

// rate reads a positive count and a positive period.
func (r valueReader) rate(text string) (count, period model.Field, err error) {
	countText, periodText, err := directive.Rate(text)
	if err == nil {
		count, err = r.count(countText)
	}
	if err == nil {
		period, err = r.span(periodText)
	}
	return count, period, err
}

func (r valueReader) showConstant(named *types.Const) string {
	return fmt.Sprintf("the %s %s", strings.TrimPrefix(r.show(named.Type()), "untyped "), named.Val())
}
