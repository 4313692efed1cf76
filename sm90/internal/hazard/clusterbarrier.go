package hazard

// ArriveCluster is barrier.cluster.arrive.
func (w *Warp) ArriveCluster(op Op) {
	op.Strong, op.BeyondCTA = true, true
	w.release(op, &w.cluster.arriving)
}

// PassCluster ends a round of the cluster barrier, which also follows the threads that have exited.
func (c *Cluster) PassCluster() {
	for rank := range c.ctas {
		left := &c.ctas[rank].left
		c.arriving.join(&left.clock)
		c.arriving.of[published].join(left.of[ordered])
	}
	c.passed = c.arriving.finish()
}

// WaitCluster is the end of a barrier.cluster.wait.
func (w *Warp) WaitCluster(op Op) {
	op.Acquire, op.BeyondCTA = true, true
	w.acquire(op, w.cluster.passed)
}
