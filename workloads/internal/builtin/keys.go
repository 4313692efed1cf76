package builtin

import (
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/spec"
)

func padded(s *spec.Spec) bool { return s.Pad != nil && *s.Pad != 0 }

func swizzled(s *spec.Spec) bool { return s.Swizzle != nil && *s.Swizzle != smem.SwizzleNone }

// defaultMethod picks TMA where it can, and otherwise the simplest method that honours the keys given.
func defaultMethod(s *spec.Spec, in Array) spec.Method {
	needsTMAUnit := s.ExpectTx != nil || s.Multicast != nil && *s.Multicast
	needsThreads := padded(s) || s.ThreadLayout != "" || s.Vector != 0 && s.Kind != spec.Stencil
	switch {
	case needsTMAUnit || !needsThreads && whyNoTensorMap(in) == "":
		return spec.TMA
	case s.Stages > 1 || s.ThreadLayout != "":
		return spec.CpAsync
	case s.Kind == spec.Transpose || padded(s) || swizzled(s):
		return spec.LdSt
	}
	return spec.Direct
}

// checkKeys refuses what the kind and method cannot honour.
func (p *Plan) checkKeys() error {
	s := p.Spec
	m := s.Method
	switch {
	case s.Kind == spec.Transpose && p.rank != 2:
		return s.Errorf("tensor.shape", "a transpose takes a tensor of rank 2, not %d", p.rank)
	case m == spec.Bulk && !p.copies():
		return s.Errorf("method", "a %s by bulk copies is not modelled; use tma, cp.async, ldst or direct", s.Kind)
	case padded(s) && m == spec.TMA:
		return s.Errorf("pad", "TMA cannot pad shared rows; use swizzle instead, or method ldst or cp.async")
	case padded(s) && m == spec.Direct:
		return s.Errorf("pad", "method direct has no shared tile to pad; use pad: 0, or method ldst")
	case swizzled(s) && m == spec.Direct:
		return s.Errorf("swizzle", "method direct has no shared tile to swizzle; use swizzle: none, or method ldst")
	case swizzled(s) && m == spec.Bulk:
		return s.Errorf("swizzle", "a plain bulk copy cannot swizzle; use swizzle: none, or method tma")
	case s.Stages > 1 && (m == spec.Direct || m == spec.LdSt):
		return s.Errorf("stages", "method %s has no asynchronous copies to pipeline; use stages: 1, or method cp.async or tma", m)
	case s.Stages > 1 && s.CTAsPerSM != nil && *s.CTAsPerSM == 0:
		return s.Errorf("stages", "with ctas_per_sm: 0 each CTA has one tile, and so one stage; use stages: 1, or ctas_per_sm: 1 or more")
	case s.ExpectTx != nil && !p.isRing():
		return s.Errorf("expect_tx", "expect_tx applies to a copy or broadcast by tma or bulk; leave it out, or change the method")
	case s.Multicast != nil && *s.Multicast && !p.byTMAUnit():
		return s.Errorf("multicast", "method %s cannot multicast; use multicast: false, or method tma or bulk", m)
	case s.ThreadLayout != "" && (!p.copies() || p.byTMAUnit()):
		return s.Errorf("thread_layout", "thread_layout applies to a copy or broadcast by cp.async, ldst or direct; leave it out, or change the method")
	case s.Vector != 0 && s.Kind == spec.Transpose:
		return s.Errorf("vector", "a transpose moves one element per lane; leave vector out")
	case s.Vector != 0 && p.isRing():
		return s.Errorf("vector", "method %s moves whole tiles, not vectors; leave vector out, or use method cp.async, ldst or direct", m)
	case s.Tile != nil && len(s.Tile) != p.rank:
		return s.Errorf("tile", "tile %v has rank %d, but the tensor has rank %d; give one extent for each axis", s.Tile, len(s.Tile), p.rank)
	}
	if s.Pad != nil {
		p.pad = int64(*s.Pad)
	}
	if s.Swizzle != nil {
		p.swizzle = *s.Swizzle
	}
	for d, n := range s.Tile {
		p.tile[d] = int64(n)
	}
	if cappedProduct(p.tile[:p.rank]...) > maxTileElements {
		return s.Errorf("tile", "tile %v has more than the limit of %d elements; use a smaller one", s.Tile, maxTileElements)
	}
	return nil
}
