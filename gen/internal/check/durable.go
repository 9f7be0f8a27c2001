package check

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/internal/callname"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// storedBy says who has a stable name. Interfaces that embed one method share it.
type storedBy struct {
	word   token.Pos
	method string
}

func (c *wrapperChecker) durable(m *model.Method, p *plan) *model.Durable {
	word, iface := p.durable, c.Stem
	if c.Queue == nil {
		c.Queue = &model.Queue{
			Name:        c.declare(word.Pos, iface+"Queue"),
			Constructor: c.declare(word.Pos, constructorOf(iface+"Queue")),
			Callbacks:   c.declare(word.Pos, iface+"Callbacks"),
		}
	}
	name, err := directive.Text(word.Value)
	if err != nil {
		c.refuse(word, err)
	}
	name = cmp.Or(name, c.pkg.Path()+"."+c.Interface.Name()+"."+m.Name)
	if callname.Check(name) != nil {
		c.refuse(word, fmt.Errorf("calls cannot be stored as %.80q; want at most 1,024 bytes of UTF-8 with no control character", name))
	}
	if first, taken := c.stored[name]; taken && first != (storedBy{word.Pos, m.Name}) {
		c.refuse(word, fmt.Errorf("calls of %s would be stored as %q, as are another method's by %s; give each method its own name", m.Name, name, c.place(first.word)))
	} else {
		c.stored[name] = storedBy{word.Pos, m.Name}
	}

	for i, param := range m.Params {
		if i == m.Context {
			continue
		}
		if param.Name == "" {
			c.refuse(word, fmt.Errorf("arguments are stored by name, and parameter %d of %s has none; name it", i+1, m.Name))
		} else if err := c.storable(param.Name, param.Type, map[types.Type]bool{}); err != nil {
			c.refuse(word, fmt.Errorf("the arguments of %s would not come back from storage unchanged: %w", m.Name, err))
		}
	}

	var direct model.Policy
	if m.Policy != nil {
		direct = *m.Policy
	}
	queued := &model.Policy{Values: wrap.QueuedPolicy(direct.Values), On: direct.On, Except: direct.Except}
	return &model.Durable{
		Name:   name,
		Args:   c.declare(word.Pos, iface+model.Title(m.Name)+"Args"),
		Policy: p.queuedSettings().applyTo(queued),
	}
}
