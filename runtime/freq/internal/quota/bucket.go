package quota

// slack absorbs rounding in fractions of a permit.
const slack = 1e-6

// A bucket counts permits that come back at a steady rate. More than its size may
// be used: that is a debt.
type bucket struct {
	used float64
	at   int64 // when used began to come back, which may lie ahead
	full int64 // when nothing was last used
}

func (b *bucket) refill(now int64, rate float64) {
	if now <= b.at {
		return
	}
	if b.used -= float64(now-b.at) * rate; b.used <= 0 {
		b.used, b.full = 0, now
	}
	b.at = now
}

// ready returns when there is room for cost. A cost above the size needs a full bucket.
func (b *bucket) ready(now int64, cost, size, rate float64) int64 {
	if short := b.used + min(cost, size) - size; short > slack {
		return max(b.at, now) + span(short/rate)
	}
	return now
}

func (b *bucket) add(now int64, cost, size, rate float64, margin, pushback int64) {
	if b.used < float64(margin)*rate {
		// The server's bucket may be full until this call arrives, and gains nothing meanwhile.
		b.at = max(b.at, now+margin-span(b.used/rate))
	}
	// A debt is paid off within pushback.
	b.used = min(b.used+cost, max(size, float64(pushback-margin)*rate))
}

// refund gives back permits that were taken at the given time, unless they have
// come back by themselves.
func (b *bucket) refund(at int64, permits float64) {
	if at >= b.full {
		b.used = max(b.used-permits, 0)
	}
}
