package streamtest

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

var errCut = errors.New("cut short")

// sender sends all that is in a shape. Its first attempt fails after some of the parts.
type sender struct {
	*shape
	failAfter int
	sent      []string // by attempt
}

func (s *sender) Send(_ context.Context, in any) (err error) {
	var sent strings.Builder
	left := math.MaxInt
	if s.sent == nil {
		left, err = s.failAfter, errCut
	}
	walk(in, func(p *part) {
		if left--; left >= 0 {
			s.sendPart(&sent, p)
		}
	})
	s.sent = append(s.sent, sent.String())
	return err
}

func (s *sender) sendPart(sent *strings.Builder, p *part) {
	p.Visits++
	p.visits++
	sent.WriteString("\n" + p.Name)
	readers := []any{p.Head, p.Body, p.private, p.Files["file"], p.Extra}
	if list, ok := p.Extra.([]any); ok {
		readers = append(readers, list...)
	}
	if p.Locked != nil {
		p.Locked.Lock()
		defer p.Locked.Unlock()
		p.Locked.Visits++
		readers = append(readers, p.Locked.Body)
	}
	for _, value := range readers {
		if r, ok := value.(io.Reader); ok {
			sent.WriteString("|" + string(must(io.ReadAll(r))))
		}
	}
	if p.Rows != nil {
		row, _ := p.Rows.Next()
		sent.WriteString(row)
	}
	if p.Out != nil {
		must(io.WriteString(p.Out, p.Name))
	}
	if p.Progress != nil {
		p.Progress()
	}
	if p.Counted != nil {
		p.Counted.Visits.Add(1)
		p.Counted.Progress()
	}
}

// disturb writes to what is shared, under its lock, from another goroutine.
func (s *shape) disturb() (wait func()) {
	var wg sync.WaitGroup
	wg.Go(func() {
		for i := range 50 {
			s.mu.Lock()
			s.session.Meta["turn"] = i
			s.mu.Unlock()
			s.locked.Lock()
			s.locked.Visits++
			s.locked.Unlock()
			s.counted.Visits.Add(1)
		}
	})
	return wg.Wait
}

// writes lists what attempts have written to the caller's argument.
func (s *shape) writes() []int {
	counts := []int{s.locked.Visits, int(s.counted.Visits.Load()), s.called, s.out.Len()}
	walk(s.arg, func(p *part) { counts = append(counts, p.Visits, p.visits) })
	return counts
}

// run makes a call with a new argument, through the wrapper or bare.
func run(seed uint64, failAfter int, wrapped bool) (*sender, error) {
	shape, _ := newShape(seed)
	s := &sender{shape: shape, failAfter: failAfter}
	var client Sender = s
	if wrapped {
		client = must(NewSenderWrapper(s))
	}
	defer shape.disturb()()
	return s, client.Send(context.Background(), shape.arg)
}

func TestRandomArgumentsAreSentAsByABareCallOrNotAgain(t *testing.T) {
	seeds, retried, refused := uint64(600), 0, 0
	if testing.Short() {
		seeds = 150
	}
	for seed := range seeds {
		r := rand.New(rand.NewPCG(seed, 1))
		failAfter := r.IntN([]int{1, 3, 30, 1500}[r.IntN(4)])
		bare, _ := run(seed, failAfter, false)
		got, err := run(seed, failAfter, true)
		require.Equal(t, bare.sent[0], got.sent[0], "the first attempt, seed %d", seed)

		want := bare.writes()
		if _, safe := newShape(seed); err != nil {
			refused++
			require.False(t, safe, "seed %d: %v", seed, err)
			require.ErrorIs(t, err, retry.ErrNotReplayable, "seed %d", seed)
			require.Len(t, got.sent, 1, "seed %d", seed)
		} else {
			retried++
			whole, _ := run(seed, math.MaxInt, false)
			require.Equal(t, whole.sent[0], got.sent[1], "the retry, seed %d", seed)
			require.Equal(t, whole.out.String(), got.out.String(), "seed %d", seed)
			require.Equal(t, whole.called, got.called, "seed %d", seed)
			for i, n := range whole.writes() {
				if i >= 2 { // the first two are also counted up by disturb, which runs once
					want[i] += n
				}
			}
		}
		require.Equal(t, want, got.writes(), "seed %d", seed)
	}
	assert.Greater(t, retried, int(seeds/3))
	assert.Greater(t, refused, int(seeds/6))
}
