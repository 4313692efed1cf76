package dump

import (
	"fmt"
	"regexp"
	"strings"
)

// field is an argument of the encoder. Every library but Triton and DeepGEMM prints them in this order.
type field int

const (
	mapAddress field = iota
	format
	rank
	address
	memoryType
	dims
	rawStrides // with an entry for dimension 0
	strides
	box
	pixels
	channels
	lower
	upper
	elementStrides
	interleave
	swizzle
	l2Promotion
	oobFill
	deepGEMM // the whole line
	fields
)

// labels returns the names under which the libraries print a field. A name that ends in ? is an ordinary word, which
// could be part of any log, so it counts only in a block that also has a distinctive name.
func (f field) labels() []string {
	return strings.Split([...]string{
		mapAddress:     "TMA Desc Addr|tma_map",
		format:         "format?|tmaFormat|tma_format|" + tritonStart,
		rank:           "dim?|tma_dim",
		address:        "gmem_address|gmem?|global_addr",
		memoryType:     "global_addr memory type",
		dims:           "globalDim|Shape?|gmem_shape",
		rawStrides:     "globalStrides|globalStridesRaw",
		strides:        "cudaGlobalStrides|Stride?|gmem_stride",
		box:            "boxDim|tileShapes|smem_shape",
		pixels:         "smem_box_pixel",
		channels:       "smem_box_channel",
		lower:          "pixelBoxLowerCorner",
		upper:          "pixelBoxUpperCorner",
		elementStrides: "elementStrides|tileStrides|smem_stride",
		interleave:     "interleave?|tma_interleave",
		swizzle:        "swizzle?|swizzleType|tma_swizzle",
		l2Promotion:    "l2Promotion|tma_l2Promotion",
		oobFill:        "oobFill|tma_oobFill",
		deepGEMM:       "Making TMA desc|Making 3D TMA desc",
	}[f], "|")
}

// block is a run of fields in rising order: one dump, or a piece of one.
type block struct {
	labels, values [fields]string
	line           int
	last           field
	certain        bool // it has a label that is no common word
	// before and after are the text between this block and its neighbours.
	before, after string
	from, to      int
}

func (b *block) has(f field) bool { return b.labels[f] != "" }

type label struct {
	text   string
	field  field
	common bool
}

// labelAt finds the longest label that starts text.
func labelAt(text string, candidates []label) (found label) {
	for _, l := range candidates {
		if len(l.text) > len(found.text) && strings.HasPrefix(text, l.text) {
			found = l
		}
	}
	return found
}

// scan splits a log into blocks. It looks for labels and ignores the line structure, because pasted logs gain prefixes,
// such as a process's rank, and lose their spacing.
func scan(log string) []*block {
	var byLetter [256][]label
	for f := range fields {
		for _, name := range f.labels() {
			text, common := strings.CutSuffix(name, "?")
			byLetter[text[0]] = append(byLetter[text[0]], label{text, f, common})
		}
	}
	const (
		number  = `(?:0x[0-9a-fA-F]+|-?\d+(?:[` + groupMarks + `]\d{3})*)`
		grouped = `-?\d+(?:[,` + groupMarks + `]\d{3})*`
	)
	var (
		list    = regexp.MustCompile(`^:?[ \t]*((?:` + grouped + `[ \t]*)?[(\[{][-\d, \t` + groupMarks + `]*[)\]}]|` + number + `(?:[ \t,]+` + number + `\b)*)`)
		single  = regexp.MustCompile(`^:?[ \t]*(0x[0-9a-fA-F]+|` + grouped + `)`)
		pointer = regexp.MustCompile(`^:?[ \t]*(\(nil\)|[0-9a-fA-F]{16}|(?:0[xX][0-9a-fA-F]|\d)[0-9a-fA-F]*(?:[,` + groupMarks + `][0-9a-fA-F]{3})*)`)
		triton  = newTritonScanner()
		prose   = regexp.MustCompile(`^:[ \t]*(global memory:[^\nM]*|[a-z]+)`)
	)
	var blocks []*block
	b, line := &block{last: fields}, 1
	for at := 0; at < len(log); at++ {
		if log[at] == '\n' {
			line++
		}
		l := labelAt(log[at:], byLetter[log[at]])
		if l.text == "" || l.common && at > 0 && (log[at-1] == '_' || 'a' <= log[at-1]|0x20 && log[at-1]|0x20 <= 'z') {
			continue
		}
		if l.text == tritonStart {
			if whole := triton.scan(log, at); whole != nil {
				whole.line, blocks = line, append(blocks, whole)
				line += strings.Count(log[at:whole.to], "\n")
				b, at = &block{last: fields}, whole.to-1
			}
			continue
		}
		pattern, rest := single, log[at+len(l.text):]
		switch l.field {
		case dims, rawStrides, strides, box, lower, upper, elementStrides:
			pattern = list
		case mapAddress, address:
			pattern = pointer
		case memoryType, deepGEMM:
			pattern = prose
		}
		match := pattern.FindStringSubmatch(rest[:min(len(rest), 512)])
		if match == nil {
			// A label with no value is usually ordinary text. But if another label follows at once, a second process
			// has printed into this dump: record the label with an empty value, which checkWhole refuses.
			if cutIn := strings.TrimLeft(rest, ": "); l.common || cutIn == "" || labelAt(cutIn, byLetter[cutIn[0]]).text == "" {
				continue
			}
			match = []string{"", ""}
		}
		if l.field <= b.last || l.field == deepGEMM {
			b = &block{line: line, from: at}
		}
		if !b.certain && !l.common {
			b.certain, blocks = true, append(blocks, b)
		}
		at += len(l.text) + len(match[0]) - 1
		b.labels[l.field], b.values[l.field], b.last, b.to = l.text, match[1], l.field, at+1
	}
	for i, b := range blocks {
		b.before, b.after = log[:b.from], log[b.to:]
		if i > 0 {
			b.before = log[blocks[i-1].to:b.from]
			blocks[i-1].after = b.before
		}
	}
	return blocks
}

func (b *block) hasHead() bool { return b.has(format) || b.has(deepGEMM) }

func (b *block) hasTail() bool { return b.last >= swizzle }

// checkWhole refuses a block that lacks a part. The first block of a log may lack its start, and the last its end.
func (b *block) checkWhole(first, last bool) error {
	whole := (first || b.hasHead()) && (last || b.hasTail())
	for f := range fields {
		whole = whole && (!b.has(f) || b.values[f] != "")
	}
	if !whole {
		return fmt.Errorf("the dump at line %d is mixed with another, as when several processes print at once, so its values cannot be told apart; "+
			"keep the output of one process", b.line)
	}
	return nil
}

func (b *block) library() string {
	switch {
	case b.has(deepGEMM):
		return "DeepGEMM"
	case b.labels[format] == tritonStart:
		return "Triton"
	case b.labels[format] == "tma_format" || b.labels[box] == "smem_shape":
		return "ThunderKittens"
	case b.labels[format] == "tmaFormat" || b.labels[box] == "tileShapes":
		return "FlashInfer"
	case b.labels[strides] == "cudaGlobalStrides" || strings.HasPrefix(b.values[dims], "[") || strings.HasPrefix(b.values[dims], "0x"):
		return "TileLang"
	}
	return "CUTLASS"
}
