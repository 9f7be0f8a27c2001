package header

import (
	"cmp"
	"net/http"
	"strings"
	"time"
)

// The IETF draft has had four syntaxes, and servers use all of them:
//
//	RateLimit-Limit: 100 (and -Remaining, -Reset)   RateLimit-Policy: 100;w=60
//	RateLimit: limit=100, remaining=50, reset=5     RateLimit-Policy: 100;w=60
//	RateLimit: "name";r=50;t=5                      RateLimit-Policy: "name";q=100;w=60
//	RateLimit: "name";a=50;w=5                      RateLimit-Policy: "name";q=100;w=60
//
// The first is read as a family. This file reads the other three, and the policies.

// maxItems bounds how much of a list is read. Each item is looked up among the
// policies, so the work would otherwise grow with the square of the header's size.
const maxItems = 16

// readIETF returns the tightest of r and the quotas in the RateLimit header.
func readIETF(r Reading, h http.Header, now time.Time) Reading {
	policies := h["Ratelimit-Policy"]
	dictionary := nothing
	for items := (list{lines: h["Ratelimit"]}); items.next(); {
		switch key, value, _ := strings.Cut(items.item, "="); key {
		case "limit":
			dictionary.Limit = count(value)
		case "remaining":
			dictionary.Remaining = count(value)
		case "reset":
			dictionary.Reset, dictionary.ResetError = parseReset(value, h, now)
		default:
			r = tighter(r, namedQuota(items.item, policies, h, now))
		}
	}
	r = tighter(r, dictionary)
	for i := 0; i < len(policies) && r.Period == 0; i++ {
		r.Period = windowOf(policies[i], r.Limit)
	}
	return r
}

// namedQuota reads one item of the two newest syntaxes, with the policy of its name.
func namedQuota(item string, policies []string, h http.Header, now time.Time) Reading {
	r := nothing
	if r.Remaining = count(cmp.Or(param(item, "r"), param(item, "a"))); r.Remaining == Unknown {
		return nothing
	}
	r.Reset, r.ResetError = parseReset(cmp.Or(param(item, "t"), param(item, "w")), h, now)
	for items := (list{lines: policies}); items.next(); {
		if bareItem(items.item) != bareItem(item) {
			continue
		}
		if unit := strings.Trim(param(items.item, "qu"), `"`); unit != "" && unit != "requests" {
			return nothing // it counts bytes or calls under way
		}
		r.Limit, r.Period = count(param(items.item, "q")), period(param(items.item, "w"), time.Second)
	}
	return r
}

// windowOf finds the period of a limit in a list such as "100;w=60, 1000;w=3600".
func windowOf(line string, limit int64) time.Duration {
	for items := (list{line: line}); limit > 0 && items.next(); {
		if w := param(items.item, "w"); w != "" && count(bareItem(items.item)) == limit {
			return period(w, time.Second)
		}
	}
	return 0
}

// A list steps through comma-separated items, which may span header lines.
type list struct {
	lines      []string
	line, item string
	seen       int
}

func (l *list) next() bool {
	for l.line == "" && len(l.lines) > 0 {
		l.line, l.lines = l.lines[0], l.lines[1:]
	}
	if l.seen++; l.line == "" || l.seen > maxItems {
		return false
	}
	l.item, l.line = cut(l.line, ',')
	return true
}

// bareItem returns the first item of a list, without its parameters.
func bareItem(line string) string {
	item, _ := cut(line, ',')
	item, _ = cut(item, ';')
	return item
}

// param returns the value of one of an item's parameters, or "".
func param(item, key string) string {
	for _, rest := cut(item, ';'); rest != ""; {
		var pair string
		pair, rest = cut(rest, ';')
		if k, value, _ := strings.Cut(pair, "="); k == key {
			return value
		}
	}
	return ""
}

// cut splits text at the first separator that is outside quotes.
func cut(text string, separator byte) (before, after string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == separator && !quoted:
			return strings.TrimSpace(text[:i]), text[i+1:]
		}
	}
	return strings.TrimSpace(text), ""
}
