package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

// PTX does not say how a wmma's fragments lie in registers. ptxas builds it from the instructions of mma.sync, with
// that instruction's fragments side by side, and so does this file. For m8n32k16 it computes the transposed product.

// wmmaShape is the M, N and K of a wmma.
type wmmaShape struct{ m, n, k int }

func (s wmmaShape) transposed() bool { return s.n > s.m }

// wmmaFragment is one matrix of a wmma. It is cut into tiles of eight lines, of which each quad of lanes holds one.
// The lines of A are its rows, those of B its columns, and those of an accumulator its rows unless the product is transposed.
type wmmaFragment struct {
	t                  dtype.Type
	lines, length      int
	linesAreRows, sums bool
	// blockLines is how many lines one mma.sync takes.
	blockLines int
}

// wmmaTile is the first line of a tile, and its first element along that.
type wmmaTile struct{ line, element int }

func (s wmmaShape) fragment(matrix string, t dtype.Type) wmmaFragment {
	long, short := max(s.m, s.n), min(s.m, s.n)
	f := wmmaFragment{t: t, lines: short, length: s.k, linesAreRows: matrix == "a", blockLines: 8}
	if matrix == "c" || matrix == "d" {
		f.length, f.linesAreRows, f.sums = short, !s.transposed(), true
	}
	if f.sums || f.linesAreRows != s.transposed() {
		f.lines, f.blockLines = long, min(long, 16)
	}
	return f
}

// laneElements is how many consecutive elements of its line a lane holds.
func (f wmmaFragment) laneElements() int {
	if f.sums {
		return 2
	}
	return max(4/f.t.Size(), 1)
}

func (f wmmaFragment) registerBytes() int { return max(f.t.Size(), 4) }
func (f wmmaFragment) tileRegisters() int { return f.laneElements() * f.t.Size() / f.registerBytes() }
func (f wmmaFragment) registers() int     { return len(f.tiles()) * f.tileRegisters() }

// operandRegisters is the length of the PTX operand. That of f16 inputs has room for Volta, which held each element several times.
func (f wmmaFragment) operandRegisters() int {
	if f.t == dtype.F16 && !f.sums {
		return 8
	}
	return f.registers()
}

// tiles lists the tiles in the order of their registers.
func (f wmmaFragment) tiles() (list []wmmaTile) {
	for block := 0; block < f.lines; block += f.blockLines {
		for element := 0; element < f.length; element += 4 * f.laneElements() {
			for line := block; line < block+f.blockLines; line += 8 {
				list = append(list, wmmaTile{line, element})
			}
		}
	}
	return list
}

func lowerWmma(s *statement) {
	s.need("sync")
	s.take("aligned")
	var shape wmmaShape
	_, _ = fmt.Sscanf(s.need("m16n16k16", "m32n8k16", "m8n32k16", "m16n16k8", "m8n8k4"), "m%dn%dk%d", &shape.m, &shape.n, &shape.k) // Each of those parses.
	if s.need("load", "store", "mma") == "mma" {
		lowerWmmaProduct(s, shape)
		return
	}
	f := shape.fragment(s.need("a", "b", "c", "d"), needMatrixType(s))
	if !f.fits(shape) {
		s.fail("it has no such shape for %v", f.t)
		return
	}
	lowerWmmaAccess(s, f)
}

func (f wmmaFragment) fits(shape wmmaShape) bool {
	types := map[int][]dtype.Type{16: {dtype.F16, dtype.BF16, dtype.I8, dtype.U8}, 8: {dtype.TF32}, 4: {dtype.F64}}
	if f.sums {
		types = map[int][]dtype.Type{16: {dtype.F16, dtype.F32, dtype.I32}, 8: {dtype.F32}, 4: {dtype.F64}}
	}
	return slices.Contains(types[shape.k], f.t)
}

