package durable

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Calls that have stopped have lanes of their own, where they are found with no scan.
const (
	setAsideLane Lane = 0
	failedLane   Lane = 1 // in order of when they failed, which is their due time
)

// lane puts calls together only if whatever refuses one would refuse the others, so that no
// call waits behind a refusal that is not its own. Lanes are stored, but a change here would
// only split a stored lane from new calls.
func (p *progress) lane(urgent bool) Lane {
	// A budget refuses only retries, and a call that has ended needs no permit.
	id := fmt.Appendf(make([]byte, 0, 128), "%t %t %t %t %q", urgent, p.Crashes > 0, p.Outcome != nil, p.Last != nil, p.Account)
	if p.Outcome == nil && len(p.Charges) > 0 {
		for _, rule := range slices.Sorted(maps.Keys(p.Charges)) {
			key := p.Charges[rule].Key()
			id = append(append(id, byte(len(key))), key...)
		}
	}
	sum := sha256.Sum256(id)
	return Lane(binary.BigEndian.Uint64(sum[:]) | 1<<62) // never a lane of stopped calls
}

// place gives an entry the lane and the due time that go with a status. A call that is
// pending and canceled is [Canceled].
func (p *progress) place(e *Entry, status Status, due time.Time) {
	e.Status, e.Due = status, due
	switch status {
	case Running: // it stays where it is
	case SetAside:
		e.Lane, e.Due = setAsideLane, time.Time{}
	case Failed:
		e.Lane = failedLane
	default:
		if e.Lane = p.lane(false); p.Outcome != nil && p.Outcome.Canceled {
			e.Status = Canceled
		}
	}
}

// Upgrade is for an [Engine] that migrates an entry stored before entries had a Lane and a
// Status. It fills in both, and may change Due: such a call that a rule had refused was put off
// to a time far ahead, and is now due again, in its order of arrival.
func Upgrade(e Entry) Entry {
	rec, _ := decodeRecord(e.Data) // if that fails, so will its first turn
	switch {
	case e.Due.IsZero() && rec.Aside == "" && rec.Outcome != nil && rec.Outcome.Failed:
		rec.place(&e, Failed, dueNow())
	case e.Due.IsZero():
		rec.place(&e, SetAside, e.Due)
	case rec.Refusals > 0 && rec.Start.Before(e.Due) && !rec.Start.IsZero():
		rec.place(&e, Pending, rec.Start.Truncate(time.Microsecond))
	default:
		rec.place(&e, Pending, e.Due)
	}
	return e
}
