//go:build unix

package riverqueue_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
)

// BenchmarkMillionCalls has a million pending calls: half in one lane, and half over 100,000.
func BenchmarkMillionCalls(b *testing.B) {
	const calls, lanes = 1_000_000, 100_000
	pool := connect(b, newDatabase(b))
	engine := open(b, pool)
	_, err := pool.Exec(b.Context(), `
		INSERT INTO retrygen.retrygen_call (name, lane, status, data, due)
		SELECT 'a', n % 2 * (n / 2 % $2 + 1), 'pending', repeat('x', 200)::bytea, now() FROM generate_series(1, $1::int) AS n`, calls, lanes)
	require.NoError(b, err)

	b.Run("Counts", func(b *testing.B) {
		runner := durable.New(engine)
		for b.Loop() {
			counts, err := runner.Counts(b.Context())
			require.NoError(b, err)
			require.Equal(b, calls, counts[0].Calls[durable.Pending])
		}
	})
	for name, lane := range map[string]durable.Lane{"TakeFromLongLane": 0, "TakeFromShortLane": lanes / 2} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				entry, _, err := engine.Take(b.Context(), "a", lane)
				require.NoError(b, err)
				require.NotZero(b, entry.ID)
				require.NoError(b, engine.Release(b.Context(), entry.ID))
			}
		})
	}
}
