package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// A line is a directive.
type line struct {
	kind          string
	words         []string
	blank, remark string
}

func (l *line) String() string {
	return "//" + l.kind + ":" + strings.Join(l.words, l.blank) + l.remark
}

func (l *line) exempts() bool { return slices.Contains(l.words, "off") }

func keyOf(word string) string {
	key, _, _ := strings.Cut(word, "=")
	return key
}

// line returns a directive with these words, in any order after the first.
func (f *file) line(kind string, words ...string) *line {
	rest := words[1:]
	f.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	l := &line{kind, words, pick(f.dice, " ", " ", "  ", "\t"), pick(f.dice, "", "", " // max=1000 is a remark")}
	f.lines = append(f.lines, l)
	return l
}

func (f *file) duration() string {
	return pick(f.dice, "1ns", "250us", "1.5s", "100ms", "2m", "1h30m", "8760h", "7d", "15min", "time.Minute")
}

func (f *file) conditions() string {
	all := strings.Fields(`standard connect throttled timeout io retry-after 429 503 4xx 5xx any ErrBusy *QuotaError isBusy isEarly
		io.ErrUnexpectedEOF *url.Error net.Error net/http.ErrHandlerTimeout io/fs.ErrClosed *encoding/json.SyntaxError`)
	f.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return strings.Join(all[:1+f.IntN(4)], pick(f.dice, ",", ", "))
}

// scheduleWords returns words that any retry line may have, a durable one too.
func (f *file) scheduleWords() []string {
	backoff := pick(f.dice, "fixed(0)", "fixed("+f.duration()+")", "table( 0, "+f.duration()+" )", "arithmetic(1s,"+f.duration()+")",
		"geometric("+f.duration()+", 1.5)", `cron("13,37,58 * * * * ?")`, `cron("TZ=Europe/Berlin 30 2 * * *")`, "pause")
	return some(f.dice, 4,
		fmt.Sprint("max=", pick(f.dice, 0, 1, 5, 128)), "backoff="+backoff, "cap="+pick(f.dice, f.duration(), "off"),
		"jitter="+pick(f.dice, "0%", "12.5%", "100%", "off"), "on="+f.conditions(), "except="+f.conditions(), "max-retry-after="+f.duration())
}

// every reports whether the methods that can fail, and so be retried, all pass test.
func every(methods []*method, test func(*method) bool) bool {
	return !slices.ContainsFunc(methods, func(m *method) bool { return m.fails && !test(m) })
}

func hasContext(m *method) bool { return m.hasContext }

// retryWords returns the words of a line that covers these methods.
func (f *file) retryWords(covered ...*method) []string {
	choices := []string{"replay", "idempotent", "keep-error", "budget=10%", "breaker=5/" + f.duration(), pick(f.dice, "async", "async", "async=off")}
	if every(covered, (*method).takesTimeout) {
		choices = append(choices, "timeout="+f.duration(), "total-timeout="+f.duration())
	}
	if every(covered, hasContext) {
		choices = append(choices, "idempotency-key")
	}
	if every(covered, func(m *method) bool { return len(m.results) > 0 }) {
		choices = append(choices, "inspect="+pick(f.dice, "byError", "byAny", "byGeneric"))
	}
	if words := append(f.scheduleWords(), some(f.dice, 3, choices...)...); len(words) > 0 {
		return words
	}
	return []string{"default"}
}

// chargesOf returns the keys and costs that these methods all have.
func chargesOf(covered []*method) (keys, costs []string) {
	costs = []string{"1", "0"}
	if every(covered, hasContext) && slices.ContainsFunc(covered, hasContext) {
		keys = []string{"tenant"}
	}
	for _, p := range covered[0].params {
		if len(covered) > 1 || !p.named() {
			continue
		}
		for _, key := range p.keys {
			keys = append(keys, fmt.Sprintf(key, p.name))
		}
		for _, cost := range p.costs {
			costs = append(costs, fmt.Sprintf(cost, p.name))
		}
	}
	return keys, costs
}

// ruleWords returns the words of a rule that covers these methods.
func (f *file) ruleWords(covered ...*method) []string {
	keys, costs := chargesOf(covered)
	options := [][]string{{pick(f.dice, "wait", "wait="+f.duration())}, {"pushback=" + f.duration()}}
	if chosen := some(f.dice, 3, keys...); len(chosen) > 0 {
		options = append(options, []string{"key=" + strings.Join(chosen, ",")})
	}
	options = append(options, []string{"cost=" + pick(f.dice, costs...)})
	words := []string{"inflight=8", fmt.Sprint("name=rule-", f.next())}
	if f.oneIn(5) {
		words = []string{pick(f.dice, "quota=auto", "quota=10,000/day", "quota=1.5k/minute"), fmt.Sprint("name=rule-", f.next())}
		options = append(options, []string{"smooth"}, []string{pick(f.dice, "follow", "follow=github")}, []string{"mode=cluster"})
	} else if !f.oneIn(5) {
		// Its own period keeps a rule without a name apart from the others.
		words = []string{fmt.Sprintf("limit=%d/%ds", pick(f.dice, 10, 1000), f.next())}
		options = append(options,
			[]string{fmt.Sprint("name=rule-", f.next())}, []string{"smooth", "burst=5"},
			[]string{"ban=" + f.duration(), "extend"}[:1+f.IntN(2)],
			[]string{"mode=" + pick(f.dice, "cluster", "hybrid"), "outage=" + pick(f.dice, "local", "local(2/1s)", "pass", "refuse")}[:1+f.IntN(2)])
	}
	return append(words, slices.Concat(some(f.dice, len(options), options...)...)...)
}

func (m *method) storable() bool {
	return !m.holdsRequest &&
		!slices.ContainsFunc(m.params, func(v variable) bool { return v.unstorable || !v.named() }) &&
		!slices.ContainsFunc(m.results, func(v variable) bool { return v.unstorable })
}

func (f *file) methodLines(m *method) (lines []*line) {
	switch {
	case !m.fails && !m.hasContext:
		return nil
	case !m.fails || f.oneIn(10):
		return []*line{f.line("retry", "off"), f.line("freq", "off")}
	}
	if !f.oneIn(3) {
		lines = append(lines, f.line("retry", f.retryWords(m)...))
	}
	if f.oneIn(3) {
		lines = append(lines, f.line("retry", "when="+f.conditions(), fmt.Sprint("max=", f.IntN(4)), "cap="+f.duration()))
	}
	if m.storable() && !f.oneIn(3) {
		lines = append(lines, f.line("retry", append([]string{"durable"}, f.scheduleWords()...)...))
	}
	for range f.IntN(3) {
		lines = append(lines, f.line("freq", f.ruleWords(m)...))
	}
	return lines
}

func (f *file) interfaceLines(it *iface) []*line {
	lines := []*line{f.line("retry", f.retryWords(it.all...)...)}
	if f.oneIn(3) {
		lines = append(lines, f.line("retry", pick(f.dice, "pool", "pool=spread")))
	}
	if f.oneIn(2) {
		lines = append(lines, f.line("freq", f.ruleWords(it.all...)...))
	}
	for _, m := range some(f.dice, 2, it.all...) {
		if !m.fails {
			continue
		}
		prefix := m.name[:3]
		alike := slices.DeleteFunc(slices.Clone(it.all), func(m *method) bool { return !strings.HasPrefix(m.name, prefix) })
		lines = append(lines, f.line("retry", append(f.retryWords(alike...), "for="+prefix+"*")...),
			f.line("freq", append(f.ruleWords(m), "for="+m.name)...))
	}
	return lines
}
