package directive

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInt(t *testing.T) {
	for text, want := range map[string]int{
		"0": 0, "010": 10, "-1": -1, "10_000": 10_000, "10,000": 10_000, "1,234,567": 1_234_567,
		"10k": 10_000, "10K": 10_000, "1.5k": 1500, "2M": 2_000_000, "1,000k": 1_000_000, "2147483647": 1<<31 - 1,
	} {
		n, err := Int(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, n, text)
	}
	for _, text := range []string{"", "1,5", "0,500", "1,0000", "1000,000", "1.000", "1.0005k", "_1", "1_", "2m", "k", "1e3", "0x10", "2147483648", "3000M"} {
		_, err := Int(text)
		assert.Error(t, err, text)
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "1m30s": 90 * time.Second, "7d": 7 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
		"15min": 15 * time.Minute, "10seconds": 10 * time.Second, "2weeks": 14 * day,
	} {
		d, err := Duration(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, d, text)
	}
	for _, text := range []string{"", "5", "d", "-1d", "1d5", "1d-5h", "1mo", "1y", "106752d", "106751d24h"} {
		_, err := Duration(text)
		assert.Error(t, err, text)
	}
}

func TestRate(t *testing.T) {
	for text, want := range map[string][2]string{
		"3/s": {"3", "1s"}, "3/day": {"3", "1day"}, "3/.5s": {"3", ".5s"}, "3/m30s": {"3", "m30s"},
		"3/Window": {"3", "Window"}, "a/b.Max/time.Minute": {"a/b.Max", "time.Minute"},
	} {
		count, period, err := Rate(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, [2]string{count, period}, text)
	}
	_, _, err := Rate("3")
	assert.Error(t, err)
}

func TestCompactKeepsQuotedBlanks(t *testing.T) {
	assert.Equal(t, `f(a,"x \" y"),b`, Compact(`f( a, "x \" y" ), b`))
}
