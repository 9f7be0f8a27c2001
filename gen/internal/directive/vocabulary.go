package directive

import (
	"cmp"
	"fmt"
	"strings"
)

type dictionary struct {
	sample   string
	words    []Usage
	synonyms map[string]string // what other libraries call our words
}

var vocabulary = map[Kind]dictionary{
	Retry: {
		sample: "max=3",
		words:  retryWords,
		synonyms: map[string]string{
			"attempts": "max", "retries": "max", "times": "max", "count": "max",
			"delay": "backoff", "interval": "backoff", "exponential": "backoff=geometric(100ms,2)",
			"deadline": "total-timeout", "poll": "until", "failover": "pool", "recover": "fallback",
		},
	},
	Freq: {
		sample: "limit=10/1s",
		words:  freqWords,
		synonyms: map[string]string{
			"rate": "limit", "threshold": "limit", "qps": "limit", "period": "limit=10/1s",
			"type": "mode", "concurrency": "inflight", "weight": "cost", "adaptive": "quota=auto",
		},
	},
}

func (d dictionary) find(key string) (Usage, bool) {
	for _, u := range d.words {
		if u.Key == key {
			return u, true
		}
	}
	return Usage{}, false
}

// Usages lists the words of a kind of directive.
func Usages(kind Kind) []Usage { return vocabulary[kind].words }

// Keys lists the keys of those words.
func Keys(kind Kind) []string {
	var keys []string
	for _, u := range Usages(kind) {
		keys = append(keys, u.Key)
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
