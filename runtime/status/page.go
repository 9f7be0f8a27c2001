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
