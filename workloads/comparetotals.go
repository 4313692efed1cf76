package workloads

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/workloads/spec"
)

// ComparedKey is a key of a spec, by its path as --set takes it. A and B are JSON, and nil where a spec lacks the key.
type ComparedKey struct {
	Path string          `json:"path"`
	A    json.RawMessage `json:"a"`
	B    json.RawMessage `json:"b"`
}

// compareKeys lists the keys that differ, by path.
func compareKeys(a, b *spec.Spec) ([]ComparedKey, error) {
	var values [2]map[string]json.RawMessage
	for i, s := range []*spec.Spec{a, b} {
		text, err := json.Marshal(s)
		if err != nil {
			return nil, err
		}
		values[i] = map[string]json.RawMessage{}
		flatten(values[i], "", text)
	}
	all := maps.Clone(values[0])
	maps.Copy(all, values[1])
	keys := []ComparedKey{}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if k := (ComparedKey{path, values[0][path], values[1][path]}); !slices.Equal(k.A, k.B) {
			keys = append(keys, k)
		}
	}
	return keys, nil
}

// flatten stores each value under its path, going into objects and taking lists whole.
func flatten(into map[string]json.RawMessage, path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(value, &object); err != nil {
		into[path] = value
		return
	}
	for name, inner := range object {
		flatten(into, strings.TrimPrefix(path+"."+name, "."), inner)
	}
}

// ComparedCounter is one figure of both runs.
type ComparedCounter struct {
	// Name is the counter's, as in conflicts or dram_read_bytes. It ends in _bytes if that is its unit.
	Name string `json:"name"`
	A    int64  `json:"a"`
	B    int64  `json:"b"`
}

// compareCounters lists the counters that either run has.
func compareCounters(a, b *Result) []ComparedCounter {
	list, ofB := []ComparedCounter{}, countersOf(b)
	for i, c := range countersOf(a) {
		if c.value != 0 || ofB[i].value != 0 {
			list = append(list, ComparedCounter{c.name, c.value, ofB[i].value})
		}
	}
	return list
}

type counter struct {
	name  string
	value int64
}

func countersOf(r *Result) []counter {
	var registers Registers
	if r.Registers != nil {
		registers = *r.Registers
	}
	var flops int64
	if r.Tensor != nil {
		flops = r.Tensor.FLOPs
	}
	shared := analysis.TotalShared(r.Shared)
	return []counter{
		{"global_read_bytes", r.Bytes.GlobalRead},
		{"global_written_bytes", r.Bytes.GlobalWritten},
		{"l2_read_bytes", r.Bytes.L2Read},
		{"l2_written_bytes", r.Bytes.L2Written},
		{"dram_read_bytes", r.Bytes.DRAMRead},
		{"dram_written_bytes", r.Bytes.DRAMWritten},
		{"multicast_saved_bytes", r.Bytes.MulticastSaved},
		{"remote_bytes", r.Bytes.Remote},
		{"conflicts", shared.Conflicts},
		{"wavefronts", shared.Wavefronts},
		{"sectors", analysis.TotalGlobal(r.Global).Sectors},
		{"local_sectors", analysis.TotalLocal(r.Local).Sectors},
		{"tma_loads", r.TMA.Loads},
		{"tma_stores", r.TMA.Stores},
		{"tensor_flops", flops},
		{"instructions", r.Instructions},
		{"shared_bytes", int64(r.Launch.SharedBytes)},
		{"registers", int64(registers.PerThread)},
		{"spill_bytes", int64(registers.SpillBytes)},
		{"occupancy", int64(r.Launch.Occupancy.CTAsPerSM)},
	}
}
