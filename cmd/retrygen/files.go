package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"

	"github.com/retrygen/retrygen/gen"
)

// write brings the files up to date. It needs no temporary file: one that a crash
// cuts short is still recognised as retrygen's, and the next run rewrites it.
func write(dir string, files []gen.File) error {
	// The system would take a ".." from the far end of a symbolic link; the go command does not.
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	var errs []error
	for _, file := range files {
		path := file.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		switch {
		case file.New == nil:
			errs = append(errs, os.Remove(path))
		case !file.Current():
			errs = append(errs, os.WriteFile(path, file.New, 0o666))
		}
	}
	return errors.Join(errs...)
}

// check shows what write would change, and fails if there is anything.
func check(w io.Writer, files []gen.File) (err error) {
	for _, file := range files {
		if file.Current() {
			continue
		}
		state, before, after := "stale", file.Path, file.Path
		if file.New == nil {
			state, after = "orphaned", "/dev/null"
		} else if file.Old == nil {
			state, before = "missing", "/dev/null"
		}
		fmt.Fprintf(w, "%s: %s\n%s", file.Path, state, udiff.Unified(before, after, string(file.Old), string(file.New)))
		err = errors.New("generated files are out of date; run retrygen without -check")
	}
	return err
}
