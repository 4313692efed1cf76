package legal

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/ptxastest"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

const headerLines = 4

func module(target string, lines []string) string {
	return fmt.Sprintf(".version 8.8\n.target %s\n.address_size 64\n"+
		".entry k() { .reg .pred %%p; .reg .b16 %%h; .reg .b32 %%r; .reg .b64 %%d, %%a; .reg .b128 %%q;\n%s\n}\n", target, strings.Join(lines, "\n"))
}

// accepted gives those of some instructions that ptxas finds no fault with.
func accepted(t *testing.T, target string, lines []string) []string {
	_, messages := ptxastest.Assemble(t, module(target, lines))
	good := slices.Clone(lines)
	for _, match := range regexp.MustCompile(`line (\d+); error`).FindAllStringSubmatch(messages, -1) {
		line, _ := strconv.Atoi(match[1])
		good[line-1-headerLines] = ""
	}
	return slices.DeleteFunc(good, func(line string) bool { return line == "" })
}

func parse(t *testing.T, lines []string) []syntax.Instruction {
	m, err := syntax.Parse("k.ptx", []byte(module("sm_90a", lines)))
	require.NoError(t, err)
	return m.Functions[0].Body
}

// combined joins one word of each list in every way. A dash stands for no word.
func combined(lists ...string) []string {
	forms := []string{""}
	for _, list := range lists {
		var longer []string
		for _, form := range forms {
			for word := range strings.FieldsSeq(list) {
				longer = append(longer, strings.TrimPrefix(strings.TrimSuffix(form+"."+word, ".-"), "."))
			}
		}
		forms = longer
	}
	return forms
}

// withOperands completes the mnemonic of an access. It gives "" for one of more than 16 bytes.
func withOperands(mnemonic string) string {
	words, count := strings.Split(mnemonic, "."), 1
	if i := slices.IndexFunc(words, regexp.MustCompile(`^v\d$`).MatchString); i >= 0 {
		count = int(words[i][1] - '0')
	}
	t := strings.Replace(words[len(words)-1], "16x2", "32", 1)
	bits, _ := strconv.Atoi(strings.TrimLeft(t, "bfsu"))
	if count*bits > 128 {
		return ""
	}
	data := map[int]string{8: "%h", 16: "%h", 32: "%r", 64: "%d", 128: "%q"}[bits]
	if count > 1 {
		data = "{" + data + strings.Repeat(","+data, count-1) + "}"
	}
	operands := map[string]string{"ld": "D, [%a]", "ldu": "D, [%a]", "st": "[%a], D", "red": "[%a], D", "atom": "D, [%a], D"}[words[0]]
	if words[0] == "atom" && slices.Contains(words, "cas") {
		operands += ", D"
	}
	if slices.Contains(words, "L2::cache_hint") {
		operands += ", %a"
	}
	return mnemonic + " " + strings.ReplaceAll(operands, "D", data) + ";"
}

func TestAccessesAreLegalIfPtxasTakesThem(t *testing.T) {
	const (
		types      = "b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64"
		spaces     = "- global shared shared::cluster local const"
		orders     = "- weak volatile relaxed relaxed.gpu acquire.cta release.sys acq_rel.cluster acquire gpu weak.gpu volatile.gpu sc.gpu mmio mmio.relaxed.sys mmio.relaxed.gpu mmio.acquire.sys"
		hints      = "- ca cg cs lu cv wb wt nc L1::evict_first L1::no_allocate L2::128B L2::cache_hint L2::evict_first"
		operations = "add min max inc dec and or xor exch cas"
	)
	mnemonics := slices.Concat(
		combined("ld ldu st", "global mmio.relaxed.sys", "- v2 v4 v8", types),
		combined("ld ldu st", orders, spaces, hints, "b32"),
		combined("ld st", "global", hints, hints, "b32"),
		combined("atom red", "global shared", operations, "- noftz", "- v2 v4 v8", types),
		combined("atom red", orders, spaces, "add", "- cg L1::no_allocate L2::cache_hint", "u32"),
		combined("atom", "global", operations, "L2::cache_hint", "b32"),
	)
	slices.Sort(mnemonics)
	var lines []string
	for _, mnemonic := range slices.Compact(mnemonics) {
		if line := withOperands(mnemonic); line != "" {
			lines = append(lines, line)
		}
	}
	mnemonicOf := func(line string) string { return strings.Fields(line)[0] }
	want := strings.Fields(ptxastest.Stored(t, "testdata/accesses.txt", func() (list string) {
		for _, line := range accepted(t, "sm_90a", lines) {
			list += mnemonicOf(line) + "\n"
		}
		return list
	}))
	for i, in := range parse(t, lines) {
		_, legal := slices.BinarySearch(want, mnemonicOf(lines[i]))
		err := Check(&in, SM90a)
		assert.Equal(t, legal, err == nil, "%s %v", lines[i], err)
	}
	t.Logf("%d forms, of which ptxas takes %d", len(lines), len(want))
}

func TestEachInstructionNeedsTheTargetThatPtxasAsksFor(t *testing.T) {
	text, err := os.ReadFile("testdata/instructions.txt")
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	// The file has the oldest target of each instruction, in the same order.
	want := strings.Fields(ptxastest.Stored(t, "testdata/targets.txt", func() string {
		oldest := make([]string, len(lines))
		for target := range strings.FieldsSeq("sm_90a sm_90 sm_89 sm_86 sm_80 sm_75 sm_72 sm_70") {
			for _, line := range accepted(t, target, lines) {
				oldest[slices.Index(lines, line)] = target
			}
		}
		return strings.Join(oldest, "\n") + "\n"
	}))
	require.Len(t, want, len(lines))
	for i, in := range parse(t, lines) {
		needs := TargetOf(want[i : i+1])
		assert.NoError(t, Check(&in, needs), lines[i])
		if needs > 70 {
			assert.ErrorContains(t, Check(&in, needs-1), "needs "+want[i], lines[i])
		}
	}
}
