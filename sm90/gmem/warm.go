package gmem

import "github.com/hopsim/hopsim/internal/hostcache"

// Warm has the host fetch the tags that a request will need. Misses of the host's own cache overlap
// if this is done for a batch of lines first. It changes nothing.
func (h *Hierarchy) Warm(sm int, address uint64) { h.WarmRun(sm, address, 1) }

// WarmRun is Warm for the lines of some consecutive bytes.
func (h *Hierarchy) WarmRun(sm int, address uint64, bytes int) {
	near := h.sms[sm].partition
	for end := address + uint64(bytes); address < end; address = (address | (LineBytes - 1)) + 1 {
		p := h.locate(address)
		hostcache.FetchThree(&near.tags.sets[p.set], &h.partitions[home(p.line)].tags.sets[p.set], near.coalescer.entry(p.line))
	}
}

// WarmL1 is Warm for the tags of an SM's L1.
func (h *Hierarchy) WarmL1(sm int, address uint64) {
	if l1 := &h.sms[sm].l1; l1.sets != nil {
		hostcache.Fetch(&l1.sets[l1.locate(lineOf(address)).set])
	}
}

// Warm has the host fetch some bytes, if their page exists. It changes nothing.
func (m *Memory) Warm(address uint64, bytes int) {
	if b := m.Find(address, bytes); b != nil {
		offset := int64(address - b.Address)
		if page := b.pages[offset>>pageShift]; page != nil {
			rest := page[offset&(pageBytes-1):]
			hostcache.FetchBytes(rest[:min(bytes, len(rest))])
		}
	}
}
