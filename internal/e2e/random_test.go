package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	count = flag.Int("packages", 25, "how many random packages to generate")
	seed  = flag.Uint64("seed", 1, "the seed of the random packages")
)

func randomFile(i int) (name string, file *file) {
	return fmt.Sprintf("p%d/api.go", i), newFile(dice{rand.New(rand.NewPCG(*seed, uint64(i)))})
}

func TestRandomInterfacesGenerateAndPassVet(t *testing.T) {
	module := newModule(t)
	var names []string
	for i := range *count {
		name, file := randomFile(i)
		module.write(name, file.String())
		names = append(names, name)
	}
	found := module.generate()
	for dropRedundantLines(module, found) {
		found = module.generate()
	}
	for name, diagnostics := range found {
		t.Errorf("%s: %v\n%s", name, diagnostics, module.read(name))
	}
	for _, name := range names {
		if source := module.read(name); strings.Contains(source, "//retry:") || strings.Contains(source, "//freq:") {
			assert.FileExists(t, module.path(outputOf(name)))
		}
	}
	if !t.Failed() {
		module.run("go", "vet", "./...")
		module.run("go", "tool", "retrygen", "-check", "./...")
	}
}

// isRedundant tells the one mistake that random lines make: some override others.
func isRedundant(d diagnostic) bool {
	return strings.Contains(d.message, "governs no method") || strings.Contains(d.message, "has no effect")
}

// dropRedundantLines reports whether it found any line to drop.
func dropRedundantLines(module folder, found map[string][]diagnostic) (dropped bool) {
	for name, diagnostics := range found {
		lines := strings.Split(module.read(name), "\n")
		for _, d := range diagnostics {
			if isRedundant(d) {
				lines[d.line-1], dropped = "//", true
			}
		}
		module.write(name, strings.Join(lines, "\n"))
	}
	return dropped
}

// Each of these is wrong on any line of its kind.
var mistakes = map[string][]string{
	"retry": {
		"maxx=3", "exponential", "limit=1/1s", "Max=3", "max", "max=", "max=129", "max=-1", "max=three", "max=99999999999999999999",
		"max＝3", "backoff=exponential(1s,2)", "backoff=fixed(-1s)", "backoff=fixed(1)", "backoff=fixed(1s,2s)", "backoff=table()",
		"backoff=geometric(1s)", "backoff=geometric(1s,NaN)", "backoff=arithmetic(1s，2s)", `backoff=cron("0 0 30 2 *")`,
		`backoff=cron("TZ=UTC")`, "backoff=cron(“@daily”)", "backoff=ErrBusy", "backoff=missing", "cap=5", "cap=-1s", "jitter=101%",
		"jitter=0.5", "on=200", "on=3xx", "on=600", "on=io,,5xx", "on=ErrMissing", "on=Request", "on=*Request", "on=QuotaError",
		"on=tenant", "on=no/such/pkg.Err", "on=net/http.errTooLarge", "except=conect", "inspect=isBusy", "inspect=missing",
		"timeout=soon", "total-timeout=-1s", "max-retry-after=1y", "idempotency-key=yes", "replay=true", "budget=0%", "budget=10",
		"breaker=5", "breaker=0/1s", "breaker=5/0s", "async=later", "idempotent=yes", "hedge=soon", "until=missing", "max=1,5",
		"for=Missing*",
	},
	"freq": {
		"limt=1/1s", "max=3", "limit=0/1s", "limit=-1/1s", "limit=10", "limit=10/0s", "limit=1.5/1s", "limit=10/fortnight", "burst=0",
		"burst=-1", "ban=2", "ban=-2s", "extend=2s", "mode=misc", "mode", "key=missing", "key=isBusy", "key=", "cost=-1", "cost=missing",
		"cost=len(missing)", "cost=1.5", "wait=-1s", "wait=ever", "pushback=0x", "outage=ignore", "outage=local(0/1s)", "inflight=0",
		"inflight=many", "name=", "smooth=yes", "quota=10", "quota=1,5/1s", "follow=missing", "reset=daily",
		"for=Missing*",
	},
}

// These are wrong without the word that they need.
var dependents = map[string]string{"extend": "ban", "burst=2": "smooth", "outage=pass": "mode", "outage=local": "mode"}

// A plant spoils a line of some kind, and marks the word at fault.
type plant struct {
	kind  string
	spoil func(dice, *line)
}

const mark = "\x00"

func plants() (all []plant) {
	for _, kind := range []string{"retry", "freq"} {
		for _, word := range mistakes[kind] {
			all = append(all, plant{kind, func(d dice, l *line) { l.put(d, word) }})
		}
		all = append(all, plant{kind, func(_ dice, l *line) { l.words = append(l.words, mark+l.words[len(l.words)-1]) }})
	}
	for _, word := range slices.Sorted(maps.Keys(dependents)) {
		all = append(all, plant{"freq", func(d dice, l *line) {
			l.remove(dependents[word])
			l.put(d, word)
		}})
	}
	return all
}

func (l *line) remove(key string) {
	l.words = slices.DeleteFunc(l.words, func(word string) bool { return keyOf(word) == key })
}

// put sets a marked word anywhere after the first, in place of any with its key.
func (l *line) put(d dice, word string) {
	l.remove(keyOf(word))
	l.words = slices.Insert(l.words, min(1+d.IntN(len(l.words)+1), len(l.words)), mark+word)
}

func TestAPlantedMistakeIsReportedAtItsWord(t *testing.T) {
	type place struct {
		line, column int
		word         string
	}
	module, all, places := newModule(t), plants(), map[string]place{}
	for i := 0; len(places) < max(*count, len(all)); i++ {
		name, file := randomFile(i)
		plant := all[len(places)%len(all)]
		lines := slices.DeleteFunc(slices.Clone(file.lines), func(l *line) bool { return l.kind != plant.kind || l.exempts() })
		if len(lines) == 0 {
			continue
		}
		spoiled := pick(file.dice, lines...)
		plant.spoil(file.dice, spoiled)

		before, after, _ := strings.Cut(file.String(), mark)
		word := spoiled.words[slices.IndexFunc(spoiled.words, func(word string) bool { return strings.HasPrefix(word, mark) })]
		places[name] = place{1 + strings.Count(before, "\n"), len(before) - strings.LastIndex(before, "\n"), word[len(mark):]}
		module.write(name, before+after)
	}

	found := module.generate()
	for name, at := range places {
		text := strings.Split(module.read(name), "\n")[at.line-1]
		onLine := func(d diagnostic) bool { return d.line == at.line }
		assert.True(t, slices.ContainsFunc(found[name], onLine), "%s in %s", at.word, text)
		for _, d := range slices.DeleteFunc(found[name], isRedundant) {
			if d.line != at.line || d.column < at.column || d.column >= at.column+len(at.word) {
				t.Errorf("%s:%d:%d has %s in %s\nbut the diagnostic is %v", name, at.line, at.column, at.word, text, d)
			}
		}
		assert.NoFileExists(t, module.path(outputOf(name)))
	}
}
