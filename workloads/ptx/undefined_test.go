package ptx_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sm90"
)

const (
	// readUnwritten makes %r0 undefined, and readHalf only its upper 16 bits.
	readUnwritten = "ld.shared.b32 %r0, [%s];"
	readHalf      = "st.shared.b16 [%s], 7;" + readUnwritten
	store1        = "st.global.b32 [%out], %r1;"
	reachesGlobal = "warning uninitialized reaches global memory"
)

func TestUsesOfUndefinedValues(t *testing.T) {
	const test = readUnwritten + "setp.eq.u32 %p, %r0, 1;"
	checkSnippets(t, map[string]snippet{
		"discarded":            {body: readUnwritten + "add.u32 %r1, %r0, 1; st.shared.b32 [%s], %r1; st.local.b32 [own], %r1;"},
		"overwritten":          {body: readUnwritten + "mov.b32 %r1, %r0; mov.b32 %r1, %t;" + store1},
		"overwritten in part":  {body: readUnwritten + "mov.b32 %r1, %r0; @%low mov.b32 %r1, %t;" + store1, want: "warning uninitialized thread 16 of CTA 0 reads bytes 64-67 of s"},
		"stored by no lane":    {body: "@%low st.shared.b32 [%s], %t; ld.shared.b32 %r1, [%s]; @%low " + store1},
		"stored":               {body: readUnwritten + "mov.b32 %r1, %r0;" + store1 + store1, want: "warning uninitialized thread 0 of CTA 0 writes it here"},
		"added to global":      {body: readUnwritten + "red.global.add.u32 [%out], %r0;", want: reachesGlobal},
		"an address":           {body: readUnwritten + "and.b32 %r0, %r0, 4; add.u32 %r0, %r0, %s; ld.shared.b32 %r1, [%r0];", want: "warning uninitialized reaches an address"},
		"a branch":             {body: test + "@%p bra END; st.global.b32 [%out], 1; END:", want: "warning uninitialized decides a branch"},
		"a store's guard":      {body: test + "@%p st.global.b32 [%out], 1;", want: "warning uninitialized decides a branch"},
		"a guard of a move":    {body: test + "mov.b32 %r1, 0; @%p mov.b32 %r1, 1;"},
		"the same, stored":     {body: test + "mov.b32 %r1, 0; @%p mov.b32 %r1, 1;" + store1, want: reachesGlobal},
		"a barrier's vote":     {body: test + "bar.red.or.pred %q, 0, %p;", want: "warning uninitialized steers an instruction"},
		"a branch that is cut": {body: test + "setp.gt.u32 %q, %t, 99; and.pred %p, %p, %q; @%p bra END; st.global.b32 [%out], 1; END:"},
	})
	assert.Empty(t, snippet{body: readUnwritten + "st.global.b32 [%out], %r0;"}.run(t, sm90.Options{NoHazards: true}).Findings)
}

func TestArithmeticOnUndefinedBits(t *testing.T) {
	// In each pair the first result does not depend on the upper half of %r0, and the second does.
	const predicate = "; selp.b32 %r1, 1, 0, %p"
	all := map[string]snippet{}
	for _, pair := range [][2]string{
		{"and.b32 %r1, %r0, 0xffff", "and.b32 %r1, %r0, 0x1ffff"},
		{"or.b32 %r1, %r0, 0xffff0000", "xor.b32 %r1, %r0, 0xffff0000"},
		{"shl.b32 %r1, %r0, 16", "shl.b32 %r1, %r0, 15"},
		{"bfi.b32 %r1, %t, %r0, 16, 16", "shr.u32 %r1, 1, %r0"},
		{"bfe.s32 %r1, %r0, 8, 8", "bfe.s32 %r1, %r0, 9, 8"},
		{"prmt.b32 %r1, %r0, %t, 0x5410", "prmt.b32 %r1, %r0, %t, 0x5420"},
		{"lop3.b32 %r1, 0xffff, %r0, %t, 0xca", "lop3.b32 %r1, 0xffff, %t, %r0, 0xca"},
		{"cvt.s32.s16 %r1, %r0", "cvt.sat.u16.u32 %r1, %r0"},
		{"mov.b32 {%h0, %h1}, %r0; cvt.f32.f16 %r1, %h0", "mov.b32 {%h0, %h1}, %r0; cvt.f32.f16 %r1, %h1"},
		{"add.f16x2 %r1, %r0, %r0; and.b32 %r1, %r1, 0xffff", "add.f32 %r1, %r0, %r0; and.b32 %r1, %r1, 0xffff"},
		{"cvt.rn.f16x2.f32 %r1, %r0, %t; shl.b32 %r1, %r1, 16", "cvt.rn.f16x2.f32 %r1, %t, %r0; shl.b32 %r1, %r1, 16"},
		{"add.u32 %r1, %r0, %t; and.b32 %r1, %r1, 0xffff", "shr.u32 %r1, %r0, 16; add.u32 %r1, %r1, 1; shr.u32 %r1, %r1, 16"},
		{"mul.lo.u32 %r1, %r0, 0", "mul.f32 %r1, %r0, 0f00000000"},
		{"mad.lo.u32 %r1, %r0, 65536, %t", "mad.lo.u32 %r1, %r0, 32768, %t"},
		{"min.u32 %r1, %r0, 7", "min.s32 %r1, %r0, 7"},
		{"setp.lt.u32 %p, %t, 99; selp.b32 %r1, %t, %r0, %p", "selp.b32 %r1, %t, %r0, %low"},
		{"setp.eq.u32 %p, %r0, 8" + predicate, "setp.eq.u32 %p, %r0, 7" + predicate},
		{"setp.lt.u32 %p, %r0, 7" + predicate, "setp.lt.s32 %p, %r0, 7" + predicate},
		{"setp.gt.u32 %q, %t, 99; setp.lt.and.f32 %p, %r0, %t, %q" + predicate, "setp.gt.u32 %q, %t, 99; setp.lt.or.f32 %p, %r0, %t, %q" + predicate},
	} {
		// The multiplication keeps the bits from passing for padding.
		const use = "; mul.lo.u32 %r1, %r1, 3;" + store1
		all[pair[0]], all[pair[1]] = snippet{body: readHalf + pair[0] + use}, snippet{body: readHalf + pair[1] + use, want: reachesGlobal}
	}
	checkSnippets(t, all)
}

