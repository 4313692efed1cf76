package reports

import (
	"fmt"
	"io"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/tma"
)

// TensorMaps writes the verdict on each map, the invalid ones first. Of several, the valid ones are brief.
func TensorMaps(w io.Writer, j *tma.Judgement) error {
	if err := checkArguments(w, j); err != nil {
		return err
	}
	const maxMaps = 8
	var p page
	invalid := slices.DeleteFunc(slices.Clone(j.Maps), func(v tma.Verdict) bool { return v.Valid })
	valid := slices.DeleteFunc(slices.Clone(j.Maps), func(v tma.Verdict) bool { return !v.Valid })
	if len(j.Maps) > 1 {
		p.line(fmt.Sprintf("The log has %s: %d invalid, %d valid.", plural(len(j.Maps), "different map"), len(invalid), len(valid)))
		p.gap()
	}
	shown, more := capped(append(invalid, valid...), maxMaps)
	for _, v := range shown {
		mapVerdict(&p, &v, len(j.Maps) > 1)
		p.gap()
	}
	p.more("", more, "map")
	mapFindings(&p, j.LogFindings)
	return p.writeTo(w)
}

func mapVerdict(p *page, v *tma.Verdict, brief bool) {
	head := "VALID: the map encodes on sm_90."
	if !v.Valid {
		broken := slices.DeleteFunc(slices.Clone(v.Findings), func(f sim.Finding) bool { return f.Severity != sim.Error })
		head = "INVALID: the map breaks " + plural(len(broken), "rule") + "." + when(v.Complete, " Every other field passes.")
	}
	p.line(head)
	if v.Library != "" {
		p.field("read", fmt.Sprintf("%s's dump at line %d", v.Library, v.Line)+when(v.Count > 1, ", repeated "+count(v.Count)+" times in all"))
	}
	p.field("driver", "innermost first, strides in bytes: "+v.Driver)
	p.field("spec", "outermost first, in elements: "+v.Spec)
	if v.Meaning != "" {
		p.field("code", v.Meaning+".")
	}
	if !brief {
		p.gap()
	}
	mapFindings(p, v.Findings)
	if !brief {
		p.gap()
	}
	if c := v.Copy; c != nil {
		p.field("expect_tx", plural(c.ExpectBytes, "byte")+" for each load, even where the box overhangs the tensor")
		if !brief {
			copyFacts(p, c)
		}
	}
}

func mapFindings(p *page, all []sim.Finding) {
	for _, f := range all {
		p.field(string(f.Severity), f.Message)
		if f.Fix != "" {
			p.field(indent+"fix", f.Fix)
		}
	}
}

func copyFacts(p *page, c *tma.CopyFacts) {
	p.field("shared", fmt.Sprintf("%s: %s of %d, at a multiple of %d", plural(c.FootprintBytes, "byte"), plural(c.Rows, "row"), c.PitchBytes, c.AlignBytes)+
		when(c.PeriodBytes > 0, fmt.Sprintf("; use a multiple of %d, or the swizzle's pattern shifts", c.PeriodBytes)))
	p.field("layout", c.Layout)
	p.field("start", "a copy's innermost coordinate must be a multiple of "+count(c.InnerMultiple))
	e := c.Element
	if e == nil {
		return
	}
	where := fmt.Sprintf("lands at shared byte %d", e.SharedBytes) +
		when(e.SharedBytes != e.PlainBytes, fmt.Sprintf(" (%d before the swizzle)", e.PlainBytes)) + fmt.Sprintf(", in bank %d", e.Bank)
	if e.Skipped {
		where = "is passed over by the element strides"
	}
	p.field("element", fmt.Sprintf("%s, outermost first, is byte %d of the tensor. In the box at %s it %s", shape(signed(e.Coordinates)), e.GlobalBytes, shape(signed(e.Box)), where))
}

func signed(values []uint64) []int64 {
	list := make([]int64, len(values))
	for i, v := range values {
		list[i] = int64(v)
	}
	return list
}
