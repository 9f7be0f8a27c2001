package boltqueue

import "fmt"

// bbolt writes a changed page to a new place, so even removing a call takes room. The file is
// therefore kept larger than its contents, and what would eat into that spare room is refused.
const (
	minSpare = 256 << 10
	maxStep  = 8 << 20 // the most that the file grows by beyond what is needed

	// An update that adds no more than this, such as a count, is never refused.
	smallGrowth = 64
)

// The share of the spare room that a write has to leave. Calls that are already stored may use
// some, to record their errors and results.
const (
	leaveAll  = 1.0
	leaveHalf = 0.5
)

// makeRoom grows the file, if need be, so that it can take size more bytes.
func (tx *writeTx) makeRoom(size int, leave float64) error {
	e := tx.engine
	tx.grown += int64(size) * 5 / 4 // pages are not quite full
	stats := e.db.Stats()
	used := tx.Size() - int64(stats.FreePageN+stats.PendingPageN)*int64(e.pageSize)
	spare := minSpare + used/8
	needed := used + tx.grown + int64(leave*float64(spare))
	if needed <= e.fileSize {
		return nil
	}
	if err := e.growTo(needed + min(spare, maxStep)); err != nil && needed > e.fileSize {
		return fmt.Errorf("the file cannot grow: %w", err)
	}
	return nil
}

// growTo appends zeros, which bbolt uses as it would space that it had added itself. Only
// writing them makes sure that the disk has the room.
func (e *Engine) growTo(size int64) error {
	info, err := e.file.Stat()
	if err != nil {
		return err
	}
	zeros := make([]byte, 64<<10)
	for e.fileSize = info.Size(); e.fileSize < size; e.fileSize += int64(len(zeros)) {
		if _, err := e.file.WriteAt(zeros, e.fileSize); err != nil {
			return err
		}
	}
	return nil
}
