package durable

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type unencodable struct{}

func (unencodable) MarshalJSON() ([]byte, error) { return nil, errors.New("encoding began") }

type guarded[V any] struct {
	First unencodable
	V     V
}

func storeGuarded[V any](v V) error {
	_, err := newCodec[guarded[V]]().store(guarded[V]{V: v}, 100)
	return err
}

func TestAHugeValueIsRefusedBeforeItIsEncoded(t *testing.T) {
	long := strings.Repeat("x", 60)
	require.ErrorIs(t, storeGuarded(long+long), ErrTooLarge)
	require.ErrorIs(t, storeGuarded(make([]byte, 101)), ErrTooLarge)
	require.ErrorIs(t, storeGuarded(map[int][]*string{1: {&long, nil}, 2: {&long}}), ErrTooLarge)
	require.ErrorContains(t, storeGuarded(long), "encoding began")
}

func TestADeepValueIsRefusedBeforeItIsEncoded(t *testing.T) {
	type link struct{ Next *link }
	var chain *link
	for range maxDepth {
		chain = &link{chain}
	}
	require.ErrorIs(t, storeGuarded(chain), errTooDeep)
	require.ErrorIs(t, storeGuarded([1]*link{chain}), errTooDeep)
	require.ErrorContains(t, storeGuarded(&link{&link{}}), "encoding began")
}
