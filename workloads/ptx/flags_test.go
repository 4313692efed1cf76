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

func TestACrowdedFlagHidesNothingInSilence(t *testing.T) {
	// Each lane's ticket is a mark of its own, so the line soon has too many to keep.
	const tickets = firstLine + "setp.eq.u32 %p, %t, 0; @%p st.relaxed.gpu.global.b32 [%d0], 5; bar.sync 0;" +
		"atom.global.add.u32 %r0, [%d0], 1; st.shared.b32 [%s], %r0; bar.sync 0; setp.eq.u32 %q, %t, 32;"
	checkSnippets(t, map[string]snippet{
		"tickets alone": {body: tickets, threads: 256},
		"a race on data in the same line": {
			body: tickets + "@%p st.global.b32 [%d0+8], 7; @%q nanosleep.u32 2000; @%q ld.global.b32 %r1, [%d0+8]; @%q st.shared.b32 [%s], %r1;", threads: 256, want: "error race",
		},
	})
	inOrder := snippet{body: tickets + "@%q st.global.b32 [%d0], 0;", threads: 256}.run(t, sm90.Options{Strict: true})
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
