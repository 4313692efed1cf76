// Package hostside has the options of a launch that only hopsim's own driver sets. It is not for users.
package hostside

import "github.com/hopsim/hopsim/internal/touched"

// Options is what the host knows around a launch.
type Options struct {
	// ExplainAddress, if set, is asked about an access that misses every buffer. It may say what the host knows of
	// the address, as in "is a host pointer", and give a fix. An empty answer leaves the usual message.
	ExplainAddress func(address uint64) (what, fix string)
	// Touched lets the driver judge one launch against another.
	Touched touched.Launch
}

// Embedded is how sm90.Options has an Options, of which users see nothing.
type Embedded struct{ options Options }

func (e *Embedded) hostSide() *Options { return &e.options }

// Of gives the Options of an *sm90.Options.
func Of(o interface{ hostSide() *Options }) *Options { return o.hostSide() }
