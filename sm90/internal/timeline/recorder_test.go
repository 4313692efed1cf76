package timeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

const barrierOffset = 0x8000

// newRecorder records a cluster of two CTAs, with a variable "ring" at 0 and a barrier "full".
func newRecorder() *Recorder {
	t := New(&names.Launch{
		Grid: [3]int{2, 1, 1}, Block: [3]int{64, 1, 1}, Cluster: [3]int{2, 1, 1}, Sites: []sim.Site{{}},
		Variables: []names.Variable{{Name: "ring", Bytes: barrierOffset}, {Name: "full", Address: barrierOffset, Bytes: 8}},
	}, 0, nil)
	t.Consume(0, &record.ClusterBegin{SMs: []int{0, 1}})
	return t
}

// load has a rank copy 256 bytes to an offset of rank 0, for a phase of its barrier.
func (t *Recorder) load(from int, offset uint32, phase int64) {
	t.Consume(t.now+1, &record.Bulk{
		Op: record.Op{Origin: record.Origin{Rank: from}}, At: t.now + 1, Offset: offset, TxBytes: 256,
		Receivers: []record.Receiver{{Barrier: record.Barrier{Offset: barrierOffset}, Phase: phase}},
	})
	t.Consume(t.now+1, &record.BulkEnd{})
}

func stagesOf(r Recording) (stages []string) {
	for _, s := range r.Timeline {
		stages = append(stages, s.Stage)
	}
	return stages
}

func TestTheCopiesOfOnePhaseFillOneStage(t *testing.T) {
	recorder := newRecorder()
	for phase := range int64(3) {
		stage := uint32(phase%2) * 256
		recorder.load(0, 4096+stage, phase)
		recorder.load(0, stage, phase)
	}
	assert.Equal(t, []string{"ring+0", "ring+0", "ring+256", "ring+256", "ring+0", "ring+0"}, stagesOf(recorder.Finish(Ending{})))
}

func TestAVariableThatIsFilledAtOnePlaceOrAtManyHasNoStages(t *testing.T) {
	for _, places := range []uint32{1, maxStages + 1} {
		recorder := newRecorder()
		for phase := range uint32(20) {
			recorder.load(0, phase%places*256, int64(phase))
		}
		assert.Equal(t, make([]string, 20), stagesOf(recorder.Finish(Ending{})))
	}
}

func TestACommitGroupOfCpAsyncFillsOneStage(t *testing.T) {
	recorder := newRecorder()
	offsets := []uint32{0, 512, 2048, 2560}
	for i, offset := range offsets {
		issue := record.CpAsync{Target: record.SharedLanes{Local: smem.AllLanes, Base: offset, Stride: 16}}
		issue.At = sim.Cycles(i)
		recorder.Consume(issue.At, &issue)
		if i%2 == 1 {
			recorder.Consume(issue.At, &record.Commit{Group: record.CpAsyncGroup})
		}
	}
	for i, offset := range offsets {
		recorder.Consume(500, &record.CpAsyncEnd{IssuedAt: sim.Cycles(i), Offset: offset})
	}
	assert.Equal(t, []string{"ring+0", "ring+0", "ring+2048", "ring+2048"}, stagesOf(recorder.Finish(Ending{})))
}

func TestADeliveryIsOfOnePhase(t *testing.T) {
	recorder := newRecorder()
	recorder.load(0, 0, 0)
	recorder.load(1, 256, 0)
	recorder.load(1, 512, 0)
	recorder.load(1, 0, 1)
	recorder.Consume(100, &record.MBarrierOp{Kind: record.Init, Barrier: record.Barrier{Offset: barrierOffset}})
	recorder.load(1, 0, 0)
	assert.Equal(t, []Delivery{{Barrier: "full", SentBytes: []int64{256, 512}}}, recorder.Finish(Ending{}).Deliveries)
}

func TestLikeMapsAreOneAndThoseLeftOutAreCounted(t *testing.T) {
	recorder := newRecorder()
	for i := range uint64(3 * (maxMaps + 2)) {
		m := &tma.Map{Address: 1024 * i, Dims: []uint64{8 + i/3}, Box: []uint32{8}}
		recorder.Consume(0, &record.Bulk{Box: record.Box{Rank: 1, Map: m, MapAddress: 128 * i, Tensor: "in"}})
	}
	r := recorder.Finish(Ending{})
	require.Len(t, r.Maps, maxMaps)
	assert.EqualValues(t, 3, r.Maps[0].Copies)
	assert.EqualValues(t, 3*2, r.OtherMapCopies)
}

func TestNothingLiesPastTheStop(t *testing.T) {
	recorder := newRecorder()
	recorder.Consume(90, &record.Stall{Since: 90, Until: 130})
	recorder.Consume(90, &record.Stall{Since: 140, Until: 190})
	recorder.Consume(90, &record.MBarrierState{At: 150})
	recorder.Consume(100, &record.UnfinishedWarp{At: 200, Sleeps: []record.Sleep{{Since: 200, Until: 100}}})
	r := recorder.Finish(Ending{At: 100, Stopped: true})
	assert.Equal(t, []Span{
		{Kind: SpanWarp, Track: "warp 0", Name: "running", End: 100, Unfinished: true},
		{Kind: SpanStall, Track: "warp 0", Name: "stall", Start: 90, End: 100},
	}, r.Timeline)
	assert.EqualValues(t, 100, r.BarrierStates[0].At)
}

func TestAWaitUnderWayWhenTheRecordingFillsIsKept(t *testing.T) {
	recorder := newRecorder()
	for range maxEntries {
		recorder.Consume(500, &record.MBarrierState{})
	}
	recorder.Consume(900, &record.Sleep{Since: 10, Until: 900})
	recorder.Consume(990, &record.Sleep{Since: 950, Until: 990})
	r := recorder.Finish(Ending{At: 1000})
	require.Len(t, r.Timeline, 1)
	assert.Equal(t, []sim.Cycles{10, 500}, []sim.Cycles{r.Timeline[0].Start, r.CTAs[0].FullAt})
}
