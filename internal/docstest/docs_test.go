// Package docstest holds the manual to the code.
package docstest

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var repository = os.DirFS("../..")

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func pages(t *testing.T) (names []string) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		found, err := fs.Glob(repository, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, found, pattern)
		names = append(names, found...)
	}
	return names
}

// lines drops blank lines, and the spacing that gofmt varies.
func lines(text string) (kept []string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			kept = append(kept, strings.Join(words, " "))
		}
	}
	return kept
}

// excerptOf reports whether the snippet's lines stand together in source. A line
// "// ..." skips ahead.
func excerptOf(source, snippet string) bool {
	rest := "\n" + strings.Join(lines(source), "\n") + "\n"
	for part := range strings.SplitSeq(strings.Join(lines(snippet), "\n"), "// ...") {
		if part = strings.Trim(part, "\n"); part == "" {
			continue
		}
		_, after, found := strings.Cut(rest, "\n"+part+"\n")
		if !found {
			return false
		}
		rest = "\n" + after
	}
	return true
}

func TestExcerptOf(t *testing.T) {
	const source = "a\n\tb  c\n\nd\ne\n"
	assert.True(t, excerptOf(source, "b c\nd\n"))
	assert.True(t, excerptOf(source, "a\n// ...\ne\n"))
	assert.False(t, excerptOf(source, "a\ne\n"))
	assert.False(t, excerptOf(source, "e\n// ...\na\n"))
}

var goBlock = regexp.MustCompile("(?s)(?:<!-- from: (\\S+) -->\\s*)?```go\n(.*?)```")

func TestSnippetsComeFromCompiledCode(t *testing.T) {
	for _, page := range pages(t) {
		if page == "docs/guide.md" {
			continue // package guide compiles and runs the page itself
		}
		for _, block := range goBlock.FindAllStringSubmatch(read(t, page), -1) {
			file, snippet := block[1], block[2]
			if assert.NotEmpty(t, file, "%s: no <!-- from: file --> before\n%s", page, snippet) {
				assert.True(t, excerptOf(read(t, file), snippet), "%s: %s does not hold\n%s", page, file, snippet)
			}
		}
	}
}

var (
	code        = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w\- ]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = path.Join(path.Dir(page), found[1])
			}
			if _, err := fs.Stat(repository, target); !assert.NoError(t, err, page) || anchor == "" {
				continue
			}
			assert.True(t, slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}), "%s: %s has no heading #%s", page, target, anchor)
		}
	}
}
