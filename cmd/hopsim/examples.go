package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/workloads/spec"
)

const seeExamples = `"hopsim examples" lists the examples`

func examplesCommand() command {
	return command{
		name: "examples", operands: "[NAME]", maxArgs: 1,
		summary: "List the built-in specs, or print one",
		details: `Each spec's comments say what to look for in its report and what to change.
A compiled kernel's spec also names its source file, which this command prints too.

Examples:
  hopsim examples
  hopsim run transpose-conflicts
  hopsim examples stencil > my.yaml
  hopsim examples cuda/ring.cu
  hopsim examples cuda/lucky.cu > lucky.cu    # a whole program, for hopsim exec`,
		define: func(*pflag.FlagSet) action { return showExamples },
	}
}

func showExamples(_ context.Context, a *app, args []string) error {
	if len(args) == 0 {
		w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		for _, e := range examples.All() {
			fmt.Fprintf(w, "%s\t%s\n", e.Name, e.Description)
		}
		return w.Flush()
	}
	if text, err := fs.ReadFile(examples.Kernels(), args[0]); err == nil {
		_, err = a.stdout.Write(text)
		return err
	}
	e, ok := examples.Find(args[0])
	if !ok {
		return fmt.Errorf("there is no example named %q; %s", args[0], didYouMean(cmp.Or(nearestSource(args[0]), nearestExample(args[0])), seeExamples))
	}
	_, err := a.stdout.Write(e.YAML)
	return err
}

func isExample(name string) bool {
	_, ok := examples.Find(name)
	return ok
}

// nearestSource finds the built-in source file that a name means, if the name lacks its folder or its .cu.
func nearestSource(name string) string {
	files, _ := fs.Glob(examples.Kernels(), "*/*") // The pattern is well formed.
	for _, file := range files {
		if base := path.Base(file); base == path.Base(name) || base == path.Base(name)+".cu" {
			return file
		}
	}
	return ""
}

func nearestExample(name string) string {
	var names []string
	for _, e := range examples.All() {
		names = append(names, e.Name)
	}
	return spec.Suggest(name, names)
}
