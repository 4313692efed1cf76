package fault

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// sharedEnd is the address past the last byte of shared memory that any launch can have.
const sharedEnd = 228 << 10

// dynamicShared gives the launch's array of dynamic shared memory, if it has one.
func (l *Log) dynamicShared() (array names.Variable, ok bool) {
	for _, v := range l.Names.Variables {
		if v.Dynamic && v.Address >= array.Address {
			array, ok = v, true
		}
	}
	return array, ok
}

// NoteSharedOverrun is told where an access ends that lies outside the CTA's shared memory.
func (l *Log) NoteSharedOverrun(site record.SiteID, end int64) {
	array, ok := l.dynamicShared()
	needBytes := end - int64(array.Address)
	if !ok || l.Stopped || needBytes <= int64(array.Bytes) {
		return
	}
	if l.dynamicNeeds == nil {
		l.dynamicNeeds = map[sim.Frame]int64{}
	}
	line := lineOf(l.Names.Site(site))
	l.dynamicNeeds[line] = max(l.dynamicNeeds[line], needBytes)
}

// tellDynamicSize gives the findings of the lines that overran dynamic shared memory the size that would hold them all.
func (l *Log) tellDynamicSize(list []sim.Finding) {
	if len(l.dynamicNeeds) == 0 {
		return
	}
	array, _ := l.dynamicShared()
	needBytes, mostBytes := slices.Max(slices.Collect(maps.Values(l.dynamicNeeds))), sharedEnd-int64(array.Address)
	detail := fmt.Sprintf("the kernel needs at least %d bytes of dynamic shared memory, and the launch gives it %d", needBytes, array.Bytes)
	if needBytes > mostBytes {
		detail = fmt.Sprintf("the kernel would need %d bytes of dynamic shared memory, and no launch can give it more than %d", needBytes, mostBytes)
	}
	for i, f := range list {
		if f.Code == sim.OutOfBounds && l.dynamicNeeds[lineOf(f.Site)] > 0 {
			list[i].Details = append(f.Details, detail)
		}
	}
}
