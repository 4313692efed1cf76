package reports

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

type integer interface{ ~int | ~int64 }

// count writes an integer with commas between its thousands.
func count[N integer](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// plural gives "1 stage" or "4 stages".
func plural[N integer](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

// rounded keeps three significant digits, or all of the whole part if that has more.
func rounded(x float64) string {
	if x >= 100 && x < math.MaxInt64 {
		return count(int64(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// byteUnit is the largest binary unit that n bytes fill.
func byteUnit(n int64) (name string, bytes float64) {
	name, bytes = "B", 1
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if float64(n) >= 1024*bytes {
			name, bytes = larger, 1024*bytes
		}
	}
	return name, bytes
}

func size[N integer](n N) string {
	unit, bytes := byteUnit(int64(n))
	return rounded(float64(n)/bytes) + " " + unit
}

func duration(seconds float64) string {
	switch {
	case seconds >= 1:
		return rounded(seconds) + " s"
	case seconds >= 1e-3:
		return rounded(seconds*1e3) + " ms"
	case seconds >= 1e-6:
		return rounded(seconds*1e6) + " us"
	}
	return rounded(seconds*1e9) + " ns"
}

func rate(gbps float64) string { return rounded(gbps) + " GB/s" }

func percent(share float64) string {
	if share > 0 && share < 0.01 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// shape writes extents as a spec does.
func shape[N integer](extents []N) string {
	return strings.ReplaceAll(fmt.Sprint(extents), " ", ", ")
}

// dims writes "8x4", leaving out trailing extents of 1.
func dims(d sm90.Dim3) string {
	s := fmt.Sprintf("%dx%dx%d", max(d[0], 1), max(d[1], 1), max(d[2], 1))
	return strings.TrimSuffix(strings.TrimSuffix(s, "x1"), "x1")
}

// laneList writes a set of lanes as ranges, but a long even progression as "0,2,...,30".
func laneList(set sm90.Lanes) string {
	lanes := slices.Collect(set.All())
	if n := len(lanes); n > 4 && lanes[1]-lanes[0] > 1 && evenlySpaced(lanes) {
		return fmt.Sprintf("%d,%d,...,%d", lanes[0], lanes[1], lanes[n-1])
	}
	return set.String()
}

func evenlySpaced(xs []int) bool {
	for i, x := range xs {
		if x != xs[0]+i*(xs[1]-xs[0]) {
			return false
		}
	}
	return true
}

// place gives "file:line", or as much of it as is known.
func place(s sim.Site) string {
	if s.Line == 0 {
		return s.File
	}
	return s.String()
}

// printable escapes the characters that a terminal would take as commands or that XML forbids, and turns tabs into
// spaces.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\t':
			b.WriteByte(' ')
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

func width(s string) int { return utf8.RuneCountInString(s) }

// clip makes s printable and cuts its end so that it takes at most n columns.
func clip(s string, n int) string {
	runes := []rune(printable(s))
	if len(runes) <= n {
		return string(runes)
	}
	return string(runes[:max(n-3, 0)]) + "..."
}

// clipStart is like clip, but cuts the start of s. It suits paths, where the end matters most.
func clipStart(s string, n int) string {
	runes := []rune(printable(s))
	if len(runes) <= n {
		return string(runes)
	}
	return "..." + string(runes[len(runes)-n+3:])
}

// capped returns the first n items, and how many that leaves out.
func capped[T any](items []T, n int) (shown []T, more int) {
	n = min(n, len(items))
	return items[:n], len(items) - n
}

func megahertz(mhz float64) string { return fmt.Sprintf("%g MHz", mhz) }

// join puts sep between those parts that are not empty.
func join(sep string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), sep)
}

// when returns s if it applies, and otherwise "", which join leaves out.
func when(applies bool, s string) string {
	if applies {
		return s
	}
	return ""
}
