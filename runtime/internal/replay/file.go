package replay

import (
	"errors"
	"io"
	"os"
)

var errReplaced = errors.New("the file was replaced")

// file replays a regular file where no view will do, because it is declared as
// an *os.File or may be written to. The first attempt gets the original, which
// it may close or go on reading, so a later one gets the file opened anew.
type file struct {
	original, current *os.File
	info              os.FileInfo
	start             int64
	flag              int
	source            bool // an attempt may read it, and there is something to read
	reusable          bool
}

// newFile returns nil for a pipe, a device or a closed file.
func newFile(f *os.File, reads, reusable bool) *file {
	seeker, start := offsetOf(f)
	if seeker == nil {
		return nil
	}
	flag := openFlag(f)
	info, err := f.Stat()
	if err != nil {
		return nil
	}
	return &file{original: f, current: f, info: info, start: start, flag: flag, source: reads && start < info.Size(), reusable: reusable}
}

// openFlag finds out how f was opened by trying empty writes, as package os does not say.
func openFlag(f *os.File) int {
	if _, err := f.Write(nil); err != nil {
		return os.O_RDONLY
	}
	if _, err := f.WriteAt(nil, 0); err != nil {
		return os.O_RDWR | os.O_APPEND
	}
	return os.O_RDWR
}

func (f *file) next(bool) (any, error) {
	if f.current == f.original {
		return nil, nil
	}
	return f.current, nil
}

func (f *file) check() error {
	now, err := f.current.Stat()
	if err != nil || f.source {
		now, err = os.Stat(f.original.Name())
	}
	switch {
	case err != nil:
		return err
	case !os.SameFile(now, f.info):
		return errReplaced
	case !f.reusable && f.written(now):
		return errWritten
	}
	return nil
}

func (f *file) written(now os.FileInfo) bool {
	// The offset also shows a write within one tick of the file system's clock.
	if offset, err := f.current.Seek(0, io.SeekCurrent); err == nil && !f.source && offset != f.start {
		return true
	}
	return now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())
}

func (f *file) rewind() error {
	if _, err := f.current.Stat(); err == nil && !f.source {
		return nil
	}
	again, err := os.OpenFile(f.original.Name(), f.flag, 0)
	if err != nil {
		return err
	}
	if f.current != f.original {
		f.current.Close()
	}
	f.current = again
	_, err = again.Seek(f.start, io.SeekStart)
	return err
}

func (f *file) finish() {
	if f.current == f.original {
		return
	}
	if offset, err := f.current.Seek(0, io.SeekCurrent); err == nil {
		_, _ = f.original.Seek(offset, io.SeekStart) // fails only if the first attempt closed it
	} else {
		f.original.Close()
	}
	f.current.Close()
}
