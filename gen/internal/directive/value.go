package directive

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// List splits a value at the commas that stand outside parentheses and quotes.
func List(value string) ([]string, error) {
	var (
		items []string
		n     nesting
		start int
	)
	for i, r := range value + "," {
		if n.step(r); r != ',' || !n.outside() {
			continue
		}
		item := strings.Trim(value[start:i], blanks)
		if item == "" {
			return nil, errors.New("the list has an empty item; remove the extra comma")
		}
		items, start = append(items, item), i+1
	}
	return items, nil
}

// Call splits name(args). It reports false for any other shape.
func Call(value string) (name, args string, ok bool) {
	name, args, _ = strings.Cut(value, "(")
	args, ok = strings.CutSuffix(args, ")")
	return name, strings.Trim(args, blanks), ok
}

// Name splits a Go name at its last dot: "net/http.ErrAbortHandler" has the
// qualifier "net/http", and "ErrBusy" has none.
func Name(value string) (qualifier, name string) {
	dot := strings.LastIndexByte(value, '.')
	if dot <= 0 {
		return "", value
	}
	return value[:dot], value[dot+1:]
}

// Text reads a value that is either bare or a Go string literal.
func Text(value string) (string, error) {
	if !strings.ContainsAny(value, "\"`") {
		return value, nil
	}
	text, err := strconv.Unquote(value)
	if err != nil || text == "" {
		return "", fmt.Errorf("want a bare word, or some text in double quotes, got %s", value)
	}
	return text, nil
}

// Compact removes the blanks that stand outside quotes.
func Compact(value string) string {
	var n nesting
	return strings.Map(func(r rune) rune {
		if n.step(r); n.quote == 0 && strings.ContainsRune(blanks, r) {
			return -1
		}
		return r
	}, value)
}

// IsName reports whether a value starts as a Go name does, and so is no literal.
func IsName(value string) bool {
	first, _ := utf8.DecodeRuneInString(value)
	return first == '_' || unicode.IsLetter(first)
}