func TestUndefinedValuesInMemory(t *testing.T) {
	const (
		fenced   = "fence.proxy.async; bar.sync 0; setp.eq.u32 %p, %t, 0;"
		bulkOut  = fenced + "@%p cp.async.bulk.global.shared::cta.bulk_group [%out], [s], 128; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
		initFull = "setp.eq.u32 %p, %t, 0; @%p mbarrier.init.shared.b64 [full], 1;"
		expect   = "@%p mbarrier.arrive.expect_tx.shared.b64 _, [full], 128;"
		await    = "WAIT: mbarrier.try_wait.parity.shared.b64 %q, [full], 0; @!%q bra WAIT; ld.shared.b32 %r1, [%s];"
		bulkIn   = initFull + fenced + expect + "@%p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [%fresh], 128, [full];" + await
		cluster  = "barrier.cluster.arrive; barrier.cluster.wait;"
		// Each thread writes the fields of a struct { double; int; } at %r2.
		structs = "mad.lo.u32 %r2, %t, 12, %s; st.shared.b64 [%r2], 0; st.shared.b32 [%r2+8], 0;"
		// Each CTA sends the second 128 bytes of s to the start of the other's.
		toPeer = initFull + fenced + cluster + expect + "mov.u32 %r2, %cluster_ctarank; xor.b32 %r2, %r2, 1; mov.u32 %r3, s; mov.u32 %r4, full;" +
			"mapa.shared::cluster.u32 %r3, %r3, %r2; mapa.shared::cluster.u32 %r4, %r4, %r2;" +
			"@%p cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%r3], [s+128], 128, [%r4];" + await + cluster +
			"setp.eq.u32 %p, %r2, 0; @%p " + store1
		fresh = "warning uninitialized of fresh"
	)
	checkSnippets(t, map[string]snippet{
		"through shared":          {body: readUnwritten + "st.shared.b32 [%s+128], %r0; ld.shared.b32 %r1, [%s+128];" + store1, want: "warning uninitialized bytes 0-3 of s"},
		"replaced in shared":      {body: readUnwritten + "st.shared.b32 [%s+128], %r0; st.shared.b32 [%s+128], 1; ld.shared.b32 %r1, [%s+128];" + store1},
		"a bit field":             {body: readUnwritten + "or.b32 %r0, %r0, 1; st.shared.b32 [%s], %r0; ld.shared.b32 %r1, [%s]; and.b32 %r1, %r1, 1;" + store1},
		"through local":           {body: readUnwritten + "st.local.b32 [own], %r0; ld.local.u8 %r1, [own+3];" + store1, want: reachesGlobal},
		"beside it in local":      {body: readUnwritten + "st.local.v2.b32 [own], {%r0, %t}; ld.local.b32 %r1, [own+4];" + store1},
		"a shared sum":            {body: "red.shared.add.u32 [s], 1; bar.sync 0; ld.shared.b32 %r1, [s];" + store1, want: "warning uninitialized updates bytes 0-3 of s"},
		"a shared exchange":       {body: "atom.shared.exch.b32 %r0, [%s], 1; ld.shared.b32 %r1, [%s];" + store1},
		"a shared bitmap":         {body: "red.shared.and.b32 [%s], 0xffff0000; red.shared.or.b32 [%s], 0xffff0000; ld.shared.b32 %r1, [%s];" + store1},
		"a copy of padding":       {body: readHalf + "st.global.b32 [%out], %r0;", want: "note uninitialized reaches global memory"},
		"padding read by itself":  {body: structs + "ld.shared.b32 %r1, [%r2+12];" + store1, want: "note uninitialized"},
		"a sum of padding":        {body: structs + "ld.shared.b32 %r1, [%r2+12]; add.u32 %r1, %r1, 1;" + store1, want: reachesGlobal},
		"the end of an array":     {body: "setp.lt.u32 %p, %t, 31; @%p st.shared.b32 [%s], %t; ld.shared.b32 %r1, [%s];" + store1, want: reachesGlobal},
		"a bulk store":            {body: "@%low st.shared.b32 [%s], %t;" + bulkOut, want: "warning uninitialized the bulk store from thread 0 of CTA 0 reads bytes 64-79"},
		"the same, written":       {body: "st.shared.b32 [%s], %t;" + bulkOut},
		"a copy to another CTA":   {body: toPeer, ranks: 2, want: "warning uninitialized bytes 128-143 of s"},
		"the same, filled":        {body: "st.shared.b32 [%s+128], %t;" + toPeer, ranks: 2},
		"fresh and discarded":     {body: "ld.global.b32 %r0, [%fresh];"},
		"fresh and stored":        {body: "ld.global.b32 %r1, [%fresh];" + store1, want: fresh},
		"fresh no longer":         {body: "st.global.b32 [%fresh], 1; ld.global.b32 %r1, [%fresh];" + store1},
		"a sum in fresh":          {body: "red.global.add.u32 [%fresh], 1;", want: fresh},
		"an exchange in fresh":    {body: "atom.global.exch.b32 %r0, [%fresh], 1; ld.global.b32 %r1, [%fresh];" + store1},
		"a cp.async of fresh":     {body: "cp.async.ca.shared.global [%s], [%fresh], 4; cp.async.wait_all; ld.shared.b32 %r1, [%s];" + store1, want: fresh},
		"one that fills the rest": {body: "st.global.b16 [%fresh], 1; cp.async.ca.shared.global [%s], [%fresh], 4, 2; cp.async.wait_all; ld.shared.b32 %r1, [%s];" + store1},
		"a bulk load of fresh":    {body: bulkIn + store1, want: fresh},
		"the same, discarded":     {body: bulkIn},
	})
}

