package replay

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// deaf gives a plain reader a Seek that does nothing, to satisfy a declared type.
type deaf struct{ io.Reader }

func (*deaf) Seek(int64, int) (int64, error) { return 0, nil }

// frank also admits it, as aws.ReadSeekCloser does.
type frank struct{ deaf }

func (*frank) IsSeeker() bool { return false }

func TestSeekThatDoesNothingIsNoRewind(t *testing.T) {
	var in io.ReadSeeker = &deaf{plain("text")}
	set := begin(t, &in)
	again(t, set)
	assert.Equal(t, "text", readAll(t, in))
	assert.ErrorContains(t, set.Rewind(), "cannot start over")
}

func TestReaderThatSaysItCannotSeekIsNotHidden(t *testing.T) {
	original := &frank{deaf{plain("text")}}
	var in io.ReadSeeker = original
	set := begin(t, &in)
	require.IsType(t, original, in, "behind a view, an SDK would take its length for 0")
	assert.ErrorIs(t, set.Rewind(), errUnseen)
}
