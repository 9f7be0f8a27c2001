package quota

import (
	"encoding/binary"
	"math"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A coder writes values, or reads them back. One list of fields serves both ways, so
// they cannot drift apart. The lists are a stored format: a change needs a new
// Format in the script.
type coder struct {
	reading bool
	data    []byte // written so far, or still to be read
	failed  bool
	last    int64 // the time that was coded last
}

func (c *coder) ints(values ...*int64) {
	for _, v := range values {
		if !c.reading {
			c.data = binary.AppendVarint(c.data, *v)
		} else if n, size := binary.Varint(c.data); size > 0 {
			*v, c.data = n, c.data[size:]
		} else {
			*v, c.failed = 0, true
		}
	}
}

// small codes an integer of any other type.
func small[T ~int8 | ~uint8 | ~int64 | ~int](c *coder, v *T) {
	n := int64(*v)
	c.ints(&n)
	*v = T(n)
}

// times codes each as the distance from the one before, which is far shorter.
func (c *coder) times(values ...*int64) {
	for _, v := range values {
		var n int64 // 0 is kept for a time that is not set
		if !c.reading && *v != 0 {
			if n = *v - c.last; n >= 0 {
				n++
			}
		}
		if c.ints(&n); n == 0 {
			*v = 0
			continue
		}
		if n > 0 {
			n--
		}
		c.last += n
		*v = c.last
	}
}

func (c *coder) floats(values ...*float64) {
	for _, v := range values {
		bits := int64(math.Float64bits(*v))
		c.ints(&bits)
		*v = math.Float64frombits(uint64(bits))
	}
}

func (c *coder) flags(values ...*bool) {
	var bits int64
	for i, v := range values {
		if *v {
			bits |= 1 << i
		}
	}
	c.ints(&bits)
	for i, v := range values {
		*v = bits>>i&1 == 1
	}
}

func (c *coder) marks(values ...*mark) {
	for _, m := range values {
		c.times(&m.at)
		c.ints(&m.permits)
	}
}

// require fails a read of values that no process writes.
func (c *coder) require(ok bool) { c.failed = c.failed || !ok }

// list codes a slice of at most the given length.
func list[T any](c *coder, items *[]T, most int, code func(*T)) {
	n := len(*items)
	if small(c, &n); c.reading {
		if c.require(n >= 0 && n <= min(most, len(c.data))); c.failed {
			return
		}
		*items = make([]T, n)
	}
	for i := range *items {
		code(&(*items)[i])
	}
}

func (c *coder) rate(r *step.Rate) {
	c.ints(&r.Limit, &r.Period)
	c.require(r.Limit >= 0 && r.Period >= 0 && (r.Limit == 0) == (r.Period == 0))
}

func (s *shared) code(c *coder) {
	c.times(&s.clock, &s.since)
	c.ints(&s.limit, &s.offset, &s.ruleReset, &s.keyReset)
	c.rate(&s.rate)
	list(c, &s.claims, maxClaims, func(claim *claim) {
		c.ints(&claim.process, &claim.priority, &claim.cost, &claim.more)
		c.times(&claim.since, &claim.until)
	})
	c.ints(&s.shares.term, &s.shares.given[0], &s.shares.given[1], &s.shares.holders[0], &s.shares.holders[1])

	l, t, w := &s.latency, &s.traffic, &s.window
	c.times(&l.first, &w.arrived, &w.expired)
	c.ints(&l.samples, &l.mean, &l.deviation, &l.extra, &w.used, &t.sent, &t.arrived)
	c.require(l.samples >= 0 && l.samples <= latencyMemory)
	list(c, &w.entries, maxEntries, func(m *mark) { c.marks(m) })
	c.times(&t.last)
	c.marks(&t.mark, &t.young, &t.old)
	s.bucket.code(c)
	s.pace.code(c)
	s.report.code(c)
}

func (b *bucket) code(c *coder) {
	c.floats(&b.used)
	c.times(&b.at, &b.full)
}

func (p *pace) code(c *coder) {
	c.times(&p.next, &p.held, &p.paused, &p.streak.last, &p.streak.began)
	c.ints(&p.probe, &p.start, &p.spent, &p.streak.backoff)
	small(c, &p.streak.throttles)
	small(c, &p.streak.failedSlowdowns)
	c.floats(&p.ceiling, &p.plateau, &p.streak.rate)
	c.flags(&p.streak.lags, &p.streak.guessed, &p.streak.climbed, &p.streak.repeated, &p.streak.prompt)
	c.marks(&p.origin, &p.recent[1], &p.recent[0])
}

func (p *report) code(c *coder) {
	c.times(&p.sent, &p.heard, &p.resetAt, &p.earlier.resetAt, &p.expires, &p.sharedUntil)
	c.ints(&p.limit, &p.remaining, &p.counted, &p.missed, &p.period, &p.earlier.used, &p.earlier.reset, &p.exhaustedAt)
	c.floats(&p.rate)
	small(c, &p.refill)
	c.flags(&p.wholePeriod, &p.matches, &p.noReset)
	p.bucket.code(c)
}

// code leaves the rule's calendar alone, so each process replays with its own.
func (e *entry) code(c *coder) {
	c.ints(&e.process, &e.reset, &e.outageShare.term, &e.outageShare.share, &e.rule.Burst, &e.rule.Pushback)
	c.rate(&e.rule.Rate)
	c.flags(&e.rule.Smooth, &e.rule.overridden, &e.rule.Capped)
	list(c, &e.requests, math.MaxInt, func(request **step.Request) {
		if c.reading {
			*request = new(step.Request)
		}
		copied := **request // its owner may be reading it
		if codeRequest(c, &copied); c.reading {
			**request = copied
		}
	})
}

func codeRequest(c *coder, r *step.Request) {
	switch small(c, &r.Kind); r.Kind {
	case step.Take, step.Claim:
		c.ints(&r.Ask.Cost, &r.Ask.Late, &r.More, &r.Ahead, &r.Waited)
		small(c, &r.Ask.Priority)
		c.flags(&r.Ask.Peek, &r.Claims)
		c.require(r.Ask.Cost > 0)
	case step.Cancel, step.Settle, step.Finish:
		c.times(&r.Ticket.At)
		c.ints(&r.Ticket.Mark, &r.Ticket.Cost, &r.Ticket.Open, &r.Cost, &r.Span, &r.Pushback, &r.Latency)
		if c.flags(&r.Throttled, &r.Reported); r.Reported {
			reading := &r.Reading
			c.ints(&reading.Limit, &reading.Remaining, &reading.Rounding)
			small(c, &reading.Period)
			small(c, &reading.Reset)
			small(c, &reading.ResetError)
			small(c, &reading.Refill)
		}
	case step.Pause:
		c.ints(&r.Span)
	case step.SetRate:
		c.rate(&r.Rate)
	default:
	}
}
