package counters

import (
	"reflect"
	"slices"
)

// Clone returns a copy that later records do not change.
func (s *Set) Clone() Set {
	c := Set{Bytes: s.Bytes, names: s.names, sites: slices.Clone(s.sites), barriers: map[uint32]*BarrierCounts{}}
	for offset, b := range s.barriers {
		c.barriers[offset] = new(*b)
	}
	for _, row := range s.sentBytes {
		c.sentBytes = append(c.sentBytes, slices.Clone(row))
	}
	return c
}

// Scale replaces what each counter gained between two earlier clones by what weigh makes of that gain.
func (s *Set) Scale(before, after *Set, weigh func(gain int64) int64) {
	Scale(&s.Bytes, before.Bytes, after.Bytes, weigh)
	for offset, b := range after.barriers {
		var was BarrierCounts
		if old := before.barriers[offset]; old != nil {
			was = *old
		}
		Scale(s.barriers[offset], was, *b, weigh)
	}
	for from, row := range after.sentBytes {
		for to, bytes := range row {
			var was int64
			if before.sentBytes != nil {
				was = before.sentBytes[from][to]
			}
			Scale(&s.sentBytes[from][to], was, bytes, weigh)
		}
	}
	for i, site := range after.sites {
		var was SiteCounts
		if i < len(before.sites) {
			was = before.sites[i]
		}
		Scale(&s.sites[i], was, site, weigh)
	}
}

// Scale is Set.Scale for an int64, or for a struct's int64 fields at any depth. Other fields are not counters.
func Scale[T any](total *T, before, after T, weigh func(gain int64) int64) {
	var scale func(total, before, after reflect.Value)
	scale = func(total, before, after reflect.Value) {
		switch total.Kind() {
		case reflect.Int64:
			gain := after.Int() - before.Int()
			total.SetInt(total.Int() - gain + weigh(gain))
		case reflect.Struct:
			for i := range total.NumField() {
				scale(total.Field(i), before.Field(i), after.Field(i))
			}
		}
	}
	scale(reflect.ValueOf(total).Elem(), reflect.ValueOf(before), reflect.ValueOf(after))
}
