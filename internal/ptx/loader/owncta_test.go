package loader

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// outOfBoundsIn runs an instruction in rank 0 of a cluster of two. %r1 is what mapa gives for a tile in a rank, %r2
// is that for an mbarrier, and %r3 and %r4 are the CTA's own addresses of the two.
func outOfBoundsIn(t *testing.T, instruction, rank string) (messages []string) {
	const meet = "barrier.cluster.arrive; barrier.cluster.wait;"
	r := newRig(t, ".shared .align 128 .b8 tile[256]; .shared .align 8 .b64 full;\n"+entry("k", "", `
		mov.u32 %r3, tile; mov.u32 %r4, full; mbarrier.init.shared.b64 [%r4], 64;`+meet+`
		mapa.shared::cluster.u32 %r1, %r3, `+rank+`; mapa.shared::cluster.u32 %r2, %r4, `+rank+`;
		mov.u32 %r0, %cluster_ctarank; setp.ne.u32 %p, %r0, 0; @%p bra done;
		`+instruction+`;
		done: `+meet))
	launch, err := r.kernel("k").Bind(Config{Grid: sm90.Dim3{2}, Cluster: sm90.Dim3{2}, Block: sm90.Dim3{32}, Args: [][]byte{u64(r.out.Address)}})
	require.NoError(t, err)
	result, err := r.device.Run(t.Context(), launch, sm90.Options{NoHazards: true})
	require.NoError(t, err)
	for _, f := range result.Findings {
		if f.Code == sim.OutOfBounds {
			messages = append(messages, f.Message)
		}
	}
	return messages
}

func TestASharedCTAAddressMustNotBeAPeers(t *testing.T) {
	for _, instruction := range []string{
		"ld.shared.u32 %r5, [%r1+4]",
		"ld.volatile.shared::cta.v2.u32 {%r5, %r6}, [%r1]",
		"st.shared.u32 [%r1], 1",
		"atom.shared.add.u32 %r5, [%r1], 1",
		"red.shared::cta.add.u32 [%r1], 1",
		"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r5}, [%r1]",
		"stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r1], {%r0}",
		"cp.async.ca.shared.global [%r1], [%out], 16",
		"mbarrier.arrive.shared.b64 _, [%r2]",
		"mbarrier.expect_tx.shared::cta.b64 [%r2], 16",
		"mbarrier.test_wait.parity.shared.b64 %p, [%r2], 0",
		"cp.async.mbarrier.arrive.shared.b64 [%r2]",
		"cp.async.bulk.global.shared::cta.bulk_group [%out], [%r1], 16",
		"cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%r1], [%out], 16, [%r4]",
		"cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%r3], [%out], 16, [%r2]",
	} {
		t.Run(instruction, func(t *testing.T) {
			messages := outOfBoundsIn(t, instruction, "1")
			require.Len(t, messages, 1)
			assert.Contains(t, messages[0], strings.Fields(instruction)[0]+" is given an address in rank 1")
			assert.Empty(t, outOfBoundsIn(t, instruction, "0"), "the CTA's own rank")
		})
	}
}

func TestASharedClusterAddressMayBeAPeers(t *testing.T) {
	for _, instruction := range []string{
		"ld.shared::cluster.u32 %r5, [%r1]",
		"st.shared::cluster.u32 [%r1], 1",
		"atom.shared::cluster.add.u32 %r5, [%r1], 1",
		"mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r2]",
		"st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r1], 1, [%r2]",
		"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r1], [%out], 16, [%r2]",
		"cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%r1], [%r3], 16, [%r2]",
		"cvta.shared.u64 %d0, tile; mapa.u64 %d1, %d0, 1; ld.u32 %r5, [%d1]",
		"@%p ld.shared.u32 %r5, [%r1]",
	} {
		assert.Empty(t, outOfBoundsIn(t, instruction, "1"), instruction)
	}
}
