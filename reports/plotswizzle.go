package reports

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// tileLayout is how the first rows of a tile lie in shared memory.
type tileLayout struct {
	rows, rowBytes, padBytes int
	swizzle                  smem.Swizzle
	// base is the tile's offset into the swizzle's period.
	base int
}

// specTile is the tile of a built-in kind, if the run has one.
func specTile(r *workloads.Result) (t tileLayout, ok bool) {
	s := r.Spec
	if s == nil || s.Tensor == nil || len(s.Tile) == 0 {
		return t, false
	}
	tile, element := s.Tile, s.Tensor.DType.Size()
	if r.Halo != nil && len(r.Halo.Box) > 0 {
		tile = r.Halo.Box
	}
	last := len(tile) - 1
	t = tileLayout{rows: 1, rowBytes: tile[last] * element, padBytes: orZero(s.Pad) * element, swizzle: orZero(s.Swizzle)}
	for _, extent := range tile[:last] {
		t.rows = min(t.rows*extent, maxTileRows)
	}
	return t, true
}

func boxTile(b *sm90.BoxCopy) tileLayout {
	rows := b.Map.FootprintBytes() / b.Map.PitchBytes()
	return tileLayout{
		rows: min(rows, maxTileRows), rowBytes: b.Map.BoxBytes() / rows, swizzle: b.Map.Swizzle,
		base: int(b.SharedAddress) % max(b.Map.Swizzle.PeriodBytes(), lineBytes),
	}
}

func (t tileLayout) extent() string {
	return "Each box is a 16-byte chunk of a row. Shown: " + plural(t.rows, "row") +
		when(t.rowBytes > lineBytes, ", the first 128 bytes") + " of " + count(t.rowBytes) + " bytes."
}

// chunkColours has a colour for each chunk of a row of 128 bytes.
func chunkColours() []rgb {
	return []rgb{vermillion, orange, yellow, green, skyBlue, blue, purple, grey}
}

// chunks puts the first chunks of each row on the banks.
func (t tileLayout) chunks() (rects []rect, legend []legendEntry) {
	// A row that is narrower than the swizzle's span is padded to it.
	pitch, shown := max(t.rowBytes+t.padBytes, t.swizzle.SpanBytes()), min(t.rowBytes, lineBytes)
	unbroken := chunkBytes
	if t.swizzle == smem.SwizzleNone {
		unbroken = lineBytes
	}
	colours := chunkColours()
	for chunk := 0; chunk*chunkBytes < shown; chunk++ {
		legend = append(legend, legendEntry{colours[chunk], "chunk " + count(chunk)})
		for row := range t.rows {
			start := t.base + row*pitch + chunk*chunkBytes
			end := t.base + row*pitch + min((chunk+1)*chunkBytes, shown)
			// With padding, a chunk of the row can cross a 16-byte boundary, which the swizzle splits, or wrap from the
			// last bank to the first. Draw each piece by itself.
			for start < end {
				n := min(end, start-start%unbroken+unbroken) - start
				address := int(t.swizzle.Apply(uint32(start)))
				at := address % lineBytes
				rects = append(rects, rect{
					x0: float64(at) / smem.BankBytes, x1: float64(at+n) / smem.BankBytes, y0: float64(row) + 0.03, y1: float64(row) + 0.97,
					fill: colours[chunk], inside: count(chunk), twin: fmt.Sprint(row, " ", chunk),
					tip: fmt.Sprintf("row %d, chunk %d\nbyte %d of the tile, %s", row, chunk, address-t.base,
						bankRange(at/smem.BankBytes, (at+n-1)/smem.BankBytes)),
				})
				start += n
			}
		}
	}
	return rects, legend
}

func bankRange(first, last int) string {
	if first == last {
		return fmt.Sprintf("bank %d", first)
	}
	return fmt.Sprintf("banks %d-%d", first, last)
}

// swizzleFigures returns a figure for each different layout of a tile in shared memory, swizzled ones first. If there
// is no tile, it returns one figure that says so.
func swizzleFigures(r *workloads.Result) []figure {
	var layouts []tileLayout
	buffers := map[tileLayout][]string{}
	for _, swizzled := range []bool{true, false} {
		for _, use := range r.Maps {
			t := boxTile(anyBox(use))
			if (t.swizzle != smem.SwizzleNone) != swizzled || slices.Contains(buffers[t], bufferName(use)) {
				continue
			}
			if buffers[t] == nil {
				layouts = append(layouts, t)
			}
			buffers[t] = append(buffers[t], bufferName(use))
		}
	}
	var figures []figure
	for _, t := range layouts {
		figures = append(figures, t.figure("tile of "+join(", ", buffers[t]...)))
	}
	if t, ok := specTile(r); ok && len(figures) == 0 && r.Spec.Method != spec.Direct {
		figures = append(figures, t.figure("tile"))
	}
	tellTabsApart(figures)
	if len(figures) == 0 {
		return []figure{{name: "swizzle", title: "Swizzle", empty: "No tensor map or spec describes a tile in shared memory."}}
	}
	return figures
}

func (t tileLayout) figure(what string) figure {
	f := figure{name: "swizzle", tab: what, title: "The " + what + " has no swizzle or padding", subtitle: t.extent()}
	panel := func(title string, t tileLayout) {
		p := figure{title: title, x: wholeAxis("bank (4 bytes wide)", 0, smem.Banks), y: indexAxis("tile row", t.rows)}
		p.y.unitPixels = 22
		p.rects, f.legend = t.chunks()
		f.panels = append(f.panels, p)
	}
	change := join(" and ", when(t.swizzle != smem.SwizzleNone, "its "+t.swizzle.String()+" swizzle"),
		when(t.padBytes > 0, plural(t.padBytes, "byte")+" of padding"))
	if change == "" {
		panel("In shared memory", t)
		return f
	}
	f.title = "The " + what + " before and after " + change
	panel("Before: rows end to end", tileLayout{rows: t.rows, rowBytes: t.rowBytes})
	panel("After: in shared memory"+when(t.base != 0, fmt.Sprintf(", %d bytes into the pattern", t.base)), t)
	return f
}
