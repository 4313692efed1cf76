package cexpr

import (
	"regexp"
	"slices"
	"strings"
)

// This file has what an index in Mojo needs beyond C. The names are those of std/gpu/primitives/id.mojo in
// modular/modular. They are taken as Int, which has 64 bits.

// isMojo reports whether some texts use Mojo's names for indices, and none of CUDA's own.
func isMojo(texts ...string) bool {
	text := strings.Join(texts, "\n")
	names := regexp.MustCompile(`\b(?:(?:thread_idx|block_idx|block_dim|grid_dim|global_idx)(?:_u?int)?\.[xyz]\b|(?:lane|warp)_id(?:_u?int)?\(\))`)
	return names.MatchString(text) && !regexp.MustCompile(`\b(?:threadIdx|__global__|__device__)\b`).MatchString(text)
}

func mojoInt() ctype { return integerType([]string{"long"}) }

// mojoTypes are the conversions, and the words that declare a variable.
func mojoTypes() map[string]ctype {
	unsignedLong := integerType([]string{"unsigned", "long"})
	return map[string]ctype{
		"Int": mojoInt(), "Int64": mojoInt(), "UInt": unsignedLong, "UInt64": unsignedLong, "Int32": intType(), "UInt32": uintType(),
		"var": {}, "alias": {constant: true}, "comptime": {constant: true},
	}
}

// mojoIndex reads the rest of an index such as thread_idx.x or lane_id(), whose name is t. It gives nil if t starts none.
func (p *parser) mojoIndex(t token) *node {
	name := strings.TrimSuffix(strings.TrimSuffix(t.word, "_uint"), "_int")
	isCall := isOneOf(name, "lane_id warp_id") && p.ahead(0) == "(" && p.ahead(1) == ")"
	hasAxis := p.ahead(0) == "." && isOneOf(p.ahead(1), "x y z")
	vector := slices.Index([]string{"thread_idx", "block_idx", "block_dim", "grid_dim", "global_idx"}, name)
	if hasAxis && isOneOf(name, "cluster_idx cluster_dim block_id_in_cluster") {
		t.fail("%s is not known, since this launch has no clusters; write it in terms of block_idx", name)
	}
	if !isCall && (!hasAxis || vector < 0) {
		return nil
	}
	p.next()
	axis := strings.Index("xyz", p.next().word)
	builtIn := func(slot int) *node {
		v := p.node(t.span, variable, p.names[slot])
		v.slot = slot
		return p.cast(t.span, mojoInt(), v)
	}
	var n *node
	switch name {
	case "lane_id":
		n = builtIn(slotLane)
	case "warp_id": // Mojo looks only at x, so in a block of several rows this is not the warp's number.
		n = p.node(t.span, binary, "/", builtIn(slotThread), p.integer(warpSize))
	case "global_idx":
		first := p.node(t.span, binary, "*", builtIn(slotBlock+axis), builtIn(slotBlockDim+axis))
		n = p.node(t.span, binary, "+", first, builtIn(slotThread+axis))
	default:
		n = builtIn([]int{slotThread, slotBlock, slotBlockDim, slotGridDim}[vector] + axis)
	}
	if strings.HasSuffix(t.word, "_uint") {
		return p.cast(t.span, mojoTypes()["UInt"], n)
	}
	return n
}

// Mojo's // and % round down, as Python's do. These are their ops.
const (
	floorDivide = "//"
	floorModulo = "mod"
)

func floorQuotient(x, y int64) int64 { return x/y - truth(x%y != 0 && x < 0 != (y < 0)) }
