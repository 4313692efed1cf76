package ptx_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// kernelText is a module with one entry, whose thread has the address of a buffer in %out.
type kernelText struct{ module, directives, body string }

func (k kernelText) run(t *testing.T, sets ...string) (*workloads.Result, error) {
	return workloads.Run(t.Context(), k.spec(t, sets...), sm90.Options{})
}

func (k kernelText) spec(t testing.TB, sets ...string) *spec.Spec {
	dir := t.TempDir()
	text := fmt.Sprintf(`.version 8.8 .target sm_90a .address_size 64 %s
		.entry k(.param .u64 out) %s { .reg .b32 %%t, %%r<100>; .reg .b64 %%out, %%d; .reg .pred %%p;
		ld.param.u64 %%out, [out]; mov.u32 %%t, %%tid.x;
		%s ret; }`, k.module, k.directives, k.body)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "k.ptx"), []byte(text), 0o666))
	file := filepath.Join(dir, "k.yaml")
	require.NoError(t, os.WriteFile(file, []byte("{kind: ptx, ptx: k.ptx, grid: 1, block: 1, buffers: {out: {dtype: u32, shape: [4096], fill: zero}}, args: [out]}"), 0o666))
	s, err := spec.Load(file, sets...)
	require.NoError(t, err)
	return s
}

func (k kernelText) result(t *testing.T, sets ...string) corpusRun {
	r, err := k.run(t, sets...)
	require.NoError(t, err)
	return corpusRun{r, t}
}

// storing gives instructions that store some operands in the buffer.
func storing(operands string) (text string) {
	for i, operand := range strings.Fields(operands) {
		text += fmt.Sprintf("mov.u32 %%r0, %s; st.global.b32 [%%out+%d], %%r0;", operand, 4*i)
	}
	return text
}

// The addresses and the size are those that ptxas 12.9 gives.
func TestSharedVariablesLieInTheOrderOfPtxas(t *testing.T) {
	r := kernelText{
		module: `.shared .align 1 .b8 m1[3]; .shared .align 8 .b8 m2[40]; .shared .align 128 .b8 m3[130]; .shared .align 2 .b8 m4[14];
			.extern .shared .align 64 .b8 near[]; .extern .shared .align 1024 .b8 far[];`,
		body: ".shared .align 1 .b8 a[5]; .shared .align 16 .b8 b[20]; .shared .align 4 .b8 c[12]; .shared .align 256 .b8 d[20];" +
			storing("m4 m3 c m2 m1 b a d near"),
	}.result(t, "shared=8")
	assert.Equal(t, []uint32{0x602, 0x580, 0x424, 0x518, 0x514, 0x410, 0x400, 0x500, 0x640}, elements[uint32](r, "out")[:9])
	assert.Equal(t, 1024+8, r.Launch.SharedBytes)
}

func TestAVectorMoveReadsBeforeItWrites(t *testing.T) {
	r := kernelText{body: "mov.u32 %r1, 1; mov.u32 %r2, 2; mov.u32 %r3, 3; mov.v4.b32 {%r1, %r2, %r3, %r4}, {%r2, %r3, %r1, %r1};" + storing("%r1 %r2 %r3 %r4")}.result(t)
	assert.Equal(t, []uint32{2, 3, 1, 1}, elements[uint32](r, "out")[:4])
}

func TestSpecialRegistersOfSharedMemory(t *testing.T) {
	r := kernelText{body: storing("%total_smem_size %aggr_smem_size %reserved_smem_offset_begin %reserved_smem_offset_cap")}.result(t, "shared=256")
	assert.Equal(t, []uint32{256, 1024 + 256, 0, 1024}, elements[uint32](r, "out")[:4])
}

func TestWhatCannotBeBuiltOrLaunchedIsRefused(t *testing.T) {
	_, err := kernelText{body: "red.global.max.f32 [%out], %r0;"}.run(t)
	assert.ErrorContains(t, err, "k.ptx:4: red.global.max.f32: ptxas rejects it, because red.max takes only .u32, .s32, .u64, .s64")
	explicit := kernelText{directives: ".explicitcluster"}
	_, err = explicit.run(t)
	assert.ErrorContains(t, err, ".explicitcluster")
	_, err = explicit.run(t, "cluster=1")
	assert.NoError(t, err)
}

