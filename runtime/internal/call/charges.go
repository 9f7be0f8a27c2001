package call

import (
	"fmt"

	"github.com/retrygen/retrygen/runtime/freq"
)

// charges holds a copy of a call's charges, so that the caller's can stay on its stack.
type charges struct {
	few  [4]freq.Charge
	many []freq.Charge
	n    int
}

func (c *charges) set(list []freq.Charge) {
	if c.n = copy(c.few[:], list); c.n < len(list) {
		c.many = append(c.many, list...)
	}
}

func (c *charges) all() []freq.Charge {
	if c.many != nil {
		return c.many
	}
	return c.few[:c.n]
}

// ruleCharges are the charges for the rules. The keys of the breaker and of each
// schedule follow them.
func (c *call) ruleCharges() []freq.Charge {
	all := c.charges.all()
	return all[:min(len(all), len(c.plan.RuleNames))]
}

// policyKey returns the breaker's key for 0, and a schedule's for its number.
func (c *call) policyKey(i int) (string, error) {
	all := c.charges.all()
	if i += len(c.plan.RuleNames); i < len(all) {
		return keyOf(all[i])
	}
	return "", nil
}

func keyOf(charge freq.Charge) (string, error) {
	if charge == freq.Missing(charge.Key()) {
		return "", fmt.Errorf("retry: cannot find the key: %s is nil", charge.Key())
	}
	return charge.Key(), nil
}
