package check

import (
	"fmt"
	"go/token"
	"go/types"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// step selects a field, "Name", or calls a method, "Name(arguments)".
func (r *operandReader) step(v value, step string) (value, error) {
	name, args, called := directive.Call(step)
	if !called {
		name = step
	}
	if !token.IsIdentifier(name) || v.typ == nil {
		return v, fmt.Errorf("%q is not a name; want a field, or a call such as Tokens(), with no operator", step)
	}
	object, index, _ := types.LookupFieldOrMethod(v.typ, v.addressable, r.pkg, name)
	if object == nil {
		return v, r.noSuchField(v.typ, name)
	}

	// Embedded fields lie on the way too, though the path does not spell them.
	through := v
	for _, i := range index[:len(index)-1] {
		through = through.guarded()
		field := structOf(through.typ).Field(i)
		if through.typ = field.Type(); field.Exported() || field.Pkg() == r.pkg {
			through = through.with("." + field.Name())
		} else if mayBeNil(field.Type()) {
			return v, fmt.Errorf("%s lies behind the unexported %s, which cannot be checked for nil; use another field", name, field.Name())
		}
	}
	_, isMethod := object.(*types.Func)
	selected := value{Operand: v.with("." + name).Operand, typ: object.Type(), addressable: !isMethod && (v.addressable || mayBeNil(through.typ))}
	selected.Guards = through.guarded().Guards
	switch {
	case isMethod && called:
		return r.call(selected, name, args)
	case isMethod:
		return v, fmt.Errorf("%s is a method; write %s()", name, name)
	case called:
		return v, fmt.Errorf("%s is a field; write it without ()", name)
	}
	return selected, nil
}

func (c *wrapperChecker) noSuchField(t types.Type, name string) error {
	var names []string
	if s := structOf(t); s != nil {
		for field := range s.Fields() {
			if field.Exported() || field.Pkg() == c.pkg {
				names = append(names, field.Name())
			}
		}
	}
	if meant := directive.Closest(name, names); meant != "" {
		return fmt.Errorf("%s has no field %s; write %s", c.show(t), name, meant)
	}
	return fmt.Errorf("%s has no field or method %s; want one that package %s can use", c.show(t), name, c.pkg.Name())
}
