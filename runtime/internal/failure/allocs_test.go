//go:build !race

package failure

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReadDoesNotAllocate(t *testing.T) {
	foreign := &withResponse{Raw: &http.Response{StatusCode: http.StatusTooManyRequests, Header: headers("Retry-After", "2")}}
	for _, err := range []error{io.EOF, fmt.Errorf("get: %w", foreign)} {
		assert.Zero(t, testing.AllocsPerRun(100, func() { Read(err) }), err)
	}
}
