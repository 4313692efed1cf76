package linematch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// file makes a site of each line that is not empty.
func file(name string, lines ...string) (sites []sm90.SiteCounts) {
	for i, text := range lines {
		if text != "" {
			sites = append(sites, sm90.SiteCounts{Site: sim.Site{File: name, Line: i + 1, Text: text}})
		}
	}
	return sites
}

// numbers writes pairs as "1>2 3>- ->4".
func numbers(pairs []Pair) string {
	number := func(s *sm90.SiteCounts) string {
		if s == nil {
			return "-"
		}
		return fmt.Sprint(s.Line)
	}
	var list []string
	for _, p := range pairs {
		list = append(list, number(p.A)+">"+number(p.B))
	}
	return strings.Join(list, " ")
}

const (
	load  = "tile[y][x] = in[y * n + x];"
	sync  = "__syncthreads();"
	store = "out[x * n + y] = tile[x][y];"
)

func TestSourceFollowsLines(t *testing.T) {
	before := file("src/k.cu", load, sync, store)
	for name, c := range map[string]struct {
		after []sm90.SiteCounts
		want  string
	}{
		"shifted":     {file("src/k.cu", "", "", load, sync, "", store), "1>3 2>4 3>6"},
		"reformatted": {file("src/k.cu", "\ttile[y][x]=in[y*n+x];  // coalesced", sync, store), "1>1 2>2 3>3"},
		"edited":      {file("src/k.cu", "", load, sync, "out[x * n + y] = tile[x][y ^ x];"), "1>2 2>3 3>4"},
		"replaced":    {file("src/k.cu", "cp_async_bulk(map, barrier);", sync, store), "1>- 2>2 3>3 ->1"},
		"moved":       {file("src/k.cu", store, load, sync), "1>2 2>3 3>1"},
		"renamed":     {file(`C:\v2\k2.cu`, "", load, sync, "out[x * n + y] = tile[x][y + 1];"), "1>2 2>3 3>4"},
		"to a header": {append(file("k.cu", sync, store), file("k.cuh", "", "", load)...), "1>3 2>1 3>2"},
		// The barrier that was there is the one between the load and the store.
		"repeated": {file("src/k.cu", sync, load, sync, store), "1>2 2>3 3>4 ->1"},
		// The load and the store share most of their words.
		"alike": {file("src/k.cu", store), "1>- 2>- 3>1"},
	} {
		assert.Equal(t, c.want, numbers(Source(before, c.after)), name)
	}
}

func TestLinesWithoutTextArePairedByWhatTheyDo(t *testing.T) {
	plain := func(line int, instructions int64) sm90.SiteCounts {
		return sm90.SiteCounts{Site: sim.Site{File: "k.cu", Line: line}, Instructions: instructions}
	}
	shared := func(line int) sm90.SiteCounts {
		s := plain(line, 7)
		s.Shared.Load.Requests = 1
		return s
	}
	before := []sm90.SiteCounts{plain(1, 10), shared(2)}
	after := []sm90.SiteCounts{plain(1, 99), plain(2, 10), shared(3)}
	assert.Equal(t, "1>2 2>3 ->1", numbers(Source(before, after)))
}

func TestStepsArePairedOnlyByTheirLabels(t *testing.T) {
	before := file("staged.go", "load a row of the input", "store a row of the output")
	after := file("direct.go", "store a column of the output", "load a row of the input")
	assert.Equal(t, "1>2 2>- ->1", numbers(Steps(before, after)))
}

func TestLongFilesArePairedInParts(t *testing.T) {
	var lines []string
	for i := range 3000 {
		lines = append(lines, fmt.Sprintf("add.s32 %%r%d, %%r1, 4;", i))
	}
	pairs := Source(file("k.ptx", lines...), file("k.ptx", append([]string{"bar.sync 0;", "bar.sync 1;", "bar.sync 2;"}, lines...)...))
	for _, p := range pairs[:len(lines)] {
		assert.Equal(t, p.A.Line+3, p.B.Line)
	}
}
