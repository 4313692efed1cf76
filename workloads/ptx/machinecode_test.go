package ptx_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/cubin"
	"github.com/hopsim/hopsim/internal/ptx/ptxastest"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// This file works out what a launch's machine code would execute, with no GPU. nvdisasm gives the PTX line of each
// machine instruction. A run of the PTX with a pmevent before each instruction, which keeps every pass from joining any
// two, gives how often each line is reached. That says how often each basic block of the machine code runs.

// machineCounts is what the machine code of a launch has, summed over its warps.
type machineCounts struct{ instructions, sharedRequests, registers int64 }

// ptxLine is one instruction of the PTX.
type ptxLine struct {
	mnemonic string
	// reached counts the warps that came to it, and sharedRequests those of them that made a shared access.
	reached, sharedRequests float64
}

type machineInstruction struct {
	opcode string
	line   int
}

// machineBlock is a basic block of the machine code.
type machineBlock struct {
	code   []machineInstruction
	inLoop bool
}

func countMachineCode(t *testing.T, s *spec.Spec) machineCounts {
	file := s.Path(s.PTX)
	if name, builtIn := strings.CutPrefix(s.PTX, "example:"); builtIn {
		file = filepath.Join("..", "..", "examples", name)
	}
	source, err := os.ReadFile(file)
	require.NoError(t, err)
	// Without line tables, both hopsim and nvdisasm name lines of the PTX.
	text := regexp.MustCompile(`(?m)^\s*\.(loc|file)\s.*\n|//.*|(?s:\.section\s+\.debug.*)`).ReplaceAllString(string(source), "")
	text = regexp.MustCompile(`(?m)^\s*\n`).ReplaceAllString(strings.NewReplacer(";", ";\n", ", debug", "").Replace(text), "")
	entry, lines := countLines(t, s, text)

	file, messages := ptxastest.Assemble(t, text, "-lineinfo", "--entry", entry)
	require.NotEmpty(t, file, messages)
	image, err := os.ReadFile(file)
	require.NoError(t, err)
	resources, err := cubin.Read(image)
	require.NoError(t, err)
	blocks := machineBlocks(ptxastest.Disassemble(t, file, "--print-line-info-ptx"), entry)

	var instructions, requests float64
	for i, b := range blocks {
		runs, anchored := blockRuns(blocks, i, lines)
		instructions += runs * float64(len(b.code))
		for _, in := range b.code {
			// The generic forms count where their line's addresses are shared. A predicate can turn any of them off.
			if line := lines[in.line]; line.sharedRequests > 0 && slices.Contains(strings.Fields("LDS STS LDSM STSM ATOMS LD ST ATOM RED"), in.opcode) {
				share := 1 / float64(copies(b, in))
				if anchored {
					share = min(share, runs/line.reached)
				}
				requests += share * line.sharedRequests
			}
		}
	}
	return machineCounts{int64(math.Round(instructions)), int64(math.Round(requests)), int64(resources[entry].Registers)}
}

// countLines runs a spec on some PTX, and gives its entry and its instructions by line.
func countLines(t *testing.T, s *spec.Spec, text string) (entry string, lines map[int]ptxLine) {
	module, err := syntax.Parse("k.ptx", []byte(text))
	require.NoError(t, err)
	lines = map[int]ptxLine{}
	marked := strings.Split(text, "\n")
	for i := range marked {
		marked[i] = "\n" + marked[i]
	}
	start := regexp.MustCompile(`^\n([\s{}]*(?:[\w$]+:\s)?[\s{}]*)`)
	for _, f := range module.Functions {
		for _, in := range f.Body {
			lines[in.Line] = ptxLine{mnemonic: in.Opcode + "." + strings.Join(in.Modifiers, ".")}
			marked[in.Line-1] = start.ReplaceAllString(marked[in.Line-1], "$1 pmevent 0;\n")
		}
	}
	s = s.Clone()
	s.PTX = filepath.Join(t.TempDir(), "k.ptx")
	// The first line takes what is charged to a kernel's start.
	body := regexp.MustCompile(`(?s)(\.entry[^{]*\{)`).ReplaceAllString(strings.Join(marked, "\n"), "$1 pmevent 1;")
	require.NoError(t, os.WriteFile(s.PTX, []byte(body), 0o666))
	r, err := workloads.Run(t.Context(), s, sm90.Options{NoHazards: true})
	require.NoError(t, err)
	for _, site := range r.Sites {
		if line, ok := lines[(site.Line+1)/2]; ok {
			if site.Line%2 == 1 {
				line.reached = float64(site.Instructions)
			}
			line.sharedRequests += float64(sharedRequests(site.Shared))
			lines[(site.Line+1)/2] = line
		}
	}
	return r.Spec.Entry, lines
}

