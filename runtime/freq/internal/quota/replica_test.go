package quota

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A member is one process's replica of a key, with a stand-in for the script that only
// ever appends to the log.
type member struct {
	*testing.T
	step.Replica
	run step.Run
	log string
}

func newMember(t *testing.T, rule Rule) *member {
	rule.Pushback = hour
	return &member{T: t, Replica: rule.NewReplica(), run: step.Run{Rate: rule.Rate, Process: 1, Now: second, ServerTime: hour / 1000}}
}

// encode returns the parts of the script's argument.
func (m *member) encode(requests ...*step.Request) (lifetime time.Duration, snapshot, entry string) {
	m.Helper()
	m.run.Requests = requests
	head, body, _ := strings.Cut(string(m.Encode(nil, &m.run)), "\n")
	var born, position, size, millis int64
	_, err := fmt.Sscan(head, &born, &position, &size, &millis)
	require.NoError(m, err)
	return time.Duration(millis) * time.Millisecond, body[:size], body[size:]
}

func (m *member) exchange(requests ...*step.Request) {
	m.Helper()
	if _, _, entry := m.encode(requests...); entry != "" {
		m.log += fmt.Sprintf("%d %s", m.run.ServerTime, entry)
	}
	require.True(m, m.Decode("1 0 0 0\n"+m.log, &m.run))
}

func takeOf(cost int64) *step.Request { return &step.Request{Ask: step.Ask{Cost: cost}} }

var tenAMinute = Rule{Rate: step.Rate{Limit: 10, Period: minute}}

func TestAReplyThatNoProcessWroteIsNotUnderstood(t *testing.T) {
	m := newMember(t, tenAMinute)
	m.exchange(takeOf(1))
	_, entry, _ := strings.Cut(m.log, " ")
	// Two times, four numbers and a rate come before the length of the claims.
	claims := func(length string) string { return "1 0 9 0\n" + strings.Repeat("\x00", 8) + length }
	for name, reply := range map[string]string{
		"a word in the head":     "1 0 0 never\n" + m.log,
		"a short head":           "1 0 0\n" + m.log,
		"half a snapshot":        "1 0 2 0\n\x00\x00" + m.log,
		"a negative length":      claims("\x01"),
		"too long a list":        claims("\x7e"),
		"an entry with no time":  "1 0 0 0\nsoon " + entry,
		"an entry that is short": "1 0 0 0\n" + m.log[:len(m.log)-1],
	} {
		assert.False(t, tenAMinute.NewReplica().Decode(reply, &step.Run{Rate: tenAMinute.Rate, Process: 1}), name)
	}
}

func TestAnswersComeOnlyFromTheRunsOwnEntry(t *testing.T) {
	other := newMember(t, tenAMinute)
	other.run.Process = 2
	other.exchange(takeOf(1))
	for _, log := range []string{"", other.log} {
		m, request := newMember(t, tenAMinute), takeOf(1)
		m.encode(request)
		assert.False(t, m.Decode("1 0 0 0\n"+log, &m.run))
		assert.False(t, request.Answer.Allowed())
	}
}

func TestALookShowsAResetThatTheKeyHasNotBeenToldOf(t *testing.T) {
	m := newMember(t, tenAMinute)
	used := func() int64 { return m.Counter(m.run.Rate, m.run.Now, 1, 0).Usage(m.run.Rate, m.run.Now).Used }
	m.exchange(takeOf(7))
	require.EqualValues(t, 7, used())
	m.run.Reset = 5
	m.exchange(&step.Request{Update: step.Update{Kind: step.Look}})
	assert.Zero(t, used())
	assert.EqualValues(t, 5, m.Setting().Reset)
}

func TestASnapshotIsSentOnlyToShortenALongLog(t *testing.T) {
	m := newMember(t, tenAMinute)
	for len(m.log) <= shortLog {
		_, snapshot, _ := m.encode()
		require.Empty(t, snapshot)
		m.exchange(takeOf(1))
	}
	_, snapshot, _ := m.encode()
	assert.NotEmpty(t, snapshot)
}

func TestAKeyInRedisLivesAsLongAsItsNewestEntryMayMatter(t *testing.T) {
	m := newMember(t, tenAMinute)
	m.exchange(takeOf(10))
	m.run.Now += 50 * second
	lifetime, _, _ := m.encode(takeOf(1))
	assert.InDelta(t, 61, lifetime.Seconds(), 1, "the call may pass, if another process gave permits back")
	lifetime, _, _ = m.encode(&step.Request{Update: step.Update{Kind: step.Pause, Span: 10 * minute}})
	assert.InDelta(t, 601, lifetime.Seconds(), 1)
}

var oneADay = Rule{Rate: step.Rate{Limit: 1, Period: 24 * hour}, NextReset: nextMidnight}

func TestAFirstRunDatesACalendarKeyByTheWallClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(nextMidnight(time.Now())) - time.Hour)
		lifetime, _, _ := newMember(t, oneADay).encode(takeOf(1))
		assert.InDelta(t, 3602, lifetime.Seconds(), 1)
	})
}

func TestAnOutageKeepsTheCalendarOfAClockThatWasSetBack(t *testing.T) {
	m := newMember(t, oneADay)
	for _, at := range []int64{23 * hour, 22 * hour} {
		m.run.ServerTime = at / 1000
		m.exchange(&step.Request{Ask: step.Ask{Cost: 1, Peek: true}})
	}
	c := m.Counter(m.run.Rate, m.run.Now, 1, 0)
	c.Take(m.run.Rate, m.run.Now, step.Ask{Cost: 1})
	verdict, _ := c.Take(m.run.Rate, m.run.Now, step.Ask{Cost: 1})
	assert.InDelta(t, 7200, time.Duration(verdict.Wait).Seconds(), 2)
}

func TestACostThatCanNeverPassClaimsNothing(t *testing.T) {
	f := newFleet(10, second)
	f.rule.Capped = true
	assert.Equal(t, step.TooLarge, f.ask(1, wish(11, 1)).Outcome)
	assert.True(t, f.ask(2, wish(1, 0)).Allowed())
}

func TestPermitsThatAreDueTogetherMakeOneGrant(t *testing.T) {
	answer := newFleet(1000, second).ask(1, step.Request{Ask: step.Ask{Cost: 2}, More: 500})
	require.Len(t, answer.Grants, 1)
	assert.EqualValues(t, 502, answer.Grants[0].Permits)
}

func TestAShareDoesNotWaitForOtherProcessesCalls(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(640, 490, time.Minute))
	k.send(400) // in other processes, so no reply will come here
	k.rule.share = 0.5
	k.narrow(k.rule.share)
	assert.Equal(t, 10, k.drain(0), "an eighth of what is left above the reserve")
}
