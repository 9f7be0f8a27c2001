package check

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// method returns nil for a method that the wrapper leaves out.
func (c *wrapperChecker) method(member *member) *model.Method {
	m, pos := describeSignature(member.Func), c.position(member)
	m.Doc = c.unit.Doc(member.Func)
	if slices.ContainsFunc(m.Params, func(p model.Param) bool { return p.Name == "" }) {
		labelParams(m, c.implementation(member.Func))
	}
	if !member.Exported() && member.Pkg() != c.pkg {
		c.errorf(pos, "%s embeds the unexported method %s of package %s, which no wrapper can implement; declare the methods you need instead of embedding",
			c.Original.Name(), m.Name, member.Pkg().Path())
		return m
	}

	plan, rules := c.planRetries(member), c.rulesOf(member)
	err := c.spellable(member.Signature(), member.Pos())
	if err == nil && !c.unit.InEveryBuild(member.Func, c.home) {
		err = fmt.Errorf("only some builds of %s have it", c.Original.Name())
	}
	if err != nil {
		return c.unwritable(m, member, err, map[directive.Kind]bool{directive.Retry: plan.active(), directive.Freq: rules != nil})
	}
	if !m.ReturnsError {
		c.checkInfallible(m, member, directive.Retry, plan.active())
		c.checkInfallible(m, member, directive.Freq, rules != nil)
		return m
	}
	m.Streaming = streaming(m.Results)
	c.applyPlan(m, member, plan)
	c.applyRules(m, rules)
	for i := range m.Params {
		m.Params[i].Stream = c.paramMayHoldStream(m, i)
	}
	if m.Wrapped() && len(m.Results) > 1 {
		m.ResultStruct = c.resultStruct(m, pos)
	}
	return m
}

// unwritable handles a method that generated code cannot declare. The wrapper of a
// struct implements no interface, so it can do without one that no line governs.
func (c *wrapperChecker) unwritable(m *model.Method, member *member, cause error, governed map[directive.Kind]bool) *model.Method {
	switch pos := c.position(member); {
	case c.Pointer:
		for kind, governs := range governed {
			if lines := member.lines(kind); governs && m.ReturnsError {
				c.errorf(pos, "method %s: %v; to leave it out of the wrapper, %s", m.Name, cause, c.remedy(lines[len(lines)-1], m.Name, "off"))
			}
		}
		return nil
	case errors.As(cause, new(foreignError)):
		c.errorf(pos, "method %s: %v; declare the methods you need instead of embedding, with types that this package can name", m.Name, cause)
	default:
		c.errorf(pos, "method %s: %v", m.Name, cause)
	}
	return m
}

// checkAdditions refuses a method that the user has declared on a generated type,
// if that type has to have one of the same name.
func (c *wrapperChecker) checkAdditions(m *model.Method) {
	generated := []string{c.Name + "." + m.Name}
	if m.Async {
		generated = append(generated, c.Name+"."+m.AsyncName())
	}
	if m.Durable != nil {
		generated = append(generated, c.Queue.Name+"."+m.Name, c.Queue.Callbacks+"."+m.Name)
	}
	for _, name := range generated {
		if pos := c.names[name]; pos.IsValid() {
			c.errorf(pos, "%s is generated for %s; rename this method, or declare it on a type of your own", name, c.Original.Name())
		}
	}
}

func describeSignature(method *types.Func) *model.Method {
	sig := method.Signature()
	m := &model.Method{Name: method.Name(), Variadic: sig.Variadic(), ReturnsError: returnsError(sig), Context: -1, Request: -1}
	for param := range sig.Params().Variables() {
		switch {
		case m.Context < 0 && isContext(param.Type()):
			m.Context, m.Request = len(m.Params), -1
		case !m.HasContext() && isHTTP(param.Type(), "Request"):
			m.Request = len(m.Params)
		}
		p := model.Param{Type: param.Type(), Request: isHTTP(param.Type(), "Request")}
		if isName(param.Name()) {
			p.Name = param.Name()
		}
		m.Params = append(m.Params, p)
	}
	for result := range sig.Results().Variables() {
		m.Results = append(m.Results, result)
	}
	if m.ReturnsError {
		m.Results = m.Results[:len(m.Results)-1]
	}
	labelParams(m, nil)
	return m
}

// checkInfallible refuses lines that cover a method which cannot report failure,
// unless they are shared lines and the method takes no context, as a remote call would.
func (c *wrapperChecker) checkInfallible(m *model.Method, member *member, kind directive.Kind, covered bool) {
	if !covered {
		return
	}
	own, lines := false, member.lines(kind)
	for _, l := range lines {
		if !l.shared && l.Word("off") == nil {
			own = true
			c.errorf(l.Pos, "%s cannot be retried or refused, as its last result is not error; add an error result, or remove this line", m.Name)
		}
	}
	if !own && m.HasContext() {
		c.errorf(c.position(member), "%s takes a context but its last result is not error, so it would escape the %s lines; add an error result, or %s",
			m.Name, kind, c.remedy(lines[len(lines)-1], m.Name, "off"))
	}
}

// resultStruct names the type for several results. Users see it only through async
// or durable; otherwise it is unexported, under any name that is free.
func (c *wrapperChecker) resultStruct(m *model.Method, pos token.Pos) string {
	name := c.Stem + model.Title(m.Name) + "Result"
	if !m.Async && m.Durable == nil {
		name = model.Unique(model.Untitle(name), func(name string) bool { return c.declared(name) || c.isTypeParam(name) })
	}
	return c.declare(pos, name)
}
