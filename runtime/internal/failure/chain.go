package failure

import (
	"errors"
	"reflect"
	"slices"
)

// maxLinks ends the walk of a cyclic or absurdly long chain.
const maxLinks = 1000

type joinedError interface{ Unwrap() []error }

// walk visits the chain in the order of errors.Is. It stops and reports that
// the chain is unsound at a typed nil, at an Unwrap that panics, and after maxLinks.
func walk(err error, visit func(error)) (sound bool) {
	defer func() { _ = recover() }()
	return descend(err, visit, maxLinks) >= 0
}

// descend returns how many more links may be visited, or -1.
func descend(err error, visit func(error), budget int) int {
	for ; err != nil; err = errors.Unwrap(err) {
		if v := reflect.ValueOf(err); budget <= 0 || v.Kind() == reflect.Pointer && v.IsNil() {
			return -1
		}
		budget--
		visit(err)
		if joined, ok := err.(joinedError); ok {
			for _, branch := range joined.Unwrap() {
				if budget = descend(branch, visit, budget); budget < 0 {
					break
				}
			}
		}
	}
	return budget
}

// refusedOnEveryBranch reports whether each way down a sound chain meets a [Refusal].
func refusedOnEveryBranch(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		switch e := err.(type) { //nolint:errorlint // one link of a chain that is being walked
		case refusal:
			return true
		case joinedError:
			branches := e.Unwrap()
			return len(branches) > 0 && !slices.ContainsFunc(branches, func(branch error) bool {
				return branch != nil && !refusedOnEveryBranch(branch)
			})
		}
	}
	return false
}

// progress is how far a request is known to have got.
type progress uint8

const (
	noSignOfSending progress = iota
	declined
	mayHaveRun
)

// furthestBranch returns how far the furthest of a sound chain's joined failures
// got. A client that tries one endpoint after another joins their errors, and
// the last one's refused dial or throttle says nothing about the others.
func furthestBranch(err error) (furthest progress) {
	walk(err, func(link error) {
		if joined, ok := link.(joinedError); ok {
			for _, branch := range joined.Unwrap() {
				furthest = max(furthest, progressOf(branch))
			}
		}
	})
	return furthest
}

// progressOf reads a branch as far as its next fork.
func progressOf(branch error) progress {
	var r reader
	var t transportReader
	for link := branch; link != nil; link = errors.Unwrap(link) {
		r.addLink(link)
		t.addLink(link)
	}
	r.conclude()
	switch {
	case t.found&(unsent|untrusted) != 0:
		return noSignOfSending
	case r.Throttled:
		return declined
	case r.Status != 0 || t.found&anyIO != 0:
		return mayHaveRun
	}
	return noSignOfSending
}
