package ptx_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/hostside"
	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/ptx"
)

// snippet is a few instructions, and the findings that they must give: "SEVERITY CODE WORDS" for each, with " | " between.
//
// Each thread starts with its index in %t, whether that is below 16 in %low, and the addresses of its own word of
// the shared array s in %s, of the buffer out in %out, and of the buffer fresh, which nothing has written, in %fresh.
type snippet struct {
	body, want     string
	threads, ranks int
}

func (x snippet) run(t *testing.T, options sm90.Options) *sm90.Result {
	module, err := ptx.Parse("k.ptx", fmt.Appendf(nil, `.version 8.8 .target sm_90a .address_size 64
		.entry k(.param .u64 out, .param .u64 fresh) .maxnreg 64 {
		.shared .align 1024 .b8 s[4096]; .shared .align 8 .b64 full; .local .align 16 .b8 own[16];
		.reg .b32 %%t, %%s, %%r<16>; .reg .b16 %%h<2>; .reg .b64 %%out, %%fresh, %%d<2>; .reg .pred %%low, %%p, %%q;
		mov.u32 %%t, %%tid.x; setp.lt.u32 %%low, %%t, 16; mov.u32 %%s, s; mad.lo.u32 %%s, %%t, 4, %%s;
		ld.param.u64 %%out, [out]; mad.wide.u32 %%out, %%t, 4, %%out; ld.param.u64 %%fresh, [fresh]; mad.wide.u32 %%fresh, %%t, 4, %%fresh;
		%s ret; }`, strings.ReplaceAll(x.body, ";", ";\n")))
	require.NoError(t, err)
	entry, err := module.Entry("")
	require.NoError(t, err)
	preset, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	device, err := sm90.NewDevice(preset)
	require.NoError(t, err)
	config := ptx.Config{Block: sm90.Dim3{cmp.Or(x.threads, sm90.WarpSize)}, Grid: sm90.Dim3{x.ranks}, Cluster: sm90.Dim3{x.ranks}, Registers: 64}
	hostside.Of(&options).Touched.Unwritten = new(touched.Unwritten)
	for _, name := range []string{"out", "fresh"} {
		buffer, err := device.Memory().Alloc(name, 4096, nil)
		require.NoError(t, err)
		config.Args = append(config.Args, binary.LittleEndian.AppendUint64(nil, buffer.Address))
		if name == "fresh" {
			hostside.Of(&options).Touched.Unwritten.Allocate(buffer.Address, buffer.Bytes)
		}
	}
	launch, err := entry.Load(device, preset, config)
	require.NoError(t, err)
	result, err := device.Run(t.Context(), launch, options)
	require.NoError(t, err)
	return result
}

func checkSnippets(t *testing.T, all map[string]snippet) {
	for name, x := range all {
		t.Run(name, func(t *testing.T) {
			r := x.run(t, sm90.Options{})
			wanted := strings.FieldsFunc(x.want, func(c rune) bool { return c == '|' })
			require.Len(t, r.Findings, len(wanted), "%+v", r.Findings)
			for i, f := range r.Findings {
				want := append(strings.SplitN(strings.TrimSpace(wanted[i]), " ", 3), "")
				assert.Equal(t, []any{sim.Severity(want[0]), sim.Code(want[1])}, []any{f.Severity, f.Code}, f.Message)
				text := f.Message
				for _, related := range f.Related {
					text += "; " + related.Message
				}
				assert.Contains(t, text, want[2])
			}
			assert.Equal(t, r.Time, x.run(t, sm90.Options{NoHazards: true}).Time)
		})
	}
}

// either runs one text in lanes 0 to 15 and another in the rest.
func either(low, high string) string {
	return "@%low bra LOW;" + high + "bra JOIN; LOW:" + low + "JOIN:"
}

func TestMemberMasks(t *testing.T) {
	const halves = "selp.b32 %r1, 0xffff, 0xffff0000, %low;"
	all := map[string]snippet{}
	for _, instruction := range []string{
		"shfl.sync.bfly.b32 %r0, %t, 1, 31,", "vote.sync.ballot.b32 %r0, %low,", "match.any.sync.b32 %r0, %t,", "redux.sync.add.u32 %r0, %t,",
		"elect.sync %r0|%p,", "bar.warp.sync",
	} {
		with := func(mask string) string { return instruction + " " + mask + ";" }
		for name, x := range map[string]snippet{
			"lanes that have exited":            {body: "@!%low exit;" + with("-1")},
			"lanes that the CTA lacks":          {body: with("-1"), threads: 20},
			"lanes that only run to their exit": {body: either(with("-1"), "st.global.b32 [%out], %t;")},
			"disjoint groups":                   {body: halves + with("%r1")},
			"activemask":                        {body: either("activemask.b32 %r1;"+with("%r1"), "") + "bar.sync 0;"},
			"two instructions":                  {body: either(with("-1"), with("-1")) + "bar.sync 0;"},
			"a half meets first":                {body: either(with("0xffff")+with("-1"), with("-1")) + "bar.sync 0;"},
			"outside its own mask":              {body: with("0x1f"), want: "error warp-sync lanes 5-31"},
			"an empty mask":                     {body: with("0"), want: "error warp-sync 0x00000000"},
			"another mask":                      {body: "selp.b32 %r1, 0xffff, -1, %low;" + with("%r1"), want: "error warp-sync lane 0, which it names, gives 0x0000ffff"},
			"another mask elsewhere":            {body: either(with("0x1ffff"), with("-1")), want: "error deadlock 0x0001ffff"},
			"a lane that waits elsewhere":       {body: either(with("-1"), "") + "bar.sync 0;", want: "error deadlock lanes 16-31 wait at bar.sync"},
		} {
			all[strings.Fields(instruction)[0]+"/"+name] = x
		}
	}
	checkSnippets(t, all)
}