func sharedRequests(c sm90.SharedCounts) int64 {
	return c.Load.Requests + c.Store.Requests + c.Atomic.Requests
}

// machineBlocks cuts a kernel's listing into basic blocks. It leaves out what follows the last EXIT and the blocks
// that call it: the slow paths of divisions, of divergent shuffles and of waits.
func machineBlocks(listing, entry string) (blocks []machineBlock) {
	_, listing, _ = strings.Cut(listing, "\n.text."+entry+":")
	listing = listing[:strings.LastIndex(listing, " EXIT")+len(" EXIT ")]
	token := regexp.MustCompile(`(?m)^(\.L_x_\d+):|line (\d+)|/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\w+\s+)?([A-Z0-9_]+)(?:.*\((\.L_x_\d+)\))?`)
	var code []machineInstruction
	line, labels := 0, map[string]int{}
	for _, m := range token.FindAllStringSubmatch(listing, -1) {
		label, opcode, target := m[1], m[3], m[4]
		if m[2] != "" {
			line, _ = strconv.Atoi(m[2])
		} else if opcode != "" {
			code = append(code, machineInstruction{opcode, line})
		}
		if (label != "" || opcode == "BRA" || opcode == "EXIT") && len(code) > 0 {
			if !slices.ContainsFunc(code, func(in machineInstruction) bool { return in.opcode == "CALL" }) {
				blocks = append(blocks, machineBlock{code: code})
			}
			code = nil
		}
		if top, backwards := labels[target]; backwards && opcode == "BRA" {
			for i := top; i < len(blocks); i++ {
				blocks[i].inLoop = true
			}
		}
		if label != "" {
			labels[label] = len(blocks)
		}
	}
	return blocks
}

// isAnchor reports whether a machine instruction is one that stands for a PTX instruction exactly once, and stays in its loop.
func isAnchor(in machineInstruction, mnemonic string) bool {
	starts := map[string]string{
		"FFMA": "fma.rn.f32 fma.rn.ftz.f32 add.f32 sub.f32", "FADD": "add.f32 sub.f32 add.rn.f32", "DFMA": "fma.", "HFMA2": "fma.",
		"LDG": "ld.", "STG": "st.", "LDL": "ld.", "STL": "st.", "LDGSTS": "cp.async", "ATOMG": "atom.", "REDG": "atom. red.", "ATOMS": "atom. red.",
		"BAR": "bar", "SHFL": "shfl.", "HMMA": "mma.", "HGMMA": "wgmma.mma", "LDSM": "ldmatrix.", "STSM": "stmatrix.",
		"UTMALDG": "cp.async.bulk", "UTMASTG": "cp.async.bulk", "SYNCS": "mbarrier.",
	}
	// An access of 16 bytes is merged with no other.
	if (in.opcode == "LDS" || in.opcode == "STS") && regexp.MustCompile(`\.v4\..32$`).MatchString(mnemonic) {
		return true
	}
	return slices.ContainsFunc(strings.Fields(starts[in.opcode]), func(start string) bool { return strings.HasPrefix(mnemonic, start) })
}

func copies(block machineBlock, of machineInstruction) (n int) {
	for _, in := range block.code {
		n += int(oneIf(in == of))
	}
	return n
}

// blockRuns gives how often a block runs. A loop that is unrolled has several copies of its lines. The block with the most
// copies is taken to make all the rounds, and blocks that have equally many share them.
func blockRuns(blocks []machineBlock, index int, lines map[int]ptxLine) (runs float64, anchored bool) {
	var anchors, others []float64
	for _, in := range blocks[index].code {
		line, known := lines[in.line]
		switch {
		case !known:
		case !isAnchor(in, line.mnemonic):
			others = append(others, line.reached)
		default:
			own, rivals := copies(blocks[index], in), map[int]int{}
			for _, b := range blocks {
				rivals[copies(b, in)]++
			}
			most := own == slices.Max(slices.Collect(maps.Keys(rivals)))
			anchors = append(anchors, float64(oneIf(most))*line.reached/float64(own*rivals[own]))
		}
	}
	slices.Sort(others)
	switch {
	case len(anchors) > 0:
		// A line that a branch skipped in the PTX, and a predicate skips here, gives too few.
		return slices.Max(anchors), true
	case len(others) > 0 && index > 0 && !blocks[index].inLoop:
		// The tests between the copies of a loop have that loop's lines, but no warp comes to them twice.
		warps, _ := blockRuns(blocks, 0, lines)
		return min(others[len(others)/4], warps), false
	case len(others) > 0:
		// One that has been moved out of a loop gives too many.
		return others[len(others)/4], false
	}
	return 0, false
}

