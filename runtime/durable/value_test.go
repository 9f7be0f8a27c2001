package durable_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
)

type arg[V any] struct {
	V V `json:"v"`
}

type list struct{ Next *list }

type tree map[string]tree

type redacted struct{ secret string }

func (redacted) MarshalText() ([]byte, error)       { return []byte("***"), nil }
func (r *redacted) UnmarshalText(text []byte) error { r.secret = string(text); return nil }

type stamp struct{ at time.Time }

func (s stamp) MarshalText() ([]byte, error)     { return s.at.MarshalText() }
func (s *stamp) UnmarshalText(text []byte) error { return s.at.UnmarshalText(text) }

// rerun stores a call in one release of a program and runs it in the next.
func rerun[After, Before any](t *testing.T, args Before) (ran []After, reason string) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		new(program[Before, string]).on(t, engine).send(args)
		after := new(program[After, string]).on(t, engine).runFor(time.Second)
		for _, a := range after.attempts {
			ran = append(ran, a.args)
		}
		for _, call := range after.stored() {
			assert.Equal(t, durable.SetAside, call.Status)
			reason = call.Reason
		}
	})
	return ran, reason
}

func runsAs[After, Before any](t *testing.T, args Before, want After) {
	t.Helper()
	ran, reason := rerun[After](t, args)
	assert.Equal(t, []After{want}, ran, reason)
}

func setAside[After, Before any](t *testing.T, args Before, why string) {
	t.Helper()
	ran, reason := rerun[After](t, args)
	assert.Empty(t, ran)
	assert.Contains(t, reason, why)
}

func unchanged[V any](t *testing.T, v V) {
	t.Helper()
	runsAs(t, arg[V]{v}, arg[V]{v})
}

func refused[V any](t *testing.T, v V, why string) {
	t.Helper()
	p := new(program[arg[V], string]).on(t, openEngine(t))
	_, err := p.handler.Enqueue(t.Context(), arg[V]{v})
	assert.ErrorIs(t, err, durable.ErrNotStorable)
	assert.ErrorContains(t, err, why)
	assert.Empty(t, p.stored())
}

func TestValuesComeBackUnchanged(t *testing.T) {
	unchanged(t, int64(1<<53+1))
	unchanged(t, uint64(math.MaxUint64))
	unchanged(t, "<\x00\n\u2028 消息>")
	unchanged(t, []byte{0xff, 0})
	unchanged(t, map[int][]string{1: {}, 2: nil})
	unchanged(t, json.RawMessage(`{"a":"<&>"}`))
	unchanged(t, new(big.Int).Lsh(big.NewInt(1), 100))
	unchanged(t, netip.MustParseAddr("::1"))
	unchanged(t, &list{&list{}})
	unchanged(t, tree{"a": {"b": nil}})

	now := time.Now()
	ran, _ := rerun[arg[map[string]stamp]](t, arg[map[string]stamp]{map[string]stamp{"sent": {now}}})
	require.Len(t, ran, 1)
	assert.True(t, now.Equal(ran[0].V["sent"].at))

	type tagged struct {
		Tags []string `json:"tags,omitempty"`
	}
	runsAs(t, tagged{Tags: []string{}}, tagged{})
}

func TestValuesThatWouldChangeAreRefused(t *testing.T) {
	cycle := new(list)
	cycle.Next = cycle
	refused(t, cycle, "cycle")
	refused(t, math.NaN(), "NaN")
	refused(t, []letter{{}, {To: "a\xff"}}, "see V[1].To")
	refused(t, map[string]int{"\xff": 1}, "see V")
	refused(t, map[string]any{"private": 1}, "see V[key]")
	refused(t, struct{ hidden int }{1}, "see V.hidden")
	refused(t, struct {
		Token string `json:"-"`
	}{"x"}, "see V.Token")
	refused(t, new(*int), "see V")
	refused(t, redacted{"key"}, "see V.secret")
	refused(t, json.RawMessage(`{"signed": true}`), "see V")
}

// A request encodes itself as an SDK's do: it fills in a default, and leaves out its token.
type request struct {
	Role    string
	Options map[string]any
	Token   string `json:"-"`
}

func (r request) MarshalJSON() ([]byte, error) {
	type plain request
	r.Role = cmp.Or(r.Role, "user")
	return json.Marshal(plain(r))
}

type password string

func (password) MarshalText() ([]byte, error) { return []byte("***"), nil }

func TestStructThatEncodesItselfIsJudgedByItsJSON(t *testing.T) {
	runsAs(t, request{Options: map[string]any{"n": 1}}, request{Role: "user", Options: map[string]any{"n": 1.0}})
	refused(t, request{Options: map[string]any{"n": int64(1<<53 + 1)}}, "see V")
	refused(t, request{Role: "system", Token: "x"}, "see V.Token")
	refused(t, password("x"), "see V")

	type noted struct {
		time.Time
		Note string
	}
	refused(t, noted{time.Now(), "dropped by the embedded method"}, "see V.Note")

	one := big.NewInt(1)
	ran, _ := rerun[arg[*big.Int]](t, arg[*big.Int]{one.Sub(one, one)})
	assert.Len(t, ran, 1, "a zero that is not the zero value")
}

// A card hides all but the end of its number.
type card struct{ Number string }

func (c card) MarshalJSON() ([]byte, error) {
	return json.Marshal("****" + c.Number[max(len(c.Number)-4, 0):])
}

func (c *card) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &c.Number) }

// A price is rounded to cents.
type price struct{ amount float64 }

func (p price) MarshalJSON() ([]byte, error)     { return fmt.Appendf(nil, "%.2f", p.amount), nil }
func (p *price) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &p.amount) }

