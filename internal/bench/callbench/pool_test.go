package callbench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/fallback"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/wrap"
)

func members[I any](n int, next I) (list []wrap.Member[I]) {
	for i := range n {
		list = append(list, wrap.Member[I]{Name: strconv.Itoa(i), Next: next})
	}
	return list
}

func BenchmarkPoolOfThree(b *testing.B) {
	u := new(upstream)
	next := opaque(u)
	pool, err := NewPooledPool(members[Pooled](3, next))
	require.NoError(b, err)
	compare(b, u, impl{"retrygen", pool.Get}, withFailsafe(next,
		fallback.NewWithResult(new(User)),
		circuitbreaker.NewBuilder[*User]().WithFailureThreshold(5).WithDelay(10*time.Second).Build()))
}

func BenchmarkSpreadOverQuotas(b *testing.B) {
	for _, size := range []int{2, 200} {
		b.Run(fmt.Sprintf("members=%d", size), func(b *testing.B) {
			u := new(upstream)
			pool, err := NewSpreadPool(members[Spread](size, opaque(u)))
			require.NoError(b, err)
			compare(b, u, impl{"retrygen", pool.Get})
		})
	}
}