func TestAlignedInstructions(t *testing.T) {
	const (
		stmatrix   = "shl.b32 %r1, %t, 4; mov.u32 %r2, s; add.u32 %r1, %r1, %r2; stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r1], {%t};"
		mma        = "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r0,%r1}, {%t,%t}, {%t}, {%t,%t};"
		firstWarp  = "setp.lt.u32 %p, %t, 32;"
		firstGroup = "setp.lt.u32 %p, %t, 128;"
		shrink     = "setmaxnreg.dec.sync.aligned.u32 "
		commit     = "wgmma.commit_group.sync.aligned;"
		wait       = "wgmma.wait_group.sync.aligned 0;"
		cluster    = "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"
	)
	checkSnippets(t, map[string]snippet{
		"a barrier after an early return":  {body: "@%low exit; bar.sync 0;"},
		"a barrier after a branch":         {body: either("st.global.b32 [%out], 1;", "st.global.b32 [%out], 2;") + "bar.sync 0; bar.sync 0;"},
		"warps at different barriers":      {body: firstWarp + "@%p bar.sync 0; @!%p bar.sync 0;", threads: 64},
		"lanes at different barriers":      {body: either("bar.sync 0;", "bar.sync 0;"), want: "warning warp-sync aligned barrier"},
		"lanes that skip one":              {body: "@%low bar.sync 0; bar.sync 0;", want: "warning warp-sync only lanes 0-15"},
		"barriers that are not aligned":    {body: either("barrier.sync 0;", "barrier.sync 0;")},
		"different cluster barriers":       {body: either(cluster, cluster), want: "warning warp-sync arrive | warning warp-sync wait"},
		"the same, not aligned":            {body: strings.ReplaceAll(either(cluster, cluster), ".aligned", "")},
		"a whole warp's stmatrix":          {body: firstWarp + "@!%p exit;" + stmatrix, threads: 64},
		"stmatrix in half a warp":          {body: either(stmatrix, ""), want: "error warp-sync whole warp"},
		"stmatrix before a barrier":        {body: either(stmatrix, "") + "bar.sync 0;", want: "error warp-sync lanes 16-31 wait at bar.sync"},
		"an mma on each side":              {body: either(mma, mma), want: "error warp-sync mma.sync"},
		"movmatrix in half a warp":         {body: either("movmatrix.sync.aligned.m8n8.trans.b16 %r0, %t;", "") + "bar.sync 0;", want: "error warp-sync movmatrix"},
		"a warpgroup's commit and wait":    {body: firstGroup + "@%p " + commit + "@%p " + wait, threads: 256},
		"one commit at two instructions":   {body: firstWarp + "@%p " + commit + "@!%p " + commit, threads: 128},
		"a commit in one warp":             {body: firstWarp + "@%p " + commit + wait, threads: 128, want: "warning warp-sync commit_group, but warp 1"},
		"a wait that one warp skips":       {body: firstWarp + commit + "@!%p " + wait + wait, threads: 128, want: "warning warp-sync wait_group, but warp 0"},
		"setmaxnreg in a warpgroup":        {body: firstGroup + "@%p " + shrink + "40;", threads: 256},
		"one count at two instructions":    {body: firstWarp + "@%p " + shrink + "40; @!%p " + shrink + "40;" + "bar.sync 0;" + shrink + "24;", threads: 128},
		"setmaxnreg in one warp":           {body: firstWarp + "@%p " + shrink + "40;", threads: 128, want: "error warp-sync warp 1 of its warpgroup exits"},
		"setmaxnreg with different counts": {body: firstWarp + "@%p " + shrink + "40; @!%p " + shrink + "32;", threads: 128, want: "error warp-sync unlike the rest"},
	})
}

func TestOnlySyncWarpOrdersLanes(t *testing.T) {
	const (
		write = "st.shared.b32 [%s], %t;"
		read  = "xor.b32 %r1, %s, 4; ld.shared.b32 %r2, [%r1];"
		weak  = "warning race only a shuffle"
	)
	checkSnippets(t, map[string]snippet{
		"bar.warp.sync":            {body: write + "bar.warp.sync -1;" + read},
		"nothing":                  {body: write + read, want: "error race"},
		"activemask":               {body: write + "activemask.b32 %r0;" + read, want: "error race"},
		"shfl":                     {body: write + "shfl.sync.bfly.b32 %r0, %t, 1, 31, -1;" + read, want: weak},
		"vote":                     {body: write + "vote.sync.any.pred %p, %low, -1;" + read, want: weak},
		"match":                    {body: write + "match.any.sync.b32 %r0, %t, -1;" + read, want: weak},
		"redux":                    {body: write + "redux.sync.add.u32 %r0, %t, -1;" + read, want: weak},
		"a shuffle before both":    {body: "shfl.sync.bfly.b32 %r0, %t, 1, 31, -1;" + write + read, want: "error race"},
		"a shuffle of other lanes": {body: "@%low " + write + "@!%low shfl.sync.bfly.b32 %r0, %t, 1, 31, 0xffff0000; @!%low ld.shared.b32 %r2, [s];", want: "error race"},
		"volatile accesses":        {body: strings.ReplaceAll(write+"vote.sync.any.pred %p, %low, -1;"+read, ".shared", ".volatile.shared")},
	})
}
