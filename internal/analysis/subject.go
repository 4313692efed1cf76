package analysis

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Subject is the first CTA, mbarrier and phase that a finding's message names. A number that it lacks is -1.
type Subject struct {
	CTA     int64
	Barrier string
	Phase   int64
}

// These follow the wording of sm90/internal/names, which every finding uses.
var (
	ctaName   = regexp.MustCompile(`\bCTA (?:(\d+)|\((\d+),(\d+),(\d+)\))`)
	phaseName = regexp.MustCompile(`\bphase (\d+)`)
)

// SubjectOf reads what one of a run's findings is about.
func SubjectOf(r *sm90.Result, f sim.Finding) Subject {
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 32) // An absent coordinate is 0.
		return n
	}
	s := Subject{CTA: -1, Phase: -1}
	if m := ctaName.FindStringSubmatch(f.Message); m != nil {
		grid := r.Launch.Grid
		s.CTA = number(m[1]+m[2]) + int64(grid[0])*(number(m[3])+int64(grid[1])*number(m[4]))
	}
	if !slices.Contains([]sim.Code{sim.Deadlock, sim.TxMismatch, sim.BarrierMisuse, sim.MissedPhase}, f.Code) {
		return s
	}
	for _, word := range strings.FieldsFunc(f.Message, func(c rune) bool { return strings.ContainsRune(" ,;:", c) }) {
		// A barrier outside every variable is called "shared 0x480".
		i := slices.IndexFunc(r.MBarrier.Barriers, func(b sm90.BarrierCounts) bool { return strings.TrimPrefix(b.Name, "shared ") == word })
		if i >= 0 {
			s.Barrier = r.MBarrier.Barriers[i].Name
			break
		}
	}
	if m := phaseName.FindStringSubmatch(f.Message); m != nil && s.Barrier != "" {
		s.Phase = number(m[1])
	}
	return s
}

// CTAsToRecord returns the CTAs that a second run should record, if the first has missed the CTA that its first finding
// names or, failing that, the one that stopped it. They are that CTA's whole cluster.
func CTAsToRecord(r *sm90.Result) []int64 {
	wanted := int64(-1)
	if len(r.Findings) > 0 {
		wanted = SubjectOf(r, r.Findings[0]).CTA
	}
	if wanted < 0 && r.StoppedIn != nil {
		wanted = *r.StoppedIn
	}
	grid, cluster := r.Launch.Grid, r.Launch.Cluster
	if len(r.CTAs) == 0 || wanted < 0 || wanted >= grid.Count() {
		return nil
	}
	var ctas []int64
	// A run that stopped in another cluster is of interest there too.
	for _, cta := range []*int64{&wanted, r.StoppedIn} {
		if cta == nil || slices.Contains(ctas, *cta) {
			continue
		}
		at := grid.At(*cta)
		for rank := range cluster.Count() {
			member := cluster.At(rank)
			for axis := range member {
				member[axis] += at[axis] - at[axis]%max(cluster[axis], 1)
			}
			ctas = append(ctas, int64(member[0])+int64(grid[0])*(int64(member[1])+int64(grid[1])*int64(member[2])))
		}
	}
	if r.StoppedIn == nil && slices.ContainsFunc(r.CTAs, func(c sm90.RecordedCTA) bool { return c.Index == wanted }) {
		return nil
	}
	return ctas
}
