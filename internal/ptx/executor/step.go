package executor

import (
	"slices"

	"github.com/hopsim/hopsim/internal/merging"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/internal/ptx/scoreboard"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// step is an instruction with all that can be worked out about it before it runs.
type step struct {
	*ir.Instr
	affine regfile.Affine
	pc     int32
	// inStretch is set if runStretch is tried before run.
	inStretch bool
	// watched is set while a loopWatch needs the step to be run by itself.
	watched bool
	// guard is a copy of the instruction's, so that index arithmetic touches nothing but its step.
	guard ir.Guard
	class ir.Class
	reach sm90.Reach
	// mayYield is set if the warp may have to let the chip catch up first.
	mayYield bool
	// visible is that of ir.Traits.
	visible bool
	// readsBanks is set for an FMA whose operands can conflict.
	readsBanks bool
	// site is the instruction's site in the current launch.
	site sm90.SiteID
	// slots and latency are the cost of an instruction that has an *ir.Arith, or of a ReadSpecial.
	slots, latency sim.Cycles
	work           spin.Work
	// extra is Facts.ExtraSlots, and held is alu.Op.Held.
	extra, held int32
	needs       scoreboard.Needs
	run         handler
	// memo is set if it has an *ir.Arith. It changes while a replay reads the step, and so lies apart.
	memo *regfile.Memo
	// laneValues is set if it reads a special register that differs between lanes.
	laneValues *laneTable
	// merging is that of its ir.Access, with the sites of the current launch.
	merging *merging.Access
}

// handler executes a step for the running lanes that pass its guard, of which there is at least one.
// The warp's pc is already that of the next instruction.
type handler func(w *warp, s *step, active lanes)

func (p *Program) prepare(in *ir.Instr, zero ir.Reg) step {
	t := in.Traits()
	s := step{Instr: in, guard: in.Guard, class: t.Class, reach: t.Reach, visible: t.Visible, needs: scoreboard.NeedsOf(in, p.branchCycles), extra: in.ExtraSlots}
	s.mayYield = t.Class != ir.Control && in.Op != ir.Exit
	if in.ReadsAccumulator || in.FeedsWgmma {
		s.run = runBesideWgmmas
	} else {
		s.run, s.affine = handlerOf(in.Op), regfile.AffineOf(in, zero)
	}
	switch form := in.Form.(type) {
	case *ir.Arith:
		s.work, s.memo = workOfArithmetic(form), new(regfile.Memo)
		if !in.Folded {
			s.slots, s.latency, s.held = sim.Cycles(form.Slots-form.Held), sim.Cycles(form.Depth)*p.aluCycles, int32(form.Held)
			s.readsBanks = isFMAOfRegisters(in, form)
		}
	case *ir.Access:
		if m := form.Merging; m != nil {
			s.merging = &merging.Access{Parts: slices.Clone(m.Parts), Prevented: m.Prevented, Increments: m.Increments}
		}
	case ir.Special:
		s.slots, s.latency = 1, specialDepth*p.aluCycles
		if form.PerLane() {
			s.laneValues = p.laneTableOf(form)
		}
	}
	return s
}

// isFMAOfRegisters reports whether an instruction is an f32 FMA of three different registers. The register file has two
// banks, so it conflicts unless ptxas has kept an operand from the instruction before.
func isFMAOfRegisters(in *ir.Instr, form *ir.Arith) bool {
	if form.Name != "fma" && form.Name != "mad" || !slices.Contains(form.Modifiers, "f32") {
		return false
	}
	a, b, c := in.Src[0], in.Src[1], in.Src[2]
	return a != b && b != c && a != c && !slices.ContainsFunc(in.Src, ir.Reg.IsConstant)
}

// op is the step as an operation of the machine.
func (s *step) op(active lanes) sm90.Op { return sm90.Op{Site: s.site, Lanes: active} }

// orderedOp is op with semantics and a scope.
func (s *step) orderedOp(order ir.Order, active lanes) sm90.Op {
	return sm90.Op{Site: s.site, Lanes: active, Semantics: order.Semantics, Scope: order.Scope}
}

func handlerOf(op ir.Opcode) handler {
	if op.IsArith() {
		return runArithmetic
	}
	switch op {
	case ir.Move:
		return runMove
	case ir.Offset:
		return runOffset
	case ir.Not:
		return runNot
	case ir.LocalAddress:
		return runLocalAddress
	case ir.Repack:
		return runRepack
	case ir.ReadSpecial:
		return runReadSpecial
	case ir.ReadClock:
		return runReadClock
	case ir.ActiveMask:
		return runActiveMask
	case ir.IsSpace:
		return runIsSpace
	case ir.MapShared:
		return runMapShared
	case ir.RankOf:
		return runRankOf
	case ir.Load, ir.LoadArgument:
		return runLoad
	case ir.Store:
		return runStore
	case ir.Spill, ir.Refill:
		return runSpill
	case ir.LoadMatrix:
		return runLoadMatrix
	case ir.StoreMatrix:
		return runStoreMatrix
	case ir.Atomic:
		return runAtomic
	case ir.StoreAsync:
		return runStoreAsync
	case ir.CopyAsync:
		return runCopyAsync
	case ir.Prefetch:
		return runPrefetch
	case ir.PrefetchTensorMap:
		return runPrefetchTensorMap
	case ir.BulkCopy:
		return runBulkCopy
	case ir.CommitGroup:
		return runCommitGroup
	case ir.WaitGroup:
		return runWaitGroup
	case ir.ReplaceInTensorMap:
		return runReplaceInTensorMap
	case ir.CopyTensorMap:
		return runCopyTensorMap
	case ir.AcquireTensorMap:
		return runAcquireTensorMap
	case ir.InitMBarrier:
		return runInitMBarrier
	case ir.InvalidateMBarrier:
		return runInvalidateMBarrier
	case ir.ExpectTx:
		return runExpectTx
	case ir.CompleteTx:
		return runCompleteTx
	case ir.Arrive:
		return runArrive
	case ir.ArriveAfterCopies:
		return runArriveAfterCopies
	case ir.TestWait:
		return runTestWait
	case ir.PendingCount:
		return runPendingCount
	case ir.BarrierSync, ir.BarrierArrive:
		return runNamedBarrier
	case ir.BarrierResult:
		return runBarrierResult
	case ir.ClusterArrive:
		return runClusterArrive
	case ir.ClusterWait:
		return runClusterWait
	case ir.Fence:
		return runFence
	case ir.SyncWarp:
		return runSyncWarp
	case ir.Shuffle, ir.Vote, ir.Match, ir.Redux, ir.Elect, ir.MoveMatrix:
		return runExchange
	case ir.MMA:
		return runMMA
	case ir.WgmmaIssue:
		return runWgmmaIssue
	case ir.WgmmaAccumulate:
		return runWgmmaAccumulate
	case ir.WgmmaFence:
		return runWgmmaFence
	case ir.WgmmaCommit:
		return runWgmmaCommit
	case ir.WgmmaWait:
		return runWgmmaWait
	case ir.SetRegisters:
		return runSetRegisters
	case ir.Branch:
		return runBranch
	case ir.IndexedBranch:
		return runIndexedBranch
	case ir.BranchIfUnequal:
		return runBranchIfUnequal
	case ir.Jump:
		return runJump
	case ir.Latch:
		return runLatch
	case ir.Call:
		return runCall
	case ir.Return:
		return runReturn
	case ir.Resume:
		return runResume
	case ir.Exit:
		return runExit
	case ir.Trap:
		return runTrap
	case ir.Refuse:
		return runRefuse
	case ir.Sleep:
		return runSleep
	case ir.Printf:
		return runPrintf
	case ir.AssertFail:
		return runAssertFail
	case ir.WaitForGrid, ir.LaunchDependents:
		return runGridDependency
	case ir.Nop:
		return runNop
	}
	return nil
}
