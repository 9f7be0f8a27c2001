package model

import (
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// Describe states what a direct call of m does, in sentences. An SDK publishes them
// as its documentation, so they name nothing that it keeps private.
func (m *Method) Describe() []string {
	if !m.Wrapped() {
		return []string{m.Name + " is passed through, with no retry and no limit."}
	}
	s := sentences{m.Name + " is not retried."}
	if m.Policy != nil {
		s = m.DescribePolicy(m.Name, m.Policy)
	}
	for _, charge := range m.Charges {
		s = append(s, m.DescribeRule(charge.Rule))
	}
	return s
}

// DescribePolicy states m's direct or queued policy in sentences, the first of them
// about subject.
func (m *Method) DescribePolicy(subject string, p *Policy) []string {
	v := p.Values
	on, schedules := p.Retried("on")
	var s sentences
	switch own := p.leftBy(schedules, on); {
	case v.Max > 0 && len(own) > 0:
		s = p.describeSchedule(fmt.Sprintf("%s is retried %s on %s%s", subject, times(v.Max), p.phrase(own), p.describeExceptions()), own)
		s.add(m.HasRequest() && !v.Idempotent && slices.Contains(on, "standard"),
			"A request that is safe to repeat, such as a GET, is also retried on a transport failure, 502, 503 or 504.")
	case schedules != nil:
		s.add(true, "%s is retried only as follows%s.", subject, p.describeExceptions())
	case m.Until != nil || m.Hedged:
		s.add(true, "%s is not retried after a failure.", subject)
	default:
		s.add(true, "%s makes one attempt.", subject)
	}
	for _, schedule := range schedules {
		when := schedule.Conditions("when")
		if schedule.Values.Max == 0 {
			s.add(true, "On %s it is not retried.", p.phrase(when))
			continue
		}
		s = append(s, schedule.describeSchedule(fmt.Sprintf("On %s it is retried %s", p.phrase(when), times(schedule.Values.Max)), when)...)
		s.add(schedule.Find("before") != nil, "A recovery step runs before each such retry.")
	}
	s.add(m.Until != nil, "It polls until the result is ready.")
	s = append(s, says(directive.Retry, v)...)
	s.add(v.HedgeAuto, "If an attempt is unusually slow, a second may start beside it.")
	if b := v.Breaker; b != nil {
		s.add(true, "After %s in a row%s, calls fail at once for %s.",
			count(b.Failures, "failure"), m.describeKey(" for one ", p.BreakerKey), Duration(b.Cooldown))
	}
	s.add(p.Queued && m.Durable.Fallback != nil || !p.Queued && m.Fallback != nil, "If it gives up or is refused, a fallback may give the outcome.")
	return s
}

// leftBy returns the conditions that none of the schedules names.
func (p *Policy) leftBy(schedules []*Policy, conditions []string) []string {
	left := p.spelledOut(conditions)
	for _, schedule := range schedules {
		taken := p.spelledOut(schedule.Conditions("when"))
		left = slices.DeleteFunc(left, func(c string) bool { return slices.Contains(taken, c) })
	}
	return left
}

// spelledOut puts what standard matches under p in its place.
func (p *Policy) spelledOut(conditions []string) (list []string) {
	for _, c := range conditions {
		switch {
		case c != "standard":
			list = append(list, c)
		case p.Values.Idempotent:
			list = append(list, "io", "throttled", "502", "503", "504", "retry-after")
		case p.Values.IdempotencyKey || p.Queued:
			list = append(list, "connect", "throttled", "502", "retry-after")
		default:
			list = append(list, "connect", "throttled")
		}
	}
	return list
}

// describeSchedule completes a sentence about retries with their waits.
func (p *Policy) describeSchedule(start string, conditions []string) []string {
	apart, onlyThrottles := p.ThrottlesWaitApart(conditions)
	hasOwnSchedule := slices.ContainsFunc(p.Schedules, func(s *Policy) bool { return slices.Contains(s.Conditions("when"), "throttled") })
	s := sentences{start + ", " + p.describeWaits(onlyThrottles) + "."}
	s.add(apart && !onlyThrottles && !hasOwnSchedule, "A throttle with no hint means %s.", p.describeWaits(true))
	s.add(p.Values.Jitter > 0, "Jitter cuts each wait by up to %s.", percent(p.Values.Jitter))
	return s
}

func (p *Policy) describeExceptions() string {
	if except := p.Conditions("except"); except != nil {
		return " (but not on " + p.phrase(except) + ")"
	}
	return ""
}

var conditionPhrases = map[string]string{
	"connect":     "a connect error",
	"throttled":   "a throttle",
	"timeout":     "a timeout",
	"io":          "a transport failure",
	"retry-after": "a server's wait hint",
	"any":         "any error",
}

func (p *Policy) phrase(conditions []string) string {
	var (
		items   []string
		private bool
	)
	add := func(item string) {
		if phrase, ok := conditionPhrases[item]; ok {
			item = phrase
		}
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	for _, c := range p.spelledOut(conditions) {
		_, name := directive.Name(strings.TrimPrefix(c, "*"))
		if conditionPhrases[c] == "" && directive.IsName(name) && !token.IsExported(name) {
			private = true
		} else {
			add(c)
		}
	}
	if private && items == nil {
		return "certain errors"
	} else if private {
		add("certain other errors")
	}
	return enumerate(items, "or")
}

func (p *Policy) describeWaits(throttled bool) string {
	var capped string
	if p.Values.Cap > 0 {
		capped = " but at most " + Duration(p.Values.Cap)
	}
	switch {
	case p.cron() != "":
		return "waiting for the next firing of " + p.cron() + capped
	case p.hasCustomBackoff():
		return "waiting as a custom backoff says" + capped
	}
	// Jitter lengthens a throttle's wait and shortens any other, so the figure to show
	// is the least for a throttle and the most otherwise.
	verb, waits := "waiting ", []string(nil)
	for _, w := range p.Waits(throttled) {
		if throttled {
			verb, w.Most = "waiting at least ", w.Least
		}
		waits = append(waits, Duration(rounded(w.Most)))
	}
	const shown = 8
	switch distinct := slices.Compact(slices.Clone(waits)); {
	case len(waits) == 0 || len(distinct) == 1 && waits[0] == "0s":
		return "with no wait"
	case len(distinct) == 1:
		return verb + waits[0]
	case len(waits) > shown:
		return fmt.Sprintf("%s%s and so on, the last time %s", verb, strings.Join(waits[:4], ", "), waits[len(waits)-1])
	}
	return verb + enumerate(waits, "and")
}
