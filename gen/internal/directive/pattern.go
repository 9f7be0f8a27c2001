package directive

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// A Pattern is one item of the for= of a package's line: Type.Method, each part as
// in [path.Match].
type Pattern struct{ Type, Method string }

func (p Pattern) String() string { return p.Type + "." + p.Method }

// Matches reports whether a name fits one part of a pattern.
func Matches(part, name string) bool {
	ok, _ := path.Match(part, name) // Patterns has refused a malformed one
	return ok
}

// Patterns reads the for= of a line above a package clause.
func Patterns(line *Line) (patterns []Pattern, _ error) {
	word := line.Word("for")
	if word == nil {
		return nil, errors.New("a line above the package clause must name what it covers, as in for=*Service.*,Client.Get*")
	}
	items, err := List(word.Value)
	for _, item := range items {
		typ, method, dotted := strings.Cut(item, ".")
		if !dotted {
			return nil, fmt.Errorf("for: above the package clause a pattern is Type.Method; write %[1]s.* or *.%[1]s", item)
		}
		_, typeErr := path.Match(typ, "")
		if _, methodErr := path.Match(method, ""); typeErr != nil || methodErr != nil || strings.Contains(method, ".") {
			return nil, fmt.Errorf("for: %q is a malformed pattern; want Type.Method, with * for any run of characters", item)
		}
		patterns = append(patterns, Pattern{typ, method})
	}
	if err != nil {
		return nil, fmt.Errorf("for: %w", err)
	}
	return patterns, nil
}
