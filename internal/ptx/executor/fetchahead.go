package executor

import "github.com/hopsim/hopsim/internal/hostcache"

// FetchStruct and FetchState have the host fetch what the warp's next step will need.

func (w *warp) FetchStruct() { hostcache.Fetch(w) }

func (w *warp) FetchState() {
	w.regs.Fetch()
	w.board.Fetch()
	if w.wgmmas != nil {
		hostcache.Fetch(w.wgmmas)
	}
}
