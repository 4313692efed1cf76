package sm90_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sm90"
)

func TestAResultSaysWhatWasNotChecked(t *testing.T) {
	// refill reads a tile and then has a copy overwrite it, which by the letter of PTX needs a proxy fence.
	refill := func(fenced bool) func(*rig, *warp, uint64) {
		return func(_ *rig, w *warp, source uint64) {
			setUp(w, 1)
			for phase := range 2 {
				load(w, sm90.Bulk{Kind: sm90.BulkLoad, Global: source, Shared: tile, Bytes: 128, Barrier: bar}, 128)
				w.Wait(bar, phase)
				readWords(w, "read", ownWords(w, tile))
				if fenced {
					w.Fence(sm90.AsyncFence)
				}
				w.SyncThreads()
			}
		}
	}
	for name, c := range map[string]struct {
		options sm90.Options
		body    func(*rig, *warp, uint64)
		want    string
	}{
		"nothing":                  {body: refill(true)},
		"a finding is held back":   {body: refill(false), want: "--strict"},
		"that finding is reported": {options: sm90.Options{Strict: true}, body: refill(false)},
		"hazards":                  {options: sm90.Options{NoHazards: true}, body: refill(false), want: "--no-hazards"},
		"a hang":                   {body: func(_ *rig, w *warp, _ uint64) { setUp(w, 1); w.Wait(bar, 0) }, want: "after it stopped"},
		"the kernel before": {want: "griddepcontrol.wait", body: func(r *rig, w *warp, _ uint64) {
			m, op := r.raw(w, "wait", sm90.Weak, sm90.CTAScope)
			m.GridDependency(op, true)
		}},
	} {
		r := newRig(t)
		r.options = c.options
		source := r.put(pattern(128)).Address
		list := r.run(func(w *warp) { c.body(r, w, source) }).NotChecked
		assert.NotNil(t, list, name)
		assert.Len(t, list, min(len(c.want), 1), name)
		assert.Contains(t, strings.Join(list, ""), c.want, name)
	}
}
