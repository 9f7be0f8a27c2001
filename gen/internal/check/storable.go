package check

import (
	"fmt"
	"go/token"
	"go/types"
	"reflect"

	"github.com/retrygen/retrygen/internal/jsonfield"
)

const storeRemedy = "use plain data, or a type with MarshalJSON and UnmarshalJSON methods"

// storable says why JSON would lose or change a t, which path names.
func (c *wrapperChecker) storable(path string, t types.Type, seen map[types.Type]bool) error {
	if t = types.Unalias(t); seen[t] {
		return nil
	}
	seen[t] = true
	if isInvalid(t) {
		return fmt.Errorf("the type of %s %w", path, c.unresolved(token.NoPos))
	}
	refuse := func(why string) error { return fmt.Errorf("%s has type %s, %s; %s", path, c.show(t), why, storeRemedy) }
	switch u := t.Underlying().(type) {
	case *types.Interface:
		return refuse("whose value could be of any type")
	case *types.Pointer:
		return c.storable(path, u.Elem(), seen)
	}
	if own, lack := encodesItself(t); lack != "" {
		return refuse(lack)
	} else if own {
		return nil
	}

	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Info()&(types.IsBoolean|types.IsInteger|types.IsFloat|types.IsString) != 0 {
			return nil
		}
	case *types.Slice:
		return c.storable(path+"[i]", u.Elem(), seen)
	case *types.Array:
		return c.storable(path+"[i]", u.Elem(), seen)
	case *types.Map:
		if !isMapKey(u.Key()) {
			return refuse("whose keys are not strings, integers or text")
		}
		return c.storable(path+"[k]", u.Elem(), seen)
	case *types.Struct:
		return c.storableFields(path, u, map[string]string{}, seen)
	}
	return refuse("which JSON cannot hold")
}

// encodesItself reports a type's own pair of JSON or text methods, or else what
// keeps the methods that it does have from being one.
func encodesItself(t types.Type) (own bool, lack string) {
	for _, format := range []string{"JSON", "Text"} {
		marshal, promoted := variableMethod(t, "Marshal"+format)
		unmarshal, _ := variableMethod(t, "Unmarshal"+format)
		switch {
		case marshal == nil: // a type may read more leniently than it writes
		case unmarshal == nil:
			return false, fmt.Sprintf("which has Marshal%s but no Unmarshal%[1]s", format)
		case promoted && structOf(t).NumFields() > 1:
			return false, fmt.Sprintf("whose embedded Marshal%s would drop its other fields", format)
		default:
			return true, ""
		}
	}
	return false, ""
}

func isMapKey(t types.Type) bool {
	unmarshal, _ := variableMethod(t, "UnmarshalText")
	_, isPointer := t.Underlying().(*types.Pointer)
	return !types.IsInterface(t) && !isPointer &&
		(hasKind(types.IsString|types.IsInteger)(t) || methodOf(t, "MarshalText") != nil && unmarshal != nil)
}

// storableFields notes in keys which field has each JSON key, as embedded structs
// share one object.
func (c *wrapperChecker) storableFields(path string, s *types.Struct, keys map[string]string, seen map[types.Type]bool) error {
	for i := range s.NumFields() {
		field := s.Field(i)
		at := path + "." + field.Name()
		role, key := jsonfield.Field{
			Name:         field.Name(),
			Tag:          reflect.StructTag(s.Tag(i)),
			Exported:     field.Exported(),
			EmbedsStruct: field.Embedded() && structOf(field.Type()) != nil,
		}.Role()
		_, isPointer := field.Type().Underlying().(*types.Pointer)
		var err error
		switch {
		case field.Name() == "_" || isEmpty(field.Type()):
		case role == jsonfield.Excluded:
			err = fmt.Errorf(`%s is tagged json:"-"; %s`, at, storeRemedy)
		case role == jsonfield.Unexported, isPointer && !field.Exported(): // JSON can write such a pointer, but not set it
			err = fmt.Errorf("%s is unexported; %s", at, storeRemedy)
		case keys[key] != "":
			err = fmt.Errorf("%s and %s have the same JSON key; rename one", keys[key], at)
		case role == jsonfield.Inlined:
			if keys["embedded "+field.Type().String()] != "" {
				return fmt.Errorf("%s is embedded more than once; give it a JSON key", at)
			}
			keys["embedded "+field.Type().String()] = at
			err = c.storableFields(at, structOf(field.Type()), keys, seen)
		default:
			keys[key] = at
			err = c.storable(at, field.Type(), seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isEmpty tests for a marker that holds nothing to lose.
func isEmpty(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Struct:
		return u.NumFields() == 0
	case *types.Array:
		return u.Len() == 0
	}
	return false
}
