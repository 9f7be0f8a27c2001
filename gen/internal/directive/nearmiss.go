package directive

import (
	"strings"
	"unicode"
)

// nearMiss returns the right spelling of a comment that was meant as a
// directive, such as "// retry: max=3", or "" for prose.
func nearMiss(comment string) string {
	body, block := strings.CutPrefix(comment, "/*")
	if !block {
		return respell(strings.TrimLeft(comment, "/"))
	}
	for line := range strings.Lines(body) {
		if meant := respellInBlock(line); meant != "" {
			return meant
		}
	}
	return ""
}

func respellInBlock(line string) string {
	line, _, _ = strings.Cut(line, "*/")
	return respell(strings.TrimLeft(line, blanks+"*"))
}

func respell(text string) string {
	trimmed := strings.TrimPrefix(strings.TrimSpace(text), "@")
	if trimmed == "" || !strings.ContainsAny(trimmed[:1], "rRfF") {
		return ""
	}
	rest := strings.TrimLeftFunc(trimmed, unicode.IsLetter)
	kind := Kind(strings.ToLower(trimmed[:len(trimmed)-len(rest)]))
	// Prose starts with a blank. Without one, a misspelled prefix counts too.
	if !isBlank(text[0]) {
		kind = kindMeant(string(kind))
	}
	rest = strings.TrimSpace(rest)
	words := strings.TrimSpace(strings.TrimLeft(rest, ":："))
	if kind != Retry && kind != Freq || !readsAsWords(kind, words[:min(len(words), MaxLength)], words != rest) {
		return ""
	}
	return kind.prefix() + words
}

// reformatted returns the right spelling of what gofmt makes of a directive that
// starts badly, as it makes "// retry:Max 3" of "//retry:Max 3", or "" for prose.
// It suspects more than nearMiss, so it is only for places where directives belong.
func reformatted(comment string) string {
	// A tab starts a code block, and a second "//" a directive that is commented out.
	prefix, text, _ := strings.Cut(strings.TrimLeft(strings.TrimLeft(comment, "/"), " "), ":")
	kind := Kind(prefix)
	if kind != Retry && kind != Freq || strings.Trim(text, blanks) == "" {
		return ""
	}
	words, prose := joinValues(kind, text[:min(len(text), MaxLength)])
	if isBlank(text[0]) && prose { // prose has a blank after its colon
		return ""
	}
	return kind.prefix() + words
}

// joinValues turns "Max 3" or "max: 3" into "max=3". It reports whether anything
// in the text is neither one of our words nor the value of one.
func joinValues(kind Kind, text string) (_ string, prose bool) {
	var words []string
	for rest := strings.Fields(text); len(rest) > 0; rest = rest[1:] {
		word := rest[0]
		key, value, _ := strings.Cut(strings.Replace(word, ":", "=", 1), "=")
		key = strings.ToLower(key)
		switch usage, known := vocabulary[kind].find(key); {
		case !known:
			prose = true
		case value != "":
			word = key + "=" + value
		case usage.Flag:
			word = key
		case len(rest) > 1:
			rest = rest[1:]
			word, prose = key+"="+rest[0], prose || !strings.ContainsAny(rest[0], "0123456789")
		default:
			prose = true
		}
		words = append(words, word)
	}
	return strings.Join(words, " "), prose
}

func kindMeant(prefix string) Kind {
	if prefix == "retries" || prefix == "retrygen" {
		return Retry
	}
	return Kind(Closest(prefix, []string{string(Retry), string(Freq)}))
}

// readsAsWords reports whether text looks like a directive's words, as "max=3 and so
// on" and "off" do, and "off by default" does not. Without a colon before it, every
// word of the text has to be one of ours.
func readsAsWords(kind Kind, text string, colon bool) bool {
	var settings, flags, prose int
	for offset, field := range fields(strings.ReplaceAll(strings.ToLower(text), "＝", "=")) {
		key, _, valued := strings.Cut(field, "=")
		key = strings.TrimRight(key, blanks)
		usage, known := vocabulary[kind].find(key)
		switch {
		case valued && known && offset == 0 && colon:
			return true
		case valued && (known || colon && Closest(key, Keys(kind)) != ""):
			settings++
		case usage.Flag:
			flags++
		case !valued:
			prose++
		}
	}
	return prose == 0 && (settings > 0 || colon && flags > 0)
}

// Mentioned reports whether src may hold a directive or a near miss. It is much
// cheaper than parsing. It may say true wrongly, but never false.
func Mentioned(src string) bool {
	blocks := strings.Contains(src, "/*")
	for line := range strings.Lines(src) {
		// The line may lie inside a block comment, or any "/*" in it may start one.
		for text, more := line, blocks; more; _, text, more = strings.Cut(text, "/*") {
			if respellInBlock(text[:min(len(text), MaxLength)]) != "" {
				return true
			}
		}
		// Any "//" may start the comment, as those before it may be in strings.
		for start := strings.Index(line, "//"); start >= 0; start = strings.Index(line, "//") {
			line = strings.TrimLeft(line[start:], "/")
			comment := "//" + strings.TrimRight(line[:min(len(line), MaxLength)], "\r\n")
			if _, _, ok := cutPrefix(comment); ok || nearMiss(comment) != "" || reformatted(comment) != "" {
				return true
			}
		}
	}
	return false
}
