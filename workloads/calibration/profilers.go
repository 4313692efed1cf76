package calibration

import "github.com/hopsim/hopsim/smem"

// profilers gives the workload of each run that pipelines.csv names.
func profilers() map[string]profiler {
	all := map[string]profiler{
		"mcast_h200_c1":           ring(64, 64, smem.Swizzle128B, 4, 1),
		"mcast_h200_c2":           ring(64, 64, smem.Swizzle128B, 4, 2),
		"mcast_h200_c4":           ring(64, 64, smem.Swizzle128B, 4, 4),
		"mcast_h200_c16":          ring(64, 64, smem.Swizzle128B, 4, 16),
		"mcast_h200_c2_xcta":      handshake,
		"ring_h200_64x64_none_d1": ring(64, 64, smem.SwizzleNone, 1, 1),
		"ring_h200_64x64_none_d4": ring(64, 64, smem.SwizzleNone, 4, 1),
		"ring_h200_64x16_32B_d1":  ring(64, 16, smem.Swizzle32B, 1, 1),
		"ring_h200_64x16_32B_d4":  ring(64, 16, smem.Swizzle32B, 4, 1),
		"ring_h200_64x32_64B_d2":  ring(64, 32, smem.Swizzle64B, 2, 1),
		"ring_h200_8x64_128B_d4":  ring(8, 64, smem.Swizzle128B, 4, 1),
		"ring_h200_32x64_128B_d4": ring(32, 64, smem.Swizzle128B, 4, 1),
		"ring_h200_64x64_128B_d4": ring(64, 64, smem.Swizzle128B, 4, 1),

		"mul_h200_plain":    gridStride("multiply", 2, 1<<28, 24, 64, eventSeconds),
		"mul_h200_cpasync2": gridStride("multiply_staged", 2, 1<<28, 24, 64, eventSeconds),

		// The last three queue a memset as well.
		"sum_sxm_atomic_every": gridStride("sum_atomics", 1, 1<<26, 1, 2, queuedSeconds),
		"sum_sxm_smem_tree":    gridStride("sum_tree", 1, 1<<26, 16, 48, 2*queuedSeconds),
		"sum_sxm_warp_shuffle": gridStride("sum_shuffles", 1, 1<<26, 16, 48, 2*queuedSeconds),
		"sum_sxm_vec4_shuffle": gridStride("sum_vectors", 1, 1<<26, 16, 48, 2*queuedSeconds),

		"sum_simveit_k0": treeSum("partial_sums", 1, true),
		"sum_simveit_k1": treeSum("partial_sums_tail", 1, true),
		"sum_simveit_k2": treeSum("sum_1", 1, false),
		"sum_simveit_k3": treeSum("sum_12", 12, false),
		"sum_simveit_k4": treeSum("sum_12_vectors", 12, false),

		"sgemm_sxm_sync":     stridedGEMM("strided_1", 1.66),
		"sgemm_sxm_cpasync2": stridedGEMM("strided_2", 1.66),
		"sgemm_sxm_cpasync3": stridedGEMM("strided_3", 1.57),
		"sgemm_sxm_cpasync4": stridedGEMM("strided_4", 1.57),
		"sgemm_sxm_cpasync5": stridedGEMM("strided_5", 1.57),

		"mma_sxm_sync_pad0":     fragmentsGEMM(1, 0, 96),
		"mma_sxm_cpasync2_pad0": fragmentsGEMM(2, 0, 128),
		"mma_sxm_sync_pad8":     fragmentsGEMM(1, 8, 96),
		"mma_sxm_cpasync2_pad8": fragmentsGEMM(2, 8, 128),

		"hg_sg_tiled": largeSGEMM("sgemm_tiled", 32, 1024, 32, 1.97),
		"hg_sg_1d":    largeSGEMM("sgemm_1d", 64, 512, 39, 1.82),
		"hg_sg_2d":    largeSGEMM("sgemm_2d", 128, 256, 112, 1.24),
		"hg_sg_vec":   largeSGEMM("sgemm_vectors", 128, 256, 100, 1.21),
		"hg_sg_warp":  largeSGEMM("sgemm_warps", 128, 128, 168, 1.08),
	}
	addGates(all)
	addLadders(all)
	return all
}

// addLadders adds the GEMMs of square matrices. Where consumers take the producer's registers, the count is a CTA's mean.
func addLadders(all map[string]profiler) {
	narrow, tall := wgmmaShape{128, 1, 1, 92}, wgmmaShape{128, 2, 1, 168}
	square, wide := wgmmaShape{192, 1, 1, 128}, wgmmaShape{256, 1, 1, 168}
	specialised := func(s wgmmaShape, consumers, stages int, h handover, e epilogue) wgmmaGEMM {
		return wgmmaGEMM{wgmmaShape: s, consumers: consumers, producerThreads: 128, stages: stages, handover: h, epilogue: e}
	}
	plain := func(s wgmmaShape, consumers int, e epilogue) wgmmaGEMM {
		return wgmmaGEMM{wgmmaShape: s, consumers: consumers, stages: 1, handover: noPipeline, epilogue: e}
	}
	persistent := func(g wgmmaGEMM, ranks int, o order) wgmmaGEMM {
		g.persistentCTAs, g.ranks, g.order = 128, ranks, o
		return g
	}
	for name, g := range map[string]wgmmaGEMM{
		"k2":  plain(wgmmaShape{64, 2, 2, 160}, 1, columns),
		"k4":  specialised(square, 3, 3, everyThreadArrives, columns),
		"k5":  persistent(specialised(wide, 2, 2, everyThreadArrives, columns), 1, byBlocks),
		"k6":  persistent(specialised(square, 3, 3, oneThreadArrives, columns), 1, byBlocks),
		"k7":  persistent(specialised(wide, 2, 4, oneThreadArrives, columns), 2, byBlocks),
		"k11": persistent(specialised(wide, 2, 3, oneThreadArrives, byTMA), 2, byHilbertCurve),
	} {
		all["fastcu_6144_"+name], all["fastcu_12288_"+name] = g.cubed(6144, queuedSeconds), g.cubed(12288, queuedSeconds)
	}
	for name, g := range map[string]wgmmaGEMM{
		"1wg":        plain(tall, 1, blendedFromLocal),
		"2wg":        plain(narrow, 2, blended),
		"pc2":        specialised(tall, 1, 2, everyThreadArrives, blendedFromLocal),
		"pc5":        specialised(tall, 1, 5, everyThreadArrives, blendedFromLocal),
		"pc5_2c":     specialised(narrow, 2, 5, everyThreadArrives, blended),
		"pc5_epi":    specialised(tall, 1, 5, everyThreadArrives, staged),
		"pc5_epipad": specialised(tall, 1, 5, everyThreadArrives, stagedPadded),
		"ref":        specialised(tall, 1, 5, everyThreadArrives, columns),
		"ref_scaled": specialised(tall, 1, 5, everyThreadArrives, blended),
	} {
		all["hg_wg_"+name] = g.cubed(8192, 0)
	}
}
