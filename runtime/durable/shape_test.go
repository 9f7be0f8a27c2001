package durable

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type prompt struct {
	Text string `json:"text"`
}

func (p prompt) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{"text": p.Text})
}

type promptArgs struct {
	Body prompt `json:"body"`
}

func TestStructThatEncodesItselfIsStoredByNameAlone(t *testing.T) {
	stored, err := newCodec[promptArgs]().store(promptArgs{prompt{"hi"}}, 100)
	require.NoError(t, err)
	assert.JSONEq(t, `[[["body","Body","#1"]],[["","","prompt"]]]`, string(stored.shape))
}

func TestShapeThatListsTheFieldsOfSuchAStructLoads(t *testing.T) {
	for name, shape := range map[string]string{
		"from the first release":     `[[["body","Body","#1"]],[["","","prompt"],["text","Text","string"]]]`,
		"from before it had methods": `[[["body","Body","#1"]],[["text","Text","string"]]]`,
	} {
		args, err := newCodec[promptArgs]().load(value{shape: []byte(shape), json: []byte(`{"body":{"text":"hi"}}`)})
		require.NoError(t, err, name)
		assert.Equal(t, "hi", args.Body.Text, name)
	}
}
