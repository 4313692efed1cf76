package workloads_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/npy"
	"github.com/hopsim/hopsim/workloads/spec"
)

func TestIndexFillIgnoresStrides(t *testing.T) {
	want := make([]float64, 3*100*70)
	for i := range want {
		want[i] = float64(i)
	}
	for _, strides := range []string{"[7000, 70, 1]", "[9001, 77, 1]", "[1, 3, 300]", "[70, 210, 1]", "[20000, 150, 2]"} {
		r := runClean(t, "kind: copy, tensor: {dtype: u32, shape: [3, 100, 70], fill: index, strides: "+strides+"}")
		assert.Equal(t, want, values(r.Buffers[0]), strides)
		assert.Equal(t, want, values(r.Buffers[1]), strides)
	}
}

func TestFileSuppliesTheTensor(t *testing.T) {
	var file bytes.Buffer
	require.NoError(t, runClean(t, "kind: transpose, tensor: {dtype: i16, shape: [2, 3], fill: index}").Buffers[1].WriteNPY(&file))
	array, err := npy.Read(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	assert.Equal(t, []byte{0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 5, 0}, array.Data)

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "in.npy"), file.Bytes(), 0o644))
	runFile := func(tensor string) (*workloads.Result, error) {
		s, err := spec.Parse(filepath.Join(dir, "spec.yaml"), []byte("{kind: transpose, tensor: {"+tensor+"}}"))
		require.NoError(t, err)
		return workloads.Run(t.Context(), s, sm90.Options{})
	}
	for _, tensor := range []string{"file: in.npy", "file: in.npy, dtype: i16, shape: [3, 2], strides: [8, 1]"} {
		r, err := runFile(tensor)
		require.NoError(t, err)
		assert.Equal(t, []float64{0, 1, 2, 3, 4, 5}, values(r.Buffers[1]))
	}
	for tensor, key := range map[string]string{
		"file: none.npy":                "tensor.file",
		"file: in.npy, dtype: f32":      "tensor.dtype",
		"file: in.npy, shape: [2, 3]":   "tensor.shape",
		"file: in.npy, fill: zero":      "tensor.fill",
		"file: in.npy, strides: [1, 1]": "tensor.strides",
	} {
		_, err := runFile(tensor)
		assert.ErrorContains(t, err, ": "+key+": ")
	}
}

// Under tma every element of a tf32 input is rounded, also where a thread loads it to repair a halo.
func TestARepairedHaloIsRoundedLikeTheBox(t *testing.T) {
	// Each element is 1 + 7/16 of a tf32 ulp, which rounds to 1. Unrounded, the 3 taps above the top edge would add
	// 21/16 ulps to the sum, and the 5 taps outside a corner 35/16.
	const almostOne = 0x3F800000 + 7<<13/16
	var file bytes.Buffer
	require.NoError(t, npy.WriteHeader(&file, dtype.F32, []int64{8, 8}))
	require.NoError(t, binary.Write(&file, binary.LittleEndian, slices.Repeat([]uint32{almostOne}, 64)))
	path := filepath.Join(t.TempDir(), "in.npy")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o644))
	for _, boundary := range []string{"clamp", "wrap"} {
		// The weights add up to 1, so that an error of one ulp shows in the output.
		r := runClean(t, "kind: stencil, method: tma, weights: [[1, 1, 1], [1, -7, 1], [1, 1, 1]], boundary: "+boundary+
			", tensor: {dtype: tf32, file: '"+path+"'}")
		assert.Equal(t, slices.Repeat([]float64{1}, 64), values(r.Buffers[1]), boundary)
	}
}
