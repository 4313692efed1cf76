package regfile

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/smem"
)

// Warps that share results through memos, and then change some of them, must hold what they hold without memos.
func TestMemosChangeNoValue(t *testing.T) {
	const registers, warps, length = 4, 3, 12
	names := strings.Fields("xor.b64 and.b64 shr.u64 mul.lo.u64 add.u64")
	sharedVectors := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		reg := func() ir.Reg { return ir.Reg(random.IntN(registers)) }
		var code [length]ir.Instr
		var memos [length]Memo
		for pc := range code {
			words := strings.Split(names[random.IntN(len(names))], ".")
			op, form, err := ir.NewArith(words[0], words[1:], 3)
			require.NoError(t, err)
			code[pc] = ir.Instr{Op: op, Form: form, Dst: []ir.Reg{reg()}, Src: []ir.Reg{reg(), reg()}}
		}
		pool := Pool{Constants: []Value{{}}}
		var earlier, wanted []*File
		for i := range 4 * warps {
			got, want := new(pool.NewFile(registers)), newFile(registers)
			got.Live = smem.AllLanes
			both := func(change func(f *File)) { change(got); change(want) }
			for r := range ir.Reg(registers) {
				both(func(f *File) { f.SetAffine(r, f.Live, uint64(i%warps)+uint64(r), uint64(r)%3) })
			}
			for pc := range code {
				in := &code[pc]
				if !got.Recall(in, new(Affine), &memos[pc], i%warps, got.Live) {
					got.Compute(in, new(Affine), got.Live)
				}
				want.Compute(in, new(Affine), want.Live)
				switch a, b, x := reg(), reg(), random.Uint64(); random.IntN(40) {
				case 0:
					both(func(f *File) { f.SetAffine(a, Lanes(x), x, 1) })
				case 1:
					both(func(f *File) { f.Set(a, f.Live, f.Get(b)) })
				case 2:
					both(func(f *File) { f.Edit(a)[x%32]++ })
				case 3:
					both(func(f *File) { *f.Overwrite(a, f.Live) = alu.Vector{x, 1, x} })
				}
			}
			earlier, wanted = append(earlier, got), append(wanted, want)
		}
		for i, got := range earlier {
			for r := range ir.Reg(registers) {
				require.Equal(t, wanted[i].Get(r).Lanes(new(alu.Vector)), got.Get(r).Lanes(new(alu.Vector)), "seed %d", seed)
				if v := got.Get(r); i >= warps && v.Spread() && v.Vector == earlier[i-warps].Get(r).Vector {
					sharedVectors++
				}
			}
		}
	}
	require.Positive(t, sharedVectors)
}
