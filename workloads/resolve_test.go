package workloads_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

const matrix = "tensor: {dtype: f32, shape: [1024, 1024]}, "

func resolve(t *testing.T, keys string) *spec.Spec {
	t.Helper()
	s, err := workloads.Resolve(parse(t, keys))
	require.NoError(t, err)
	return s
}

func TestDefaultCopy(t *testing.T) {
	s := resolve(t, matrix+"kind: copy")
	assert.Equal(t, []any{spec.TMA, []int{64, 32}, smem.Swizzle128B, 4, 1}, []any{s.Method, s.Tile, *s.Swizzle, s.Stages, *s.CTAsPerSM})
	assert.Equal(t, smem.SwizzleNone, *resolve(t, matrix+"kind: copy, tile: [64, 32]").Swizzle)
	assert.Equal(t, 3, resolve(t, matrix+"kind: copy, tile: [256, 64]").Stages, "four stages of 64 KiB do not fit")
	resolve(t, "kind: copy, tensor: {dtype: f32, shape: [32768, 32768]}")
}

func TestDefaultMethod(t *testing.T) {
	const odd = "tensor: {dtype: f32, shape: [100, 101]}, "
	for keys, want := range map[string]spec.Method{
		matrix + "kind: stencil":                       spec.TMA,
		matrix + "kind: stencil, dilation: [300, 300]": spec.Direct,
		matrix + "kind: transpose, pad: 1":             spec.LdSt,
		matrix + "kind: copy, thread_layout: [16, 8]":  spec.CpAsync,
		odd + "kind: copy":                             spec.Direct,
		odd + "kind: copy, stages: 2":                  spec.CpAsync,
		odd + "kind: transpose":                        spec.LdSt,
	} {
		assert.Equal(t, want, resolve(t, keys).Method, keys)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ keys, key, says string }{
		{matrix + "kind: copy, gpu: h100-sx", "gpu", "did you mean h100-sxm"},
		{matrix + "kind: copy, method: tma, pad: 1", "pad", "use swizzle"},
		{matrix + "kind: copy, method: direct, swizzle: 64B", "swizzle", "no shared tile"},
		{matrix + "kind: copy, method: bulk, swizzle: 64B", "swizzle", "cannot swizzle"},
		{matrix + "kind: copy, method: ldst, stages: 2", "stages", "stages: 1"},
		{matrix + "kind: copy, ctas_per_sm: 0, stages: 2", "stages", "one tile"},
		{matrix + "kind: copy, method: ldst, expect_tx: 16", "expect_tx", "tma or bulk"},
		{matrix + "kind: copy, method: tma, vector: 16", "vector", "whole tiles"},
		{matrix + "kind: copy, method: cp.async, vector: 2", "vector", "4 to 16"},
		{matrix + "kind: copy, method: cp.async, vector: 16, pad: 1", "vector", "make it 4"},
		{matrix + "kind: copy, thread_layout: [16, 8], threads: 64", "thread_layout", "128 threads"},
		{matrix + `kind: copy, thread_layout: "(16,8):(4,1)"`, "thread_layout", "no thread layout"},
		{matrix + "kind: copy, tile: [64]", "tile", "rank 2"},
		{matrix + "kind: copy, tile: [64, 64], swizzle: 128B", "tile", "box [64,32]"},
		{matrix + "kind: copy, tile: [512, 32]", "tile", "box [256,32]"},
		{matrix + "kind: copy, tile: [256, 256]", "tile", "262160 bytes"},
		{matrix + "kind: copy, tile: [128, 128], stages: 4", "stages", "use stages: 3"},
		{matrix + "kind: copy, tile: [128, 128], stages: 2, ctas_per_sm: 2", "ctas_per_sm", "at most 1"},
		{matrix + "kind: broadcast, method: ldst, multicast: true", "multicast", "cannot multicast"},
		{matrix + "kind: broadcast, multicast: false, mask: 4", "mask", "ranks 0 to 1"},
		{matrix + "kind: broadcast, cluster: [4, 4, 2]", "cluster", "32 CTAs"},
		{matrix + "kind: transpose, method: bulk", "method", "not modelled"},
		{matrix + "kind: transpose, tile: [2, 32]", "tile", "box of [32 2]"},
		{matrix + "kind: stencil, axes: [1, -1]", "axes", "different axes"},
		{matrix + "kind: stencil, window: [3]", "window", "one entry for each"},
		{matrix + "kind: stencil, window: [2000, 1], padding: valid", "window", "only 1024"},
		{matrix + "kind: stencil, window: [3, 3], weights: [[1, 2]]", "weights", "shape [1 2]"},
		{matrix + "kind: stencil, reduce: max, weights: [[1]]", "weights", "reduce: sum"},
		{matrix + "kind: stencil, vector: 8", "vector", "up to 4"},
		{matrix + "kind: stencil, method: tma, tile: [8, 256]", "tile", "[10 264]"},
		{"kind: stencil, tensor: {dtype: i32, shape: [9]}, weights: [0.5]", "weights", "whole numbers"},
		{"kind: transpose, tensor: {dtype: f32, shape: [4, 4, 4]}", "tensor.shape", "rank 2"},
		{"kind: copy, tensor: {dtype: f32, shape: [4, 4], strides: [4]}", "tensor.strides", "each axis"},
		{"kind: copy, tensor: {dtype: f32, shape: [100, 101]}, method: tma", "tensor.strides", "[104 1]"},
		{"kind: copy, tensor: {dtype: u8, shape: [100, 101]}, method: cp.async", "tensor.strides", "[104 1]"},
		{"kind: copy, tensor: {dtype: f32, shape: [101]}, method: bulk", "tensor.shape", "104 elements"},

		{"kind: copy, tensor: {dtype: f64, shape: [1099511627776, 1099511627776, 1099511627776]}", "tensor.shape", "2^36"},
		{"kind: copy, tensor: {dtype: f64, shape: [68719476736], strides: [1099511627776]}", "tensor", "128 GiB"},
		{"kind: copy, tensor: {dtype: f32, shape: [65536, 65536]}", "tensor.shape", "16 GiB"},
		{"kind: copy, tensor: {dtype: u8, shape: [1000000], strides: [100000]}", "tensor.shape", "16 GiB"},
		{"kind: copy, tensor: {dtype: u8, shape: [65536, 65536]}, method: direct, tile: [1, 1]", "tensor.shape", "warp-level accesses"},
		{"kind: stencil, tensor: {dtype: f32, shape: [32768, 32768]}, warmup: 16", "warmup", "warp-level accesses"},
		{matrix + "kind: copy, method: direct, tile: [1048576, 1048576]", "tile", "262144 elements"},
		{matrix + "kind: stencil, window: [4096, 4096]", "window", "4096 taps"},
		{matrix + "kind: stencil, method: ldst, tile: [512, 512], stride: [4096, 4096]", "tile", "does not fit"},
	} {
		_, err := workloads.Run(t.Context(), parse(t, c.keys), sm90.Options{})
		var specError *spec.Error
		if assert.ErrorAs(t, err, &specError, c.keys) {
			assert.Equal(t, c.key, specError.Key, c.keys)
			assert.Contains(t, specError.Message, c.says, c.keys)
		}
	}
}
