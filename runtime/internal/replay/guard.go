package replay

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"sync"
	"time"
)

// stallTime is how long a rewind waits for a read that is under way.
const stallTime = 2 * time.Second

var (
	errCutOff  = errors.New("retrygen: stream used by an attempt that has failed")
	errStalled = errors.New("the failed attempt is stuck reading it")
	errNoSeek  = errors.New("its Seek does not move it")
)

// A guard lets one attempt at a time through to a reader or writer. Rewinding
// alone is not enough: net/http reads on after an early reply, and closes the
// body whenever it likes. So each attempt has a view, a failed attempt's view
// is cut off, and closing waits until it is clear that no retry follows.
type guard struct {
	target any
	reads  bool
	extend func(*view) any // gives a view the target's methods
	seeker io.Seeker       // nil if the target cannot start over
	start  int64

	mu       sync.Mutex
	last     *view
	used     error         // why there can be no retry
	read     bool          // the seeker may have moved on
	active   int           // operations under way
	idle     chan struct{} // closed when the last of them ends
	finished bool
}

// newGuard returns nil if no view could stand in for target.
func newGuard(target any, declared *traits) *guard {
	if !declared.reads && !declared.writes || deniesSeek(target) {
		return nil
	}
	g := &guard{target: target, reads: declared.reads}
	if declared.reads && !declared.writes {
		g.seeker, g.start = offsetOf(target)
	}
	g.extend = extender(target, declared, g.seeker != nil)
	if g.extend == nil || !reflect.TypeOf(g.extend(nil)).AssignableTo(declared.of) {
		return nil
	}
	return g
}

// offsetOf returns nil unless target can be read again from where it is.
func offsetOf(target any) (io.Seeker, int64) {
	seeker, ok := target.(io.Seeker)
	if !ok {
		return nil, 0
	}
	if file, ok := target.(statter); ok {
		// Terminals and devices accept a seek and ignore it.
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return nil, 0
		}
	}
	start, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, 0
	}
	return seeker, start
}

// wrapsUnknownReader reports whether the target may take its bytes from another reader.
func (g *guard) wrapsUnknownReader() bool { return g.reads && !has[*os.File](g.target) }

func (g *guard) next(bool) (any, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.last = &view{guard: g}
	return g.extend(g.last), nil
}

func (g *guard) check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.used
}

func (g *guard) rewind() error {
	idle, err := g.cutOff()
	if err != nil || g.seeker == nil {
		return err
	}
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(stallTime):
			return errStalled
		}
	}
	if g.read {
		// Some adapters have a Seek that does nothing and returns 0. As 0 is the usual
		// start, only a seek to another offset can show that.
		if at, err := g.seeker.Seek(g.start+1, io.SeekStart); err == nil && at != g.start+1 {
			return errNoSeek
		}
	}
	_, err = g.seeker.Seek(g.start, io.SeekStart)
	return err
}

func (g *guard) cutOff() (idle <-chan struct{}, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.used != nil {
		return nil, g.used
	}
	g.last.cut = true
	if g.active > 0 {
		g.idle = make(chan struct{})
	}
	return g.idle, nil
}

func (g *guard) finish() {
	g.mu.Lock()
	g.finished = true
	owed := g.last != nil && g.last.closeOwed
	g.mu.Unlock()
	if owed {
		_ = g.closeTarget() // the attempt that called Close has returned, so nobody wants the error
	}
}

func (g *guard) closeTarget() error {
	if closer, ok := g.target.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// A view is one attempt's way through a guard, whose mutex guards it.
type view struct {
	guard                  *guard
	cut, closed, closeOwed bool
}

// enter starts an operation, which leave must end. If the target cannot start over,
// use becomes the reason that no retry may follow. It is nil for an operation that
// uses nothing up.
func (v *view) enter(use error) error {
	g := v.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case v.cut:
		return errCutOff // never io.EOF, which would pass for a complete body
	case v.closed && has[io.Closer](g.target):
		return fs.ErrClosed
	case g.seeker == nil && g.used == nil:
		g.used = use
	}
	g.read = g.read || use != nil
	g.active++
	return nil
}

func (v *view) leave() {
	g := v.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.active--; g.active == 0 && g.idle != nil {
		close(g.idle)
		g.idle = nil
	}
}

// close closes the target at once if no retry can follow. That wakes a blocked read.
func (v *view) close() error {
	g := v.guard
	g.mu.Lock()
	asked := v == g.last && !v.closed
	now := asked && (g.finished || g.used != nil)
	v.closed, v.closeOwed = true, v.closeOwed || asked && !now
	g.mu.Unlock()
	if now {
		return g.closeTarget()
	}
	return nil
}
