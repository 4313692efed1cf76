package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/steps"
)

// stepsBytes is the most that the view "steps" may take of the page.
const stepsBytes = 300_000

// htmlSteps is Recording in html/stepstate.js, which says what the fields mean.
type htmlSteps struct {
	CTAs       []string       `json:"ctas"`
	Barriers   []string       `json:"barriers"`
	Buffers    []htmlBuffer   `json:"buffers"`
	Copies     []htmlStepCopy `json:"copies"`
	Placements [][]int        `json:"placements"`
	Steps      []htmlStep     `json:"steps"`
	Opening    int            `json:"opening"`
	Colours    []string       `json:"colours"`
}

type htmlBuffer struct {
	Name   string      `json:"name"`
	Chunks steps.Range `json:"chunks"`
}

type htmlStepCopy struct {
	RowChunks int           `json:"rowChunks"`
	Outside   []steps.Range `json:"outside,omitempty"`
	Placement int           `json:"placement"`
	Mask      int           `json:"mask"`
	Multicast bool          `json:"multicast"`
}

type htmlStep struct {
	Kind    steps.Kind       `json:"kind"`
	Text    string           `json:"text"`
	Place   string           `json:"place"`
	Rank    int              `json:"rank"`
	Warps   uint32           `json:"warps"`
	Barrier int              `json:"barrier"`
	Copy    int              `json:"copy"`
	Chunks  []steps.Range    `json:"chunks,omitempty"`
	Changes []htmlStepChange `json:"changes,omitempty"`
}

type htmlStepChange struct {
	Rank      int   `json:"rank"`
	Barrier   int   `json:"barrier"`
	Phase     int64 `json:"phase"`
	Pending   int   `json:"pending"`
	TxBytes   int   `json:"txBytes"`
	EndsPhase bool  `json:"-"`
}

func (p *htmlPage) steps(v *htmlView) {
	log := *steps.Of(p.run)
	if len(log.Steps) == 0 {
		v.Empty = "There is nothing to step through: the run has no mbarrier and no bulk copy."
		return
	}
	log.CTAs, log.Barriers = clipAll(log.CTAs), clipAll(log.Barriers)
	h := &htmlSteps{CTAs: log.CTAs, Barriers: log.Barriers}
	for _, b := range log.Buffers {
		h.Buffers = append(h.Buffers, htmlBuffer{clip(b.Name, maxStepName), b.Chunks})
	}
	for _, c := range chunkColours() {
		h.Colours = append(h.Colours, fmt.Sprintf("#%06x", uint32(c)))
	}
	room := budget(stepsBytes)
	for _, s := range log.Steps {
		step := htmlStep{
			Kind: s.Kind, Text: describeStep(&log, s), Rank: s.Rank, Warps: s.Warps, Barrier: s.Barrier, Copy: s.Copy, Chunks: s.Chunks,
			Place: join(", ", "cycle "+count(int64(s.At)), join(": ", clipStart(place(s.Site), 60), clip(strings.TrimSpace(s.Site.Text), 120))),
		}
		for _, c := range s.Changes {
			step.Changes = append(step.Changes, htmlStepChange(c))
		}
		markupBytes := 100 + 14*len(s.Chunks) + 70*len(s.Changes)
		if s.Kind == steps.Issue {
			markupBytes += h.addCopies(&log, s.Copy)
		}
		if !room.spend(markupBytes, step.Text, step.Place) && len(h.Steps) > 0 {
			break
		}
		h.Steps = append(h.Steps, step)
	}
	last := log.Steps[len(h.Steps)-1]
	h.Opening = openingStep(log.Steps[:len(h.Steps)])
	v.Steps = h
	if !slices.Contains([]steps.Kind{steps.Finished, steps.Stuck, steps.Stopped}, last.Kind) {
		v.Note = fmt.Sprintf("These are the first %s, up to cycle %s. The run goes on.", plural(len(h.Steps), "step"), count(int64(last.At)))
	}
	v.Note = join(" ", v.Note, when(p.run.Sample.Partial(), "The run was sampled, so this cluster may have left out some of its tiles or iterations."))
}

// addCopies adds the log's copies up to an index, with their placements. It returns about how many bytes they take.
func (h *htmlSteps) addCopies(log *steps.Log, index int) (bytes int) {
	for len(h.Copies) <= index {
		c := log.Copies[len(h.Copies)]
		h.Copies = append(h.Copies, htmlStepCopy{c.RowChunks, c.Outside, c.Placement, c.Mask, c.Multicast})
		bytes += 60 + 12*len(c.Outside)
		for len(h.Placements) <= c.Placement {
			placement := log.Placements[len(h.Placements)]
			h.Placements, bytes = append(h.Placements, placement), bytes+6*len(placement)
		}
	}
	return bytes
}

const maxStepName = 60

func clipAll(names []string) []string {
	clipped := make([]string, len(names))
	for i, name := range names {
		clipped[i] = clip(name, maxStepName)
	}
	return clipped
}

// openingStep is where the view opens: at a hang or a fault, or else when half of the first box has landed.
func openingStep(list []steps.Step) int {
	if end := list[len(list)-1].Kind; end == steps.Stuck || end == steps.Stopped {
		return len(list) - 1
	}
	var landings []int
	for i, s := range list {
		if s.Kind == steps.Land && (landings == nil || s.Copy == list[landings[0]].Copy) {
			landings = append(landings, i)
		}
	}
	if landings == nil {
		return 0
	}
	return landings[(len(landings)-1)/2]
}
