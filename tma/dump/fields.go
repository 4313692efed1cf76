package dump

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const maxRank = 5

// reader turns a block's text into numbers, and keeps the first failure.
type reader struct {
	*block
	err error
}

func (r *reader) fail(format string, args ...any) { r.err = cmp.Or(r.err, fmt.Errorf(format, args...)) }

// number reads a negative value as C converts it to 64 unsigned bits.
func (r *reader) number(text string, f field, limit uint64) uint64 {
	digits, base := strings.TrimPrefix(text, "-"), 10
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil || n > limit {
		r.fail("%s has the value %s, which its type cannot hold; two outputs may have run together", r.labels[f], text)
	}
	if text[0] == '-' {
		return -n
	}
	return n
}

// scalar is 0 for a field that is missing.
func (r *reader) scalar(f field, limit uint64) uint64 {
	if !r.has(f) {
		return 0
	}
	return r.number(ungroup(r.values[f], ","+groupMarks), f, limit)
}

// address is 0 for a field that is missing.
func (r *reader) address(f field) uint64 {
	if !r.has(f) {
		return 0
	}
	n, err := ParseAddress(r.values[f])
	if err != nil {
		r.fail("%s: %w; two outputs may have run together", r.labels[f], err)
	}
	return n
}

// entries splits an array into its values, without the pointer that ThunderKittens prints before them. needed is how
// many the rank calls for.
func (r *reader) entries(f field, needed int) []string {
	text := r.values[f]
	if strings.HasPrefix(text, "0x") {
		r.fail("%s is a pointer and not its values, as older versions of TileLang print it; upgrade, or give the values as flags", r.labels[f])
	}
	text = text[max(0, strings.IndexAny(text, "([{")):]
	lengths := []int{needed}
	if strings.HasPrefix(text, "(") {
		lengths = []int{maxRank, needed} // CUTLASS always prints five.
	} else if f == strides && r.library() == "Triton" && !strings.Contains(r.values[dims], ", ") {
		lengths = []int{needed + 1, needed} // The paste has lost its spaces, and some versions print one more.
	}
	entries, err := splitList(text, lengths)
	if err != nil {
		r.fail("%s %s %w", r.labels[f], text, err)
	}
	return entries
}

// array reads n entries of a field, after skipping the first skip. Any later entries are padding or garbage.
func array[T uint64 | uint32 | int32](r *reader, f field, skip, n int, limit uint64) []T {
	entries := r.entries(f, skip+n)
	if len(entries) < skip+n {
		r.fail("%s has %d entries, but the rank calls for %d", r.labels[f], len(entries), skip+n)
		return make([]T, n)
	}
	values := make([]T, n)
	for i := range values {
		values[i] = T(r.number(entries[skip+i], f, limit))
	}
	return values
}

func (b *block) descriptor() (Descriptor, error) {
	r, d := &reader{block: b}, Descriptor{Library: b.library(), Line: b.line}
	if b.has(deepGEMM) {
		return r.deepGEMM(d)
	}
	im2col := b.has(pixels) && b.has(channels) && b.has(lower) && b.has(upper)
	switch {
	case !b.has(dims):
		return d, errors.New("the tensor's extents are missing; paste the dump from its first line")
	case !b.has(box) && !im2col || !b.has(swizzle):
		return d, errors.New("the box or the swizzle is missing; paste the dump to its last line")
	}
	n := r.rank(&d)
	if r.err != nil {
		return d, r.err
	}
	d.Dims = array[uint64](r, dims, 0, n, math.MaxUint64)
	r.strides(&d, n)
	if im2col {
		d.Box = []uint32{uint32(r.scalar(channels, math.MaxUint32)), uint32(r.scalar(pixels, math.MaxUint32))}
		d.Lower, d.Upper = array[int32](r, lower, 0, max(n-2, 0), 1<<31), array[int32](r, upper, 0, max(n-2, 0), 1<<31)
	} else {
		d.Box = array[uint32](r, box, 0, n, math.MaxUint32)
	}
	if b.has(elementStrides) {
		d.ElementStrides = array[uint32](r, elementStrides, 0, n, math.MaxUint32)
	}
	r.scalars(&d)
	d.Result = b.result()
	return d, r.err
}

// rank reads the rank. If the paste starts after that field, it infers the rank from CUTLASS's arrays, which are padded
// with extents of 1.
func (r *reader) rank(d *Descriptor) int {
	if r.has(rank) {
		n := r.scalar(rank, math.MaxUint32)
		extents := r.entries(dims, int(n))
		if n < 1 || n > uint64(len(extents)) {
			r.fail("the rank is %d, but %s has %d entries", n, r.labels[dims], len(extents))
		}
		return int(n)
	}
	extents, boxes := r.entries(dims, maxRank), r.entries(box, maxRank)
	n := len(extents)
	if !r.has(rawStrides) || n == 0 {
		r.fail("the rank is missing, and entries past it are garbage; paste the dump from its first line")
	}
	for n > 1 && n <= len(boxes) && extents[n-1] == "1" && boxes[n-1] == "1" {
		n--
	}
	d.Assumed = append(d.Assumed, fmt.Sprintf("the dump has no rank, so it is taken as %d", n))
	return n
}

