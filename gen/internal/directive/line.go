// Package directive finds //retry: and //freq: comments in Go syntax and splits
// them into words. It knows the grammar, and nothing of types.
package directive

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the length of the longest directive, in bytes.
const MaxLength = 4096

// A Kind is a directive's prefix.
type Kind string

// The two kinds of directive.
const (
	Retry Kind = "retry"
	Freq  Kind = "freq"
)

func (k Kind) prefix() string { return "//" + string(k) + ":" }

// A Problem is a mistake at a place in the source.
type Problem struct {
	Pos     token.Pos
	Message string
}

// A Word is key=value, or a flag, whose Value is empty.
type Word struct {
	Usage
	Pos   token.Pos
	Value string
}

func (w *Word) String() string {
	if w.Value == "" {
		return w.Key
	}
	return w.Key + "=" + w.Value
}

// A Line is one directive.
type Line struct {
	Kind     Kind
	Pos      token.Pos
	Words    []*Word   // the well-formed ones; no key occurs twice
	Problems []Problem // one for each of the others
}

// Word returns the line's word with that key, or nil.
func (l *Line) Word(key string) *Word {
	for _, w := range l.Words {
		if w.Key == key {
			return w
		}
	}
	return nil
}

// Parse reads the comment that starts at pos. It returns nil if the comment is
// not spelled as a directive.
func Parse(pos token.Pos, comment string) *Line {
	kind, text, ok := cutPrefix(comment)
	if !ok {
		return nil
	}
	line := &Line{Kind: kind, Pos: pos}
	if len(comment) > MaxLength {
		line.refuse(pos, fmt.Errorf("the directive is %d bytes long; the limit is %d", len(comment), MaxLength))
		return line
	}
	for offset, field := range fields(text) {
		at := pos + token.Pos(len(kind.prefix())+offset)
		usage, value, err := splitWord(kind, field)
		key := usage.Key
		switch {
		case err != nil:
			line.refuse(at, err)
		case line.Word(key) != nil:
			line.refuse(at, fmt.Errorf("%s is given twice on this line, first as %s; keep one", key, line.Word(key)))
		default:
			line.Words = append(line.Words, &Word{usage, at, value})
		}
	}
	if line.Words == nil && line.Problems == nil {
		line.refuse(pos, fmt.Errorf("empty directive; write words after the colon, as in %s%s", kind.prefix(), vocabulary[kind].sample))
	}
	return line
}

func (l *Line) refuse(pos token.Pos, err error) {
	l.Problems = append(l.Problems, Problem{pos, err.Error()})
}

// cutPrefix wants a word straight after the colon: "//retry: later" is prose.
func cutPrefix(comment string) (_ Kind, text string, ok bool) {
	for _, kind := range []Kind{Retry, Freq} {
		if text, ok := strings.CutPrefix(comment, kind.prefix()); ok {
			return kind, text, strings.Trim(text, blanks) == "" || !isBlank(text[0])
		}
	}
	return "", "", false
}

func splitWord(kind Kind, field string) (usage Usage, value string, err error) {
	if err := checkCharacters(field); err != nil {
		return usage, "", err
	}
	key, value, valued := strings.Cut(field, "=")
	if trimmed := strings.TrimRight(key, blanks); trimmed != key {
		return usage, "", fmt.Errorf("no blank may stand around =; write %s=%s", trimmed, strings.TrimLeft(value, blanks))
	}
	usage, known := vocabulary[kind].find(key)
	switch {
	case !known:
		err = unknownWord(kind, key)
	case value == "" && (valued || !usage.Flag):
		err = fmt.Errorf("%s needs a value, as in %s=%s", key, key, cmp.Or(usage.Example, "off"))
	case valued && usage.Example == "" && (kind != Retry || value != "off" || key == "off" || key == "default"):
		err = fmt.Errorf("%s takes no value; write %s alone", key, key)
	}
	return usage, value, err
}

// checkCharacters refuses what editors and input methods put in place of ASCII
// punctuation, and brackets and quotes that do not pair up.
func checkCharacters(field string) error {
	var n nesting
	for _, r := range field {
		strange := !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r >= utf8.RuneSelf || unicode.IsControl(r) && r != '\t')
		if strange && n.quote == 0 {
			return fmt.Errorf("unexpected character %#U; %s", r, asciiAdvice(r))
		}
		if n.step(r); n.depth < 0 {
			return errors.New(`")" closes nothing; remove it`)
		}
	}
	switch {
	case n.quote != 0:
		return fmt.Errorf("the quote is not closed; add %c", n.quote)
	case n.depth > 0:
		return errors.New(`"(" is not closed; add ")"`)
	}
	return nil
}

func asciiAdvice(r rune) string {
	const fullWidthShift = '！' - '!'
	switch {
	case r >= '！' && r <= '～':
		return fmt.Sprintf("write the ASCII %q", r-fullWidthShift)
	case unicode.Is(unicode.Quotation_Mark, r):
		return `write the straight quote '"'`
	case unicode.IsSpace(r):
		return "write a plain blank"
	}
	return "outside quotes, write only letters, digits and ASCII punctuation"
}
