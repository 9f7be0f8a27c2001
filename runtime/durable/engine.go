package durable

import (
	"context"
	"errors"
	"time"
)

// ID names a stored call. An engine counts IDs up from 1 and never uses one twice.
type ID int64

// A Lane groups the calls of one method that wait for the same things, such as one key's
// allowance. A [Runner] asks the rules about the first call of a lane only, so the calls
// behind it cost nothing while they wait. To an [Engine] it is an arbitrary number.
type Lane int64

// Entry is a call as an [Engine] sees it.
type Entry struct {
	ID       ID
	Name     string // the stable name of the call's method
	Lane     Lane
	Status   Status    // for Counts; it has no bearing on Take
	Data     []byte    // opaque to the engine; any bytes
	Due      time.Time // when it may be taken, in whole microseconds; the zero time means never
	Revision int64     // how many times it has been updated
}

// A Count is how many calls are stored under one name.
type Count struct {
	Name   string
	Paused bool
	Calls  map[Status]int // a status with no calls is left out
}

// ErrConflict reports that a stored call has changed or gone since it was read.
var ErrConflict = errors.New("durable: the call was changed by someone else")

// Engine stores entries and hands each to one worker at a time. Its methods are safe for
// concurrent use. When Add, Update, Delete or SetPaused returns nil, the change has reached
// stable storage.
//
// Programs hand an engine to [New] and leave these methods to the [Runner].
type Engine interface {
	// Add stores e under a new ID, at revision 0.
	Add(ctx context.Context, e Entry) (ID, error)

	// Update stores the lane, status, data and due time of e at revision e.Revision+1.
	// It returns [ErrConflict] unless the stored entry is at e.Revision.
	Update(ctx context.Context, e Entry) error

	// Delete removes e. It returns [ErrConflict] unless the stored entry is at e.Revision.
	Delete(ctx context.Context, e Entry) error

	// List returns up to limit entries whose ID is at least from, in order of ID.
	List(ctx context.Context, from ID, limit int) ([]Entry, error)

	// Peek returns up to limit entries of one lane, by due time and then ID, whether or not
	// they are due. Its cost does not grow with the number of other entries.
	Peek(ctx context.Context, name string, lane Lane, limit int) ([]Entry, error)

	// Counts returns a Count for each name that has entries or is paused, in any order.
	// Its cost does not grow with the number of entries.
	Counts(ctx context.Context) ([]Count, error)

	// SetPaused stops or restarts Take for a name, in every process.
	SetPaused(ctx context.Context, name string, paused bool) error

	// Watch tells a runner which lanes of the names to Take from, and when. It calls wake
	// for every lane that has entries when it starts or when the name is resumed, and for
	// the lane of every entry that any process adds or updates, no later than about when
	// that entry is due. The time is when to Take; a needless call does no harm. Wake
	// returns at once, and goroutines may share it.
	//
	// Watch returns nil when ctx ends. An error stops the runner, so it is only for a
	// failure that will not pass. A runner calls Take only after the first wake, and keeps
	// Watch running until it has released all that it took.
	Watch(ctx context.Context, names []string, wake func(name string, lane Lane, at time.Time)) error

	// Take reserves the lane's first due entry, by due time and then ID, that is not reserved
	// already. If there is none, or the name is paused, the entry's ID is 0. Reserving does
	// not change the revision, and lasts through updates until Release, or until the process
	// dies or stalls.
	//
	// Next is when to ask again: the earliest due time of the entries that are left. Those
	// that were reserved already count as due in about a second, since their holder may never
	// come back to them. After the zero time, the runner forgets the lane until Watch wakes it.
	Take(ctx context.Context, name string, lane Lane) (e Entry, next time.Time, err error)

	// Release ends the reservation of an entry, which may have been deleted. It need not wake
	// the lane. The runner calls it again after an error.
	Release(ctx context.Context, id ID) error
}
