package driver

import (
	"context"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Each thread adds one to its word of sums, and writes its word of fresh. Before that, the last CTA does something more.
const lateEventPTX = `
.visible .entry late(.param .u64 sums, .param .u64 fresh) {
  .reg .u64 %%p<4>; .reg .u32 %%r<5>; .reg .pred %%last;
  .shared .u32 word; .shared .b64 full;
  ld.param.u64 %%p0, [sums]; ld.param.u64 %%p1, [fresh];
  mov.u32 %%r0, %%ctaid.x; mov.u32 %%r1, %%tid.x; mov.u32 %%r2, %%nctaid.x;
  add.u32 %%r3, %%r0, 1; setp.ne.u32 %%last, %%r3, %%r2;
  mad.lo.u32 %%r0, %%r0, 64, %%r1; mul.wide.u32 %%p2, %%r0, 4;
  add.u64 %%p3, %%p0, %%p2; add.u64 %%p2, %%p1, %%p2;
  mov.u32 %%r4, 0;
  @%%last bra work;
  %s
work:
  ld.global.u32 %%r3, [%%p3]; add.u32 %%r3, %%r3, 1; st.global.u32 [%%p3], %%r3;
  st.global.u32 [%%p2], %%r4;
  ret;
}`

const lateCTAs = 600

// pendingCount gives each warp a count that says whether the other has arrived before it.
const pendingCount = `setp.eq.u32 %last, %r1, 0; @%last mbarrier.init.shared.b64 [full], 100; bar.sync 0;
  mbarrier.arrive.noComplete.shared.b64 %p0, [full], 1; mbarrier.pending_count.b64 %r4, %p0;`

// runLate launches that kernel twice, so that the second result shows the L2 and the clock that the first has left.
func runLate(t *testing.T, ctx context.Context, event string) (results []*sm90.Result, sums []byte, err error) {
	r := newRig(t, fmt.Sprintf(lateEventPTX, event))
	sums = make([]byte, lateCTAs*64*4)
	a, fresh := r.alloc(int64(len(sums))), r.alloc(int64(len(sums)))
	a.Write(0, sums)
	fresh.MarkUnwritten()
	l := Launch{Kernel: r.kernel("late"), Grid: sm90.Dim3{lateCTAs, 1, 1}, Block: sm90.Dim3{64, 1, 1}}
	l.Args = [][]byte{binary.LittleEndian.AppendUint64(nil, a.Address), binary.LittleEndian.AppendUint64(nil, fresh.Address)}
	for range 2 {
		o, err := r.Launch(ctx, l, sm90.Options{})
		if err != nil {
			return nil, nil, err
		}
		results = append(results, o.Result)
	}
	a.Read(sums, 0)
	return results, sums, nil
}

func TestALaunchThatLeavesTwoPhasesLateLeavesNoTrace(t *testing.T) {
	for _, c := range []struct {
		name, event string
		replayed    int
		finding     sim.Code
	}{
		{"nothing", "", 2, ""},
		{"an atomic", "atom.global.add.u32 %r4, [%p3], 0;", 0, ""},
		{"a volatile load", "ld.volatile.global.u32 %r4, [%p3];", 0, ""},
		{"the clock", "mov.u32 %r4, %clock;", 0, ""},
		{"the SM", "mov.u32 %r4, %smid;", 0, ""},
		{"an mbarrier's state", pendingCount, 0, ""},
		{"a shared race", "st.shared.u32 [word], %r1;", 0, sim.Race},
		{"a global race", "st.global.u32 [%p1], %r0;", 0, sim.Race},
		{"a bad address", "ld.global.u32 %r4, [%p3+0x100000];", 0, sim.OutOfBounds},
		// The first attempt has written the word. In the second launch it is no longer fresh.
		{"an unwritten word", "ld.global.u32 %r4, [%p2]; setp.eq.u32 %last, %r4, 7; @%last ret;", 1, sim.Uninitialized},
	} {
		t.Run(c.name, func(t *testing.T) {
			want, _, err := runLate(t, tape.WithTrial(t.Context(), &tape.Trial{Lockstep: true}), c.event)
			require.NoError(t, err)
			trial := new(tape.Trial)
			got, sums, err := runLate(t, tape.WithTrial(t.Context(), trial), c.event)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			assert.Equal(t, c.replayed, trial.Replayed)
			assert.Len(t, trial.GivenUp, 2-c.replayed)
			for i := 0; i < len(sums); i += 4 {
				require.EqualValues(t, 2, binary.LittleEndian.Uint32(sums[i:]), "word %d", i/4)
			}
			if c.finding == "" {
				assert.Empty(t, got[0].Findings)
			} else if assert.NotEmpty(t, got[0].Findings) {
				assert.Equal(t, c.finding, got[0].Findings[0].Code)
			}
		})
	}
}

func TestTwoPhasesCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(tape.WithTrial(t.Context(), new(tape.Trial)))
	cancel()
	_, _, err := runLate(t, ctx, "")
	assert.ErrorIs(t, err, context.Canceled)
}
