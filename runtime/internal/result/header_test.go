package result

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

type embeddedHeader http.Header

func (h *embeddedHeader) Header() http.Header { return http.Header(*h) }

func TestAValueWhosePointerHasTheHeaderMethod(t *testing.T) {
	type reply struct{ embeddedHeader }
	value := reply{embeddedHeader{"Retry-After": {"3"}}}
	assert.Equal(t, "3", Header(Of[reply](), &value).Get("Retry-After"))
}
