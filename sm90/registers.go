package sm90

import (
	"cmp"

	"github.com/hopsim/hopsim/sm90/internal/record"
)

// registerGranule is the unit in which a thread is given registers.
const registerGranule = 8

func (l *Launch) startingRegisters() int { return roundUp(cmp.Or(l.Registers, 32), registerGranule) }

// registers is how many each of the warp's threads has.
func (w *Warp) registers() int { return w.m.launch.startingRegisters() + w.extraRegisters }

// SetRegisters is setmaxnreg. The warp gives registers to its CTA's pool, or sleeps until that has enough for it.
func (w *Warp) SetRegisters(op Op, registers int) {
	w.issue(op.Site)
	pool := &w.cta.registers
	if more := registers - w.registers(); more > pool.spare {
		pool.awaited = true
		w.sleep(op, record.Awaited{Kind: record.OnRegisters, Registers: registers})
	} else {
		pool.take(w, more)
	}
}

// registerPool is the registers that a CTA's warps have given up, counted for one thread of each warp.
// A warp that ends gives up all of its own. PTX does not say whether the chip does that, but this way no hang is invented.
type registerPool struct {
	spare int
	// awaited is set once a warp has had to wait for the pool.
	awaited bool
}

// take gives a warp more registers or, if that is negative, takes some back for the warps that wait.
func (p *registerPool) take(w *Warp, more int) {
	w.extraRegisters += more
	p.spare -= more
	if more >= 0 || !p.awaited {
		return
	}
	for i := range w.cta.warps {
		other := &w.cta.warps[i]
		other.wake(w.clock.Now, func(wt *wait) bool {
			if wt.Kind != record.OnRegisters || wt.Registers-other.registers() > p.spare {
				return false
			}
			p.take(other, wt.Registers-other.registers())
			return true
		})
	}
}
