package sm90

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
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
	w.cta.warpgroupOf(w).setRegisters(w, op.Site, registers)
	pool := &w.cta.registers
	if more := registers - w.registers(); more > pool.spare {
		pool.awaited = true
		w.sleep(op, record.Awaited{Kind: record.OnRegisters, Registers: registers})
	} else {
		pool.take(w, more)
	}
}

// registerChange is a setmaxnreg that some warps of a warpgroup have executed.
type registerChange struct {
	site      SiteID
	registers int
	// warps has a bit for each of those, by its index in the CTA.
	warps Lanes
}

// setRegisters matches a warp's setmaxnreg with that of the rest of its warpgroup. It goes by the count and not by
// the site, because Triton gives each partition of a warpgroup its own copy of the instruction.
func (g *warpgroup) setRegisters(w *Warp, site SiteID, registers int) {
	own := Lanes(1) << w.Index()
	i := slices.IndexFunc(g.registerChanges, func(c registerChange) bool { return c.warps&own == 0 })
	if i < 0 {
		i, g.registerChanges = len(g.registerChanges), append(g.registerChanges, registerChange{site: site, registers: registers})
	}
	change := &g.registerChanges[i]
	if change.registers != registers {
		w.Report(site, sim.Finding{
			Code: sim.WarpSync, Message: fmt.Sprintf("%v executes setmaxnreg for %d registers, unlike the rest of its warpgroup", w, registers),
			Related: []sim.Related{w.m.names.Related(change.site.internal(), "warp %d asks for %d", change.warps.First(), change.registers)},
			Fix:     setRegistersFix,
		})
	}
	change.warps |= own
	if change.warps.Count() == len(g.warps) {
		g.registerChanges = slices.Delete(g.registerChanges, i, i+1)
	}
}

const setRegistersFix = "all four warps of a warpgroup must execute the same setmaxnreg; a warpgroup starts at a multiple of 128 threads"

// reportSkippedChanges reports a setmaxnreg that a warp has exited without. It is called when the CTA ends or hangs.
func (g *warpgroup) reportSkippedChanges() {
	if len(g.registerChanges) == 0 {
		return
	}
	change := g.registerChanges[0]
	for i := range g.warps {
		if w := &g.warps[i]; w.live == 0 && !change.warps.Has(w.Index()) {
			w.Report(change.site, sim.Finding{
				Code: sim.WarpSync, Fix: setRegistersFix,
				Message: fmt.Sprintf("%v executes setmaxnreg, but warp %d of its warpgroup exits without doing so", &w.cta.warps[change.warps.First()], w.Index()),
			})
			break
		}
	}
	g.registerChanges = g.registerChanges[:0]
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
