package executor

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/sim"
)

func runPrintf(w *warp, s *step, active lanes) {
	if w.p.conversions == nil {
		w.p.conversions = regexp.MustCompile(conversionPattern)
	}
	w.setEach(s, active, w.chargeOne(s, 1), func(l int) uint64 {
		text, count := printf(memoryOf(w, l), w.p.conversions, w.arg(s, 0, l), w.arg(s, 1, l))
		w.m.Print(text)
		return count
	})
}

func runAssertFail(w *warp, s *step, active lanes) {
	l := active.First()
	memory := memoryOf(w, l)
	w.fault(s, l, sim.Trap, "assertion `%s` failed (%s:%d)", memory.cString(w.arg(s, 0, l)), memory.cString(w.arg(s, 1, l)), w.arg32(s, 2, l))
	runExit(w, s, active)
}

// peeker reads a thread's local or global memory by generic address, in no time. What is not there reads as zero.
type peeker func(address uint64, e ir.Element) uint64

func memoryOf(w *warp, lane int) peeker {
	return func(address uint64, e ir.Element) uint64 {
		var data [8]byte
		if ir.SpaceAt(address) == ir.Local {
			copy(data[:], w.locals().at(lane, address, e.Bytes))
		} else if b := w.m.Memory().Find(address, e.Bytes); b != nil {
			b.Read(data[:e.Bytes], int64(address-b.Address))
		}
		return e.Read(data[:])
	}
}

func (peek peeker) cString(address uint64) string {
	const longestBytes = 1 << 16
	var text []byte
	for ; len(text) < longestBytes; address++ {
		b := byte(peek(address, ir.Element{Bytes: 1}))
		if b == 0 {
			break
		}
		text = append(text, b)
	}
	return string(text)
}

// conversionPattern matches a conversion of C's printf: flags, width, precision, size and letter.
const conversionPattern = `%([-+ #0]*)(\*|\d{0,4})(\.\*|\.\d{0,4})?(hh|h|ll|l|z|j|t)?([%cdiouxXpeEfFgGaAs])`

// printf formats one thread's arguments, each at its natural alignment, and also returns how many there were.
func printf(peek peeker, conversions *regexp.Regexp, format, args uint64) (text string, count uint64) {
	next := func(e ir.Element) uint64 {
		args = uint64(link.AlignUp(int64(args), e.Bytes)) + uint64(e.Bytes)
		count++
		return peek(args-uint64(e.Bytes), e)
	}
	text = conversions.ReplaceAllStringFunc(peek.cString(format), func(conversion string) string {
		parts := conversions.FindStringSubmatch(conversion)
		spec, size, letter := "%"+parts[1]+parts[2]+parts[3], parts[4], parts[5]
		for strings.Contains(spec, "*") {
			spec = strings.Replace(spec, "*", fmt.Sprint(int16(next(ir.Element{Bytes: 4}))), 1)
		}
		switch letter {
		case "%":
			return "%"
		case "c":
			return fmt.Sprintf(spec+"s", []byte{byte(next(ir.Element{Bytes: 4}))})
		case "s":
			return fmt.Sprintf(spec+"s", peek.cString(next(ir.Element{Bytes: 8})))
		case "p":
			return fmt.Sprintf("%#x", next(ir.Element{Bytes: 8}))
		case "d", "i", "u", "o", "x", "X":
			e := ir.Element{Bytes: 8, Signed: letter == "d" || letter == "i"}
			if size == "" || size[0] == 'h' {
				e.Bytes = 4
			}
			x := next(e)
			if size != "" && size[0] == 'h' {
				x = ir.Element{Bytes: 3 - len(size), Signed: e.Signed}.Extend(x)
			}
			if e.Signed {
				return fmt.Sprintf(spec+"d", int64(x))
			}
			return fmt.Sprintf(spec+strings.Replace(letter, "u", "d", 1), x)
		}
		return formatFloat(spec, letter, parts[3] != "", math.Float64frombits(next(ir.Element{Bytes: 8})))
	})
	return text, count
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
