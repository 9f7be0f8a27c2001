package quota

import (
	"cmp"
	"math"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// state is all that is kept for one key. The zero state is a key never seen.
type state struct {
	since   int64 // tickets from before this time were wiped by a reset
	limit   int64 // the last that was in force
	latency latency
	traffic traffic
	window  window
	bucket  bucket
	pace    pace
	report  report
}

// An effectiveRule is a rule with the server's corrections applied.
type effectiveRule struct {
	limit, period int64
	size          float64 // of the bucket
	rate          float64 // permits a nanosecond
	span          int64   // how long the window holds a permit past its entry's time
	margin        int64
	windowed      bool
}

func (s *state) effective(r *Rule, t *effectiveRule) {
	t.limit, t.period = s.report.correct(r)
	t.margin = s.latency.margin(t.period)
	if t.limit == 0 {
		return
	}
	t.size = float64(cmp.Or(r.Burst, t.limit))
	if r.share > 0 {
		t.limit, t.size = max(int64(float64(t.limit)*r.share), 1), max(math.Floor(t.size*r.share), 1)
	}
	t.rate, t.windowed = float64(t.limit)/float64(t.period), r.Burst == 0
	if t.windowed {
		t.margin = max(t.margin, min(t.period/50, minMargin)+s.latency.extra)
	}
	if r.NextReset == nil {
		t.span = t.period
	}
}

// advance forgets what has run out by now, and sets t to the rule in force.
func (s *state) advance(r *Rule, t *effectiveRule, now int64) {
	if s.report.expires != 0 {
		s.report.advance(&s.traffic, now)
	}
	s.effective(r, t)
	if s.limit != t.limit {
		// What was spent under another limit is no debt under this one.
		s.limit, s.bucket.used = t.limit, min(s.bucket.used, t.size)
	}
	s.bucket.refill(now, t.rate)
	s.window.expire(now, t)
}

// take answers a call. It leaves room for the reserved permits, which others wait for.
func (s *state) take(r *Rule, now int64, ask step.Ask, reserved int64) (step.Verdict, step.Ticket) {
	var t effectiveRule
	s.advance(r, &t, now)
	cost := min(ask.Cost, maxCost)
	if s.tooLarge(r, &t, cost) {
		return step.Verdict{Outcome: step.TooLarge}, step.Ticket{}
	}
	if ready := s.ready(r, &t, now, cost, reserved, ask.Priority < 0); ready > now {
		verdict := step.Verdict{Outcome: step.Refused, Count: s.used(&t), Wait: ready - now}
		if s.pace.paused > now {
			verdict.Outcome = step.Paused
		}
		return verdict, step.Ticket{}
	}
	if ask.Peek {
		return step.Verdict{Outcome: step.Passed, Count: s.used(&t) + cost}, step.Ticket{}
	}
	open := cost
	if r.Sampled && cost == 1 && s.needsNoReply(&t, now) {
		open = 0
	}
	arrived := s.traffic.send(now, cost, open, t.margin, s.latency.mean)
	s.charge(r, &t, now, cost)
	s.pace.take(r, &t, now, cost, ask.Late, reserved)
	return step.Verdict{Outcome: step.Passed, Count: s.used(&t)}, step.Ticket{At: now, Mark: arrived, Cost: cost, Open: open}
}

// tooLarge reports whether a cost can never pass. A share cannot go into debt as a
// whole bucket can, since every process would do so at once.
func (s *state) tooLarge(r *Rule, t *effectiveRule, cost int64) bool {
	if r.share == 0 {
		return r.Capped && cost > t.limit
	}
	return t.limit > 0 && float64(cost) > t.size || s.report.limit > 0 && float64(cost) > max(float64(s.report.limit)*r.share, 1)
}

// needsNoReply reports whether an accepted call would tell nothing of use: another of
// this very millisecond is being timed, as many before it were, and the key is far
// from any trouble.
func (s *state) needsNoReply(t *effectiveRule, now int64) bool {
	return now/millisecond == s.traffic.last/millisecond && s.used(t) > latencyMemory &&
		float64(s.used(t)) < t.size/2 && s.latency.extra == 0 && s.pace.streak.backoff == 0 && s.report.expires == 0
}

// ready returns when a call could pass, or when it is worth asking again. A low call
// is held back where it would leave others a long wait.
func (s *state) ready(r *Rule, t *effectiveRule, now, cost, reserved int64, low bool) int64 {
	ready := max(now, s.pace.paused, s.pace.held, s.pace.next)
	if reserved > 0 {
		cost += reserved
		if rate := s.pace.spacing(r, t); rate > 0 {
			ready = max(ready, s.pace.next+span(float64(reserved)/rate))
		}
		if t.limit > 0 && float64(cost) > t.size { // not even an unused quota has room for both
			ready = max(ready, now+step.ClaimLife)
		}
	}
	if s.report.expires != 0 {
		ready = max(ready, s.report.ready(s, r, t, now, cost, low))
	}
	// The rule's own bucket holds in any case, as a reading may be a copy of an old one.
	if t.windowed && (t.span == 0 || !s.report.replacesBucket(r)) {
		ready = max(ready, s.window.ready(t, now, cost, low))
	}
	if t.span > 0 {
		ready = max(ready, s.bucket.ready(now, float64(cost)+lowReserve(t.size, low), t.size, t.rate))
	}
	return ready
}

// keptRate is the part of a window's rate that low calls always leave to others. So they
// take the rest of an idle window at once, and this part is spread over the period.
const keptRate = 0.4

// lowReserve is the part of an allowance that low calls leave alone, so that most
// other calls need not wait at all.
func lowReserve(size float64, low bool) float64 {
	if !low {
		return 0
	}
	return math.Floor(size / 200)
}

func (s *state) charge(r *Rule, t *effectiveRule, now, cost int64) {
	if t.windowed {
		s.window.add(r, t, now, min(cost, t.limit))
	}
	if t.span > 0 {
		s.bucket.add(now, float64(cost), t.size, t.rate, t.margin, r.Pushback)
	}
	if p := &s.report; p.isBucket() {
		p.bucket.add(now, r.forFleet(cost), float64(p.limit), p.rate, t.margin, r.Pushback)
	}
}

// used returns the permits that are in use of the limit in force.
func (s *state) used(t *effectiveRule) int64 {
	if t.windowed {
		return s.window.used
	}
	return int64(math.Ceil(s.bucket.used - slack))
}

func (s *state) fullness(t *effectiveRule) float64 { return min(float64(s.used(t))/max(t.size, 1), 1) }

func (s *state) usage(r *Rule, now int64) step.Usage {
	var t effectiveRule
	s.advance(r, &t, now)
	u := step.Usage{
		Rate: step.Rate{Limit: t.limit, Period: t.period}, Paused: max(s.pace.paused-now, 0), Room: math.Inf(1),
	}
	if t.limit > 0 && !s.report.replacesBucket(r) {
		u.Used, u.Fullness = s.used(&t), s.fullness(&t)
		if u.Room = max(t.size-float64(u.Used), 0); !t.windowed {
			u.Spacing = span(1 / t.rate)
		}
	}
	if p := &s.report; p.expires != 0 {
		if left := math.Floor(max(p.left(&s.traffic), 0) + slack); left < u.Room {
			u.Room, u.Fullness = left, max(u.Fullness, 1-left/max(float64(p.limit), left+1))
			if p.limit > 0 && (t.limit == 0 || p.replaces(r)) {
				u.Rate, u.Used = step.Rate{Limit: p.limit, Period: cmp.Or(t.period, p.period, second)}, max(p.limit-int64(left), 0)
			}
		}
	}
	if rate := s.pace.spacing(r, &t); rate > 0 {
		u.Spacing = span(1 / rate)
	}
	if u.Learned = s.pace.rate(); u.Learned > 0 {
		// A pace has no stock of permits, so its room is what it allows in the next second.
		u.Room = min(u.Room, u.Learned*float64(max(second-max(s.pace.next-now, 0), 0)))
		u.Fullness = max(u.Fullness, nearlyFull)
	}
	return u
}

// expiry returns the time from which s may be dropped.
func (s *state) expiry(r *Rule) int64 {
	var t effectiveRule
	s.effective(r, &t)
	expiry := max(s.pace.expiry(r, s.traffic.last), s.report.expires, s.traffic.last+second)
	if s.traffic.inFlight() > 0 { // its replies may still have something to say
		expiry = max(expiry, s.traffic.last+min(2*s.latency.mean, r.Pushback))
	}
	if n := len(s.window.entries); n > 0 {
		expiry = max(expiry, s.window.expiry(n-1, &t))
	}
	if t.span > 0 {
		expiry = max(expiry, s.bucket.at+span(min(s.bucket.used/t.rate, max(t.size/t.rate, float64(r.Pushback)))))
	}
	return expiry
}
