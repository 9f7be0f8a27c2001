package model

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

type sentences []string

func (s *sentences) add(when bool, format string, args ...any) {
	if when {
		*s = append(*s, fmt.Sprintf(format, args...))
	}
}

// says returns what the table of words says of each field that is set in a
// retry.Policy or a freq.Rule.
func says(kind directive.Kind, values any) (texts []string) {
	for _, u := range directive.Usages(kind) {
		if u.Says == "" {
			continue
		}
		if field := reflect.ValueOf(values).FieldByName(u.Field); !field.IsZero() {
			texts = append(texts, strings.Replace(u.Says, "%s", describeValue(field.Interface()), 1))
		}
	}
	return texts
}

func describeValue(value any) string {
	switch v := value.(type) {
	case time.Duration:
		return Duration(v)
	case *retry.Budget:
		return percent(v.Share)
	case freq.Outage:
		return describeOutage(v)
	case freq.Mode:
		return map[freq.Mode]string{freq.Cluster: "in Redis", freq.Hybrid: "here and then in Redis"}[v]
	case freq.Calendar:
		return "each firing of " + strconv.Quote(v.String())
	}
	return fmt.Sprint(value)
}

// Duration prints d as one would write it: 1h, not 1h0m0s.
func Duration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// rounded drops digits that no reader wants, and on which processors may differ.
func rounded(d time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond} {
		if d >= 1000*unit {
			return d.Truncate(unit)
		}
	}
	return d
}

func percent(share float64) string { return fmt.Sprintf("%.6g%%", share*100) }

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("up to %d times", n)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func enumerate(items []string, conjunction string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}
