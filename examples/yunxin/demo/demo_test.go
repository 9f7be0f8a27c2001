package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/examples/yunxin/standin"
	"github.com/retrygen/retrygen/internal/redistest"
)

func TestMain(m *testing.M) {
	if isWorker() {
		main()
		return
	}
	m.Run()
}

func TestDemo(t *testing.T) {
	if testing.Short() {
		t.Skip("plays the whole demo")
	}
	var source []byte
	for _, name := range []string{"../client.go", "auto.go"} {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		source = append(source, text...)
	}
	scratch := t.TempDir()
	t.Chdir(scratch)
	t.Setenv("TMPDIR", scratch)
	var out strings.Builder
	require.NoError(t, play(t.Context(), &out, ""))

	for _, want := range []string{
		`first endpoint is down +refused: LOST +refused, 200: arrived once`,
		`502 before it is stored +502: LOST +502, 200: arrived once`,
		`502 after it is stored +502: FAILED, yet arrived +502, 200: arrived once`,
		`no trouble +200: arrived once +200: arrived once`,
		`Redis is an embedded miniredis`,
		`all count in Redis +\d+ of 240 arrived`,
		`(?s)3\. A quota that nobody told it.*4\. A crash`,
		`(?s)queues "hello".*attempt 1: 502.*KILLED.*attempt [2-9]: 200.*callback: "hello" is sent.*stored 1 message`,
	} {
		assert.Regexp(t, want, out.String())
	}
	directives := regexp.MustCompile(`//\w.*`).FindAllString(out.String(), -1)
	assert.Len(t, directives, 4)
	assert.Subset(t, regexp.MustCompile(`//\w[^\r\n]*`).FindAllString(string(source), -1), directives)
	pids := regexp.MustCompile(`process \d+`).FindAllString(out.String(), -1)
	assert.NotEqual(t, pids[0], pids[len(pids)-1])
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestQuotaOnTheNamedRedis(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the quota")
	}
	addr := redistest.Addr(t)
	var out strings.Builder
	require.NoError(t, quotaScene(t.Context(), &out, addr))
	assert.Contains(t, out.String(), "Redis is the one at "+addr)
}

func TestClientsThatShareRedisKeepTheQuota(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the quota")
	}
	for name, addr := range map[string]string{"redis": redistest.Addr(t), "miniredis": miniredis.RunT(t).Addr()} {
		t.Run(name, func(t *testing.T) {
			rdb := redis.NewClient(&redis.Options{Addr: addr})
			defer rdb.Close()
			var out strings.Builder
			// A busy machine may deliver each client's one request late, so the server has room for those.
			require.NoError(t, flood(t.Context(), &out, "", quota+clients, sharing(rdb)))
			assert.Contains(t, out.String(), "240 of 240 arrived; quota kept")
		})
	}
}

func TestAutoFindsTheQuotaAndFollowsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, autoScene(t.Context(), &out))
		t.Log(out.String())
		rows := regexp.MustCompile(`(?m)^[ \d]{20,}$`).FindAllString(out.String(), -1)
		require.Len(t, rows, len(tiers)*secondsPerTier)
		for i, tier := range tiers {
			last := rows[(i+1)*secondsPerTier-1]
			var second, allowed int
			var accepted, throttled [2]int
			_, err := fmt.Sscan(last, &second, &allowed, &accepted[0], &throttled[0], &accepted[1], &throttled[1])
			require.NoError(t, err)
			assert.Equal(t, tier, allowed)
			for server := range accepted {
				assert.InEpsilon(t, tier, accepted[server], 0.2, last)
				assert.LessOrEqual(t, throttled[server], tier/10, last)
			}
		}
	})
}

func TestMissingRedisIsAnError(t *testing.T) {
	_, endpoints, err := serve(standin.Config{})
	require.NoError(t, err)
	defer endpoints.Close()
	addr := strings.TrimPrefix(endpoints.Dead, "http://")
	assert.ErrorContains(t, quotaScene(t.Context(), new(strings.Builder), addr), "no Redis at "+addr)
}