// agreement sums up how hopsim's counts compare with the machine code's, over some kernels.
type agreement struct {
	kernels, withShared, sameRequests, sameOccupancy int
	instructionErrors                                float64
}

func (a agreement) String() string {
	return fmt.Sprintf("equal shared requests in %d of %d kernels, a mean error of %.1f%% in instructions, the true occupancy in %d of %d",
		a.sameRequests, a.withShared, 100*a.instructionErrors/float64(a.kernels), a.sameOccupancy, a.kernels)
}

// compareWithMachineCode runs the launches that a file lists: the path of a spec, and any settings. The counts of their
// machine code are stored beside it.
func compareWithMachineCode(t *testing.T, list string) (a agreement) {
	text, err := os.ReadFile(list + ".txt")
	require.NoError(t, err)
	var specs []*spec.Spec
	launches := slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	for _, launch := range launches {
		words := strings.Fields(launch)
		s, err := spec.Load(filepath.Join(filepath.Dir(list), words[0]), words[1:]...)
		require.NoError(t, err)
		s.Registers, s.Cubin, s.Warmup = 0, "", 0
		specs = append(specs, s)
	}
	rows := strings.Split(ptxastest.Stored(t, list+".tsv", func() string {
		table := "instructions\tshared_requests\tregisters\tlaunch\n"
		for i, s := range specs {
			c := countMachineCode(t, s)
			table += fmt.Sprintf("%d\t%d\t%d\t%s\n", c.instructions, c.sharedRequests, c.registers, launches[i])
		}
		return table
	}), "\n")[1:]
	for i, s := range specs {
		var want machineCounts
		_, err := fmt.Sscan(rows[i], &want.instructions, &want.sharedRequests, &want.registers)
		require.NoError(t, err)
		require.True(t, strings.HasSuffix(rows[i], "\t"+launches[i]), "run this test with -update")
		r, err := workloads.Run(t.Context(), s, sm90.Options{})
		require.NoError(t, err)
		require.Empty(t, slices.DeleteFunc(r.Findings, func(f sim.Finding) bool { return f.Severity == sim.Note }), launches[i])
		occupancy := func(registers int64) int {
			l := sm90.Launch{Block: r.Launch.Block, SharedBytes: r.Launch.SharedBytes, Registers: int(registers)}
			return l.Occupancy().CTAsPerSM
		}
		got := machineCounts{r.Instructions, sharedRequests(r.Shared), int64(r.Registers.PerThread)}
		off := float64(got.instructions)/float64(want.instructions) - 1
		a.kernels, a.instructionErrors = a.kernels+1, a.instructionErrors+math.Abs(off)
		a.withShared += int(oneIf(want.sharedRequests+got.sharedRequests > 0))
		a.sameRequests += int(oneIf(want.sharedRequests > 0 && got.sharedRequests == want.sharedRequests))
		a.sameOccupancy += int(oneIf(occupancy(got.registers) == occupancy(want.registers)))
		t.Logf("instructions %+4.0f%%, shared requests %6d for %6d, registers %3d for %3d, CTAs %2d for %2d: %s", 100*off,
			got.sharedRequests, want.sharedRequests, got.registers, want.registers, occupancy(got.registers), occupancy(want.registers), launches[i])
	}
	return a
}

// The passes were developed on the first list. The second was written afterwards, and its figures are logged apart.
func TestCountsAgreeWithTheMachineCode(t *testing.T) {
	var all agreement
	for _, list := range []string{"tuned", "later"} {
		a := compareWithMachineCode(t, filepath.Join("testdata", "machine", list))
		t.Logf("%s: %v", list, a)
		all = agreement{
			all.kernels + a.kernels, all.withShared + a.withShared, all.sameRequests + a.sameRequests, all.sameOccupancy + a.sameOccupancy,
			all.instructionErrors + a.instructionErrors,
		}
	}
	t.Logf("all: %v", all)
	assert.GreaterOrEqual(t, 10*all.sameRequests, 9*all.withShared, "kernels with the machine code's shared requests")
	assert.LessOrEqual(t, all.instructionErrors/float64(all.kernels), 0.1, "mean error of the instructions")
	assert.GreaterOrEqual(t, 10*all.sameOccupancy, 8*all.kernels, "kernels with the true occupancy")
}
