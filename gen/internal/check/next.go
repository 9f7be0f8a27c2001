package check

import (
	"go/types"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// This file concerns the wrapped value as a whole, which generated code calls next.

// nextMethod finds a method of the wrapped value, or returns nil.
func (c *wrapperChecker) nextMethod(name string) *types.Func {
	if method := c.methods[name]; method != nil {
		return method
	}
	object, _, _ := types.LookupFieldOrMethod(selfInstance(c.Original), true, c.pkg, name)
	method, _ := object.(*types.Func)
	return method
}

// pool returns what the word pool adds to the wrapper, or nil.
func (c *wrapperChecker) pool() *model.Pool {
	word := c.typeWord("pool")
	if word == nil {
		return nil
	}
	builder := model.Unique("build"+model.Title(c.Name), func(name string) bool { return c.declared(name) || c.isTypeParam(name) })
	return &model.Pool{
		Constructor: c.declare(word.Pos, constructorOf(c.Stem+"Pool")),
		Builder:     c.declare(word.Pos, builder),
		Spread:      word.Value == "spread",
	}
}

// needsCloseIdle reports a wrapper that is an http.RoundTripper, and that would keep
// http.Client.CloseIdleConnections from the transport inside it.
func (c *wrapperChecker) needsCloseIdle() bool {
	const name = "CloseIdleConnections"
	if c.methods[name] != nil || c.declared(c.Name+"."+name) {
		return false
	}
	return slices.ContainsFunc(c.Methods, func(m *model.Method) bool {
		return m.Name == "RoundTrip" && len(m.Params) == 1 && m.Request == 0 && m.ReturnsError && len(m.Results) == 1 && isHTTP(m.Results[0].Type(), "Response")
	})
}
