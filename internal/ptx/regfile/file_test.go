package regfile

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/smem"
)

func TestAPartialWriteKeepsTheOtherLiveLanes(t *testing.T) {
	f := newFile(1)
	f.SetAffine(0, smem.AllLanes, 100, 2)
	f.SetAffine(0, 0b110, 7, 0)
	v := f.Get(0)
	assert.Equal(t, []uint64{100, 7, 7, 106}, []uint64{v.At(0), v.At(1), v.At(2), v.At(3)})
	assert.Equal(t, Lanes(0b110), f.Alike(smem.AllLanes&^1, []ir.Reg{0}))
	assert.Equal(t, Lanes(0b110), v.Truth())

	f.SetEach(0, smem.AllLanes, func(l int) uint64 { return 5 + 3*uint64(l) })
	assert.Equal(t, Value{Base: 5, Stride: 3}, *v, "lanes that are affine are held that way")
	assert.Equal(t, Lanes(0x55555555), v.Truth())
	f.Reset()
	assert.Zero(t, *v)
}

func TestUnpackAndPackAgreeWithTheBytes(t *testing.T) {
	data := make([]byte, 16*warpSize)
	for i := range data {
		data[i] = byte(i*i/3 + i)
	}
	for _, active := range []Lanes{smem.AllLanes, 0x80000005} {
		for _, bytes := range []int{1, 2, 4, 8} {
			for n := 1; n <= 4 && n*bytes <= 16; n *= 2 {
				f, regs, e := newFile(4), []ir.Reg{2, 0, 3, 1}[:n], ir.Element{Bytes: bytes}
				f.Unpack(regs, e, active, data)
				packed := make([]byte, len(data))
				f.Pack(packed, regs, e, active)
				for l := range active.All() {
					for i, r := range regs {
						var word [8]byte
						from := (l*n + i) * bytes
						copy(word[:bytes], data[from:])
						require.Equal(t, binary.LittleEndian.Uint64(word[:]), f.Get(r).At(l))
						require.Equal(t, word[:bytes], packed[from:from+bytes])
					}
				}
			}
		}
	}
}
