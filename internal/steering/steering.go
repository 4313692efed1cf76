// Package steering has the error by which a sampled launch says that it needs the arithmetic of its MMAs after all.
// Users are not meant to call it.
package steering

import "github.com/hopsim/hopsim/sim"

// Error is a load that may read a result of the tensor cores, and on which a branch or an address may depend.
type Error struct {
	// Site is the load's, if it is known.
	Site sim.Site
}

func (*Error) Error() string {
	return "the kernel steers by memory that may hold results of the tensor cores, which were not computed"
}
