// Package streamrule holds the rules about streams that the generator applies to
// declared types and the runtime applies to values. The two must agree: a timeout
// that the generator accepts would cut off a body that the runtime cannot find.
package streamrule

// Reach is how many named fields deep a result is searched for a body. The struct
// that packs several results takes one of them.
const Reach = 2

// Enter returns the reach that is left inside a field, which is negative if a body
// there would not be found. Embedding takes none. It reports false for a private
// field, which is its owner's business and is not searched.
func Enter(reach int, exported, embedded bool) (left int, ok bool) {
	if embedded {
		return reach, true
	}
	return max(reach-1, -1), exported
}

// BodyMethods are those that the runtime's stand-in for a body can have. A body
// that is declared with any other cannot be replaced, so its Close goes unseen.
var BodyMethods = []string{"Read", "Close", "Write", "Seek"}

// CursorMethods are the names under which a cursor gives its next item.
var CursorMethods = []string{"Next", "Recv", "Receive", "Scan"}

// Advances reports whether one of the [CursorMethods] uses up an item. Such a method
// needs no input, not counting a context or a variadic parameter, and its last
// result is a bool or an error. That leaves out sql.Scanner and a schedule's Next.
// It also leaves out a value whose Next returns a successor of its own type.
func Advances(inputs int, reportsEnd, returnsOwnType bool) bool {
	return inputs == 0 && reportsEnd && !returnsOwnType
}
