package freq

import (
	"fmt"
	"time"
)

// Outage says what a rule does while Redis is out of reach.
//
// With the zero Outage, outage=share, each process goes on with the part of the rule
// that it was using, less what it knows to be used. One that has never reached Redis
// takes a tenth.
type Outage struct {
	kind   outageKind
	limit  int
	period time.Duration
}

type outageKind int

const (
	outageShare outageKind = iota
	outageWhole
	outageLocal
	outagePass
	outageRefuse
)

// Whole grants each process the whole rule, less what it knows to be used.
func Whole() Outage { return Outage{kind: outageWhole} }

// Local applies the rule in each process with this rate in place of its own. A rate
// above the rule's counts as the rule's.
func Local(limit int, period time.Duration) Outage { return Outage{outageLocal, limit, period} }

// Pass lets calls through uncounted. A Hybrid rule's local count still applies.
func Pass() Outage { return Outage{kind: outagePass} }

// Refuse refuses every call.
func Refuse() Outage { return Outage{kind: outageRefuse} }

// String returns o as a directive spells it.
func (o Outage) String() string {
	if o.kind == outageLocal {
		return fmt.Sprintf("local(%d/%v)", o.limit, o.period)
	}
	return [...]string{outageShare: "share", outageWhole: "local", outagePass: "pass", outageRefuse: "refuse"}[o.kind]
}
