package quota

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

//go:embed log.lua
var logScript string

var script = &step.Script{Format: "q1", Hashed: true, Lua: logScript}

// A replica is one process's copy of a key in Redis.
//
// The script knows nothing of quotas. It keeps a snapshot and a log of the runs that
// came after it, each with Redis's time, and returns both. Every process replays the
// log with the code that counts in memory, and so finds the answers to its own run at
// the end. It sends the outcome back as a newer snapshot, which shortens the log.
type replica struct {
	rule        *Rule
	snapshot    []byte // of the shared state after the last run; smaller than the state itself
	born        int64  // when Redis made the key, which tells it from an earlier one of its name
	position    int64  // how many bytes of log the snapshot covers
	logged      int    // how many of them Redis still held
	offset      int64  // from the limiter's clock to the shared one
	outageShare outageShare
	setting     step.Setting
}

const (
	// A log longer than shortLog is shortened by the next run, and one longer than
	// longLog by a run of its own. With a snapshot, that keeps a key under 1 KB.
	shortLog = 100
	longLog  = 250
	// grace is how long a key outlives its state.
	grace = second
)

func (p *replica) load() *shared {
	s := new(shared)
	if len(p.snapshot) > 0 {
		s.code(&coder{reading: true, data: p.snapshot})
	}
	return s
}

func (p *replica) Encode(arg []byte, run *step.Run) []byte {
	e := entry{process: run.Process, rule: p.rule.withRate(run.Rate), reset: run.Reset, outageShare: p.outageShare}
	for _, request := range run.Requests {
		if request.Kind != step.Look {
			e.requests = append(e.requests, request)
		}
	}
	var c coder
	if len(e.requests) > 0 {
		e.code(&c)
	}
	var snapshot []byte
	if p.logged > shortLog {
		snapshot = p.snapshot
	}
	arg = fmt.Appendf(arg, "%d %d %d %d\n", p.born, p.position, len(snapshot), p.lifetime(c.data, run))
	return append(append(arg, snapshot...), c.data...)
}

// lifetime returns for how many milliseconds Redis must keep the key after an entry,
// or 0 for good. It finds that by playing the entry on a copy.
func (p *replica) lifetime(encoded []byte, run *step.Run) int64 {
	s, e := p.load(), entry{rule: p.rule.withRate(run.Rate)}
	now := run.Now + p.offset - s.offset
	if p.offset == 0 {
		now = time.Now().UnixNano()
	}
	if len(encoded) > 0 {
		e.code(&coder{reading: true, data: encoded})
		s.apply(&e, now)
	}
	if s.rate != (step.Rate{}) {
		return 0
	}
	r := s.ruleOf(&e.rule)
	life := s.expiry(&r) - s.clock
	if len(encoded) > 0 && r.NextReset == nil { // a call that the copy refused may pass in Redis
		life = max(life, r.Period+s.latency.margin(r.Period))
	}
	return (max(life, 0) + grace) / millisecond
}

func (p *replica) Decode(reply string, run *step.Run) bool {
	head, body, _ := strings.Cut(reply, "\n")
	var born, position, size, expires int64
	for _, n := range []*int64{&born, &position, &size, &expires} {
		if !cutNumber(&head, n) {
			return false
		}
	}
	if size < 0 || size > int64(len(body)) {
		return false
	}
	s, log := new(shared), body[size:]
	if c := (coder{reading: true, data: []byte(body[:size])}); size > 0 {
		if s.code(&c); c.failed {
			return false
		}
	}
	last, ok := s.replay(log, p.rule)
	if !ok {
		return false
	}

	answered := last.requests // if this run left an entry, it is the last
	for _, request := range run.Requests {
		if request.Kind == step.Look {
			continue
		}
		if len(answered) == 0 || last.process != run.Process {
			return false
		}
		request.Answer.Verdict = answered[0].Answer.Verdict
		request.Answer.Grants = append(request.Answer.Grants, answered[0].Answer.Grants...)
		answered, p.outageShare = answered[1:], last.outageShare
	}
	if run.Reset > s.ruleReset { // no entry has told the key yet
		s.apply(&entry{reset: run.Reset}, run.ServerTime*1000)
	}

	c := coder{data: p.snapshot[:0]}
	s.code(&c)
	p.snapshot, p.born, p.position, p.logged = c.data, born, position+int64(len(log)), len(log)
	p.offset = run.ServerTime*1000 + s.offset - run.Now
	p.setting = step.Setting{Rate: s.rate, Reset: max(s.ruleReset, s.keyReset)}

	// The sender of an entry guesses the key's lifetime, and may not have known enough.
	rule := p.rule.withRate(run.Rate)
	misdated := len(body) > 0 && s.rate == (step.Rate{}) && (expires == 0 || expires < (s.expiry(&rule)-s.offset)/1000)
	run.Again = len(log) > longLog || misdated && len(last.requests) > 0
	return true
}

// replay applies a log, and returns its last entry.
func (s *shared) replay(log string, local *Rule) (e entry, ok bool) {
	for data := []byte(log); len(data) > 0; {
		var micros int64
		rest := log[len(log)-len(data):]
		if !cutNumber(&rest, &micros) {
			return e, false
		}
		c := coder{reading: true, data: data[len(data)-len(rest):]}
		e = entry{rule: *local}
		if e.code(&c); c.failed {
			return e, false
		}
		s.apply(&e, micros*1000)
		data = c.data
	}
	return e, true
}

func cutNumber(text *string, n *int64) bool {
	field, rest, _ := strings.Cut(*text, " ")
	value, err := strconv.ParseInt(field, 10, 64)
	*text, *n = rest, value
	return err == nil
}

func (p *replica) Setting() step.Setting { return p.setting }

func (p *replica) Share(rate step.Rate, now int64) (share float64, known bool) {
	r := p.rule.withRate(rate)
	return float64(p.outageShare.share) / wholeShare, p.outageShare.term != 0 && (now+p.offset)/shareTerm(&r)-p.outageShare.term <= 1
}

func (p *replica) Counter(_ step.Rate, _ int64, share float64, _ int64) step.Counter {
	s, rule := p.load(), *p.rule
	rule.offset, rule.epoch = p.offset, -s.offset
	c := &counter{rule: &rule, state: s.state}
	if share < 1 {
		rule.share = max(share, 1.0/wholeShare)
		c.narrow(rule.share)
	}
	return c
}
