package ptx_test

import (
	"strings"
	"testing"
)

const (
	// clearTile zeroes the first 512 bytes of s, which are all that tileB describes.
	clearTile  = "st.shared.b32 [%s], 0; fence.proxy.async; bar.sync 0;"
	tileB      = "0x0000001000080040"
	wgmmaFence = "wgmma.fence.sync.aligned;"
	// fromRegisters takes A from %r4.
	fromRegisters = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0,%r1,%r2,%r3}, {%r4,%r4,%r4,%r4}, " + tileB + ", 1, 1, 1, 0;"
)

func TestWgmmaRegisters(t *testing.T) {
	const (
		newA, otherA = "add.u32 %r4, %t, %r15;", "add.u32 %r5, %t, %r15;"
		wait0, wait1 = "wgmma.wait_group.sync.aligned 0;", "wgmma.wait_group.sync.aligned 1;"
		issue        = wgmmaFence + fromRegisters + commitGroup
		scale        = "mul.f32 %r0, %r0, %r0;"
		overwritten  = "error race overwrites a register of A"
		unfenced     = "warning race no wgmma.fence after"
	)
	other := strings.ReplaceAll(issue, "%r4", "%r5")
	loop := func(round string) string {
		return "mov.u32 %r15, 0; TOP:" + round + "add.u32 %r15, %r15, 1; setp.lt.u32 %p, %r15, 3; @%p bra TOP;"
	}
	all := map[string]snippet{
		"a wait in each round":            {body: loop(newA + issue + wait0)},
		"no wait":                         {body: loop(newA + issue), want: overwritten},
		"a wait that leaves it in flight": {body: loop(newA + issue + wait1), want: overwritten},
		"a wait after the write":          {body: loop(newA + wait0 + issue), want: overwritten},
		"a copy into A":                   {body: loop(otherA + "mov.b32 %r4, %r5;" + issue), want: overwritten},
		"A does not change":               {body: otherA + loop("mov.b32 %r4, %r5;"+issue)},
		"two sets take turns":             {body: loop(newA + issue + wait1 + otherA + other + wait1)},
		"two sets, as Triton has them":    {body: loop(newA + otherA + issue + wait1 + other + wait1)},

		"an accumulator after the wait":   {body: newA + issue + wait0 + "mov.b32 %r0, 0;" + issue},
		"an accumulator set in flight":    {body: newA + issue + "mov.b32 %r0, 0;" + issue, want: "warning race writes an accumulator"},
		"an accumulator loaded":           {body: newA + issue + "ld.global.b32 %r0, [%out];", want: "warning race writes an accumulator"},
		"an accumulator scaled":           {body: newA + issue + scale + issue, want: "warning race reads an accumulator"},
		"a chain needs one fence":         {body: newA + wgmmaFence + fromRegisters + fromRegisters + commitAndWait + fromRegisters},
		"a copy after the fence":          {body: otherA + wgmmaFence + "mov.b32 %r4, %r5;" + fromRegisters},
		"no fence at all":                 {body: fromRegisters + fromRegisters, want: "warning race its first wgmma"},
		"A written after the fence":       {body: wgmmaFence + newA + fromRegisters + fromRegisters, want: unfenced},
		"the same, through a copy":        {body: wgmmaFence + otherA + "mov.b32 %r4, %r5;" + fromRegisters, want: unfenced},
		"no fence after a wait and a use": {body: newA + issue + wait0 + scale + fromRegisters, want: unfenced},
	}
	for name, x := range all {
		all[name] = snippet{body: clearTile + x.body + commitAndWait, want: x.want, threads: 128}
	}
	checkSnippets(t, all)
}
