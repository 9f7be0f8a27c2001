package status

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// reloadScript refreshes the page, unless its reader has opened a form or is typing. The answer
// to an action that failed goes without it, as reloading that would repeat the action.
const reloadScript = `setInterval(() => document.querySelector("details[open], input:focus") || location.reload(), 5000)`

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	pageStyle string

	page = template.Must(template.New("page").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(pageStyle) },
		"script": func() template.JS { return reloadScript },
		"number": formatNumber,
	}).Parse(pageText))

	scriptHash    = sha256.Sum256([]byte(reloadScript))
	contentPolicy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'self'; " +
		"script-src 'sha256-" + base64.StdEncoding.EncodeToString(scriptHash[:]) + "'"
)

func (h *handler) servePage(w http.ResponseWriter, r *http.Request, code int, problem string) {
	data := struct {
		*report
		Actions bool
		Problem string
	}{h.report(r.Context()), h.actions, problem}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.WriteHeader(code)
	_ = page.Execute(w, data) // it fails only if the client has gone
}

// formatNumber groups an integer's digits, and shows a fraction only where it is small.
func formatNumber(n any) string {
	if f, ok := n.(float64); ok {
		if f < 10 {
			return strconv.FormatFloat(f, 'g', 2, 64)
		}
		n = int64(math.Round(f))
	}
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// String is exact, and leaves out units that are zero: 1h, not 1h0m0s.
func (s seconds) String() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(s).String())
}

// Rounded is the duration to the precision that an estimate deserves.
func (s seconds) Rounded() seconds {
	unit := time.Second
	if time.Duration(s) >= 10*time.Minute {
		unit = time.Minute
	}
	return seconds(max(time.Duration(s).Round(unit), unit))
}

// String spells the rate as a directive does.
func (r rate) String() string {
	if r.Period == 0 {
		return strconv.Itoa(r.Limit)
	}
	return fmt.Sprintf("%d/%v", r.Limit, r.Period)
}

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

func (r ruleReport) Chart() chart { return newChart("in use", r.History, nil, r.Rate.Limit) }

func (m memberReport) Chart() chart { return newChart("attempts/s", m.History, nil, 0) }

func (m methodReport) Chart() chart { return newChart("attempts/s", m.History, m.RetryHistory, 0) }
