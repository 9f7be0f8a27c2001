package jsonfield_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/jsonfield"
)

type (
	inlined struct{ A int }
	Pointed struct{ B int }
	tagged  struct{ C int }
	Number  int
	number  int
)

func keysOf(t reflect.Type) (keys []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for f := range t.Fields() {
		switch role, key := jsonfield.Of(f).Role(); role {
		case jsonfield.Keyed:
			keys = append(keys, key)
		case jsonfield.Inlined:
			keys = append(keys, keysOf(f.Type)...)
		}
	}
	return keys
}

func TestKeysAreThoseThatJSONWrites(t *testing.T) {
	v := struct {
		inlined
		*Pointed
		tagged `json:"tagged"`
		Number
		number
		Plain    int
		Renamed  int `json:"other,string"`
		Options  int `json:",string"`
		Excluded int `json:"-"`
		private  int
	}{Pointed: new(Pointed), number: 1, private: 1}
	data, err := json.Marshal(v)
	require.NoError(t, err)
	var written map[string]any
	require.NoError(t, json.Unmarshal(data, &written))
	assert.ElementsMatch(t, slices.Collect(maps.Keys(written)), keysOf(reflect.TypeOf(v)))
}
