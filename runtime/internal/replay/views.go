package replay

import (
	"io"
	"io/fs"
	"net/http"
)

// What SDKs look for in a stream besides its declared type.
type (
	statter interface{ Stat() (fs.FileInfo, error) }
	namer   interface{ Name() string }
	flusher interface{ Flush() error }
)

func describesItself(target any) bool {
	return has[namer](target) || has[interface{ Filename() string }](target) || has[interface{ ContentType() string }](target)
}

// deniesSeek recognises the AWS SDKs' adapter around a reader that cannot seek. Behind
// a view, the SDK would take its length for 0.
func deniesSeek(target any) bool {
	adapter, ok := target.(interface{ IsSeeker() bool })
	return ok && !adapter.IsSeeker()
}

// extender picks the kind of view that has target's abilities. It returns nil
// if the loss of one could change what the attempt sends.
func extender(target any, role *traits, seeks bool) func(*view) any {
	seeker, at := has[io.Seeker](target), has[io.ReaderAt](target)
	switch {
	case role.writes:
		return writerExtender(target, role)
	case !has[io.Reader](target):
		return nil
	case seeker && at && has[statter](target) && has[namer](target):
		return func(v *view) any { return fileView{statView{sectionView{seekView{readView{v}}}}} }
	case describesItself(target):
		return nil
	case seeker && at && has[statter](target):
		return func(v *view) any { return statView{sectionView{seekView{readView{v}}}} }
	case seeker && at:
		return func(v *view) any { return sectionView{seekView{readView{v}}} }
	case seeks:
		return func(v *view) any { return seekView{readView{v}} }
	case has[interface{ Len() int }](target), has[interface{ Size() int64 }](target):
		return nil // the only way to learn its length
	}
	return func(v *view) any { return readView{v} }
}

func writerExtender(target any, role *traits) func(*view) any {
	switch {
	case !has[io.Writer](target):
		return nil
	case role.reads && has[io.Seeker](target):
		return nil
	case role.reads:
		return func(v *view) any { return duplexView{writeView{v}} }
	case has[http.Flusher](target):
		return func(v *view) any { return streamingView{writeView{v}} }
	case has[flusher](target):
		return func(v *view) any { return bufferedView{writeView{v}} }
	}
	return func(v *view) any { return writeView{v} }
}

// pass runs one operation on the target, which is a T.
func pass[T, N any](v *view, use error, op func(T) (N, error)) (n N, err error) {
	if err := v.enter(use); err != nil {
		return n, err
	}
	defer v.leave()
	return op(v.guard.target.(T))
}

type (
	readView    struct{ *view }
	seekView    struct{ readView }
	sectionView struct{ seekView }
	statView    struct{ sectionView }
	fileView    struct{ statView }

	writeView     struct{ *view }
	duplexView    struct{ writeView }
	streamingView struct{ writeView }
	bufferedView  struct{ writeView }
)

func (v readView) Read(p []byte) (int, error) {
	return pass(v.view, errRead, func(r io.Reader) (int, error) { return r.Read(p) })
}

// WriteTo is here because io.NopCloser expects it of the reader that it was given.
func (v readView) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, struct{ io.Reader }{v}) }

func (v readView) Close() error { return v.close() }

func (v seekView) Seek(offset int64, whence int) (int64, error) {
	return pass(v.view, nil, func(s io.Seeker) (int64, error) { return s.Seek(offset, whence) })
}

func (v sectionView) ReadAt(p []byte, offset int64) (int, error) {
	return pass(v.view, nil, func(r io.ReaderAt) (int, error) { return r.ReadAt(p, offset) })
}

func (v statView) Stat() (fs.FileInfo, error) { return pass(v.view, nil, statter.Stat) }

func (v fileView) Name() string { return v.guard.target.(namer).Name() }

func (v writeView) Write(p []byte) (int, error) {
	return pass(v.view, errWritten, func(w io.Writer) (int, error) { return w.Write(p) })
}

// Close is not held back as a reader's is: it may flush, and its error matters.
func (v writeView) Close() error {
	if !has[io.Closer](v.guard.target) {
		return nil
	}
	_, err := pass(v.view, errWritten, func(c io.Closer) (struct{}, error) { return struct{}{}, c.Close() })
	return err
}

func (v duplexView) Read(p []byte) (int, error) { return readView{v.view}.Read(p) }

func (v streamingView) Flush() {
	_, _ = pass(v.view, errWritten, func(f http.Flusher) (struct{}, error) { f.Flush(); return struct{}{}, nil })
}

func (v bufferedView) Flush() error {
	_, err := pass(v.view, errWritten, func(f flusher) (struct{}, error) { return struct{}{}, f.Flush() })
	return err
}
