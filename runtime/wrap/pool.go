package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/scope"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A Member is one upstream of a pool: an endpoint, an API key or another vendor.
type Member[I any] struct {
	// Name tells the member from the others in events and errors, so it must not be
	// a secret.
	Name string
	// Next makes the member's calls.
	Next I
	// Options apply to this member's attempts, after the pool's: a larger quota, say,
	// or a longer timeout.
	Options []Option
	// Account names the members that share their quotas and know each other's
	// idempotency keys, such as the endpoints of one account. Empty is Name.
	Account string
}

// MemberName returns the name of the member that ctx's attempt goes to, or "" outside
// a pool.
func MemberName(ctx context.Context) string {
	for s := range scope.Find(ctx).Enclosing {
		if s.Member != nil {
			return s.Member.Name
		}
	}
	return ""
}

// A member is a Member without its type. A wrapper that is no pool has one, with no
// name and no account.
type member struct {
	*settings
	name     string
	account  *call.Account
	breakers map[*retry.Breaker]*retry.Breaker // its own, for each of the wrapper's
}

func (b *Builder) addMember(name, account string, next any, poolOpts, opts []Option) {
	if name == "" {
		b.fail(fmt.Errorf("member %d has no name", len(b.members)+1))
	}
	var err error
	if v := reflect.ValueOf(next); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		err = errNilNext
	}
	if b.memberNames[name] {
		err = errors.New("another member has the same name")
	}
	b.memberNames[name] = true
	if account = cmp.Or(account, name); b.accounts[account] == nil {
		b.accounts[account] = &call.Account{Name: account}
	}
	mem := &member{
		settings: newSettings(slices.Concat(poolOpts, opts)), name: name,
		account: b.accounts[account], breakers: map[*retry.Breaker]*retry.Breaker{},
	}
	b.fail(mem.explain(err))
	b.members = append(b.members, mem)
}

// explain says which member of a pool err is about.
func (m *member) explain(err error) error {
	if err == nil || m.account == nil {
		return err
	}
	return fmt.Errorf("member %q: %w", m.name, err)
}

// ownBreaker returns the member's counterpart of a breaker. For nil it is the one
// that all the member's other methods share.
func (m *member) ownBreaker(stated *retry.Breaker) *retry.Breaker {
	if m.breakers[stated] == nil {
		size := cmp.Or(stated, &retry.Breaker{Failures: 5, Cooldown: 10 * time.Second})
		m.breakers[stated] = &retry.Breaker{Failures: size.Failures, Cooldown: size.Cooldown}
	}
	return m.breakers[stated]
}

// adaptRule gives each account of a pool its own quotas. The other rules cover the
// whole pool, so one account's throttle must not pause them.
func (m *member) adaptRule(rule *freq.Rule) {
	switch {
	case m.account == nil:
	case rule.Quota:
		rule.Name += "@" + m.account.Name
	default:
		rule.Pushback = 0
	}
}