func TestLocalMemoryIsCountedByInterleavedWords(t *testing.T) {
	k := kernelText{body: `.local .align 16 .b8 own[256]; mov.u64 %d, own;
		st.local.v4.b32 [%d], {%t, %t, %t, %t};
		mad.wide.u32 %d, %t, 4, %d; ld.local.b32 %r0, [%d];
		mad.wide.u32 %out, %t, 4, %out; st.global.b32 [%out], %r0;`}
	r := k.result(t, "block=32")
	// Each word of all lanes is one line of four sectors. Lanes that read different words each need a sector.
	assert.Equal(t, sm90.LocalCounts{Load: sm90.SectorCounts{Requests: 1, Sectors: 32, Ideal: 4}, Store: sm90.SectorCounts{Requests: 1, Sectors: 16, Ideal: 16}}, r.Local)
	assert.Contains(t, r.Advice, "local memory")
	assert.Equal(t, []uint32{0, 1, 2, 3, 0}, elements[uint32](r, "out")[:5])

	inRegisters := k.result(t, "block=32", "stack=0")
	assert.Zero(t, inRegisters.Local)
	assert.Equal(t, elements[uint32](r, "out"), elements[uint32](inRegisters, "out"))
}

// manyLive keeps some values in registers through a loop.
func manyLive(values int) (text string) {
	each := func(format string) {
		for i := range values {
			text += fmt.Sprintf(format, i+1, 4*i)
		}
	}
	each("ld.global.b32 %%r%d, [%%out+%d];")
	text += `L: .pragma "nounroll";`
	each("mad.lo.u32 %%r%d, %%r%[1]d, %%t, %d;")
	text += "add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, 10; @%p bra L;"
	each("st.global.b32 [%%out+%[2]d], %%r%[1]d;")
	return "mov.u32 %r0, 0;" + text
}

func TestRegistersAndSpills(t *testing.T) {
	free := kernelText{body: manyLive(90)}.result(t)
	assert.True(t, free.Registers.Estimated)
	assert.InDelta(t, 100, free.Registers.PerThread, 10)
	assert.Zero(t, free.Local)

	given := kernelText{body: manyLive(90)}.result(t, "registers=32")
	assert.Equal(t, workloads.Registers{PerThread: 32}, *given.Registers)

	limited := kernelText{directives: ".maxnreg 64", body: manyLive(90)}.result(t)
	assert.Equal(t, 64, limited.Registers.PerThread)
	assert.InDelta(t, 4*(90-60), limited.Registers.SpillBytes, 4*4)
	assert.Contains(t, limited.Advice, "spill")
	assert.Equal(t, elements[uint32](free, "out"), elements[uint32](limited, "out"))

	known := kernelText{body: manyLive(90)}.result(t, "registers=96", "stack=8")
	assert.Equal(t, workloads.Registers{PerThread: 96, SpillBytes: 8}, *known.Registers)
	assert.GreaterOrEqual(t, known.Local.Load.Requests, int64(2*10))
}

func TestEachInstructionIsChargedToTheUsersOwnFile(t *testing.T) {
	// inlined gives an entry in the first file, with a store that lies some calls deep, through each of the others.
	// A file whose name has "large" in it also gets a dozen lines of its own.
	inlined := func(files ...string) (k kernelText) {
		for i, file := range files {
			k.module += fmt.Sprintf(`.file %d "%s" `, i+1, file)
			at := ""
			if i > 0 {
				at = fmt.Sprintf(", function_name f, inlined_at %d 7 1", i)
			}
			for line := 20; line < 32 && strings.Contains(file, "large"); line++ {
				k.body += fmt.Sprintf("\n.loc %d %d 1%s\n add.u32 %%r1, %%r1, %%t;", i+1, line, at)
			}
			k.body += fmt.Sprintf("\n.loc %d 7 1%s\n", i+1, at)
		}
		k.body += "st.global.b32 [%out], %r1;"
		return k
	}
	const wrapper, body, loop = "/lib/device_kernel.h", "/lib/gemm/kernel/large.hpp", "/lib/gemm/collective/large.hpp"
	for want, c := range map[string]struct {
		files []string
		sets  []string
	}{
		"kernel.cu":        {files: []string{"kernel.cu", "helper.cu", "/lib/large.h"}},
		"own.cu":           {files: []string{"/lib/large.cuh", "own.cu", "/lib/ops.cuh"}},
		"/own/large.cuh":   {files: []string{"/own/large.cuh", "/lib/large.h"}},
		loop:               {files: []string{wrapper, body, loop, "/lib/pipeline/large.hpp"}},
		body:               {files: []string{wrapper, body, "/lib/gemm/kernel/small.hpp"}},
		"/own/functor.cuh": {files: []string{wrapper, "/own/functor.cuh", "/own/third/lib/large.h"}},
		"/lib/arch/ops.h":  {files: []string{"kernel.cu", "/lib/arch/ops.h", "/lib/asm.h"}, sets: []string{"source=[arch/*.h]"}},
	} {
		var got []string
		for _, s := range inlined(c.files...).result(t, c.sets...).Sites {
			if s.Global.Store.Requests > 0 {
				got = append(got, s.File)
			}
		}
		assert.Equal(t, []string{want}, got)
	}
	_, err := inlined("kernel.cu").run(t, "source=[other.cu]")
	assert.ErrorContains(t, err, "no line that ran lies in a file that matches other.cu")
}
