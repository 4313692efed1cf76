package loader

import (
	"github.com/hopsim/hopsim/sm90"
)

// binding is all that differs between the launches of a program.
type binding struct {
	kernel         *Kernel
	config         Config
	launch         sm90.Launch
	scratchAddress uint64
}

// lateConstant is a constant whose value each launch gives anew.
type lateConstant struct {
	register reg
	value    func(b *binding) uint64
}

// late gives the constant that a key names.
func (c *compiler) late(key any, f func(b *binding) uint64) reg {
	r, ok := c.lates[key]
	if !ok {
		r = ^reg(len(c.p.constants))
		c.lates[key], c.p.constants, c.p.lates = r, append(c.p.constants, value{}), append(c.p.lates, lateConstant{r, f})
	}
	return r
}

func (p *program) bind(b binding) {
	if b.launch.Block != p.binding.launch.Block {
		for axis, table := range p.threadIDs {
			if table != nil {
				copy(table, laneSpecial("tid", axis, b.launch.Block))
			}
		}
	}
	p.binding = b
	for _, c := range p.lates {
		p.constants[^c.register].base = c.value(&p.binding)
	}
}
