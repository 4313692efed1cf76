package tensor

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/sim/dtype"
)

// Register is one register in each lane of a warp. The bits above its type may hold anything.
type Register = [32]uint64

// Side tells the two operands of an MMA apart. The rows of B are the columns of the result.
type Side uint8

// The operands of A × B.
const (
	A Side = iota
	B
)

// Operand is a matrix of some rows by K, decoded. For each 8 rows, it has a column of them for each k.
type Operand struct {
	side    Side
	k       int
	columns []column
}

// column is the elements of 8 rows at one k. Those of B have the even rows first, since a quad of lanes has the results
// of either the even ones or the odd ones in one register.
type column [coreRows]float64

// slots gives the place of each row in a column.
func (o *Operand) slots() *[coreRows]uint8 {
	if o.side == A {
		return &[...]uint8{0, 1, 2, 3, 4, 5, 6, 7}
	}
	return &[...]uint8{0, 4, 1, 5, 2, 6, 3, 7}
}

// reset leaves room for 16 rows at least.
func (o *Operand) reset(side Side, rows, k int) {
	n := max(rows/coreRows, 2) * k
	o.side, o.k, o.columns = side, k, slices.Grow(o.columns[:0], n)[:n]
}

// Decoder turns elements into numbers. The zero value is ready.
type Decoder struct {
	tables [dtype.E5M2 + 1][]float32
}

// table gives every value of a type of one or two bytes.
func (d *Decoder) table(t dtype.Type) []float32 {
	if d.tables[t] == nil && t.Size() <= 2 {
		d.tables[t] = make([]float32, 1<<(8*t.Size()))
		for bits := range d.tables[t] {
			d.tables[t][bits] = float32(t.Float(uint64(bits)))
		}
	}
	return d.tables[t]
}

// tf32 drops the low 13 bits, as the tensor cores do.
func tf32(bits uint32) float64 { return float64(math.Float32frombits(bits &^ (1<<13 - 1))) }

// FromShared decodes an operand from the chunks that its descriptor names.
func (d *Decoder) FromShared(o *Operand, side Side, t dtype.Type, mnMajor bool, memory []byte, chunks []uint32) {
	table, size := d.table(t), t.Size()
	perChunk := ChunkBytes / size
	o.reset(side, len(chunks)/2, 2*perChunk)
	slots := *o.slots()
	// The chunks are far apart, and the host would wait for one after the other.
	for _, address := range chunks {
		hostcache.Fetch(&memory[address])
	}
	for core := range len(chunks) / coreRows {
		columns := o.columns[core*perChunk:][:perChunk]
		for i, address := range chunks[core*coreRows:][:coreRows] {
			chunk, slot := (*[ChunkBytes]byte)(memory[address:]), slots[i]%coreRows
			switch {
			case mnMajor:
				for row, slot := range slots {
					columns[i][slot%coreRows] = float64(table[binary.LittleEndian.Uint16(chunk[2*row:])])
				}
			case size == 1:
				for k, x := range chunk {
					columns[k][slot] = float64(table[x])
				}
			case size == 2:
				decodeHalves((*[ChunkBytes / 2]column)(columns), slot, chunk, (*[1 << 16]float32)(table))
			default:
				for k := range columns {
					columns[k][slot] = tf32(binary.LittleEndian.Uint32(chunk[4*k:]))
				}
			}
		}
	}
}

func decodeHalves(columns *[ChunkBytes / 2]column, slot uint8, chunk *[ChunkBytes]byte, table *[1 << 16]float32) {
	low, high := binary.LittleEndian.Uint64(chunk[:8]), binary.LittleEndian.Uint64(chunk[8:])
	for k := range 4 {
		columns[k][slot%coreRows], columns[4+k][slot%coreRows] = float64(table[uint16(low)]), float64(table[uint16(high)])
		low, high = low>>16, high>>16
	}
}

// FromRegisters decodes a warp's fragment of an operand with 8 or 16 rows. Each register holds a piece of 8 rows:
// a quad of lanes has one row of it. The pieces go down the rows first, and then along K.
func (d *Decoder) FromRegisters(o *Operand, side Side, t dtype.Type, rows int, fragment []*Register) {
	table, bits, down := d.table(t), 8*t.Size(), rows/coreRows
	perLane := max(32/bits, 1)
	o.reset(side, rows, len(fragment)/down*4*perLane)
	slots := *o.slots()
	for i, register := range fragment {
		columns := o.columns[i%down*o.k+i/down*4*perLane:]
		for lane, word := range register {
			for j := range perLane {
				switch to := &columns[lane%4*perLane+j][slots[lane/4]]; t {
				case dtype.F64:
					*to = math.Float64frombits(word)
				case dtype.TF32:
					*to = tf32(uint32(word))
				default:
					*to = float64(table[int(word>>(j*bits))&(len(table)-1)])
				}
			}
		}
	}
}
