package cubin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The images here are assembled byte by byte. The tests of exec read nvcc's own, and compare with cuobjdump.

var le = binary.LittleEndian

// fatbinPart has the flags that nvcc gives sm_90a if the target ends in a, and is packed by lz4, by zstd or not at all.
func fatbinPart(t *testing.T, target, packing string, plain []byte) []byte {
	header, packed, flags := make([]byte, 80), plain, uint64(0x11)
	switch packing {
	case "lz4":
		packed = make([]byte, lz4.CompressBlockBound(len(plain)))
		n, err := lz4.CompressBlock(plain, packed, nil)
		require.NoError(t, err)
		packed, flags = packed[:n], flags|0x2000
	case "zstd":
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
		require.NoError(t, err)
		packed, flags = encoder.EncodeAll(plain, nil), flags|0x8000
	}
	kind, number, _ := strings.Cut(target, "_")
	if strings.HasSuffix(number, "a") {
		flags |= 0x100000
	}
	padded := slices.Concat(packed, make([]byte, 8-len(packed)%8))
	le.PutUint16(header, map[string]uint16{"compute": 1, "sm": 2}[kind])
	le.PutUint32(header[4:], uint32(len(header)))
	le.PutUint64(header[8:], uint64(len(padded)))
	le.PutUint32(header[16:], uint32(len(packed)))
	le.PutUint32(header[28:], map[string]uint32{"80": 80, "90": 90, "90a": 90, "100": 100}[number])
	le.PutUint64(header[40:], flags)
	le.PutUint64(header[56:], uint64(len(plain)))
	return append(header, padded...)
}

func fatbin(parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(le.AppendUint64([]byte{0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0}, uint64(len(body))), body...)
}

func TestUnpackChoosesWhatHopperWould(t *testing.T) {
	for _, c := range []struct{ targets, ptx, cubin string }{
		{"sm_90a compute_90a", "compute_90a", "sm_90a"},
		{"compute_90a compute_90 sm_90 sm_90a", "compute_90a", "sm_90a"},
		{"compute_90 compute_90a compute_80", "compute_90a", ""},
		{"sm_80 compute_80 compute_100 sm_100", "compute_80", ""},
		{"sm_90 compute_100", "", "sm_90"},
		{"", "", ""},
	} {
		for _, packing := range []string{"", "lz4", "zstd"} {
			var parts [][]byte
			for target := range strings.FieldsSeq(c.targets) {
				parts = append(parts, fatbinPart(t, target, packing, bytes.Repeat([]byte(target), 20)))
			}
			code, err := Unpack(fatbin(parts...))
			require.NoError(t, err)
			assert.Equal(t, strings.Repeat(c.ptx, 20), string(code.PTX))
			assert.Equal(t, strings.Repeat(c.cubin, 20), strings.TrimRight(string(code.Cubin), "\x00"))
			assert.Equal(t, c.targets, strings.Join(code.Targets, " "))
		}
	}
}

// cubin has the functions first and second, and these records as its .nv.info.
func cubin(records ...[]byte) []byte {
	const names = "\x00.nv.info\x00first\x00second\x00"
	encode := func(values ...any) (data []byte) {
		for _, value := range values {
			data, _ = binary.Append(data, le, value)
		}
		return data
	}
	const headerBytes, sectionBytes = 64, 64
	sections, body := []elf.Section64{{}}, []byte{}
	add := func(s elf.Section64, data []byte) {
		s.Off, s.Size = uint64(headerBytes+len(body)), uint64(len(data))
		sections, body = append(sections, s), append(body, data...)
	}
	add(elf.Section64{Type: uint32(elf.SHT_STRTAB)}, []byte(names))
	add(elf.Section64{Type: uint32(elf.SHT_SYMTAB), Link: 1}, encode(elf.Sym64{}, elf.Sym64{Name: 10}, elf.Sym64{Name: 16}))
	add(elf.Section64{Type: uint32(elf.SHT_LOPROC), Name: 1}, slices.Concat(records...))
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(elf.EM_CUDA), Version: 129,
		Shoff: uint64(headerBytes + len(body)), Shentsize: sectionBytes, Shnum: uint16(len(sections)), Shstrndx: 1,
	}
	return encode(header, body, sections)
}

func record(attribute byte, symbol, value int32) []byte {
	return le.AppendUint32(le.AppendUint32([]byte{4, attribute, 8, 0}, uint32(symbol)), uint32(value))
}

const registers, frame, stack = 0x2f, 0x11, 0x12

func TestReadGivesRegistersAndStack(t *testing.T) {
	unsized := []byte{3, registers, 0xff, 0xff}
	image := cubin(record(registers, 2, 168), unsized, record(frame, 1, 8), record(stack, 1, 400), record(registers, 1, 24), record(stack, 2, -1))
	assert.True(t, Is(image))
	got, err := Read(image)
	require.NoError(t, err)
	assert.Equal(t, map[string]Resources{"first": {Registers: 24, StackBytes: 400}, "second": {Registers: 168}}, got)
}

func TestDamageIsNamed(t *testing.T) {
	forHost := cubin()
	le.PutUint16(forHost[18:], uint16(elf.EM_X86_64))
	for message, image := range map[string][]byte{
		"is none": []byte("text"), "is no cubin": forHost,
		"names a symbol that it lacks": cubin(record(registers, 3, 24)), "runs past its end": cubin(record(registers, 1, 24)[:10]),
		"-1 registers": cubin(record(registers, 1, -1)),
	} {
		_, err := Read(image)
		assert.ErrorContains(t, err, message)
	}

	whole := fatbin(fatbinPart(t, "compute_90", "zstd", []byte("text")))
	for message, damage := range map[string]struct{ offset, value int }{
		"cut short": {9, 1}, "runs past its end": {16 + 9, 1}, "more than 1024 MiB": {16 + 60, 1}, "does not unpack": {16 + 80, 0},
	} {
		image := bytes.Clone(whole)
		image[damage.offset] = byte(damage.value)
		_, err := Unpack(image)
		assert.ErrorContains(t, err, message)
	}
}

func TestNoDamagePanics(t *testing.T) {
	machine := cubin(record(registers, 1, 24), record(stack, 2, 16))
	packed := fatbin(fatbinPart(t, "compute_90", "lz4", bytes.Repeat([]byte("ret;"), 50)), fatbinPart(t, "sm_90", "zstd", machine))
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		image []byte
		read  func([]byte) error
	}{
		{machine, func(image []byte) error { _, err := Read(image); return err }},
		{packed, func(image []byte) error { _, err := Unpack(image); return err }},
	} {
		for length := range c.image {
			require.Error(t, c.read(c.image[:length:length]), "cut to %d bytes", length)
		}
		for range 3000 {
			image := bytes.Clone(c.image)
			for range 1 + random.IntN(3) {
				image[random.IntN(len(image))] = []byte{0, 1, 0x80, 0xff}[random.IntN(4)]
			}
			require.NotPanics(t, func() { _ = c.read(image) }, "%x", image)
		}
	}
}
