package smem

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem/cexpr"
)

// Totals sums requests, as Nsight Compute sums an instruction over all warps.
type Totals struct {
	Requests   int64 `json:"requests"`
	Wavefronts int64 `json:"wavefronts"`
	Ideal      int64 `json:"ideal"`
	Conflicts  int64 `json:"conflicts"`
}

func (t *Totals) add(c Cost, times int64) {
	t.Requests += times
	t.Wavefronts += times * int64(c.Wavefronts)
	t.Ideal += times * int64(c.Ideal)
	t.Conflicts += times * int64(c.Conflicts())
}

// Survey is what the accesses of a trace cost, and what would make them cheaper.
type Survey struct {
	Totals
	Launch   string         `json:"launch"`
	Accesses []AccessSurvey `json:"accesses"`
	// Remedies has, for each array with conflicts, the best padding and the best swizzle that help, best first.
	Remedies []Remedy      `json:"remedies"`
	Findings []sim.Finding `json:"findings"`
}

// OK reports whether no finding is an error. Conflicts are not errors.
func (s *Survey) OK() bool {
	return !slices.ContainsFunc(s.Findings, func(f sim.Finding) bool { return f.Severity == sim.Error })
}

// AccessSurvey is the cost of one access.
type AccessSurvey struct {
	Text       string `json:"text"`
	Line       int    `json:"line,omitempty"`
	Array      string `json:"array,omitempty"`
	Op         Op     `json:"op"`
	WidthBytes int    `json:"width"`
	// ElementBytes is the size of the array's elements.
	ElementBytes int `json:"element_bytes"`
	Totals
	// Worst is the first request with the most conflicts.
	Worst RequestSurvey `json:"worst"`
	// Pairing says whether the lane groups of a wide load merged, and why. It is empty if no two lanes share an address
	// and none merged, since then the rule has no bearing.
	Pairing string `json:"pairing,omitempty"`
}

// RequestSurvey is the cost of one request of one warp.
type RequestSurvey struct {
	Where      string `json:"where,omitempty"`
	Wavefronts int    `json:"wavefronts"`
	Ideal      int    `json:"ideal"`
	Conflicts  int    `json:"conflicts"`
	// Lanes are the active lanes, in the order of the wavefronts that serve them.
	Lanes      []LaneSurvey `json:"lanes"`
	Collisions []Collision  `json:"-"`
}

// LaneSurvey places a lane. Which of two colliding lanes goes first on the chip is not known; here it is the lower.
type LaneSurvey struct {
	Lane      int    `json:"lane"`
	Address   uint32 `json:"address"`
	Bank      int    `json:"bank"`
	Wavefront int    `json:"wavefront"`
	// Delayed is set if the lane waits for another of its group.
	Delayed bool `json:"delayed"`
}

// SurveyOptions describe the arrays further.
type SurveyOptions struct {
	// Swizzle, if set, is the swizzle that the arrays already have: it moves a byte address in an array whose elements
	// have the given size. A remedy replaces this swizzle and is not applied on top of it.
	Swizzle func(addr uint32, elementBytes int) uint32
	// RowElements is the length of the rows to pad, in an array that is not declared with rows.
	RowElements int
}

// NewSurvey counts every request of t with [Count], and searches for remedies.
func NewSurvey(t *cexpr.Trace, o SurveyOptions) (*Survey, error) {
	if t == nil {
		return nil, argument.Missing("trace")
	}
	s := &Survey{Launch: t.Launch, Remedies: []Remedy{}, Findings: append([]sim.Finding{}, t.Findings...)}
	for _, array := range t.Arrays {
		place := func(addr uint32) uint32 { return addr }
		if o.Swizzle != nil {
			place = func(addr uint32) uint32 { return o.Swizzle(addr, array.ElementBytes) }
		}
		first, before := len(s.Accesses), s.Totals
		for _, access := range array.Accesses {
			if err := s.addAccess(array, access, place); err != nil {
				return nil, err
			}
		}
		if s.Conflicts > before.Conflicts && s.OK() {
			search := remedySearch{array: array, surveys: s.Accesses[first:], wavefronts: s.Wavefronts - before.Wavefronts}
			s.Remedies = append(s.Remedies, search.run(o)...)
		}
	}
	return s, nil
}

