package simt

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

const low, high, all Lanes = 0x0000ffff, 0xffff0000, 0xffffffff

// diverged gives a warp at an if and an else, each with a warp-wide instruction. The low lanes are about to run the
// if, at 1, and the high lanes wait at the else, at 3. Both paths join at 4.
func diverged(t *testing.T, first, second string) (*Groups, *Flow) {
	flow := NewFlow(&ir.Program{Code: []ir.Instr{
		{Op: ir.Branch, Guard: ir.Guard{Present: true}, Targets: []int32{3}},
		{Op: ir.SyncWarp, Mnemonic: first},
		{Op: ir.Branch, Targets: []int32{4}},
		{Op: ir.SyncWarp, Mnemonic: second},
		{Op: ir.Nop},
		{Op: ir.Exit},
	}})
	g := &Groups{}
	g.Start(all)
	g.PC++
	g.Jump(high, 3)
	assertRuns(t, g, flow, all, 1, low)
	return g, flow
}

func assertRuns(t *testing.T, g *Groups, flow *Flow, awake Lanes, pc int32, lanes Lanes) {
	t.Helper()
	require.True(t, g.MayContinue() || g.Choose(flow, awake))
	require.Equal(t, Group{PC: pc, Lanes: lanes}, Group{PC: g.PC, Lanes: g.Lanes})
}

func TestTheLowestPCGoesFirstAndPathsMergeAtTheJoin(t *testing.T) {
	g, flow := diverged(t, "", "")
	g.Jump(low, 4)
	assertRuns(t, g, flow, all, 3, high)
	g.PC++
	assertRuns(t, g, flow, all, 4, all)
	assert.False(t, g.Diverged())
}

func TestLanesThatYieldOrExitChangeTheOrder(t *testing.T) {
	g, flow := diverged(t, "", "")
	g.Yield(low, 1)
	assertRuns(t, g, flow, all, 3, high)
	g.Jump(1<<31, 5)
	assertRuns(t, g, flow, all, 5, 1<<31)
	g.Exit(1 << 31)
	assert.Equal(t, all>>1, g.Live)
}

func TestLanesWaitForAnAwaitedSleeperOnlyWhereItWillPass(t *testing.T) {
	for _, awaited := range []bool{false, true} {
		g, flow := diverged(t, "", "")
		g.Suspend(low, 2, awaited)
		assertRuns(t, g, flow, high, 3, high)
		g.Jump(high, 4)
		assert.Equal(t, !awaited, g.Choose(flow, high))
	}
}

func wholeWarp(int32, int) Lanes { return all }

func TestLanesMeetAtInstructionsWithOneMnemonic(t *testing.T) {
	g, flow := diverged(t, "shfl", "shfl")
	g.PC++
	assert.Nil(t, g.Meet(flow, low, wholeWarp, nil))
	assertRuns(t, g, flow, all, 3, high)
	g.PC++
	parties := g.Meet(flow, high, wholeWarp, nil)
	require.Len(t, parties, 2)
	assert.Equal(t, []int32{3, 1}, []int32{parties[0].PC, parties[1].PC})
	assertRuns(t, g, flow, all, 2, low)

	g, flow = diverged(t, "shfl", "vote")
	g.PC++
	assert.Nil(t, g.Meet(flow, low, wholeWarp, nil))
	assertRuns(t, g, flow, all, 3, high)
	g.PC++
	assert.Nil(t, g.Meet(flow, high, wholeWarp, nil))
	assert.False(t, g.Choose(flow, all), "each waits for the other")
}

func TestAnExitReleasesLanesThatWaitedForIt(t *testing.T) {
	g, flow := diverged(t, "", "")
	g.PC++
	assert.False(t, g.Converge(low))
	assertRuns(t, g, flow, all, 3, high)
	g.Exit(high)
	assertRuns(t, g, flow, low, 1, low)
	assert.True(t, g.Converge(low))
}
