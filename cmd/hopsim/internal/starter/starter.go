// Package starter writes the first draft of a spec for a compiled kernel, for `hopsim init`. It is not for users.
package starter

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/internal/cubin"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/ptx"
)

// draft is a spec's sections. Each line is its YAML and a comment.
type draft struct {
	entry                       *ptx.Entry
	launch, buffers, maps, args []line
	names                       map[string]bool
}

type line struct{ text, comment string }

// Spec returns a commented spec, to be saved in specDir, for a PTX file or a folder of Triton's cache.
func Spec(path, entryName, specDir string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path, err = findInCache(path, entryName)
		if err != nil {
			return "", err
		}
	}
	src, err := readStart(path)
	if err != nil {
		return "", err
	}
	module, err := ptx.Parse(path, src)
	if err != nil {
		return "", err
	}
	entry, err := module.Entry(entryName)
	if err != nil {
		return "", fmt.Errorf("--entry: %w", err)
	}
	meta, err := readMetadata(path)
	if err != nil {
		return "", err
	}
	d := &draft{entry: entry, names: map[string]bool{}}
	if meta == nil {
		d.fromPTX()
	} else if err := d.fromTriton(meta, path); err != nil {
		return "", err
	}
	registers := line{fmt.Sprint("registers: ", entry.LikelyRegisters()), "an estimate: give the count from ptxas -v, or a cubin in its place"}
	machine, noCubin := cubin.ReadKernel(sibling(path, ".cubin"), entry.Name)
	path, err = pathFrom(specDir, path)
	if err != nil {
		return "", err
	}
	if noCubin == nil {
		registers = line{"cubin: " + scalar(sibling(path, ".cubin")), fmt.Sprintf("it gives each thread %d registers and %d bytes of stack", machine.Registers, machine.StackBytes)}
	}
	d.launch = append(d.launch, registers)
	return d.text(path), nil
}

// readStart reads a file, but at most one byte more than ptx.MaxBytes, which is enough for the parser to refuse it.
func readStart(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, ptx.MaxBytes+1))
}

// pathFrom returns the path that a spec in dir should use: the bare name of a file in dir, and otherwise the absolute
// path.
func pathFrom(dir, path string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	path, err = filepath.Abs(path)
	if filepath.Dir(path) == dir {
		return filepath.Base(path), err
	}
	return path, err
}

func (d *draft) fromPTX() {
	e := d.entry
	block := line{"block: [128]", "fill in: threads, as x, y, z"}
	switch none := (sm90.Dim3{}); {
	case e.RequiredBlock != none:
		block = line{"block: " + list(e.RequiredBlock[:]), "the kernel's .reqntid"}
	case e.MaxBlock != none:
		block = line{"block: " + list(e.MaxBlock[:]), "check: the kernel's .maxntid, which is an upper bound"}
	}
	d.launch = []line{{"grid: [1]", "fill in: CTAs, as x, y, z"}, block}
	if e.RequiredCluster != (sm90.Dim3{}) {
		cluster := list(e.RequiredCluster[:])
		d.launch[0] = line{"grid: " + cluster, "fill in: CTAs, as x, y, z; a multiple of the cluster"}
		d.launch = append(d.launch, line{"cluster: " + cluster, "the kernel's .reqnctapercluster"})
	} else if e.ExplicitCluster {
		d.launch = append(d.launch, line{"cluster: [1]", "fill in: the kernel needs a cluster shape"})
	}
	if e.UsesDynamicShared() {
		d.launch = append(d.launch, line{"shared: 49152", "fill in: the bytes of the kernel's extern __shared__ array"})
	}
	for i, use := range e.ParamUses() {
		d.guess(i, use, "")
	}
}