func TestMarshallerThatAltersAValueIsRefused(t *testing.T) {
	refused(t, card{"4242424242424242"}, "see V.Number")
	refused(t, price{0.0149}, "see V.amount")
	unchanged(t, price{1.25})
}

// A set is written in any order.
type set struct{ members map[string]bool }

func (s set) MarshalJSON() ([]byte, error) { return json.Marshal(slices.Collect(maps.Keys(s.members))) }

func (s *set) UnmarshalJSON(data []byte) error {
	var names []string
	err := json.Unmarshal(data, &names)
	s.members = map[string]bool{}
	for _, name := range names {
		s.members[name] = true
	}
	return err
}

// An aloof value says that it equals nothing.
type aloof struct{ request }

func (aloof) Equal(aloof) bool { return false }

func TestIdenticalCopyIsAlwaysGood(t *testing.T) {
	letters := set{map[string]bool{}}
	for letter := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
		letters.members[letter] = true
	}
	unchanged(t, letters)
	unchanged(t, aloof{request{Role: "system"}})
	refused(t, aloof{request{Options: map[string]any{"n": 1}}}, "see V.request")
}

func TestLargeArgumentsAreRefused(t *testing.T) {
	p := (&mailer{opts: []durable.Option{durable.WithMaxSize(100)}}).on(t, openEngine(t))
	p.send(letter{To: strings.Repeat("x", 100-len(`{"to":""}`))})
	_, err := p.handler.Enqueue(t.Context(), letter{To: strings.Repeat("x", 101-len(`{"to":""}`))})
	assert.ErrorIs(t, err, durable.ErrTooLarge)
}

func TestCompatibleChangesStillRun(t *testing.T) {
	type fromTo struct{ From, To string }
	type toFrom struct{ To, From string }
	runsAs(t, fromTo{From: "ada", To: "bob"}, toFrom{From: "ada", To: "bob"})

	type grown struct {
		Reply    *list
		From, To string
	}
	runsAs(t, arg[[]*fromTo]{[]*fromTo{{"ada", "bob"}}}, arg[[]*grown]{[]*grown{{From: "ada", To: "bob"}}})

	type embedding struct{ fromTo }
	runsAs(t, fromTo{"ada", "bob"}, embedding{fromTo{"ada", "bob"}})

	type keptTag struct {
		Recipient string `json:"to"`
	}
	runsAs(t, letter{To: "bob"}, keptTag{Recipient: "bob"})

	type terse struct {
		To string `json:"to,omitempty"`
	}
	runsAs(t, letter{}, terse{})
}

// forgetful has its own JSON methods, which in later releases no longer read its member.
type forgetful struct{ to string }

func (f forgetful) MarshalJSON() ([]byte, error) {
	if f.to == "" {
		return []byte(`{}`), nil
	}
	return json.Marshal(letter{To: f.to})
}

func (f *forgetful) UnmarshalJSON(data []byte) error {
	var l letter
	err := json.Unmarshal(data, &l)
	if time.Now().Year() == 2000 { // when a bubble's clock starts
		f.to = l.To
	}
	return err
}

func TestMemberThatATypesOwnMethodsDropIsNoticed(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := new(program[arg[[]forgetful], string]).on(t, engine)
		id := p.send(arg[[]forgetful]{[]forgetful{{to: "bob"}}})
		time.Sleep(2 * 365 * 24 * time.Hour)
		assert.Empty(t, p.runFor(time.Second).attempts)
		assert.Contains(t, p.info(id).Reason, "decoding drops part of it")
	})
}

func TestIncompatibleChangesAreSetAside(t *testing.T) {
	type cents int64
	type euros int64
	setAside[arg[time.Duration]](t, arg[int64]{30}, "V has changed its type")
	setAside[arg[euros]](t, arg[cents]{100}, "V has changed its type")
	setAside[arg[[]byte]](t, arg[string]{"abcd"}, "V has changed its type")
	setAside[arg[float64]](t, arg[int64]{1<<53 + 1}, "V has changed its type")
	setAside[arg[int]](t, arg[*int]{}, "V has changed its type")
	setAside[arg[[1]int]](t, arg[[2]int]{[2]int{1, 2}}, "V has changed its type")
	setAside[arg[map[string][]arg[euros]]](t, arg[map[string][]arg[cents]]{}, "V has changed its type")
	setAside[struct{ Recipient string }](t, letter{To: "bob"}, "To is gone or renamed")
	setAside[struct{}](t, letter{To: "bob"}, "To is gone or renamed")

	type straight struct {
		From string `json:"a"`
		To   string `json:"b"`
	}
	type crossed struct {
		From string `json:"b"`
		To   string `json:"a"`
	}
	setAside[crossed](t, straight{"ada", "bob"}, "From is gone or renamed")
}

func TestFieldsThatGoHidesButJSONStoresAreCompared(t *testing.T) {
	type base[V any] struct {
		Wait V `json:"base_wait"`
	}
	type outer[V any] struct {
		base[V]
		Wait string `json:"wait"`
	}
	old := outer[int64]{base[int64]{30}, "long"}
	setAside[outer[time.Duration]](t, old, "Wait has changed its type")

	type wider struct {
		base[int64]
		Wait  string `json:"wait"`
		Added int
	}
	runsAs(t, old, wider{base: old.base, Wait: "long"})
}

// An instant's JSON methods are promoted from a pointer, and panic while that is nil.
type instant struct{ *time.Time }

func TestJSONMethodThatPanics(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := new(program[letter, instant]).on(t, engine)
		p.send(letter{})
		assert.Len(t, p.runFor(time.Second).results, 1, "a result that cannot be stored still gets its callback")
		assert.Empty(t, p.stored())
	})
	refused(t, instant{}, "panic")
}
