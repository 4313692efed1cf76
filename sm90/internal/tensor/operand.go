package tensor

import (
	"encoding/binary"
	"math"
	"slices"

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

// Operand is a matrix of some rows by K, decoded. Rows are interleaved in the pairs that one lane needs together:
// r and r+8 of A, and 2n and 2n+1 of B.
type Operand struct {
	side  Side
	k     int
	pairs [][2]float64
}

func (o *Operand) reset(side Side, rows, k int) {
	n := max(rows/2, coreRows) * k
	o.side, o.k, o.pairs = side, k, slices.Grow(o.pairs[:0], n)[:n]
}

// row gives the pairs that hold a row, and which half of them it is.
func (o *Operand) row(r int) (pairs [][2]float64, half int) {
	pair, half := r>>1, r&1
	if o.side == A {
		pair, half = r>>4<<3|r&7, r>>3&1
	}
	return o.pairs[pair*o.k:][:o.k], half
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
	for i, address := range chunks {
		chunk := (*[ChunkBytes]byte)(memory[address:])
		firstRow, firstK, within := i/(2*coreRows)*coreRows, i/coreRows%2*perChunk, i%coreRows
		if mnMajor {
			for r := range coreRows {
				pairs, half := o.row(firstRow + r)
				pairs[firstK+within][half&1] = float64(table[binary.LittleEndian.Uint16(chunk[2*r:])])
			}
			continue
		}
		pairs, half := o.row(firstRow + within)
		for j := range perChunk {
			switch to := &pairs[firstK+j][half&1]; size {
			case 1:
				*to = float64(table[chunk[j]])
			case 2:
				*to = float64(table[binary.LittleEndian.Uint16(chunk[2*j:])])
			default:
				*to = tf32(binary.LittleEndian.Uint32(chunk[4*j:]))
			}
		}
	}
}

// FromRegisters decodes a warp's fragment of an operand with 8 or 16 rows. Each register holds a piece of 8 rows:
// a quad of lanes has one row of it. The pieces go down the rows first, and then along K.
func (d *Decoder) FromRegisters(o *Operand, side Side, t dtype.Type, rows int, fragment []*Register) {
	table, bits, down := d.table(t), 8*t.Size(), rows/coreRows
	perLane := max(32/bits, 1)
	o.reset(side, rows, len(fragment)/down*4*perLane)
	for i, register := range fragment {
		firstRow, firstK := i%down*coreRows, i/down*4*perLane
		for lane, word := range register {
			pairs, half := o.row(firstRow + lane/4)
			for j := range perLane {
				switch to := &pairs[firstK+lane%4*perLane+j][half&1]; t {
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
