package table_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/internal/table"
)

func isZero(n *int) bool { return *n == 0 }

func set(t *table.Table[int], key string, n int) {
	slot := t.Slot(key)
	slot.Lock()
	defer slot.Unlock()
	value := slot.Get()
	if value == nil {
		value = slot.Add()
	}
	*value = n
}

func size(t *table.Table[int]) (keys int) {
	t.Each(func(*int) { keys++ })
	return keys - 1
}

func TestAgreesWithAMap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		tab, want := table.New(time.Second, isZero), map[string]int{}
		for range 50_000 {
			n := random.IntN(3000)
			key := strings.Repeat("\x00", n%30) + strconv.Itoa(n/30)
			slot := tab.Slot(key)
			slot.Lock()
			if value := slot.Get(); value != nil {
				require.Equal(t, want[key], *value)
			} else {
				require.Zero(t, want[key])
			}
			slot.Sweep()
			slot.Unlock()
			want[key] = random.IntN(2) * n
			set(tab, key, want[key])
			time.Sleep(time.Millisecond)
		}
	})
}

func TestIdleValuesGoWithoutCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tab := table.New(time.Second, isZero)
		for i := range 1000 {
			set(tab, strconv.Itoa(i), i%10)
		}
		time.Sleep(1500 * time.Millisecond)
		require.Equal(t, 900, size(tab))
		tab.Each(func(n *int) { *n = 0 })
		time.Sleep(time.Second)
		require.Zero(t, size(tab))
	})
}

func TestReclaimDoesNotRescanAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		offers := 0
		tab := table.New(time.Hour, func(n *int) bool { offers++; return *n == 0 })
		for i := range 1000 {
			set(tab, strconv.Itoa(i), 1)
		}
		for range 100 {
			require.False(t, tab.Reclaim())
		}
		require.Equal(t, 1000, offers)

		set(tab, "7", 0)
		time.Sleep(10 * time.Millisecond)
		require.True(t, tab.Reclaim())
		require.Equal(t, 999, size(tab))
	})
}

func TestAFloodCostsAFullTableLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys = 100_000
		offers := 0
		tab := table.New(time.Hour, func(n *int) bool { offers++; return *n == 0 })
		for i := range keys {
			set(tab, strconv.Itoa(i), 1)
		}
		require.False(t, tab.Reclaim())
		require.Less(t, offers, keys/5, "one refusal does not wait for a sweep of all")
		for range 1000 {
			time.Sleep(time.Millisecond)
			require.False(t, tab.Reclaim())
		}
		require.Less(t, offers, 2*keys, "a second of refusals sweeps about once")

		set(tab, "7", 0)
		for range 1200 {
			time.Sleep(time.Millisecond)
			tab.Reclaim()
		}
		require.Equal(t, keys-1, size(tab), "each shard has its turn")
	})
}
