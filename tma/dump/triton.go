package dump

import (
	"regexp"
	"strings"
)

// Triton's format is that of third_party/nvidia/backend/driver.c in triton-lang/triton.
const (
	tritonPhrase = "tensor map descriptor" // in the error before a dump
	tritonStart  = "elemType="
)

// tritonScanner reads Triton's dump apart from the others, because its fields come in another order, and under names
// such as rank= that are common in any log.
type tritonScanner struct{ pair *regexp.Regexp }

func newTritonScanner() tritonScanner {
	const names = "elemType|rank|global_address|swizzle|padding|channelsPerPixel|pixelsPerColumn|shape|strides|blockSize|pixelBoxLower|pixelBoxUpper|elementStrides"
	const value = `\[[-\d, \t` + groupMarks + `]*\]|(?:0x[0-9a-fA-F]|\d)[0-9a-fA-F]*(?:[,` + groupMarks + `][0-9a-fA-F]{3})*`
	return tritonScanner{regexp.MustCompile(`(` + names + `)=(` + value + `)`)}
}

// scan reads the dump that starts at log[from], or gives nil if what starts there is other text.
func (s tritonScanner) scan(log string, from int) *block {
	const maxDumpBytes = 4096 // the size of Triton's buffer
	text := log[from:min(len(log), from+maxDumpBytes)]
	if next := strings.Index(text[1:], tritonStart); next >= 0 {
		text = text[:1+next]
	}
	fieldOf := map[string]field{
		"elemType": format, "rank": rank, "global_address": address, "swizzle": swizzle, "padding": oobFill,
		"channelsPerPixel": channels, "pixelsPerColumn": pixels, "shape": dims, "strides": strides, "blockSize": box,
		"pixelBoxLower": lower, "pixelBoxUpper": upper, "elementStrides": elementStrides,
	}
	b := &block{from: from, to: from, certain: true}
	for !b.has(elementStrides) {
		match := s.pair.FindStringSubmatchIndex(text[b.to-from:])
		if match == nil {
			break
		}
		name, value := log[b.to+match[2]:b.to+match[3]], log[b.to+match[4]:b.to+match[5]]
		if f := fieldOf[name]; !b.has(f) {
			b.labels[f], b.values[f] = name, value
		}
		b.to += match[1]
	}
	if !b.has(format) || !b.has(address) {
		return nil
	}
	if b.has(box) && (!b.has(pixels) || b.has(elementStrides)) {
		b.last = oobFill
	} else {
		b.labels[box] = "" // An im2col dump that is cut short must not pass for a tiled one.
	}
	b.labels[format] = tritonStart
	return b
}