func TestUndefinedValuesBetweenLanes(t *testing.T) {
	const (
		down = "shfl.sync.down.b32 %r1|%p, %t, 8, "
		// Only lanes 0 to 15 of %r0, and of %p, are defined. %p is true there.
		half   = "@%low st.shared.b32 [%s], 1;" + readUnwritten + "setp.eq.u32 %p, %r0, 1;"
		absent = "warning warp-sync thread 8 of CTA 0 shuffles an undefined value from lane 16, which "
	)
	checkSnippets(t, map[string]snippet{
		"a lane that has exited":   {body: "@!%low exit;" + down + "31, -1;" + store1, want: absent + "has exited"},
		"a lane outside the mask":  {body: "selp.b32 %r2, 0xffff, 0xffff0000, %low;" + down + "31, %r2;" + store1, want: absent + "is outside"},
		"a lane the block lacks":   {body: down + "31, -1;" + store1, threads: 16, want: absent + "the block does not have"},
		"outside the segment":      {body: down + "15, -1;" + store1, threads: 16},
		"dropped by a select":      {body: down + "31, -1; setp.lt.u32 %p, %t, 8; selp.b32 %r1, %r1, 0, %p;" + store1, threads: 16},
		"only lane 0 is used":      {body: down + "31, -1; setp.eq.u32 %p, %t, 0; @%p " + store1, threads: 16},
		"a defined lane, shuffled": {body: half + "shfl.sync.idx.b32 %r1, %r0, 15, 31, -1;" + store1},
		"an undefined one":         {body: half + "shfl.sync.idx.b32 %r1, %r0, 16, 31, -1;" + store1, want: reachesGlobal},
		"a ballot's defined bits":  {body: half + "vote.sync.ballot.b32 %r1, %p, -1; and.b32 %r1, %r1, 0xffff;" + store1},
		"all of its bits":          {body: half + "vote.sync.ballot.b32 %r1, %p, -1;" + store1, want: reachesGlobal},
		"a vote that is decided":   {body: half + "vote.sync.any.pred %q, %p, -1; @%q st.global.b32 [%out], 1;"},
		"one that is not":          {body: half + "vote.sync.all.pred %q, %p, -1; @%q st.global.b32 [%out], 1;", want: "warning uninitialized decides a branch"},
		"a sum of defined lanes":   {body: half + "@!%low exit; redux.sync.add.u32 %r1, %r0, 0xffff;" + store1},
		"a sum of all":             {body: half + "redux.sync.add.u32 %r1, %r0, -1;" + store1, want: reachesGlobal},
	})
}

