package analysis

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

func launchOf(grid, cluster sm90.Dim3) *sm90.Result {
	return &sm90.Result{
		Launch:    sm90.LaunchInfo{Grid: grid, Cluster: cluster},
		MBarrier:  sm90.MBarrierCounts{Barriers: []sm90.BarrierCounts{{Name: "full[1]"}, {Name: "full[10]"}, {Name: "shared 0x480"}, {Name: "tile"}}},
		Recording: sm90.Recording{CTAs: []sm90.RecordedCTA{{Index: 0}}},
	}
}

func TestSubjectIsWhatAMessageNamesFirst(t *testing.T) {
	r := launchOf(sm90.Dim3{4, 3, 2}, sm90.Dim3{1, 1, 1})
	for message, want := range map[string]Subject{
		"full[10] in CTA 3 is stuck in phase 2, and full[1] in CTA 1": {3, "full[10]", 2},
		"shared 0x480, used by thread (1,1,0) of CTA (1,2,1): no":     {1 + 4*2 + 12, "shared 0x480", -1},
		"the cluster barrier is stuck in phase 1 in every CTA":        {-1, "", -1},
	} {
		assert.Equal(t, want, SubjectOf(r, sim.Finding{Code: sim.Deadlock, Message: message}), message)
	}
	assert.Equal(t, Subject{2, "", -1}, SubjectOf(r, sim.Finding{Code: sim.Race, Message: "thread 0 of CTA 2 writes bytes 8-11 of tile"}))
}

func TestTheClusterAtFaultIsRecordedIfItWasNot(t *testing.T) {
	r := launchOf(sm90.Dim3{4, 4, 1}, sm90.Dim3{2, 2, 1})
	assert.Nil(t, CTAsToRecord(r))
	r.Findings = []sim.Finding{{Message: "thread 0 of CTA 0 (rank 0 of cluster 0)"}}
	assert.Nil(t, CTAsToRecord(r))
	r.Findings = []sim.Finding{{Message: "thread 0 of CTA (3,2,0) (rank 1 of cluster 3)"}}
	assert.Equal(t, []int64{10, 11, 14, 15}, CTAsToRecord(r))
	r.StoppedIn = new(int64(2))
	assert.Equal(t, []int64{10, 11, 14, 15, 2, 3, 6, 7}, CTAsToRecord(r))
	r.Findings = nil
	assert.Equal(t, []int64{2, 3, 6, 7}, CTAsToRecord(r))
	r.Recording = sm90.Recording{}
	assert.Nil(t, CTAsToRecord(r), "a run that records nothing needs no second")
}
