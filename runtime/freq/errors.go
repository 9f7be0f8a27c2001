package freq

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/retrygen/retrygen/runtime/internal/failure"
)

var (
	// ErrLimited is matched by every [*LimitError].
	ErrLimited = errors.New("rate limited")
	// ErrCost means that a cost is negative, or more than its rule can ever allow.
	ErrCost = errors.New("impossible cost")

	// ErrTooManyKeys refuses a new key once [WithMaxKeys] keys are live.
	ErrTooManyKeys = errors.New("the limiter holds too many live keys (see freq.WithMaxKeys)")
	// ErrTooManyWaiters refuses to wait once [WithMaxWaiters] calls do.
	ErrTooManyWaiters = errors.New("too many calls are waiting (see freq.WithMaxWaiters)")
	// ErrOutage refuses a call that its rule's [Outage] has no room for.
	ErrOutage = errors.New("the shared store is out of reach")

	errAborted = errors.New("the wait was called off")
)

// A LimitError is a rule's refusal. It matches [ErrLimited]. Bare, it means that
// nothing was sent. It never holds a key's value.
type LimitError struct {
	refusal //nolint:unused // Package failure finds its method.

	Rule string // the rule's name
	// RetryAfter is the least time until the call could pass. It is 0 for an
	// Inflight rule, which cannot know.
	RetryAfter time.Duration
	Banned     bool  // the key is banned, perhaps by this call
	Paused     bool  // a server's hint has paused the allowance
	Err        error // nil, an Err value of this package, or why the context ended a wait
}

func (e *LimitError) Error() string {
	text := fmt.Sprintf("%v by rule %q", ErrLimited, publicName(e.Rule))
	if e.Banned {
		text += ", banned"
	}
	if e.Paused {
		text += ", paused by the server"
	}
	if e.RetryAfter > 0 {
		text += fmt.Sprintf(", retry after %v", e.RetryAfter)
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}

// publicName leaves an unexported type out of a name that the generator made up, such as
// "example.com/shop.sender.do:1s", as an SDK's customers should not meet it in an error.
func publicName(rule string) string {
	owner, words, derived := strings.Cut(rule, ":")
	start := strings.LastIndexByte(owner, '/') + 1
	pkg, member, _ := strings.Cut(owner[start:], ".")
	if first, _ := utf8.DecodeRuneInString(member); derived && unicode.IsLower(first) {
		return owner[:start] + pkg + ":" + words
	}
	return rule
}

// Is reports whether target is [ErrLimited].
func (e *LimitError) Is(target error) bool { return target == ErrLimited }

// Unwrap returns e.Err.
func (e *LimitError) Unwrap() error { return e.Err }

type refusal = failure.Refusal //nolint:unused // It is embedded.
