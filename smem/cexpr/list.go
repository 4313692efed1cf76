package cexpr

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode"
)

// addressList splits a text of several numbers, in which _ stands for an inactive lane. It gives nil for any other text.
func addressList(text string) []string {
	fields := strings.FieldsFunc(strings.Trim(strings.TrimSpace(text), "[]{}()"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for _, field := range fields {
		if _, err := parseAddress(field); err != nil && field != "_" {
			return nil
		}
	}
	if len(fields) < 2 {
		return nil
	}
	return fields
}

// parseAddress reads hexadecimal after 0x, or in the 16 digits with which Windows prints a pointer. Anything else is
// decimal, even with leading zeros.
func parseAddress(field string) (uint64, error) {
	if digits, ok := strings.CutPrefix(strings.ToLower(field), "0x"); ok || len(field) == 16 {
		return strconv.ParseUint(digits, 16, 64)
	}
	return strconv.ParseUint(field, 10, 64)
}

func traceList(fields []string, o Options) *Trace {
	op, width, lanes := o.Use.resolve(o.Element.Size())
	if o.Block != [3]int64{} || o.Grid != [3]int64{} || len(o.Loops) > 0 || o.Guard != "" || o.Write != "" {
		fail("a list of addresses is one request: it takes no block, grid, loop, guard or second pattern")
	}
	if len(fields) != warpSize && len(fields) != bits.OnesCount32(lanes) {
		fail("the list has %d addresses, but a warp has 32 lanes; write _ for a lane that is inactive", len(fields))
	}
	t := &Trace{Launch: "one warp"}
	r := Request{Times: 1}
	for l, field := range fields[:bits.OnesCount32(lanes)] {
		address, err := parseAddress(field)
		if err != nil {
			continue
		}
		r.Lanes, r.Addr[l] = r.Lanes|1<<l, uint32(address)
		if address%uint64(width) != 0 && t.Findings == nil {
			t.Findings = append(t.Findings, misaligned("lane "+strconv.Itoa(l), int64(r.Addr[l]), width, 0))
		}
	}
	if r.Lanes == 0 {
		fail("no lane in the list is active")
	}
	access := &Access{Text: "the listed byte addresses", Op: op, WidthBytes: width, Requests: []Request{r}}
	t.Arrays = []*Array{{Type: o.Element.String(), ElementBytes: o.Element.Size(), Accesses: []*Access{access}}}
	return t
}