// Each kernel leaves one element of an operand unwritten, and stores only the elements of the result that the layouts in
// the PTX ISA say it spoils, or only the others.
func TestUndefinedElementsOfMatrices(t *testing.T) {
	const (
		// The element at byte 50 of s is in row 3 and column 1 of the first 8 by 8 matrix.
		tile   = "setp.eq.u32 %p, %t, 12; @%p st.shared.b16 [%s], 0; @!%p st.shared.b32 [%s], 0; st.shared.b32 [%s+512], 0; fence.proxy.async; bar.sync 0;"
		rows   = "and.b32 %r8, %t, 7; mov.u32 %r9, s; mad.lo.u32 %r8, %r8, 16, %r9;"
		load   = rows + "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r4}, [%r8];"
		mma    = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r0,%r1,%r2,%r3}, "
		zeros  = ", {%r5,%r5,%r5,%r5};"
		row3   = "shr.u32 %r9, %t, 2; setp.eq.u32 %p, %r9, 3;"
		column = "and.b32 %r9, %t, 3; setp.eq.u32 %p, %r9, "
		// Every eight rows of A lie in the same 256 bytes.
		fromShared = wgmmaFence + "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0,%r1,%r2,%r3}, 0x80040, 0x80060, 0, 1, 1, TRANSPOSE, 0;" + commitAndWait +
			"and.b32 %r9, %t, 31; shr.u32 %r9, %r9, 2; setp.eq.u32 %p, %r9, "
	)
	all := map[string]snippet{}
	for name, x := range map[string]struct {
		// After body, the registers in spoilt are undefined in the lanes that have %p, and those in rest are not.
		body, spoilt, rest string
		threads            int
	}{
		"ldmatrix":       {body: load + "setp.eq.u32 %p, %t, 12;", spoilt: "%r4"},
		"ldmatrix.trans": {body: strings.Replace(load, ".x1", ".x1.trans", 1) + "setp.eq.u32 %p, %t, 5;", spoilt: "%r4"},
		"movmatrix":      {body: load + "movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r4; setp.eq.u32 %p, %t, 5;", spoilt: "%r0"},
		"stmatrix": {
			body:   load + "stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%r8+1024], {%r4}; ld.shared.b32 %r0, [%s+1024]; setp.eq.u32 %p, %t, 5;",
			spoilt: "%r0",
		},
		"A of mma":                {body: load + mma + "{%r5,%r4}, {%r5}" + zeros + row3, spoilt: "%r2 %r3", rest: "%r0 %r1"},
		"B of mma":                {body: load + mma + "{%r5,%r5}, {%r4}" + zeros + column + "1;", spoilt: "%r1 %r3", rest: "%r0 %r2"},
		"C of mma":                {body: load + mma + "{%r5,%r5}, {%r5}, {%r5,%r4,%r5,%r5}; setp.eq.u32 %p, %t, 12;", spoilt: "%r1", rest: "%r0 %r2 %r3"},
		"B of wgmma":              {body: wgmmaFence + fromRegisters + commitAndWait + column + "1;", spoilt: "%r1 %r3", rest: "%r0 %r2", threads: 128},
		"A of wgmma":              {body: strings.Replace(fromShared, "TRANSPOSE", "0", 1) + "3;", spoilt: "%r0 %r1 %r2 %r3", threads: 128},
		"a transposed A of wgmma": {body: strings.Replace(fromShared, "TRANSPOSE", "1", 1) + "1;", spoilt: "%r0 %r1 %r2 %r3", threads: 128},
	} {
		store := func(guard, r string) string {
			return "mul.lo.u32 %r10, " + r + ", 3;" + guard + " st.global.b32 [%out], %r10;"
		}
		clean := tile + x.body
		for _, r := range strings.Fields(x.spoilt) {
			all[name+"/"+r] = snippet{body: tile + x.body + store("@%p", r), want: "warning uninitialized bytes 50-51 of s", threads: x.threads}
			clean += store("@!%p", r)
		}
		for _, r := range strings.Fields(x.rest) {
			clean += store("", r)
		}
		all[name+"/the rest"] = snippet{body: clean, threads: x.threads}
	}
	checkSnippets(t, all)
}