// guess adds an argument for parameter i, whose name in the source may be known.
func (d *draft) guess(i int, use ptx.ParamUse, name string) {
	p := d.entry.Params[i]
	what := strings.TrimSpace(name + " ." + p.Type)
	if p.Array {
		what = fmt.Sprint(p.Bytes, " bytes")
	}
	role := "buffer"
	if use.Written != use.Read {
		role = map[bool]string{true: "out", false: "in"}[use.Written]
	}
	name = cmp.Or(name, role+strconv.Itoa(i))
	switch {
	case p.Array && p.Bytes == 128 && (use.TensorRank > 0 || p.Align >= 64), !p.Array && use.TensorRank > 0:
		d.arg(d.guessTensorMap(name, use), what+": a tensor map")
	case p.Array && p.Bytes == 2:
		d.arg(fmt.Sprintf("{%v: 1}", cmp.Or(use.Type, dtype.F16)), what+": fill in the value and check the type")
	case p.Array:
		d.arg("null", what+": a struct, all zeros; list its fields, as in [name, {i32: 5}, {f32: 1, offset: 16}]")
	case use.Pointer:
		d.arg(d.buffer(name, use, []int{1 << 16}), what+": a pointer")
	case p.Type[0] == 'f':
		d.arg("1.0", what+": fill in")
	case use.Type.IsFloat() && use.Type.Size() == p.Bytes:
		d.arg(fmt.Sprintf("{%v: 1.0}", use.Type), what+": fill in")
	case p.Bytes == 8:
		d.arg("1", what+": fill in, with a buffer if it is a pointer")
	default:
		d.arg("1", what+": fill in")
	}
}

func (d *draft) guessTensorMap(name string, use ptx.ParamUse) string {
	rank := min(cmp.Or(use.TensorRank, 2), 5)
	box := append(slices.Repeat([]int{1}, rank-1), 32)
	walk := "box: " + list(box)
	if use.Im2col {
		walk = "im2col: {channels: 32, pixels: 1}"
	}
	use.Type = 0
	buffer := d.buffer(name, use, append(slices.Repeat([]int{32}, rank-1), 128))
	return d.tensorMap(buffer, walk+", swizzle: none", "fill in: as passed to cuTensorMapEncode*, but outermost first")
}

func (d *draft) arg(text, comment string) {
	d.args = append(d.args, line{"  - " + text, fmt.Sprintf("%d, %s", len(d.args), comment)})
}

// unique returns a name that nothing else has, and that YAML reads as text.
func (d *draft) unique(name string) string {
	for d.names[name] || slices.Contains([]string{"null", "true", "false"}, strings.ToLower(name)) {
		name += "_"
	}
	d.names[name] = true
	return name
}

func (d *draft) buffer(name string, use ptx.ParamUse, shape []int) string {
	name = d.unique(name)
	fill, comment := "random", "fill in the shape"
	if use.Written && !use.Read {
		fill = "zero"
	}
	if use.Type == 0 {
		comment += " and the dtype"
	}
	d.buffers = append(d.buffers, line{fmt.Sprintf("  %s: {dtype: %v, shape: %s, fill: %s}", name, cmp.Or(use.Type, dtype.F32), list(shape), fill), comment})
	return name
}

func (d *draft) tensorMap(buffer, keys, comment string) string {
	name := d.unique(buffer + "_map")
	d.maps = append(d.maps, line{fmt.Sprintf("  %s: {buffer: %s, %s}", name, buffer, keys), comment})
	return name
}

func list(numbers []int) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }

// scalar quotes text that YAML would not read back as it is.
func scalar(text string) string {
	if regexp.MustCompile(`^[\w/$][\w/$.-]*$`).MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

func (d *draft) text(ptxPath string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %.300s\n# Complete the lines marked \"fill in\", then: hopsim run THIS_FILE\n", d.entry.Signature())
	fmt.Fprintf(&b, "kind: ptx\nptx: %s\nentry: %s\n", scalar(ptxPath), scalar(d.entry.Name))
	section := func(heading string, lines []line) {
		if len(lines) == 0 {
			return
		}
		b.WriteString(heading)
		width := slices.MaxFunc(lines, func(x, y line) int { return cmp.Compare(len(x.text), len(y.text)) })
		for _, l := range lines {
			fmt.Fprintf(&b, "%-*s  # %s\n", len(width.text), l.text, l.comment)
		}
	}
	section("", d.launch)
	section("\n# Shapes are outermost first, in elements. fill is random, zero or index; {file: x.npy} loads data.\nbuffers:\n", d.buffers)
	section("\ntensormaps:\n", d.maps)
	section("\nargs:\n", d.args)
	return b.String()
}
