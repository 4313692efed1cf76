package analysis

import (
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/smem/cexpr"
)

// BankRemedies is the arrangements of a shared variable that would lessen a line's bank conflicts.
type BankRemedies struct {
	// Variable has no name if the run was not recorded, or the address lies in none.
	Variable sm90.Variable
	// ElementBytes is the unit of the remedies: the narrowest access to the variable, since PTX does not give its type.
	ElementBytes int
	// Lines counts the lines that use the variable. The remedies were tried on the worst request of each.
	Lines int
	// Box is a tensor copy to or from the variable, if it has one. Such a variable cannot be padded or swizzled freely.
	Box *sm90.BoxCopy
	// List has the best padding and the best swizzle, if they remove three quarters of the conflicts.
	List []smem.Remedy
}

// RemediesFor searches as `hopsim banks` does, among the paddings and swizzles of the variable that a line's worst
// access uses. That access must have a conflict. If rowBytes is 0, it guesses the length of the rows to pad.
func RemediesFor(r *sm90.Result, site *sm90.SiteCounts, rowBytes int) BankRemedies {
	variableOf := func(address uint32) sm90.Variable {
		i := slices.IndexFunc(r.Variables, func(v sm90.Variable) bool { return address-v.Address < uint32(v.Bytes) })
		if i < 0 {
			return sm90.Variable{}
		}
		return r.Variables[i]
	}
	firstAddress := func(a *sm90.BankAccess) uint32 { return a.Addresses[a.Lanes.First()] }
	found := BankRemedies{Variable: variableOf(firstAddress(site.Worst)), ElementBytes: site.Worst.WidthBytes}
	array := cexpr.Array{}
	for i := range r.Sites {
		a := r.Sites[i].Worst
		if a == nil || a.Lanes == 0 || variableOf(firstAddress(a)) != found.Variable {
			continue
		}
		request := cexpr.Request{Lanes: uint32(a.Lanes), Times: 1}
		for lane := range a.Lanes.All() {
			request.Addr[lane] = a.Addresses[lane] - found.Variable.Address
		}
		array.Accesses = append(array.Accesses, &cexpr.Access{Op: a.Op.String(), WidthBytes: a.WidthBytes, Requests: []cexpr.Request{request}})
		found.ElementBytes = min(found.ElementBytes, a.WidthBytes)
	}
	found.Lines, array.ElementBytes = len(array.Accesses), found.ElementBytes
	for _, use := range r.Maps {
		for _, box := range []*sm90.BoxCopy{use.Interior, use.Edge} {
			if box != nil && found.Box == nil && variableOf(box.SharedAddress) == found.Variable {
				found.Box = box
			}
		}
	}
	options := smem.SurveyOptions{RowElements: rowBytes / max(found.ElementBytes, 1)}
	// The only errors are of a given swizzle or an unknown operation, and there is then no remedy to offer.
	if survey, err := smem.NewSurvey(&cexpr.Trace{Arrays: []*cexpr.Array{&array}}, options); err == nil {
		// A small gain on one request is often luck, as with indices that come from data.
		found.List = slices.DeleteFunc(survey.Remedies, func(r smem.Remedy) bool { return 4*r.Conflicts > survey.Conflicts })
	}
	return found
}
