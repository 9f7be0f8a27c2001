package wrap

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/scope"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A Builder applies options to the methods of one wrapper.
type Builder struct {
	*settings
	name       string // such as "im.Client"
	typeName   string // such as "Client"
	publicName string // name, or only the package if the type is private; for errors
	spread     bool
	members    []*member
	methods    []*method
	shared     *shared
	storeDown  *atomic.Bool

	// These are nil outside a pool.
	memberNames map[string]bool
	accounts    map[string]*call.Account
}

// A method is a Spec without its type, and the plans that are made of it.
type method struct {
	name                                 string
	policy                               *retry.Policy
	rules                                []freq.Rule
	inspectError                         func(error) error
	queued                               func(*retry.Policy)
	costed, hedged, noContext, streaming bool
	init                                 func(direct, queued *call.Plan)

	directPlan, queuedPlan *call.Plan
}

func newBuilder(name string, opts []Option) *Builder {
	b := &Builder{settings: newSettings(opts), name: name, publicName: name, shared: new(shared), storeDown: new(atomic.Bool)}
	pkg, typeName, _ := strings.Cut(name, ".")
	if first, _ := utf8.DecodeRuneInString(typeName); typeName != "" && !unicode.IsUpper(first) {
		b.publicName = pkg
	}
	if b.typeName = typeName; b.group != nil {
		b.shared = &b.group.shared
	}
	return b
}

var errNilNext = errors.New("the value to wrap is nil")

// define makes m's plans, but for their gates.
func (b *Builder) define(m *method) {
	b.methods = append(b.methods, m)
	direct, queued := b.compilePolicies(m, b.settings, nil)
	m.directPlan = b.newPlan(m, direct)
	m.directPlan.Disabled = b.withoutRetry || m.policy == nil
	if m.queued != nil {
		m.queuedPlan = b.newPlan(m, queued)
		m.queuedPlan.Disabled = b.withoutRetry
	}
	for i, mem := range b.members {
		each := call.Member{
			Member: scope.Member{Name: mem.name, Index: i}, Account: mem.account,
			Observer: b.newReporter(m, mem.observer, mem.name), Rules: b.overrideRules(m, mem),
		}
		if mem.account != nil {
			direct, queued = b.compilePolicies(m, mem.settings, mem)
		}
		addMember(m.directPlan, each, direct)
		addMember(m.queuedPlan, each, queued)
	}
}

func addMember(plan *call.Plan, member call.Member, policy *call.Policy) {
	if plan != nil {
		member.Policy = policy
		plan.Members = append(plan.Members, &member)
	}
}

func (b *Builder) newPlan(m *method, policy *call.Policy) *call.Plan {
	plan := &call.Plan{
		Name: b.publicName + "." + m.name, Policy: policy, Observer: b.newReporter(m, b.observer, ""),
		Spread: b.spread, Costed: m.costed, InspectError: m.inspectError,
	}
	for _, rule := range m.rules {
		plan.RuleNames = append(plan.RuleNames, rule.Name)
	}
	return plan
}

// overrideRules returns m's rules as the options leave them for one member.
func (b *Builder) overrideRules(m *method, mem *member) []freq.Rule {
	rules := slices.Clone(m.rules)
	for i := range rules {
		rule := &rules[i]
		mem.rules.apply("", rule.Name, rule)
		if err := rule.Validate(); err != nil {
			b.fail(fmt.Errorf("rule %q: %w", rule.Name, err))
		}
		if rule.Mode != freq.Standalone && mem.limiter == nil && !mem.withoutLimits {
			b.fail(fmt.Errorf("rule %q has mode=%v, which needs Redis: pass wrap.WithLimiter(redisfreq.New(rdb)), "+
				"or wrap.WithLimiter(freq.New()) to count it in this process alone", rule.Name, rule.Mode))
		}
		mem.adaptRule(rule)
	}
	if mem.withoutLimits {
		return nil
	}
	return rules
}

func (b *Builder) finish() error {
	if len(b.members) == 0 {
		b.fail(errors.New("a pool needs at least one member"))
	}
	for _, mem := range b.members {
		b.group.offer(mem.settings)
		b.fail(mem.explain(cmp.Or(mem.err, mem.unmatched())))
	}
	// Rules reach the limiter last, so that a wrong option leaves nothing on it.
	for _, m := range b.methods {
		b.addGates(m)
	}
	if b.err != nil {
		err := fmt.Errorf("%s: %w", b.publicName, b.err)
		b.group.fail(err)
		return err
	}
	for _, m := range b.methods {
		m.init(m.directPlan, m.queuedPlan)
	}
	return nil
}

func (b *Builder) addGates(m *method) {
	for i, each := range m.directPlan.Members {
		if b.err != nil || len(each.Rules) == 0 {
			continue
		}
		limiter := b.members[i].limiter
		if limiter == nil {
			limiter = b.shared.defaultLimiter()
		}
		var err error
		each.Gate, err = limiter.Gate(each.Rules...)
		if b.fail(err); m.queuedPlan != nil {
			m.queuedPlan.Members[i].Gate = each.Gate
		}
	}
}
