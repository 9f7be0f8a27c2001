package directive

import (
	"cmp"
	"fmt"
	"strings"
)

// A usage is how one word may be written.
type usage struct {
	key   string
	flag  bool   // it may stand alone
	value string // an example; empty if it takes none
}

func (u usage) example() string { return cmp.Or(u.value, "off") }

type dictionary struct {
	sample   string
	words    []usage
	synonyms map[string]string // what other libraries call our words
}

var vocabulary = map[Kind]dictionary{
	Retry: {
		sample: "max=3",
		words: []usage{
			{key: "default", flag: true},
			{key: "off", flag: true},
			{key: "for", value: "Get*,Put"},
			{key: "max", value: "3"},
			{key: "backoff", value: "geometric(100ms,2)"},
			{key: "cap", value: "5s"},
			{key: "jitter", value: "50%"},
			{key: "on", value: "io,5xx"},
			{key: "except", value: "501"},
			{key: "inspect", value: "checkReply"},
			{key: "timeout", value: "2s"},
			{key: "total-timeout", value: "10s"},
			{key: "max-retry-after", value: "30s"},
			{key: "idempotency-key", flag: true},
			{key: "replay", flag: true},
			{key: "budget", value: "10%"},
			{key: "breaker", value: "5/30s"},
			{key: "async", flag: true},
			{key: "wrapper", value: "limited"},
			{key: "durable", flag: true, value: "send-v1"},
		},
		synonyms: map[string]string{
			"attempts": "max", "retries": "max", "times": "max", "count": "max",
			"delay": "backoff", "interval": "backoff", "exponential": "backoff=geometric(100ms,2)",
			"deadline": "total-timeout", "idempotent": "idempotency-key",
		},
	},
	Freq: {
		sample: "limit=10/1s",
		words: []usage{
			{key: "off", flag: true, value: "app"},
			{key: "for", value: "Get*,Put"},
			{key: "limit", value: "10/1s"},
			{key: "smooth", flag: true},
			{key: "burst", value: "5"},
			{key: "ban", value: "2s"},
			{key: "extend", flag: true},
			{key: "mode", value: "cluster"},
			{key: "key", value: "req.From"},
			{key: "cost", value: "len(ids)"},
			{key: "wait", flag: true, value: "2s"},
			{key: "pushback", flag: true, value: "1m"},
			{key: "outage", value: "refuse"},
			{key: "inflight", value: "8"},
			{key: "name", value: "app"},
		},
		synonyms: map[string]string{
			"rate": "limit", "threshold": "limit", "qps": "limit", "period": "limit=10/1s",
			"type": "mode", "concurrency": "inflight", "weight": "cost",
		},
	},
}

func (d dictionary) find(key string) (usage, bool) {
	for _, u := range d.words {
		if u.key == key {
			return u, true
		}
	}
	return usage{}, false
}

// Keys lists the words of a kind of directive.
func Keys(kind Kind) []string {
	var keys []string
	for _, u := range vocabulary[kind].words {
		keys = append(keys, u.key)
	}
	return keys
}

func unknownWord(kind Kind, key string) error {
	for other, d := range vocabulary {
		if _, ok := d.find(key); ok {
			return fmt.Errorf("unknown %s word %q; it belongs on a %s line", kind, key, other.prefix())
		}
	}
	return Unknown(string(kind)+" word", key, Keys(kind), vocabulary[kind].synonyms)
}

// Unknown says that got is not among the accepted, and points to the one that
// was probably meant, or else lists them.
func Unknown(what, got string, accepted []string, synonyms map[string]string) error {
	if meant := cmp.Or(synonyms[strings.ToLower(got)], Closest(got, accepted)); meant != "" {
		return fmt.Errorf("unknown %s %q; did you mean %s?", what, got, meant)
	}
	return fmt.Errorf("unknown %s %q; want one of %s", what, got, strings.Join(accepted, ", "))
}

// Closest returns the candidate that got is most likely a slip for, or "".
func Closest(got string, candidates []string) string {
	best, tolerated := "", min((len(got)+1)/3, 2)
	for _, c := range candidates {
		if max(len(got)-len(c), len(c)-len(got)) > tolerated {
			continue
		}
		if d := distance(strings.ToLower(got), strings.ToLower(c)); d <= tolerated {
			best, tolerated = c, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps from a to b.
func distance(a, b string) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		before, above, row = above, row, before
		row[0] = i + 1
		for j := range len(b) {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, row[j]+1, above[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