func lowerWmmaProduct(s *statement, shape wmmaShape) {
	// The layouts matter only to the loads.
	s.need("row", "col")
	s.need("row", "col")
	s.take("rn")
	p := &sm90.Product{M: min(max(shape.m, shape.n), 16), N: 8, K: shape.k, Saturate: s.took("satfinite"), A: dtype.F16, B: dtype.F16}
	p.D = needMatrixType(s)
	if len(s.mods) > 1 {
		p.A, p.B = needMatrixType(s), needMatrixType(s)
	}
	if needMatrixType(s) != p.D {
		s.fail("C and D must have the same type")
	}
	sums, left, right := shape.fragment("d", p.D), shape.fragment("a", p.A), shape.fragment("b", p.B)
	if err := p.Check(); err != nil || !left.fits(shape) {
		s.fail("it has no such shape for %v times %v into %v", p.A, p.B, p.D)
		return
	}
	s.operands(4, 4)
	input := func(i int, f wmmaFragment) []ir.Reg { return fragment(s, i, f.operandRegisters(), f.t)[:f.registers()] }
	a, b, c := input(1, left), input(2, right), input(3, sums)
	if shape.transposed() {
		a, b, p.A, p.B = b, a, p.B, p.A
	}
	// The results wait in temporaries, because D may name the registers of any other operand.
	na, nb, nd := p.Registers()
	var results []ir.Reg
	for rows := range slices.Chunk(a, na) {
		for columns := range slices.Chunk(b, nb) {
			done := len(results)
			results = append(results, s.temporaries(nd, 8*sums.registerBytes())...)
			s.emit(ir.Instr{Op: ir.MMA, Dst: results[done : done+nd : done+nd], Src: slices.Concat(c[done:done+nd], rows, columns), Form: p})
		}
	}
	for i, r := range s.destinations(s.operand(0), len(results), "b32") {
		s.emit(ir.Copy(r, results[i]))
	}
}

// wmmaAccess is a wmma.load or a wmma.store that is being lowered.
type wmmaAccess struct {
	*statement
	wmmaFragment
	space ir.Space
	store bool
	// alongLines is set if a line's elements are consecutive in memory.
	alongLines bool
	// base is the matrix's address, and stride the elements between two of its rows in memory.
	base, stride, lane ir.Reg
}

func lowerWmmaAccess(s *statement, f wmmaFragment) {
	x := wmmaAccess{statement: s, wmmaFragment: f, space: s.takeSpace(), store: slices.Contains(s.in.Modifiers, "store")}
	x.alongLines = (s.need("row", "col") == "row") == f.linesAreRows
	x.base, x.lane = s.fullAddress(bit(!x.store), x.space), special(s, "laneid")
	switch {
	case s.operands(2, 3) == 3:
		x.stride = s.src(2, "u32")
	case x.alongLines:
		x.stride = s.literal(uint64(f.length))
	default:
		x.stride = s.literal(uint64(f.lines))
	}
	// The lanes meet at a wmma, so what one has written before it another may read after it.
	meet := func() { s.emit(ir.Instr{Op: ir.SyncWarp, Src: regs(s.literal(1<<32 - 1))}) }
	if x.store {
		meet()
		x.moveByLanes(fragment(s, 1, f.registers(), f.t))
		meet()
		return
	}
	loaded := s.temporaries(f.registers(), 8*f.registerBytes())
	if x.space == ir.Shared && !f.sums && (f.t.Size() == 2 || f.t.Size() == 1 && x.alongLines) {
		x.loadMatrices(loaded)
	} else {
		if f.sums || x.space == ir.Shared {
			meet()
		}
		x.moveByLanes(loaded)
	}
	for i, r := range s.destinations(s.operand(0), f.operandRegisters(), "b32") {
		s.emit(ir.Copy(r, loaded[i%len(loaded)]))
	}
}

// compute emits an instruction of package alu, and gives its result.
func (x *wmmaAccess) compute(mnemonic string, src ...ir.Reg) ir.Reg {
	words := strings.Split(mnemonic, ".")
	op, form, err := decodeArithmetic(x.kernel, &syntax.Instruction{Opcode: words[0], Modifiers: words[1:]}, mnemonic, len(src)+1)
	if err != nil {
		panic(err)
	}
	r := x.kernel.program.NewRegister(8 * ir.TypeBytes(form.Dsts[0]))
	x.emitAlways(ir.Instr{Op: op, Form: form, Dst: regs(r), Src: src})
	return r
}

func (x *wmmaAccess) number(n int) ir.Reg { return x.literal(uint64(n)) }

