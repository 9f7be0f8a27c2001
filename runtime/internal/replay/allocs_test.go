//go:build !race

package replay

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRowsAreSearchedWithoutAllocatingForEach(t *testing.T) {
	for name, rows := range batches(10_000) {
		assert.LessOrEqual(t, testing.AllocsPerRun(3, func() { succeed(rows) }), 5.0, name)
	}
}

func TestUsualRequestAllocatesLittle(t *testing.T) {
	req := usualRequest(http.MethodPost, "text")
	assert.LessOrEqual(t, testing.AllocsPerRun(100, func() { succeed(req) }), 4.0)
}

func TestForkOfPlainValuesAllocatesNothing(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(100, func() { Fork(&struct{ ID string }{"id"}) }))
}
