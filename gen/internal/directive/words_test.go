package directive

import (
	"os"
	"reflect"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

// The table names fields as text, which the compiler cannot check.
func TestEveryWordNamesAFieldOfTheRuntime(t *testing.T) {
	has := func(typ reflect.Type, u Usage) {
		_, ok := typ.FieldByName(u.Field)
		assert.True(t, ok || u.Field == "" && u.Says == "", "%s sets %v.%s", u.Key, typ, u.Field)
	}
	for _, u := range Usages(Freq) {
		has(reflect.TypeFor[freq.Rule](), u)
	}
	for _, u := range Usages(Retry) {
		if !u.Has(OnlyInSchedule) {
			has(reflect.TypeFor[retry.Policy](), u)
		}
		if u.Has(InSchedule | OnlyInSchedule) {
			has(reflect.TypeFor[retry.Schedule](), u)
		}
	}
}

func TestEveryWordIsInTheReference(t *testing.T) {
	page, err := os.ReadFile("../../../docs/directives.md")
	require.NoError(t, err)
	for _, u := range append(Usages(Retry), Usages(Freq)...) {
		assert.True(t, regexp.MustCompile("(?m)^(\\| |- )`"+u.Key+"[=`]").Match(page), "docs/directives.md has no entry for %s", u.Key)
	}
}
