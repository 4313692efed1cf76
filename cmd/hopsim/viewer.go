package main

// viewer is a page that shows how a command is getting on, and draws what it finds.
type viewer struct {
	progress func(done, total int64)
	// result is what the command has reported on, if it came that far.
	result any
}

// keep hands a command's result to the viewer, if there is one.
func (a *app) keep(result any) {
	if a.viewer != nil {
		a.viewer.result = result
	}
}
