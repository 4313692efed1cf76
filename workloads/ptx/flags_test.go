package ptx_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
)

// firstLine puts the address of the buffer's first line in %d0.
const firstLine = "ld.param.u64 %d0, [out];"

func TestAFenceServesOnlyItsOwnLanes(t *testing.T) {
	const (
		producer = firstLine + "setp.eq.u32 %p, %t, 32; @%p st.global.b32 [%d0+256], 7; @%p st.release.gpu.global.b32 [%d0], 1; setp.ge.u32 %p, %t, 32; @%p exit;"
		poll     = "setp.ne.u32 %p, %t, 0; @%p bra SEEN; POLL: ld.relaxed.gpu.global.b32 %r0, [%d0]; setp.eq.u32 %q, %r0, 0; @%q bra POLL; SEEN:"
		read     = "@%p fence.acq_rel.gpu; @%p ld.global.b32 %r1, [%d0+256]; @%p st.shared.b32 [%s], %r1;"
	)
	checkSnippets(t, map[string]snippet{
		"the lane that polled": {body: producer + poll + "setp.eq.u32 %p, %t, 0;" + read, threads: 64},
		"another lane":         {body: producer + poll + "setp.eq.u32 %p, %t, 1;" + read, threads: 64, want: "error race"},
	})
}

func TestLanesThatRunTogetherAreStillThreadsApart(t *testing.T) {
	const (
		// Warp 0 hands a word for each lane to warp 1, whose lanes go on at READ.
		begin    = firstLine + "and.b32 %r2, %t, 31; mul.wide.u32 %d1, %r2, 4; add.u64 %d1, %d0, %d1; setp.eq.u32 %p, %t, 0; setp.ge.u32 %q, %t, 32; @%q bra READ;"
		write    = "st.global.b32 [%d1+256], 7;"
		setOne   = "@%p st.relaxed.gpu.global.b32 [%d0], 1; exit;"
		awaitOne = "READ: ld.acquire.gpu.global.b32 %r0, [%d0]; setp.eq.u32 %q, %r0, 0; @%q bra READ;"
		setEach  = "st.release.gpu.global.b32 [%d1], 1; exit;"
		awaitOwn = "READ: ld.acquire.gpu.global.b32 %r0, [%d1]; setp.eq.u32 %q, %r0, 0; @%q bra READ;"
		read     = "ld.global.b32 %r1, [%d1+256]; st.shared.b32 [%s], %r1;"
		next     = "xor.b64 %d1, %d1, 4;"
		fence    = "fence.sc.gpu;"
		syncWarp = "bar.warp.sync -1;"
		fetch    = "cp.async.ca.shared.global [%s], [%out], 4; cp.async.wait_all;"
	)
	checkSnippets(t, map[string]snippet{
		"one lane sets a flag for all":     {body: begin + write + fence + setOne + awaitOne + read, threads: 64, want: "error race"},
		"that after a __syncwarp":          {body: begin + write + syncWarp + fence + setOne + awaitOne + read, threads: 64},
		"a flag for each lane":             {body: begin + write + setEach + awaitOwn + read, threads: 64},
		"the word of another lane's flag":  {body: begin + write + setEach + awaitOwn + next + read, threads: 64, want: "error race"},
		"writing what the lane has copied": {body: fetch + "st.global.b32 [%out], 9;"},
		"or what another lane has":         {body: fetch + "xor.b64 %d1, %out, 4; st.global.b32 [%d1], 9;", want: "error race"},
	})
}

func TestACrowdedFlagHidesNothingInSilence(t *testing.T) {
	// Each lane's ticket is a mark of its own, so the line soon has too many to keep.
	const tickets = firstLine + "setp.eq.u32 %p, %t, 0; @%p st.relaxed.gpu.global.b32 [%d0], 5; bar.sync 0;" +
		"atom.global.add.u32 %r0, [%d0], 1; st.shared.b32 [%s], %r0; bar.sync 0; setp.eq.u32 %q, %t, 32;"
	checkSnippets(t, map[string]snippet{
		"tickets alone": {body: tickets, threads: 1024},
		"a race on data in the same line": {
			body: tickets + "@%p st.global.b32 [%d0+8], 7; @%q nanosleep.u32 2000; @%q ld.global.b32 %r1, [%d0+8]; @%q st.shared.b32 [%s], %r1;", threads: 1024, want: "error race",
		},
	})
	inOrder := snippet{body: tickets + "@%q st.global.b32 [%d0], 0;", threads: 1024}.run(t, sm90.Options{Strict: true})
	assert.Empty(t, inOrder.Findings)
	assert.Empty(t, inOrder.NotChecked)
}

func TestReadingBackATMAStore(t *testing.T) {
	store := func(wait string) string {
		return firstLine + "st.shared.b32 [%s], %t; fence.proxy.async; bar.sync 0; setp.eq.u32 %p, %t, 0;" +
			"@%p cp.async.bulk.global.shared::cta.bulk_group [%d0], [s], 128; cp.async.bulk.commit_group;" + wait +
			"bar.sync 0; ld.global.b32 %r0, [%out]; st.shared.b32 [%s+1024], %r0;"
	}
	const waitRead = "cp.async.bulk.wait_group.read 0;"
	fenced := snippet{body: store(waitRead + "fence.sc.gpu;")}
	checkSnippets(t, map[string]snippet{
		"a full wait":               {body: store("cp.async.bulk.wait_group 0;")},
		"a wait for its read":       {body: store(waitRead), want: "error race"},
		"that and a fence":          fenced,
		"a write after those":       {body: fenced.body + "st.global.b32 [%out], 77;"},
		"that and a CTA's fence":    {body: store(waitRead + "fence.sc.cta;"), want: "error race"},
		"the fence before the wait": {body: store("fence.sc.gpu;" + waitRead), want: "error race"},
	})
	found := fenced.run(t, sm90.Options{Strict: true}).Findings
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Fix, "without .read")
}
