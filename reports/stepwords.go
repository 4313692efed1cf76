package reports

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/steps"
	"github.com/hopsim/hopsim/sm90"
)

// describeStep says in a sentence or two what happens.
func describeStep(log *steps.Log, s steps.Step) string {
	several := bits.OnesCount32(s.Warps) > 1
	who := "Warp" + when(several, "s") + " " + laneList(sm90.Lanes(s.Warps)) + when(len(log.CTAs) > 1, fmt.Sprint(" of rank ", s.Rank))
	does := func(verb string) string { return who + " " + verb + when(!several, "s") }
	switch s.Kind {
	case steps.Init:
		if len(s.Changes) == 1 {
			return fmt.Sprintf("%s %s for %s.", does("initialise"), log.Barriers[s.Changes[0].Barrier], plural(s.Changes[0].Pending, "arrival"))
		}
		return fmt.Sprintf("%s %s.", does("initialise"), plural(len(s.Changes), "barrier"))
	case steps.Count:
		return describeCount(log, s, who) + describePhaseEnds(log, s)
	case steps.Wait:
		return fmt.Sprintf("%s for phase %d of %s to end.", does("wait"), s.Phase, log.Barriers[s.Barrier])
	case steps.Pass:
		if s.Phase == 0 {
			return fmt.Sprintf("%s need not wait on %s: on a new barrier, a wait for parity 1 passes at once.", who, log.Barriers[s.Barrier])
		}
		return fmt.Sprintf("%s that phase %d of %s has ended.", does("see"), s.Phase-1, log.Barriers[s.Barrier])
	case steps.Read:
		return fmt.Sprintf("%s from %s.", does("read"), buffersOf(log, s.Chunks))
	case steps.Write:
		return fmt.Sprintf("%s to %s.", does("write"), buffersOf(log, s.Chunks))
	case steps.Finished:
		return "Every warp has exited."
	case steps.Stuck:
		return "Nothing is in flight and no warp can go on, so the kernel hangs."
	case steps.Stopped:
		return "An error stops the kernel here."
	}
	return describeCopyStep(log, s, who)
}

func describeCount(log *steps.Log, s steps.Step, who string) string {
	barrier := "a barrier"
	if len(s.Changes) > 0 {
		c := s.Changes[0]
		barrier = log.Barriers[c.Barrier] + when(c.Rank != s.Rank, fmt.Sprint(" of rank ", c.Rank))
	}
	switch {
	case s.Arrivals > 0:
		return fmt.Sprintf("%s arrives on %s", who, barrier) + when(s.Arrivals > 1, " with a count of "+count(s.Arrivals)) +
			when(s.ExpectBytes > 0, " and tells it to expect "+plural(s.ExpectBytes, "byte")) + "."
	case s.ExpectBytes > 0:
		return fmt.Sprintf("%s tells %s to expect %s.", who, barrier, plural(s.ExpectBytes, "byte"))
	}
	return fmt.Sprintf("%s completes %s on %s.", who, plural(s.CompleteBytes, "byte"), barrier)
}

func describePhaseEnds(log *steps.Log, s steps.Step) string {
	var ranks sm90.Lanes
	for _, c := range s.Changes {
		if c.EndsPhase {
			ranks |= 1 << c.Rank
		}
	}
	return when(ranks != 0, " No arrivals and no bytes are due, so the phase ends"+when(len(s.Changes) > 1, " in "+rankList(ranks))+".")
}

func rankList(ranks sm90.Lanes) string {
	return "rank" + when(ranks.Count() > 1, "s") + " " + laneList(ranks)
}

func describeCopyStep(log *steps.Log, s steps.Step, who string) string {
	c := log.Copies[s.Copy]
	buffer := clip(log.Buffers[c.Buffer].Name, maxStepName) + when(c.Mask != 0 && len(log.CTAs) > 1, " of "+rankList(sm90.Lanes(c.Mask)))
	switch s.Kind {
	case steps.Issue:
		box := when(c.Tensor != "", fmt.Sprintf("%s at %s", clip(c.Tensor, maxStepName), shape(c.Coords)))
		from, to := box, buffer
		if c.Mask == 0 {
			from, to = buffer, box
		}
		return fmt.Sprintf("%s issues a %s of %s", who, c.Name, plural(c.Bytes, "byte")) + when(from != "", " from "+from) + when(to != "", " to "+to) +
			when(c.Swizzle != "", ", with the "+c.Swizzle+" swizzle") + "."
	case steps.Land:
		return fmt.Sprintf("A piece lands in %s: %s. It takes %s off %s.", buffer, pieceName(c, s.Chunks[0]), plural(s.CompleteBytes, "byte"),
			log.Barriers[c.Barrier]) + describePhaseEnds(log, s)
	case steps.Leave:
		return fmt.Sprintf("The %s reads a piece from %s%s: %s.", c.Name, buffer, when(len(log.CTAs) > 1, fmt.Sprint(" of rank ", s.Rank)), pieceName(c, s.Chunks[0]))
	}
	return fmt.Sprintf("The %s from %s%s has reached global memory.", c.Name, buffer, when(len(log.CTAs) > 1, fmt.Sprint(" of rank ", s.Rank)))
}

func pieceName(c steps.Copy, chunks steps.Range) string {
	if c.RowChunks == 0 {
		return fmt.Sprintf("bytes %s to %s of the copy", count(chunks[0]*steps.ChunkBytes), count(chunks[1]*steps.ChunkBytes-1))
	}
	first, last := chunks[0]/c.RowChunks, (chunks[1]-1)/c.RowChunks
	return cmp.Or(when(first == last, fmt.Sprint("row ", first)), fmt.Sprintf("rows %d to %d", first, last)) + " of the box"
}

// buffersOf names the buffers that have any of some chunks.
func buffersOf(log *steps.Log, chunks []steps.Range) string {
	var names []string
	for _, b := range log.Buffers {
		if slices.ContainsFunc(chunks, b.Chunks.Overlaps) {
			names = append(names, b.Name)
		}
	}
	return clip(strings.Join(names, " and "), 2*maxStepName)
}
