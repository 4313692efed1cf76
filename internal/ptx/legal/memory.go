package legal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The kinds of modifier that accesses have.
const (
	sharedSpaces  = " shared shared::cta shared::cluster "
	privateSpaces = " local const param param::entry param::func "
	notGlobal     = sharedSpaces + privateSpaces

	ordering  = " relaxed acquire release acq_rel "
	semantics = " weak volatile sc " + ordering
	scopes    = " cta cluster gpu sys "

	cacheOperators = " ca cg cs lu cv wb wt "
	l1Priorities   = " L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
	// These are for the accesses of 32 bytes that Blackwell has.
	l2Priorities  = " L2::evict_normal L2::evict_first L2::evict_last "
	prefetchSizes = " L2::64B L2::128B L2::256B "
	cacheHint     = " L2::cache_hint "

	vectors     = " v2 v4 v8 "
	halfTypes   = " f16 f16x2 bf16 bf16x2 "
	memoryTypes = " b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64 "
)

// checkAccess checks ld, ldu and st.
func checkAccess(opcode string, m modifiers) error {
	foreign := "acq_rel sc gl pred" + halfTypes + l2Priorities
	switch opcode {
	case "ld":
		foreign += "release wb wt"
	case "st":
		foreign += "acquire ca lu cv nc const" + prefetchSizes
	case "ldu":
		foreign += "nc mmio v8" + notGlobal + semantics + scopes + cacheOperators + l1Priorities + prefetchSizes + cacheHint
	}
	return cmp.Or(
		m.lacks(opcode, foreign),
		m.exclusive(semantics), m.exclusive(cacheOperators+l1Priorities), m.exclusive(prefetchSizes), m.exclusive(cacheHint), m.exclusive("nc"),
		m.needs(ordering, scopes), m.needs(scopes, "relaxed acquire release"),
		m.apart("volatile"+ordering, privateSpaces+cacheOperators),
		m.apart("volatile", l1Priorities+cacheHint),
		m.needs("mmio", "relaxed"), m.needs("mmio", "sys"),
		m.apart("mmio", notGlobal+vectors+l1Priorities+prefetchSizes+cacheHint),
		m.needs("nc", "global"), m.apart("nc", "lu cv"+semantics),
		m.apart(l1Priorities+prefetchSizes+cacheHint, notGlobal),
	)
}

// checkAtomic checks atom and red.
func checkAtomic(opcode string, m modifiers) error {
	foreign := "weak volatile sc gl mmio nc" + privateSpaces + cacheOperators + l1Priorities + l2Priorities + prefetchSizes
	if opcode == "red" {
		foreign += "acquire acq_rel exch cas"
	}
	if err := cmp.Or(
		m.lacks(opcode, foreign), m.exclusive(semantics), m.apart(vectors+cacheHint, sharedSpaces), m.apart("cas", cacheHint),
	); err != nil {
		return err
	}
	operation, vector, t := m.one("add min max inc dec and or xor exch cas"), m.one(vectors), m.one("pred"+memoryTypes+halfTypes)
	if operation == "" || t == "" {
		return nil
	}
	switch types := strings.Fields(atomicTypes(operation, vector)); {
	case len(types) == 0:
		return fmt.Errorf(".%s does not go with .%s", operation, vector)
	case !slices.Contains(types, t):
		return fmt.Errorf("%s takes only .%s", strings.TrimSuffix(opcode+"."+operation+"."+vector, "."), strings.Join(types, ", ."))
	}
	return cmp.Or(m.needs(halfTypes, "noftz"), m.needs("noftz", halfTypes))
}

// atomicTypes gives the types of an atomic operation, on a scalar or on a vector.
func atomicTypes(operation, vector string) string {
	switch {
	case vector != "" && operation != "add" && operation != "min" && operation != "max":
		return ""
	case vector == "v8":
		return "f16 bf16"
	case vector != "" && operation == "add":
		return "f32" + halfTypes
	case vector != "":
		return halfTypes
	}
	switch operation {
	case "add":
		return "u32 s32 u64 f32 f64" + halfTypes
	case "min", "max":
		return "u32 s32 u64 s64"
	case "inc", "dec":
		return "u32"
	case "exch":
		return "b32 b64 b128"
	case "cas":
		return "b16 b32 b64 b128"
	}
	return "b32 b64"
}
