package redisfreq

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichBytesOfAKeyAreStoredAsTheyAre(t *testing.T) {
	assert.Equal(t, "azAZ09-_./@%60%7B%5B%3A%25%7E%2B%2A", string(appendEscaped(nil, "azAZ09-_./@`{[:%~+*")))
}
