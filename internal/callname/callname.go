// Package callname holds the rule for the names under which queued calls are
// stored, which both the generator and the runtime enforce.
package callname

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the length of the longest name, in bytes.
const MaxLength = 1024

// Check says why calls cannot be stored under name, if they cannot.
func Check(name string) error {
	if name == "" || len(name) > MaxLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("the name %.80q is not 1 to %d bytes of text", name, MaxLength)
	}
	return nil
}
