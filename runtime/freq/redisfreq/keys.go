package redisfreq

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A prefix or a rule's name longer than maxName bytes is cut to keptOfName and followed by
// its digest.
const (
	maxName    = 128
	keptOfName = 48
)

// A keyspace is the start of every key of one limiter, "prefix:".
//
// Only the prefix may hold colons, so a key reads one way from its end. No part
// may hold braces, which would choose the key's slot.
type keyspace string

func newKeyspace(prefix string) keyspace {
	escaped := string(appendName(nil, prefix))
	return keyspace(strings.ReplaceAll(escaped, "%3A", ":") + ":")
}

// names returns the names of the key that holds a state, and of its side key.
func (k keyspace) names(a *step.Address) [2]string {
	key := append(append(make([]byte, 0, 256), k...), a.Script.Format...)
	key = append(appendName(append(key, ':'), a.Rule), ':')
	if a.Script.Hashed && a.Key != "" {
		digest := sha256.Sum256([]byte(a.Key))
		key = hex.AppendEncode(key, digest[:16])
	} else {
		key = appendEscaped(key, a.Key)
	}
	return [2]string{string(key), k.beside(string(key), "")}
}

// beside names a key in the slot of another, if that is not empty.
func (k keyspace) beside(other, suffix string) string {
	return string(k) + "v1:{" + other + "}" + suffix
}

func (k keyspace) settings() string { return string(k) + "v1:$settings" }

var keyInText = regexp.MustCompile(`:[a-z]1:[^\s'"]*`)

// redact cuts the keys in a server's message, which hold callers' values, to their prefix.
func redact(message string) string { return keyInText.ReplaceAllLiteralString(message, ":...") }

func appendName(key []byte, name string) []byte {
	if len(name) <= maxName {
		return appendEscaped(key, name)
	}
	digest := sha256.Sum256([]byte(name))
	return hex.AppendEncode(append(appendEscaped(key, name[:keptOfName]), '#'), digest[:])
}

// appendEscaped is a stored format, so it does not follow net/url's choices.
func appendEscaped(key []byte, text string) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range []byte(text) {
		switch {
		case 'a' <= b && b <= 'z', 'A' <= b && b <= 'Z', '0' <= b && b <= '9',
			b == '-', b == '_', b == '.', b == '/', b == '@':
			key = append(key, b)
		default:
			key = append(key, '%', digits[b>>4], digits[b&0xF])
		}
	}
	return key
}
