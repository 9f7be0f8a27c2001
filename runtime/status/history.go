package status

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	sampleInterval = 5 * time.Second
	historySpan    = 5 * time.Minute
	drainSpan      = time.Minute // over which a backlog's rate of change is measured
)

// A series is one number over the last minutes, oldest first.
type series []point

type point struct {
	Age   seconds `json:"age_seconds"`
	Value float64 `json:"value"`
}

type seriesID struct{ kind, pool, name string }

type sample struct {
	time   time.Time
	values map[seriesID]float64
	whole  bool // nothing was unreadable, so a number that is missing had yet to begin
}

// A history keeps the samples of the last minutes.
type history struct {
	mu      sync.Mutex
	samples []sample // never changed in place, so a reader may keep the slice
}

// eachSeries visits each number of a report that has a history, and the field for that history.
// A total only grows, so its history shows its growth.
func (r *report) eachSeries(visit func(id seriesID, value float64, total bool, field *series)) {
	for i, q := range r.Queues {
		visit(seriesID{"backlog", "", q.Name}, float64(q.Backlog), false, &r.Queues[i].History)
	}
	for i, rule := range r.Rules {
		visit(seriesID{"used", "", rule.Name}, float64(rule.Used), false, &r.Rules[i].History)
		visit(seriesID{"granted", "", rule.Name}, float64(rule.Granted), true, &r.Rules[i].PaceHistory)
	}
	for i, m := range r.Members {
		visit(seriesID{"attempts", m.Pool, m.Name}, float64(m.Attempts), true, &r.Members[i].History)
	}
	for i, m := range r.Methods {
		visit(seriesID{"attempts", "", m.Name}, float64(m.Attempts), true, &r.Methods[i].History)
		visit(seriesID{"retries", "", m.Name}, float64(m.Retries), true, &r.Methods[i].RetryHistory)
	}
}

func (h *handler) sample() {
	r := h.read(context.Background(), slog.LevelDebug) // the stores report their own outages
	s := sample{r.Time, map[seriesID]float64{}, len(r.Unreadable) == 0}
	r.eachSeries(func(id seriesID, value float64, _ bool, _ *series) { s.values[id] = value })

	h.history.mu.Lock()
	defer h.history.mu.Unlock()
	h.history.samples = slices.DeleteFunc(append(slices.Clone(h.history.samples), s), func(old sample) bool {
		return s.time.Sub(old.time) > historySpan
	})
}

// fill adds to a report its histories, and what follows from them.
func (h *history) fill(r *report) {
	h.mu.Lock()
	samples := h.samples
	h.mu.Unlock()
	r.eachSeries(func(id seriesID, value float64, total bool, field *series) {
		*field = series{}
		for _, s := range samples {
			if v, ok := s.values[id]; (ok || s.whole) && !s.time.After(r.Time) {
				*field = append(*field, point{seconds(r.Time.Sub(s.time)), v})
			}
		}
		if total {
			*field = field.growth()
		} else {
			*field = append(*field, point{0, value})
		}
	})
	for i := range r.Queues {
		r.Queues[i].estimateFinish()
	}
}

// growth returns how much a total grew each second, from one sample to the next.
func (s series) growth() series {
	rates := series{}
	for i := 1; i < len(s); i++ {
		rates = append(rates, point{s[i].Age, (s[i].Value - s[i-1].Value) / time.Duration(s[i-1].Age-s[i].Age).Seconds()})
	}
	return rates
}

// estimateFinish goes by how far the backlog has fallen from its peak in the last minute, so it
// counts the work of every process, and the calls that keep arriving. Of a peak that lasted, as
// during a pause, it takes the end.
func (q *queueReport) estimateFinish() {
	var peak point
	for _, p := range q.History {
		if time.Duration(p.Age) <= drainSpan && p.Value >= peak.Value {
			peak = p
		}
	}
	if q.Paused || peak.Age == 0 || q.Backlog == 0 {
		return
	}
	q.DrainRate = (peak.Value - float64(q.Backlog)) / time.Duration(peak.Age).Seconds()
	const longest = 100 * 365 * 24 * time.Hour // short of overflow
	q.Finish = seconds(min(float64(q.Backlog)/q.DrainRate, longest.Seconds()) * float64(time.Second))
}
