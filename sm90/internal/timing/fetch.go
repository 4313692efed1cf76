package timing

import "github.com/hopsim/hopsim/internal/hostcache"

// Fetch has the host fetch the calendars that most of a warp's steps use. It changes nothing.
func (w *Warp) Fetch() {
	hostcache.Fetch(w.scheduler)
	hostcache.Fetch(&w.sm.dataPipe)
	hostcache.Fetch(&w.sm.l1Tags)
}
