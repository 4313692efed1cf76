package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Comparison says what a reader finds in memory that a writer filled.
type Comparison struct {
	Reader string `json:"reader"`
	Equal  bool   `json:"equal"`
	// Misread counts the coordinates at which the offsets differ, and Unwritten those of them that the writer never wrote.
	Misread   int64 `json:"misread"`
	Unwritten int64 `json:"unwritten"`
	// Chunks are the writer's 16-byte chunks, if the element size is known.
	Chunks        int64     `json:"chunks,omitempty"`
	MisreadChunks int64     `json:"misread_chunks,omitempty"`
	First         *Mismatch `json:"first,omitempty"`
	Fix           string    `json:"fix,omitempty"`
	Notes         []string  `json:"notes,omitempty"`
}

// Mismatch is a coordinate at which two mappings differ.
type Mismatch struct {
	Index      int64   `json:"index"`
	Coordinate []int64 `json:"coordinate"`
	Written    int64   `json:"written"`
	Read       int64   `json:"read"`
	// Finds is the coordinate of the element that the reader gets, or nil for unwritten memory.
	Finds []int64 `json:"finds"`
}

// Compare goes through two mappings of one size in 1-D order.
func Compare(writer, reader *Mapping) (*Comparison, error) {
	if err := cmp.Or(writer.validate(), reader.validate()); err != nil {
		return nil, err
	}
	if err := checkComparable(writer, reader); err != nil {
		return nil, err
	}
	written, read := writer.offsets(), reader.offsets()
	sorted := slices.Sorted(slices.Values(written))
	c := &Comparison{Reader: reader.String()}
	if reader.unitAssumed && !writer.unitAssumed && reader.Swizzle.Bits > 0 && reader.ElementBits != 8 {
		c.Notes = append(c.Notes, "the reader's swizzle is taken to act on element offsets; if it acts on addresses, give --unit bytes")
	}
	if !slices.Equal(writer.shape(), reader.shape()) {
		c.Notes = append(c.Notes, "the shapes differ, so elements are paired by their 1-D index, leftmost mode fastest")
	}
	bits := int64(cmp.Or(writer.ElementBits, reader.ElementBits))
	perChunk, misread := max(1, 128/max(bits, 1)), map[int64]bool{}
	for i, offset := range written {
		chunk := offset &^ (perChunk - 1)
		misread[chunk] = misread[chunk] || offset != read[i]
		if offset == read[i] {
			continue
		}
		c.Misread++
		_, found := slices.BinarySearch(sorted, read[i])
		if !found {
			c.Unwritten++
		}
		if c.First == nil {
			c.First = &Mismatch{Index: int64(i), Coordinate: writer.coordinate(int64(i)), Written: offset, Read: read[i]}
			if found {
				c.First.Finds = writer.coordinate(int64(slices.Index(written, read[i])))
			}
		}
	}
	if bits > 0 {
		c.Chunks = int64(len(misread))
		for _, wrong := range misread {
			if wrong {
				c.MisreadChunks++
			}
		}
	}
	c.Equal = c.First == nil
	if !c.Equal {
		c.Fix = fix(*writer, reader, bits)
	}
	return c, nil
}

func checkComparable(a, b *Mapping) error {
	switch {
	case a.axes != nil || b.axes != nil:
		return errors.New("layouts with coordinate strides have no offsets to compare")
	case a.Layout.Size() != b.Layout.Size():
		return fmt.Errorf("the layouts have shapes %s and %s, of different sizes; cut the larger with composition(LAYOUT, SHAPE)", tupleString(a.shape()), tupleString(b.shape()))
	case a.Layout.Size() > MaxListed:
		return fmt.Errorf("the layouts have %d elements; the limit for a comparison is %d", a.Layout.Size(), MaxListed)
	case a.ElementBits != b.ElementBits && a.ElementBits != 0 && b.ElementBits != 0:
		return fmt.Errorf("the layouts have elements of %d and %d bits", a.ElementBits, b.ElementBits)
	}
	return nil
}

func fix(writer Mapping, reader *Mapping, bits int64) string {
	w, r := Coalesce(writer.Layout), Coalesce(reader.Layout)
	writer.ElementBits = int(bits)
	switch onBytes, known := writer.onBytes(); {
	case w.String() != r.String() || writer.Offset != reader.Offset:
	case writer.onElements() == reader.onElements():
		return "the swizzles agree, but act on addresses at different places in their period; align both buffers to it"
	case writer.Swizzle.Bits == 0:
		return "the reader needs no swizzle"
	case known:
		return fmt.Sprintf("the reader needs %v on bytes, which is %v on elements", onBytes, writer.onElements())
	default:
		return fmt.Sprintf("the reader needs %v on elements", writer.Swizzle)
	}
	advice := "the reader needs " + writer.String()
	if row := writer.Layout.rowElements(); writer.Layout.Cosize() == writer.Layout.Size() && reader.Layout.Rank() == 2 && reader.Layout.rowElements() == row {
		if pitch := max(reader.Layout.Offset(1, 0), reader.Layout.Offset(0, 1)); pitch > row {
			advice += fmt.Sprintf(". It expects rows padded from %d to %d elements, but they are dense, as TMA writes them: use a swizzle in place of the padding", row, pitch)
			if pitch*bits%128 == 0 && pitch <= 256 {
				advice += fmt.Sprintf(", or a box %d wide", pitch)
			}
		}
	}
	return advice
}
