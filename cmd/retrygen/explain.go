package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen"
)

var formats = map[string]func(io.Writer, []gen.Interface) error{
	"text":     explainText,
	"markdown": explainMarkdown,
	"json":     explainJSON,
}

func explainJSON(w io.Writer, interfaces []gen.Interface) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(interfaces)
}

func explainText(w io.Writer, interfaces []gen.Interface) error {
	var blocks []string
	for _, iface := range interfaces {
		for _, m := range iface.Methods {
			blocks = append(blocks, textBlock(iface, m))
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func textBlock(iface gen.Interface, m gen.Method) string {
	var b strings.Builder
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-7s %s\n", label, text)
		}
	}
	from := func(sources ...gen.Source) {
		for _, s := range sources {
			row("from:", fmt.Sprintf("%s:%d: %s", s.File, s.Line, strings.Join(s.Words, " ")))
		}
	}
	details := func(p *gen.Policy) {
		if p != nil {
			row("waits:", waits(p))
			row("total:", total(p))
			from(p.Sources...)
		}
	}
	fmt.Fprintf(&b, "%s.%s.%s\n", iface.Package, iface.Name, m.Name)
	row("retry:", retries(m))
	details(m.Retry)
	for _, rule := range m.Rules {
		row("limit:", rule.Description)
		row("rule:", fmt.Sprintf("%q", rule.Name))
		from(rule.Source)
	}
	if m.Queued != nil {
		row("queued:", queued(m))
		details(m.Queued)
	}
	return b.String()
}

func explainMarkdown(w io.Writer, interfaces []gen.Interface) error {
	var tables []string
	for _, iface := range interfaces {
		tables = append(tables, markdownTable(iface))
	}
	_, err := io.WriteString(w, strings.Join(tables, "\n"))
	return err
}

// markdownTable has one row for all the methods of which it says the same.
func markdownTable(iface gen.Interface) string {
	var rows []string // without the first cell
	methods := map[string][]string{}
	add := func(method string, cells ...string) {
		for i, cell := range cells {
			cells[i] = escapeMarkdown(cell)
		}
		row := strings.Join(cells, " | ")
		if methods[row] == nil {
			rows = append(rows, row)
		}
		methods[row] = append(methods[row], escapeMarkdown(method))
	}
	for _, m := range iface.Methods {
		var limits []string
		for _, rule := range m.Rules {
			limits = append(limits, rule.Description)
		}
		add(m.Name, retries(m), waits(m.Retry), total(m.Retry), strings.Join(limits, " "))
		if m.Queued != nil {
			add(m.Name+" (queued)", queued(m), waits(m.Queued), total(m.Queued), strings.Join(limits, " "))
		}
	}

	var b strings.Builder
	fmt.Fprintf(&b, "### %s\n\n", escapeMarkdown(iface.Package+"."+iface.Name))
	b.WriteString("| Methods | Retries | Waits | Total wait | Limits |\n|---|---|---|---|---|\n")
	for _, row := range rows {
		fmt.Fprintf(&b, "| %s | %s |\n", strings.Join(methods[row], ", "), row)
	}
	return b.String()
}

// escapeMarkdown keeps a directive's text from becoming markup or another cell.
func escapeMarkdown(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\\`*_[]<>|&~$", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func retries(m gen.Method) string {
	text := "None."
	if m.Retry != nil {
		text = m.Retry.Description
	}
	if m.Pooled {
		text += " In a pool, any member may take the call."
	}
	if m.Async {
		text += " There is also " + m.Name + "Async."
	}
	return text
}

func queued(m gen.Method) string {
	return fmt.Sprintf("%s It is stored as %q.", m.Queued.Description, m.StoredAs)
}

// waits lists a policy's waits, and then those of the failures that have their own.
func waits(p *gen.Policy) string {
	if p == nil {
		return ""
	}
	var parts []string
	add := func(lead string, list []gen.Wait) {
		if len(list) > 0 {
			parts = append(parts, lead+runs(list))
		}
	}
	add("", p.Waits)
	add("if throttled, ", p.ThrottleWaits)
	for _, schedule := range p.Schedules {
		add("on "+strings.Join(schedule.On, " or ")+", ", schedule.Waits)
	}
	return strings.Join(parts, "; ")
}

// runs lists waits, and counts a run of equal ones.
func runs(list []gen.Wait) string {
	var items []string
	for rest := list; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(w gen.Wait) bool { return w != rest[0] })
		if n < 0 {
			n = len(rest)
		}
		item := rest[0].String()
		if n > 1 {
			item += fmt.Sprintf(" (%d times)", n)
		}
		items, rest = append(items, item), rest[n:]
	}
	return strings.Join(items, ", ")
}

func total(p *gen.Policy) string {
	if p == nil || len(p.Waits) == 0 {
		return ""
	}
	return p.Total.String()
}
