package loader

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
)

// callSystem handles the functions that the driver provides.
func (c *compiler) callSystem(f *syntax.Function, results, args []syntax.Operand) {
	var src []reg
	for i, o := range args {
		if o.Kind != syntax.Var {
			src = append(src, c.source(o, f.Params[i].Type))
			continue
		}
		e := elementOf(f.Params[i].Type)
		m := &memoryOp{space: param, element: e, widthBytes: e.bytes}
		src = append(src, c.derive(m.load, c.source(o, "u64")))
	}
	switch {
	case f.Name == "vprintf" && len(args) == 2 && len(results) <= 1:
		count, conversions := c.temporary(), regexp.MustCompile(conversionPattern)
		c.emitAlways(instr{class: ordered, effect: true, dst: []reg{count}, src: src, run: func(w *warp, in *instr, active lanes) {
			w.setEach(in.dst[0], active, w.compute(in, 1, 1), func(l int) uint64 {
				return w.printf(l, conversions, w.arg(in, 0, l), w.arg(in, 1, l))
			})
		}})
		for _, o := range results {
			if o.Kind == syntax.Var {
				m := &memoryOp{space: param, element: element{bytes: 4}, widthBytes: 4}
				c.emitAlways(instr{run: m.store, class: control, src: []reg{c.source(o, "u64"), count}})
			} else {
				c.emitAlways(move(c.destination(o), count))
			}
		}
	case f.Name == "__assertfail" && len(args) == 5:
		c.emitAlways(instr{class: ordered, ends: true, src: src, run: func(w *warp, in *instr, active lanes) {
			l := active.First()
			w.trap(in, l, sim.Trap, "assertion `%s` failed (%s:%d)", w.cString(l, w.arg(in, 0, l)), w.cString(l, w.arg(in, 1, l)), uint32(w.arg(in, 2, l)))
			w.exit(in, active)
		}})
	default:
		c.fail("%s is not defined in this module; of the driver's functions, hopsim has printf and assert", f.Name)
	}
}

// peek reads local or global memory by generic address, in no time. What is not there reads as zero.
func (w *warp) peek(lane int, address uint64, e element) uint64 {
	var data [8]byte
	if spaceAt(address) == local {
		copy(data[:], w.localAt(lane, address, e.bytes))
	} else if b := w.m.Memory().Find(address, e.bytes); b != nil {
		b.Read(data[:e.bytes], int64(address-b.Address))
	}
	return e.read(data[:])
}

func (w *warp) cString(lane int, address uint64) string {
	const longestBytes = 1 << 16
	var text []byte
	for ; len(text) < longestBytes; address++ {
		b := byte(w.peek(lane, address, element{bytes: 1}))
		if b == 0 {
			break
		}
		text = append(text, b)
	}
	return string(text)
}

// conversionPattern matches a conversion of C's printf: flags, width, precision, size and letter.
const conversionPattern = `%([-+ #0]*)(\*|\d{0,4})(\.\*|\.\d{0,4})?(hh|h|ll|l|z|j|t)?([%cdiouxXpeEfFgGaAs])`

// printf formats one thread's arguments, each at its natural alignment, and returns how many there were.
func (w *warp) printf(lane int, conversions *regexp.Regexp, format, args uint64) (count uint64) {
	next := func(e element) uint64 {
		args = uint64(link.AlignUp(int64(args), e.bytes)) + uint64(e.bytes)
		count++
		return w.peek(lane, args-uint64(e.bytes), e)
	}
	w.m.Print(conversions.ReplaceAllStringFunc(w.cString(lane, format), func(text string) string {
		parts := conversions.FindStringSubmatch(text)
		spec, size, letter := "%"+parts[1]+parts[2]+parts[3], parts[4], parts[5]
		for strings.Contains(spec, "*") {
			spec = strings.Replace(spec, "*", fmt.Sprint(int16(next(element{bytes: 4}))), 1)
		}
		switch letter {
		case "%":
			return "%"
		case "c":
			return fmt.Sprintf(spec+"s", []byte{byte(next(element{bytes: 4}))})
		case "s":
			return fmt.Sprintf(spec+"s", w.cString(lane, next(element{bytes: 8})))
		case "p":
			return fmt.Sprintf("%#x", next(element{bytes: 8}))
		case "d", "i", "u", "o", "x", "X":
			e := element{bytes: 8, signed: letter == "d" || letter == "i"}
			if size == "" || size[0] == 'h' {
				e.bytes = 4
			}
			x := next(e)
			if size != "" && size[0] == 'h' {
				x = element{bytes: 3 - len(size), signed: e.signed}.extend(x)
			}
			if e.signed {
				return fmt.Sprintf(spec+"d", int64(x))
			}
			return fmt.Sprintf(spec+strings.Replace(letter, "u", "d", 1), x)
		}
		return formatFloat(spec, letter, parts[3] != "", math.Float64frombits(next(element{bytes: 8})))
	}))
	return count
}

// formatFloat mends the places where Go's verbs differ from C's.
func formatFloat(spec, letter string, hasPrecision bool, x float64) string {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return formatNonFinite(spec, letter, x)
	}
	if !hasPrecision && strings.EqualFold(letter, "g") {
		spec += ".6"
	}
	return fmt.Sprintf(spec+strings.NewReplacer("a", "x", "A", "X").Replace(letter), x)
}

// formatNonFinite gives C's inf or nan, which takes a sign and a width, but no precision and no zeros.
func formatNonFinite(spec, letter string, x float64) string {
	spec, _, _ = strings.Cut(spec, ".")
	word := "inf"
	if math.IsNaN(x) {
		word = "nan"
	}
	if letter == strings.ToUpper(letter) {
		word = strings.ToUpper(word)
	}
	switch {
	case math.Signbit(x):
		word = "-" + word
	case strings.Contains(spec, "+"):
		word = "+" + word
	case strings.Contains(spec, " "):
		word = " " + word
	}
	width := strings.TrimLeft(spec, "%-+ #0")
	if strings.Contains(spec, "-") {
		width = "-" + width
	}
	return fmt.Sprintf("%"+width+"s", word)
}
