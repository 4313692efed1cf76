//go:build engine

// With the tags engine and noplots, and for js/wasm, this package is the playground's engine. It runs the same commands
// as in a terminal, for the page's worker: internal/playground/web/worker.js.

package main

import (
	"context"
	"encoding/json"
	"runtime/debug"
	"strings"
	"syscall/js"

	"github.com/hopsim/hopsim/cmd/hopsim/internal/drawable"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/workloads"
)

// engineBytes is the engine's budget of memory. A browser ends a page that takes much more, and says nothing of why.
const engineBytes = 1 << 30

func commands() []command {
	return []command{runCommand(), banksCommand(), tensormapCommand(), layoutCommand(), initCommand()}
}

// request and reply are Request and Reply in the page's types.d.ts, which says what their fields mean.
type request struct {
	Args, Views []string
	Repeats     bool
}

type reply struct {
	Status int    `json:"status"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Page   string `json:"page"`
}

// engine keeps the latest command's outcome, so that another view of it needs no second run.
type engine struct {
	worker  js.Value
	printed reply
	result  *workloads.Result
}

func main() {
	debug.SetMemoryLimit(engineBytes)
	e := engine{worker: js.Global().Get("hopsim")}
	requests := make(chan string, 1)
	e.worker.Call("ready", js.FuncOf(func(_ js.Value, args []js.Value) any {
		requests <- args[0].String()
		return nil
	}))
	for text := range requests {
		var r request
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			panic(err)
		}
		answer, _ := json.Marshal(e.serve(r)) // A number and some strings always encode.
		e.worker.Call("reply", string(answer))
	}
}

func (e *engine) serve(r request) reply {
	if !r.Repeats {
		e.run(r.Args)
	}
	answer := e.printed
	if e.result != nil && len(r.Views) > 0 {
		var page strings.Builder
		if err := reports.HTMLViews(&page, e.result, r.Views...); err != nil {
			return reply{Status: exitError, Stderr: err.Error()}
		}
		answer.Page = page.String()
	}
	return answer
}

func (e *engine) run(args []string) {
	e.result = nil
	var stdout, stderr strings.Builder
	progress := func(done, total int64) { e.worker.Call("progress", float64(done), float64(total)) }
	a := &app{stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr, viewer: &viewer{progress: progress}}
	ctx := context.Background()
	status := a.supervise(ctx, func() error { return a.dispatch(ctx, args) })
	e.printed, e.result = reply{Status: status, Stdout: stdout.String(), Stderr: stderr.String()}, drawable.Result(a.viewer.result)
}
