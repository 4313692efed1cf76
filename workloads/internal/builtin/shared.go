package builtin

import (
	"cmp"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/spec"
)

const (
	barrierBytes = 8
	// TMA needs its shared address aligned to tileAlignBytes, and the widest swizzle repeats after swizzleAlignBytes.
	tileAlignBytes    = 128
	swizzleAlignBytes = 1024
)

// sharedMemory is the arrangement of a CTA's shared memory, in bytes. The stages come first.
type sharedMemory struct {
	pitch, stageBytes int64
	// The addresses of what follows the stages, in order. A part that the kernel lacks takes no room.
	transposed, full, empty, end int64
}

func (p *Plan) arrangeShared(stages int) sharedMemory {
	var m sharedMemory
	if p.Spec.Method != spec.Direct {
		m.pitch = (p.box[p.inner] + p.pad) * p.elementBytes
		align := int64(tileAlignBytes)
		if p.swizzle != smem.SwizzleNone {
			m.pitch, align = intmath.RoundUp(m.pitch, int64(p.swizzle.SpanBytes())), swizzleAlignBytes
		}
		m.stageBytes = intmath.RoundUp(cappedProduct(p.box[:p.inner]...)*m.pitch, align)
	}
	m.transposed = sm90.SharedBase + cappedProduct(int64(stages), m.stageBytes)
	m.full = m.transposed
	if p.Spec.Kind == spec.Transpose && p.byTMAUnit() {
		m.full += intmath.RoundUp(p.bytesOf(p.tile), tileAlignBytes)
	}
	m.empty = m.full
	if p.byTMAUnit() {
		m.empty += int64(stages) * barrierBytes
	}
	m.end = m.empty
	if p.isRing() {
		m.end += int64(stages) * barrierBytes
	}
	return m
}

func (m sharedMemory) bytes() int64 { return m.end - sm90.SharedBase }

func (m sharedMemory) stage(i int) uint32 { return uint32(sm90.SharedBase + int64(i)*m.stageBytes) }

func (m sharedMemory) fullBarrier(i int) uint32 { return uint32(m.full) + uint32(i)*barrierBytes }

func (m sharedMemory) emptyBarrier(i int) uint32 { return uint32(m.empty) + uint32(i)*barrierBytes }

func (m sharedMemory) variables() []sm90.Variable {
	var variables []sm90.Variable
	add := func(name string, start, end, elementBytes int64) {
		if end > start {
			variables = append(variables, sm90.Variable{Name: name, Address: uint32(start), Bytes: int(end - start), ElementBytes: int(elementBytes)})
		}
	}
	add("stage", sm90.SharedBase, m.transposed, m.stageBytes)
	add("transposed", m.transposed, m.full, 0)
	add("full", m.full, m.empty, barrierBytes)
	add("empty", m.empty, m.end, barrierBytes)
	return variables
}

// planPipeline settles the stages and the CTAs per SM.
func (p *Plan) planPipeline() error {
	s := p.Spec
	if s.CTAsPerSM == nil && p.isRing() {
		s.CTAsPerSM = new(1)
	}
	if s.Stages == 0 {
		s.Stages = p.defaultStages()
	}
	p.shared = p.arrangeShared(s.Stages)
	if p.shared.bytes() > sm90.MaxSharedBytes {
		if most := p.stagesThatFit(s.Stages, 1); most > 0 {
			return s.Errorf("stages", "%d stages of %d bytes need %d bytes of shared memory, and a CTA has %d; use stages: %d, or a smaller tile",
				s.Stages, p.shared.stageBytes, p.shared.bytes(), sm90.MaxSharedBytes, most)
		}
		return s.Errorf("tile", "tile %v needs %d bytes of shared memory for a single stage, and a CTA has %d; use a smaller tile",
			s.Tile, p.arrangeShared(1).bytes(), sm90.MaxSharedBytes)
	}
	fit := p.occupancy(p.shared)
	switch {
	case s.CTAsPerSM == nil && s.Stages > 1:
		s.CTAsPerSM = new(fit.CTAsPerSM)
	case s.CTAsPerSM == nil:
		s.CTAsPerSM = new(0)
	case *s.CTAsPerSM > fit.CTAsPerSM:
		return s.Errorf("ctas_per_sm", "an SM holds at most %d of these CTAs (limited by %s), not %d; use ctas_per_sm: %[1]d, or fewer threads, fewer stages or a smaller tile",
			fit.CTAsPerSM, fit.LimitedBy, *s.CTAsPerSM)
	}
	return nil
}

func (p *Plan) defaultStages() int {
	const ringBytes = 32 << 10
	s := p.Spec
	ctas := *cmp.Or(s.CTAsPerSM, new(0))
	want := 2
	switch {
	case ctas == 0 || s.Method == spec.LdSt || s.Method == spec.Direct:
		return 1
	case p.isRing():
		want = int(min(max(ringBytes/p.bytesOf(p.box), 4), 16))
	}
	return max(1, p.stagesThatFit(want, ctas))
}

// stagesThatFit is the most stages, up to limit, that leave room for that many CTAs on an SM.
func (p *Plan) stagesThatFit(limit, ctas int) int {
	for ; limit > 0; limit-- {
		if m := p.arrangeShared(limit); m.bytes() <= sm90.MaxSharedBytes && p.occupancy(m).CTAsPerSM >= ctas {
			break
		}
	}
	return limit
}

func (p *Plan) occupancy(m sharedMemory) sm90.Occupancy {
	l := sm90.Launch{Block: sm90.Dim3{p.Spec.Threads}, SharedBytes: int(m.bytes())}
	return l.Occupancy()
}
