package status

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"
)

// The size of a chart, in the units of its SVG's viewBox.
const chartWidth, chartHeight = 300, 60

// A chart holds the coordinates of an SVG.
type chart struct {
	Label   string
	Line    string // its points
	Area    string // the points of the polygon under it
	Second  string // the points of a second line
	Ceiling string // the points of the line that marks a limit
	Peak    float64
}

// newChart draws a series from five minutes ago at the left to now at the right.
func newChart(label string, first, second series, limit int) chart {
	c := chart{Label: label}
	for _, p := range first {
		c.Peak = max(c.Peak, p.Value)
	}
	top := max(c.Peak, float64(limit), 1) * 1.05
	points := func(s ...point) string {
		var b strings.Builder
		for _, p := range s {
			x := chartWidth * max(1-float64(p.Age)/float64(historySpan), 0)
			fmt.Fprintf(&b, "%.1f,%.1f ", x, chartHeight*(1-p.Value/top))
		}
		return b.String()
	}
	if len(first) > 0 {
		c.Line, c.Second = points(first...), points(second...)
		c.Area = c.Line + points(point{Age: first[len(first)-1].Age}, point{Age: first[0].Age})
	}
	if limit > 0 {
		c.Ceiling = points(point{seconds(historySpan), float64(limit)}, point{0, float64(limit)})
	}
	return c
}

func (q queueReport) Chart() chart { return newChart("backlog", q.History, nil, 0) }

func (m memberReport) Chart() chart { return newChart("attempts/s", m.History, nil, 0) }

func (m methodReport) Chart() chart { return newChart("attempts/s", m.History, m.RetryHistory, 0) }

// A gauge is a rule's use, set against its rate.
type gauge struct {
	Use   int
	Rate  rate // what the rule has learned, if it has no other
	Paced bool // Use is what this process was granted in a period, for all keys together
	Chart chart
}

// Gauge shows the permits that are in use. Those say little of a rule that spaces its permits,
// or whose window is over before the next sample, so for such a rule it shows their pace.
func (r ruleReport) Gauge() gauge {
	g := gauge{Use: r.Used, Rate: cmp.Or(r.Rate, r.Learned, rate{Period: seconds(time.Second)})}
	period := time.Duration(g.Rate.Period)
	if g.Paced = len(r.PaceHistory) > 0 && period > 0 && (r.smooth || r.Rate.Limit == 0 || period <= sampleInterval); !g.Paced {
		g.Chart = newChart("in use", r.History, nil, g.Rate.Limit)
		return g
	}
	var use series
	for _, p := range r.PaceHistory {
		use = append(use, point{p.Age, p.Value * period.Seconds()})
	}
	g.Use = int(math.Round(use[len(use)-1].Value))
	ceiling := g.Rate.Limit
	if r.Keys > 1 {
		ceiling = 0 // the rate is each key's
	}
	g.Chart = newChart(fmt.Sprint("permits per ", g.Rate.Period), use, nil, ceiling)
	return g
}
