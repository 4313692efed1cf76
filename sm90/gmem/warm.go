package gmem

import "github.com/hopsim/hopsim/internal/hostcache"

// WarmL1 is Warm for the tags of an SM's L1.
func (h *Hierarchy) WarmL1(sm int, address uint64) {
	if l1 := h.sms[sm].l1; l1 != nil {
		index, _ := l1.locate(lineOf(address))
		hostcache.Fetch(&l1[index])
	}
}
