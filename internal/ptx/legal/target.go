package legal

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// Target is an architecture, as 80 is sm_80. Each has all the instructions of those below it.
type Target int

// SM90a is sm_90 with the instructions that only Hopper has.
const SM90a Target = 91

// TargetOf gives the architecture among the names of a .target directive, which may have options too.
func TargetOf(names []string) (t Target) {
	for _, name := range names {
		_, digits, _ := strings.Cut(strings.TrimRight(name, "af"), "_")
		n, _ := strconv.Atoi(digits)
		if n == 90 && strings.HasSuffix(name, "a") {
			n = int(SM90a)
		}
		t = max(t, Target(n))
	}
	return t
}

// String gives the target's name in PTX.
func (t Target) String() string {
	if t == SM90a {
		return "sm_90a"
	}
	return fmt.Sprint("sm_", int(t))
}

// oldestTarget gives the first target that has an instruction, from the ISA's "Target ISA Notes". It starts at sm_70.
func oldestTarget(in *syntax.Instruction) Target {
	m := modifiers(in.Modifiers)
	oldest := max(opcodeTarget(in.Opcode, m, len(in.Operands)), modifierTarget(m))
	for _, o := range in.Operands {
		if o.Kind == syntax.Special && (strings.Contains(o.Name, "cluster") || o.Name == "aggr_smem_size") {
			oldest = max(oldest, 90)
		}
	}
	return oldest
}

// modifierTarget covers the modifiers that need the same target in every instruction.
func modifierTarget(m modifiers) Target {
	switch {
	case m.has("cluster shared::cluster bulk tensormap tensormap::generic expect_tx complete_tx try_wait oob s16x2 u16x2"):
		return 90
	case m.has("e4m3 e5m2 e4m3x2 e5m2x2"):
		return 89
	case m.has("xorsign"):
		return 86
	case m.has("bf16 bf16x2 tf32 relu NaN L2::256B L2::cache_hint"):
		return 80
	case m.has("L2::64B L2::128B"):
		return 75
	case m.has("b128" + ordering + l1Priorities):
		return 70
	}
	return 0
}

func opcodeTarget(opcode string, m modifiers, operands int) Target {
	when := func(condition bool, t Target) Target {
		if condition {
			return t
		}
		return 0
	}
	bf16, f16 := m.has("bf16 bf16x2"), m.has("f16 f16x2")
	switch opcode {
	case "wgmma", "setmaxnreg":
		return SM90a
	case "tensormap":
		return when(m.has("replace"), SM90a)
	case "elect", "mapa", "getctarank", "griddepcontrol", "stmatrix":
		return 90
	case "cp", "redux", "createpolicy", "discard", "applypriority":
		return 80
	case "ldmatrix", "movmatrix":
		return 75
	case "match", "nanosleep", "bmsk", "szext":
		return 70
	case "fence":
		return max(70, when(m.has("async async::generic"), 90))
	case "mbarrier":
		counted := m.has("arrive arrive_drop") && !m.has("noComplete") && operands == 3
		return max(80, when(counted || m.has("relaxed"), 90))
	case "st", "atom", "red":
		return when(m.has("async") || opcode != "st" && (bf16 || m.has("b128"+vectors)), 90)
	case "add", "sub", "mul", "set", "setp":
		return when(bf16, 90)
	case "tanh", "ex2":
		return max(when(f16 || opcode == "tanh", 75), when(bf16, 90))
	case "min", "max":
		return max(when(f16, 80), when(m.has("relu"), 90))
	case "cvt":
		return max(when(m.has("pack"), 72), when(m.has("f16x2"), 80), when(bf16 && !m.has("f32") || m.has("tf32") && !m.has("rna"), 90))
	case "mma":
		return max(75, when(m.has("f64 m16n8k16 m16n8k32"), 80), when(m.has("f64") && !m.has("m8n8k4"), 90))
	case "wmma":
		return max(70, when(m.has("s8 u8 s32"), 72), when(m.has("f64 m16n16k8"), 80))
	}
	return 0
}
