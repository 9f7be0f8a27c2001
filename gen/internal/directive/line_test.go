package directive

import (
	"go/token"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func spell(line *Line) (words []string) {
	for _, w := range line.Words {
		words = append(words, w.String())
	}
	return words
}

var soundLines = map[string][]string{
	"//retry:max=3":                                 {"max=3"},
	"//retry:max=3\t async  // max=4":               {"max=3", "async"},
	"//retry:max=3// remark":                        {"max=3"},
	"//retry:on=io, 5xx,\t429 async=off":            {"on=io, 5xx,\t429", "async=off"},
	"//retry:backoff=table( 1s , 2µs ) cap=1s":      {"backoff=table( 1s , 2µs )", "cap=1s"},
	`//retry:backoff=cron("0 */5 * * *") max=1`:     {`backoff=cron("0 */5 * * *")`, "max=1"},
	"//retry:on=net/http.ErrAbortHandler,*Quota":    {"on=net/http.ErrAbortHandler,*Quota"},
	`//freq:name="a \" // ) ，" limit=1/s`:           {`name="a \" // ) ，"`, "limit=1/s"},
	"//freq:quota=10,000/day burst=1.5k follow":     {"quota=10,000/day", "burst=1.5k", "follow"},
	`//freq:limit=Max/1d12h key=h.Get("a b")`:       {"limit=Max/1d12h", `key=h.Get("a b")`},
	"//retry:when=401, throttled before=refresh":    {"when=401, throttled", "before=refresh"},
	"//retry:pool=spread hedge=auto idempotent=off": {"pool=spread", "hedge=auto", "idempotent=off"},
	"//freq:name=`a \\` wait":                       {"name=`a \\`", "wait"},
}

func TestParse(t *testing.T) {
	for comment, want := range soundLines {
		line := Parse(1, comment)
		assert.Empty(t, line.Problems, comment)
		assert.Equal(t, want, spell(line), comment)
	}
}

func TestLengthLimit(t *testing.T) {
	longest := "//freq:name=" + strings.Repeat("x", MaxLength-len("//freq:name="))
	assert.Empty(t, Parse(1, longest).Problems)
	assert.Len(t, Parse(1, longest+"x").Problems, 1)
}

// FuzzParse holds that a directive is never dropped, that positions are those of
// the words, and that the words, written out again, mean the same.
func FuzzParse(f *testing.F) {
	for comment := range soundLines {
		f.Add(comment)
	}
	for _, comment := range []string{
		"//retry:", "//retry:=", "//retry:max = 3", "//retry:max＝3", "//retry:on=a,", "//retry:on=(((", `//retry:on="\`,
		"//retry:on=), max=1", "//freq:limit=1/s limit=2/s", "//retry://", "//retry:\xff", "// retry: max=3", "/* freq:off */", "//rety:off",
		"//freq:limit=1,5/1s", "//freq:quota=9999999999M/99999999999d", "//freq:limit=1__0/1d-5h",
		"/*retY0on=00000000/*retY00Y on=",
	} {
		f.Add(comment)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		const start = token.Pos(100)
		line := Parse(start, comment)
		isComment := strings.HasPrefix(comment, "//") && !strings.ContainsAny(comment, "\r\n") || strings.HasPrefix(comment, "/*")
		if isComment && len(comment) <= MaxLength && (line != nil || nearMiss(comment) != "") {
			require.True(t, Mentioned("x := \"//\" "+comment+"\n"), "the file would not be parsed")
		}
		if line == nil {
			return
		}
		require.NotZero(t, len(line.Words)+len(line.Problems))
		for _, p := range line.Problems {
			require.Less(t, int(p.Pos-start), len(comment))
			require.GreaterOrEqual(t, p.Pos, start)
		}
		for _, w := range line.Words {
			require.True(t, strings.HasPrefix(comment[w.Pos-start:], w.String()))
			readAsEveryValue(t, w.Value)
		}
		if line.Problems == nil {
			again := Parse(start, line.Kind.prefix()+strings.Join(spell(line), " "))
			require.Empty(t, again.Problems)
			require.Equal(t, spell(line), spell(again))
		}
	})
}

func readAsEveryValue(t *testing.T, value string) {
	if items, err := List(value); err == nil {
		require.NotEmpty(t, items)
		require.NotContains(t, items, "")
	}
	if count, period, err := Rate(value); err == nil {
		require.True(t, strings.HasPrefix(value, count+"/"))
		readAsNumbers(t, count)
		readAsNumbers(t, period)
	}
	readAsNumbers(t, value)
	require.Equal(t, Compact(value), Compact(Compact(value)))
	if name, args, ok := Call(value); ok {
		require.True(t, strings.HasPrefix(value, name+"("))
		require.Contains(t, value, args)
	}
	if _, err := Percent(value); err == nil {
		require.True(t, strings.HasSuffix(value, "%"))
	}
}

// readAsNumbers holds that what Go can read keeps its meaning, and that nothing overflows.
func readAsNumbers(t *testing.T, value string) {
	n, err := Int(value)
	if plain, plainErr := strconv.ParseInt(value, 10, 32); plainErr == nil && plain != math.MinInt32 {
		require.NoError(t, err)
		require.EqualValues(t, plain, n)
	}
	if d, err := Duration(value); err == nil && !strings.HasPrefix(value, "-") {
		require.GreaterOrEqual(t, d, time.Duration(0))
	}
}