// addressOf gives the address of an element, by its row and its column in memory.
func (x *wmmaAccess) addressOf(row, column ir.Reg) ir.Reg {
	return x.compute("mad.wide.u32", x.compute("mad.lo.u32", row, x.stride, column), x.number(x.t.Size()), x.base)
}

// inMemory gives the row and the column at which a tile starts.
func (x *wmmaAccess) inMemory(t wmmaTile) (row, column int) {
	if x.alongLines {
		return t.line, t.element
	}
	return t.element, t.line
}

// loadMatrices loads tiles with ldmatrix, in which each eight lanes give the rows of one.
func (x *wmmaAccess) loadMatrices(to []ir.Reg) {
	tiles := x.tiles()
	count := len(tiles) / max(x.lines/16, 1)
	rowInTile, tileBits := x.compute("and.b32", x.lane, x.number(7)), x.compute("and.b32", x.lane, x.number(8*(count-1)))
	for first := 0; first < len(tiles); first += count {
		// These have a byte for each tile.
		var rows, columns int
		for i, t := range tiles[first : first+count] {
			row, column := x.inMemory(t)
			rows, columns = rows|row<<(8*i), columns|column<<(8*i)
		}
		own := func(table int) ir.Reg { return x.compute("bfe.u32", x.number(table), tileBits, x.number(8)) }
		address := x.addressOf(x.compute("add.u32", own(rows), rowInTile), own(columns))
		form := &ir.Access{Space: ir.Shared, Transpose: !x.alongLines}
		x.emit(ir.Instr{Op: ir.LoadMatrix, Dst: to[first : first+count : first+count], Src: regs(address), Form: form})
	}
}

// moveByLanes loads or stores tiles with plain accesses. Where a lane's elements are not consecutive in memory, it moves
// those of 16 bits in pairs and transposes the tile, and any others one at a time.
func (x *wmmaAccess) moveByLanes(data []ir.Reg) {
	size, elements := x.t.Size(), x.laneElements()
	quad := x.compute("shr.u32", x.lane, x.number(2))
	inLine := x.compute("mul.lo.u32", x.compute("and.b32", x.lane, x.number(3)), x.number(elements))
	laneRow, laneColumn, singly := quad, inLine, !x.alongLines && size != 2
	if singly {
		laneRow, laneColumn = inLine, quad
	}
	rowAddresses := map[int]ir.Reg{}
	move := func(row, column, elementBytes int, data []ir.Reg) {
		if _, known := rowAddresses[row]; !known {
			rowAddresses[row] = x.addressOf(x.compute("add.u32", laneRow, x.number(row)), laneColumn)
		}
		form := &ir.Access{Space: x.space, Offset: uint64(column * size), Element: ir.Element{Bytes: elementBytes}, WidthBytes: elementBytes * len(data)}
		if x.store {
			x.emit(ir.Instr{Op: ir.Store, Src: slices.Concat(regs(rowAddresses[row]), data), Form: form})
		} else {
			x.emit(ir.Instr{Op: ir.Load, Dst: slices.Clone(data), Src: regs(rowAddresses[row]), Form: form})
		}
	}
	transpose := func(to, from ir.Reg) {
		x.emit(ir.Instr{Op: ir.MoveMatrix, Dst: regs(to), Src: regs(from, x.literal(1<<32-1)), Form: &ir.Exchange{}})
	}
	for i, t := range x.tiles() {
		own := data[i*x.tileRegisters():][:x.tileRegisters()]
		row, column := x.inMemory(t)
		switch {
		case x.alongLines:
			move(row, column, x.registerBytes(), own)
		case !singly && x.store:
			pairs := x.temporaries(1, 32)
			transpose(pairs[0], own[0])
			move(row, column, 4, pairs)
		case !singly:
			pairs := x.temporaries(1, 32)
			move(row, column, 4, pairs)
			transpose(own[0], pairs[0])
		default:
			parts := own
			if size == 1 {
				parts = x.temporaries(elements, 8)
			}
			for j := range parts {
				move(row+j, column, size, parts[j:j+1])
			}
			if size == 1 {
				x.emit(ir.Instr{Op: ir.Repack, Dst: regs(own[0]), Src: parts, Form: &ir.Repacking{From: ir.Element{Bytes: 1}, To: ir.Element{Bytes: 4}, Slots: 3}})
			}
		}
	}
}
