//go:build !race

package result

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func allocations[T any](v T) float64 {
	return max(testing.AllocsPerRun(100, func() { responseOf(v) }), testing.AllocsPerRun(100, func() { headerOf(v) }))
}

func TestPointerResultsAreReadWithoutAllocating(t *testing.T) {
	assert.Zero(t, allocations(&http.Response{}))
	assert.Zero(t, allocations(&outer{inner: &inner{&http.Response{}}}))
	assert.Zero(t, allocations(&Reply{}))
}

func TestOtherResultsCostOneCopy(t *testing.T) {
	assert.LessOrEqual(t, allocations(packed{Result: &outer{inner: &inner{&http.Response{}}}}), 1.0)
}

func BenchmarkResponse(b *testing.B) {
	v, shape := packed{Result: &outer{inner: &inner{&http.Response{}}}}, Of[packed]()
	for b.Loop() {
		Response(shape, &v)
	}
}
