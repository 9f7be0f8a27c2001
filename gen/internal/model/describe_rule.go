package model

import (
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/runtime/freq"
)

// DescribeRule states one of m's rules in one sentence.
func (m *Method) DescribeRule(r *Rule) string {
	noun, unit := "limit", "call"
	if r.Quota {
		noun = "quota"
	}
	if r.Cost != "" || r.Find("settle") != nil {
		unit = "permit"
	}
	var s sentences
	s.add(r.Shared, "The shared %s", noun)
	s.add(!r.Shared, "Its %s", noun)
	s.add(r.Named, " %q", r.Name)
	s.add(r.Inflight > 0, " is %s at once", count(r.Inflight, unit))
	s.add(r.Limit > 0, " is %s per %s", count(r.Limit, unit), Duration(r.Period))
	s.add(r.Quota && r.Limit == 0, " is learned from the server's replies")
	s = append(s, m.describeKey(" for each ", r.Key))

	// What qualifies the allowance starts with a comma, and comes before the clauses.
	rest := says(directive.Freq, r.Rule)
	for len(rest) > 0 && strings.HasPrefix(rest[0], ",") {
		s, rest = append(s, rest[0]), rest[1:]
	}
	s.add(r.Cost != "" && m.isPublic(r.Cost), "; a call costs %s", r.Cost)
	s.add(!m.isPublic(r.Cost), "; a call may cost more than one")
	s.add(r.Find("settle") != nil, "; the result settles the true cost")
	s.add(r.Wait == freq.Forever || r.Quota && r.Wait == 0, "; a call waits its turn")
	s.add(r.Wait > 0 && r.Wait < freq.Forever, "; a call waits up to %s for its turn", Duration(r.Wait))
	s.add(r.Wait == freq.NoWait, "; a call is refused rather than kept waiting")
	return strings.Join(append(s, rest...), "") + "."
}

// describeKey puts a key= after a lead-in, or is empty if there is none.
func (m *Method) describeKey(lead, key string) string {
	switch {
	case key == "":
		return ""
	case m.isPublic(key):
		return lead + key
	}
	return lead + "key"
}

var (
	quoted    = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`")
	selectors = regexp.MustCompile(`[\pL\pN_./]+`)
)

// isPublic reports whether an expression names only parameters and what is exported.
func (m *Method) isPublic(expression string) bool {
	for _, path := range selectors.FindAllString(quoted.ReplaceAllString(expression, ""), -1) {
		names := strings.Split(path[strings.LastIndexByte(path, '/')+1:], ".")
		isParam := slices.ContainsFunc(m.Params, func(p Param) bool { return p.Label == names[0] })
		if isParam || len(names) > 1 || slices.Contains([]string{"len", "min", "max"}, names[0]) { // the first may also be a package
			names = names[1:]
		}
		if slices.ContainsFunc(names, func(name string) bool { return directive.IsName(name) && !token.IsExported(name) }) {
			return false
		}
	}
	return true
}

func describeOutage(o freq.Outage) string {
	switch o {
	case freq.Pass():
		return "calls pass"
	case freq.Refuse():
		return "calls are refused"
	case freq.Whole():
		return "each process allows all of it"
	}
	_, rate, _ := directive.Call(o.String())
	limit, text, _ := directive.Rate(rate)
	period, _ := directive.Duration(text)
	return fmt.Sprintf("each process allows %s per %s", limit, Duration(period))
}
