package behavior

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/e2e/behavior/shop"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestAGroupSharesWhatAPackagesLinesShare(t *testing.T) {
	calls := func(t *testing.T, up *upstream, opts ...wrap.Option) string {
		orders, users := must(shop.NewOrderServiceWrapper(up, opts...)), must(shop.NewUserServiceWrapper(up, opts...))
		return trace(t.Context(), orders.Read, 2, 0) + trace(t.Context(), users.Write, 2, 0)
	}
	bubble(t, "a limit", func(t *testing.T) {
		group := wrap.NewGroup()
		assert.Equal(t, "YYY.", calls(t, new(upstream), group.Option()))
		require.NoError(t, group.Err())
	})
	bubble(t, "a breaker", func(t *testing.T) {
		up, group := failing(err502), wrap.NewGroup()
		calls(t, up, group.Option())
		assert.Equal(t, 2, up.attempts())
		assert.NoError(t, must(shop.NewStatusWrapper(new(upstream), group.Option())).Read(t.Context()), "another line has another breaker")
	})
	bubble(t, "nothing, without a group", func(t *testing.T) {
		up := failing(err502)
		assert.Equal(t, "!!!!", calls(t, up))
		assert.Equal(t, 4, up.attempts())
	})
}
