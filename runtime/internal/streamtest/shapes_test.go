package streamtest

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
)

// A part is a piece of a random argument. Attempts add to Visits and visits.
type part struct {
	Name     string
	Visits   int
	visits   int
	Body     io.Reader
	Head     io.Reader // read before Body
	private  io.Reader
	Out      io.Writer
	Progress func()
	Rows     interface{ Next() (string, bool) }
	Files    map[string]io.Reader
	Extra    any
	Values   []part
	Pointers []*part
	Session  *session
	Locked   *locked
	Counted  *metered
}

type (
	// A session's map is guarded by a lock outside it.
	session struct{ Meta map[string]any }
	locked  struct {
		sync.Mutex
		Visits int
		Body   io.Reader
	}
	metered struct {
		Visits   atomic.Int64
		Progress func()
	}
	cursor struct{ left []string }
)

func (c *cursor) Next() (row string, ok bool) {
	if ok = len(c.left) > 0; ok {
		row, c.left = c.left[0], c.left[1:]
	}
	return row, ok
}

// A shape is one argument, and what another goroutine may be using meanwhile.
type shape struct {
	arg      any
	mu       sync.Mutex
	session  session
	locked   locked
	counted  metered
	out      bytes.Buffer
	called   int
	previous io.Reader
}

type feature func(s *shape, p *part)

// Any one of the safe features, or any mix of them, has to be retried.
var safeFeatures = []feature{
	func(_ *shape, p *part) { p.Body = strings.NewReader(p.Name) },
	func(_ *shape, p *part) { p.Body = bytes.NewBufferString(p.Name) },
	func(_ *shape, p *part) { p.Body = io.NopCloser(bytes.NewReader([]byte(p.Name))) },
	func(_ *shape, p *part) { p.Extra = []any{1, strings.NewReader(p.Name)} },
	func(_ *shape, p *part) { p.Files = map[string]io.Reader{"file": strings.NewReader(p.Name)} },
	func(s *shape, p *part) { p.Session = &s.session },
	func(s *shape, p *part) {
		if s.previous == nil {
			s.previous = strings.NewReader("shared by many parts")
		}
		p.Body = s.previous
	},
}

var otherFeatures = []feature{
	func(_ *shape, p *part) { p.Body = struct{ io.ReadSeeker }{strings.NewReader(p.Name)} },
	func(_ *shape, p *part) { p.Body = io.MultiReader(strings.NewReader(p.Name)) },
	func(_ *shape, p *part) { p.Body = strings.NewReader(p.Name); p.Head = io.LimitReader(p.Body, 3) },
	func(_ *shape, p *part) { p.private = strings.NewReader(p.Name) },
	func(_ *shape, p *part) { p.Extra = io.MultiReader(strings.NewReader(p.Name)) },
	func(_ *shape, p *part) { p.Rows = &cursor{strings.Fields(p.Name)} },
	func(s *shape, p *part) { p.Out = &s.out },
	func(s *shape, p *part) { p.Progress = func() { s.called++ } },
	func(s *shape, p *part) { p.Locked = &s.locked },
	func(s *shape, p *part) { p.Counted = &s.counted },
}

// newShape gives equal arguments for equal seeds, of 1 to 1,000 parts.
func newShape(seed uint64) (s *shape, safe bool) {
	r := rand.New(rand.NewPCG(seed, 0))
	s = &shape{session: session{map[string]any{}}}
	s.locked.Body, s.counted.Progress = strings.NewReader("locked"), func() { s.called++ }
	var features []feature
	for range r.IntN(4) {
		features = append(features, safeFeatures[r.IntN(len(safeFeatures))])
	}
	others := r.IntN(3)
	for range others {
		features = append(features, otherFeatures[r.IntN(len(otherFeatures))])
	}

	var shared []*part
	var grow func(size int) part
	grow = func(size int) part {
		p := part{Name: fmt.Sprint("part ", r.Uint32())}
		if len(features) > 0 && r.IntN(2) == 0 {
			features[r.IntN(len(features))](s, &p)
		}
		for largest := 1 + r.IntN(size); size > 1; {
			n := 1 + r.IntN(min(largest, size-1))
			switch size -= n; {
			case n == 1 && len(shared) > 0 && r.IntN(3) == 0:
				p.Pointers = append(p.Pointers, shared[r.IntN(len(shared))])
			case r.IntN(2) == 0:
				p.Values = append(p.Values, grow(n))
			default:
				child := new(grow(n))
				if p.Pointers = append(p.Pointers, child); n <= 3 && child.Pointers == nil {
					shared = append(shared, child)
				}
			}
		}
		return p
	}
	root := new(grow(1 + r.IntN([]int{3, 10, 100, 1000}[r.IntN(4)])))
	s.arg = []any{root, []*part{root}, map[string]any{"root": root}, []part{*root}}[r.IntN(4)]
	return s, others == 0
}

// walk visits the parts of an argument in a fixed order.
func walk(arg any, visit func(*part)) {
	switch v := arg.(type) {
	case map[string]any:
		walk(v["root"], visit)
	case []part:
		for i := range v {
			walk(&v[i], visit)
		}
	case []*part:
		for _, p := range v {
			walk(p, visit)
		}
	case *part:
		visit(v)
		walk(v.Values, visit)
		walk(v.Pointers, visit)
	}
}
