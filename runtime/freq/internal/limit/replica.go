package limit

import (
	"cmp"
	_ "embed"
	"strconv"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

var (
	//go:embed shared.lua
	sharedLua string
	//go:embed limit.lua
	limitLua string
	//go:embed inflight.lua
	inflightLua string
	//go:embed run.lua
	runLua string
	//go:embed plain.lua
	plainLua string

	limitScript    = step.Script{Format: "v1", Lua: shortSide + "local function build()\n" + sharedLua + limitLua + runLua + "return run\nend\n" + plainLua}
	inflightScript = step.Script{Format: "f1", Hashed: true, Lua: shortSide + sharedLua + inflightLua + runLua}
)

// shortSide is the greatest length of a side key that holds only a tally.
const shortSide = "local SHORT_SIDE = 42\n"

const micro = int64(time.Microsecond)

// Script returns the rule's part in Redis.
func (r *Rule) Script() *step.Script {
	if r.Inflight {
		return &inflightScript
	}
	return &limitScript
}

// NewReplica returns the view of a key that Redis has not yet shown.
func (r *Rule) NewReplica() step.Replica { return &replica{rule: r} }

// A replica is the state that Redis last showed. run.lua describes what the two send
// each other.
type replica struct {
	rule     *Rule
	state    State // with held permits, Count leaves out this process's
	setting  step.Setting
	tally    tally
	tallying bool // the run under way reports the tally
}

func (p *replica) Setting() step.Setting { return p.setting }

func (p *replica) Share(rate step.Rate, now int64) (float64, bool) { return p.tally.share(rate, now) }

func (p *replica) Counter(rate step.Rate, now int64, share float64, mine int64) step.Counter {
	if !p.rule.Inflight {
		return p.rule.shareOf(p.state, rate, now, share)
	}
	c := &counter{rule: *p.rule, state: State{End: held, Count: p.state.Count + mine, Paused: p.state.Paused}, share: share}
	if share < 1 {
		// Each process keeps what it holds, and has its share of the rest.
		c.extra = mine + scale(max(rate.Limit-c.state.Count, 0), share) - scale(rate.Limit, share)
		c.state.Count = mine
	}
	return c
}

func (p *replica) Encode(arg []byte, run *step.Run) []byte {
	r, report := p.rule, int64(0)
	if p.tallying = r.Tally && p.tally.due(run.Now); p.tallying {
		report = 1 + p.tally.unreported
	}
	var resets [2]int64
	for i, at := 0, (time.Time{}); r.NextReset != nil && i < len(resets); i++ {
		at = r.NextReset(cmp.Or(at, time.Now()))
		resets[i] = max(at.UnixMicro(), 0)
	}
	arg = appendList(append(arg, '['), run.Process, run.Rate.Limit, step.Micros(run.Rate.Period), r.Burst, report,
		step.Micros(r.Ban), number(r.Extend), run.Held, run.Reset, resets[0], resets[1])
	for requests := run.Requests; len(requests) > 0; {
		n := alike(requests)
		arg, requests = appendRequest(append(arg, ','), requests[0], n), requests[n:]
	}
	return append(arg, ']')
}

// alike returns how many requests at the front ask the same, and are sent as one.
func alike(requests []*step.Request) int {
	n := 1
	for n < len(requests) && requests[n].Repeats(requests[0]) {
		n++
	}
	return n
}

func appendRequest(arg []byte, q *step.Request, times int) []byte {
	switch kind := int64(q.Kind); q.Kind {
	case step.Take, step.Claim:
		return appendList(arg, kind, q.Ask.Cost, int64(times), number(q.Ask.MayBan), q.Ahead/micro,
			int64(q.Ask.Priority), q.Spare, q.More, q.Waited/micro, number(q.Claims))
	case step.SetRate:
		return appendList(arg, kind, q.Rate.Limit, step.Micros(q.Rate.Period))
	default:
		return appendList(arg, kind, q.Cost-q.Ticket.Cost, q.Ticket.Mark, step.Micros(q.Span))
	}
}

// appendList writes a JSON array, without the zeros at its end.
func appendList(arg []byte, numbers ...int64) []byte {
	for len(numbers) > 1 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	separator := byte('[')
	for _, n := range numbers {
		arg, separator = strconv.AppendInt(append(arg, separator), n, 10), ','
	}
	return append(arg, ']')
}

func number(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// fields reads numbers that spaces part. Past the end it reads zeros.
type fields struct {
	text string
	bad  bool
}

func (f *fields) next() int64 {
	if f.text == "" {
		return 0
	}
	var field string
	field, f.text, _ = strings.Cut(f.text, " ")
	n, err := strconv.ParseInt(field, 10, 64)
	f.bad = f.bad || err != nil
	return n
}

func (p *replica) Decode(reply string, run *step.Run) bool {
	stored, rest, _ := strings.Cut(reply, ";")
	side, answers, found := strings.Cut(rest, ";")
	f := fields{text: side, bad: !found}
	fleet, offset := float64(f.next())/1000, f.next()
	p.setting = step.Setting{Reset: f.next(), Rate: step.Rate{Limit: f.next(), Period: f.next() * micro}}
	rate := cmp.Or(p.setting.Rate, run.Rate)

	f.text = stored
	count, mark := p.readState(&f, run, run.ServerTime+offset)
	var spacing int64
	if p.rule.Burst > 0 {
		spacing = step.CeilDiv(step.Micros(rate.Period), rate.Limit)
	}
	f.text = answers
	for requests := run.Requests; len(requests) > 0; {
		n := alike(requests)
		if q := requests[0]; q.Kind == step.Take {
			a := answer{granted: q.Ask.Cost*int64(n) + q.More, count: count, mark: mark}
			if f.text != "" {
				a = answer{f.next(), f.next(), f.next(), f.next(), step.Outcome(f.next()), f.next()}
			}
			a.divide(requests[:n], spacing)
			p.tally.unreported += a.granted
		}
		requests = requests[n:]
	}
	if p.tallying {
		p.tally.report(rate, run.Now, fleet, max(p.rule.Capacity(rate)-count, 0))
	}
	return !f.bad
}

// readState returns the count and the end as Redis has them.
func (p *replica) readState(f *fields, run *step.Run, serverTime int64) (count, end int64) {
	local := func(at int64) int64 { return run.Now + (at-serverTime)*micro }
	if !p.rule.Inflight {
		end, count = f.next(), f.next()
		p.state = State{End: local(end), Count: count, Banned: local(f.next()), Debt: strings.HasPrefix(f.text, "0")}
		p.state.Paused = local(f.next())
		return count, end
	}
	for p.state = (State{Paused: local(f.next())}); f.text != ""; f.next() {
		process, permits := f.next(), f.next()
		if count += permits; process != run.Process {
			p.state.Count += permits
		}
	}
	return count, 0
}

// An answer is the script's to requests that were sent as one. Spans are in microseconds.
type answer struct {
	granted, count, delay, mark int64
	refusal                     step.Outcome // of those that were not granted
	wait                        int64
}

func (a *answer) divide(requests []*step.Request, spacing int64) {
	later := a.granted // permits of the requests after this one
	for _, q := range requests {
		if later == 0 {
			q.Answer.Verdict = step.Verdict{Outcome: a.refusal, Count: a.count, Wait: a.wait * micro}
			continue
		}
		permits := q.Ask.Cost
		if len(requests) == 1 {
			permits = later
		}
		later -= permits
		q.Answer.Verdict = step.Verdict{Outcome: step.Passed, Count: max(a.count-later, permits)}
		q.Answer.Grants = append(q.Answer.Grants, step.Grant{
			Permits: permits, Wait: (a.delay - later*spacing) * micro, Spacing: spacing * micro,
			Ticket: step.Ticket{Mark: a.mark - later*spacing}, Stride: spacing,
		})
	}
}