func (s *Survey) addAccess(array *cexpr.Array, access *cexpr.Access, place func(uint32) uint32) error {
	a := AccessSurvey{Text: access.Text, Line: access.Line, Array: array.Name, WidthBytes: access.WidthBytes, ElementBytes: array.ElementBytes}
	for a.Op.String() != access.Op {
		a.Op++
		if a.Op > StoreMatrix {
			return fmt.Errorf("unknown operation %q", access.Op)
		}
	}
	last := uint32(a.WidthBytes - 1)
	for i, r := range access.Requests {
		lanes, addr := Lanes(r.Lanes), movedAddresses(&r, place)
		for l := range lanes.All() {
			for b := uint32(0); b <= last && r.Addr[l]&last == 0; b += uint32(array.ElementBytes) {
				if addr[l]&last != 0 || place(r.Addr[l]+b) != addr[l]+b {
					return fmt.Errorf("the swizzle reorders the %d bytes that lane %d moves at once; its base must be higher, or its unit is wrong", a.WidthBytes, l)
				}
			}
		}
		cost := Count(a.Op, a.WidthBytes, lanes, &addr)
		a.add(cost, r.Times)
		s.add(cost, r.Times)
		if i == 0 || cost.Conflicts() > a.Worst.Conflicts {
			a.Worst = RequestSurvey{r.Where, cost.Wavefronts, cost.Ideal, cost.Conflicts(),
				assignWavefronts(a.Op, a.WidthBytes, lanes, &addr), Explain(a.Op, a.WidthBytes, lanes, &addr)}
		}
		if a.Pairing == "" && a.Op == Load && a.WidthBytes > BankBytes {
			a.Pairing = pairing(lanes, &addr)
		}
	}
	s.Accesses = append(s.Accesses, a)
	return nil
}

func movedAddresses(r *cexpr.Request, place func(uint32) uint32) (addr [32]uint32) {
	for l, a := range &r.Addr {
		addr[l] = place(a)
	}
	return addr
}

// assignWavefronts says which wavefront serves each lane.
func assignWavefronts(op Op, widthBytes int, lanes Lanes, addr *[32]uint32) []LaneSurvey {
	var list []LaneSurvey
	size, served := groupSize(op, unitShift(op, widthBytes), lanes, addr), 0
	for first := 0; first < 32; first += size {
		var words [Banks][]uint32
		turns := 0
		for l := range (lanes & laneRange(first, size)).All() {
			bank, word := bankOf(addr[l]), addr[l]/BankBytes
			turn := slices.Index(words[bank], word)
			if turn < 0 || op == Atomic {
				turn, words[bank] = len(words[bank]), append(words[bank], word)
			}
			list = append(list, LaneSurvey{l, addr[l], int(bank), served + turn, turn > 0})
			turns = max(turns, turn+1)
		}
		served += turns
	}
	slices.SortStableFunc(list, func(a, b LaneSurvey) int { return a.Wavefront - b.Wavefront })
	return list
}

// pairing explains whether the lane groups of a wide load merge, for AccessSurvey.Pairing.
func pairing(lanes Lanes, addr *[32]uint32) string {
	for k := 1; k <= 2; k++ {
		if paired(k, lanes, addr) {
			return fmt.Sprintf("lane groups merge in twos, as every lane l has the address of lane l^%d or no such partner", k)
		}
	}
	for l := range lanes.All() {
		for other := range (lanes & (1<<l - 1)).All() {
			if addr[l] == addr[other] {
				return "lanes share addresses, but their groups merge only if every lane l has the address of lane l^1, or every lane that of l^2"
			}
		}
	}
	return ""
}