func (r *reader) strides(d *Descriptor, n int) {
	raw := r.has(rawStrides) && len(r.entries(rawStrides, n)) >= n
	if raw {
		d.InnerStrideBytes = array[uint64](r, rawStrides, 0, n, math.MaxUint64)[0]
	}
	switch {
	case r.has(strides):
		d.StridesBytes = array[uint64](r, strides, 0, n-1, math.MaxUint64)
	case raw:
		d.StridesBytes = array[uint64](r, rawStrides, 1, n-1, math.MaxUint64)
	case r.has(rawStrides):
		d.StridesBytes = array[uint64](r, rawStrides, 0, n-1, math.MaxUint64)
	case n > 1:
		r.fail("the strides are missing")
	}
}

func (r *reader) scalars(d *Descriptor) {
	enum := func(f field) uint8 { return uint8(r.scalar(f, math.MaxUint8)) }
	d.Type, d.Interleave, d.Swizzle, d.L2Promotion, d.OOBFill = enum(format), enum(interleave), enum(swizzle), enum(l2Promotion), enum(oobFill)
	d.MapAddress, d.Address = r.address(mapAddress), r.address(address)
	d.HostMemory = r.values[memoryType] == "host"
	if !r.has(format) {
		r.typeOfSize(d, d.InnerStrideBytes)
	}
	if !r.has(address) {
		d.noAddress()
	}
	if d.Library == "FlashInfer" || d.Library == "Triton" {
		d.L2Promotion = 2 // Fixed in their sources, as is each other field that they leave out.
	} else if !r.has(elementStrides) || !r.has(interleave) || !r.has(l2Promotion) || !r.has(oobFill) {
		d.Assumed = append(d.Assumed, "the dump lacks some of elementStrides, interleave, l2Promotion and oobFill, which are taken as their defaults")
	}
}

func (d *Descriptor) noAddress() {
	d.Address, d.Assumed = NoAddress, append(d.Assumed, "the dump has no address, so its alignment is not checked")
}

// typeOfSize picks the unsigned type of a size.
func (r *reader) typeOfSize(d *Descriptor, bytes uint64) {
	switch bytes {
	case 1, 2, 4, 8:
		d.Type = uint8(bytes / 2)
		d.Assumed = append(d.Assumed, fmt.Sprintf("the dump gives the element's size but not its type, so it is taken as u%d", 8*bytes))
	default:
		r.fail("the element type is missing, and %d bytes is no element's size", bytes)
	}
}

// deepGEMM reads a line such as "global memory: 7168 4096, shared memory: 128 128, outer stride: 7168, swizzle: 128 (base: 0),
// elem size: 1, pointer: 139887084830720". Its strides count elements and its swizzle bytes.
func (r *reader) deepGEMM(d Descriptor) (Descriptor, error) {
	line := ungroup(r.values[deepGEMM], ","+groupMarks)
	numbers := func(name string) (list []uint64) {
		_, rest, _ := strings.Cut(line, name+":")
		for word := range strings.FieldsSeq(rest[:len(rest)-len(strings.TrimLeft(rest, "-0123456789 "))]) {
			list = append(list, r.number(word, deepGEMM, math.MaxUint64))
		}
		return list
	}
	d.Dims = numbers("global memory")
	extents, outer, span, size := numbers("shared memory"), numbers("outer stride"), numbers("swizzle"), numbers("elem size")
	if n := len(d.Dims); n < 2 || n > maxRank || len(extents) != n || len(outer) != n-1 || len(span) != 1 || len(size) == 0 {
		return d, errors.New("the line is cut short, or mixed with another")
	}
	r.typeOfSize(&d, size[0])
	for _, extent := range extents {
		d.Box = append(d.Box, uint32(extent))
	}
	for _, stride := range outer {
		d.StridesBytes = append(d.StridesBytes, uint64(int32(stride*size[0]))) // DeepGEMM multiplies two ints.
	}
	switch span[0] {
	case 0, 16:
	case 32, 64, 128:
		d.Swizzle = uint8(1 + span[0]/64)
	default:
		r.fail("a swizzle of %d bytes is none of 0, 16, 32, 64 and 128", span[0])
	}
	if base := numbers("base"); len(base) > 0 && base[0] != 0 {
		d.Swizzle = 4 // 128B_ATOM_32B
	}
	if pointer := numbers("pointer"); len(pointer) > 0 {
		d.Address = pointer[0]
	} else {
		d.noAddress()
	}
	d.L2Promotion = 3 // Fixed in its source.
	return d, r.err
}

// result finds the encoder's error, which comes after a dump in CUTLASS's style and before the others.
func (b *block) result() int {
	text, find := b.before, strings.LastIndex
	if b.labels[rawStrides] == "globalStrides" {
		text, find = b.after, strings.Index
	}
	phrase := "TMA descriptor"
	if b.library() == "Triton" {
		phrase = tritonPhrase
	}
	at := find(text, phrase)
	if at < 0 {
		return 0
	}
	message, _, _ := strings.Cut(text[at+len(phrase):], "\n")
	code := 0
	if _, err := fmt.Sscanf(message, " %d", &code); err == nil {
		return code
	}
	for _, known := range []struct {
		code int
		text string // from cuGetErrorString
	}{
		{1, "invalid argument"}, {3, "initialization error"}, {4, "driver shutting down"}, {201, "invalid device context"},
		{700, "illegal memory access"}, {709, "context is destroyed"}, {710, "device-side assert"}, {715, "illegal instruction"},
		{716, "misaligned address"}, {719, "unspecified launch failure"}, {801, "operation not supported"}, {999, "unknown error"},
	} {
		if strings.Contains(message, known.text) {
			return known.code
		}
	}
	return 0
}
