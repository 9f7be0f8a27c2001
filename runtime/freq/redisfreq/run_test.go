//go:build !race

package redisfreq

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// An alikeKey asks what every other does, at the length of a real argument.
type alikeKey struct{ probeKey }

func (*alikeKey) Encode(arg []byte, _ step.Setting, _ int) []byte {
	return append(arg, "[[4503599627370496,1000,3600000000],[0,1,1,1]]"...)
}

func TestABatchOfAlikeKeysAllocatesOnlyForTheirNames(t *testing.T) {
	s, l := newStore(nil, newConfig(nil)), newLane()
	s.sharded.Store(false)
	address := step.Address{Script: &settingsScript, Rule: strings.Repeat("example.com/", 8), Names: [2]string{"state", "side"}}
	keys := make([]step.Key, maxBatch)
	for i := range keys {
		keys[i] = &alikeKey{probeKey{address}}
	}
	assert.LessOrEqual(t, testing.AllocsPerRun(10, func() { s.split(l, keys) }), 2.0*maxBatch+20)
}
