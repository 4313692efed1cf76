package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/workloads/spec"
)

// command is one verb of the command line.
type command struct {
	name string
	// operands is how help shows what follows the name: "SPEC", "[NAME]" or nothing.
	operands         string
	minArgs, maxArgs int
	summary, details string
	// flagsFirst is set if all that follows the first operand is an operand too.
	flagsFirst bool
	// define adds the command's flags, and returns what runs once they are parsed.
	define func(flags *pflag.FlagSet) action
}

type action func(ctx context.Context, a *app, args []string) error

// dispatch runs the command that args name.
func (a *app) dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New("no command given\n\n" + strings.TrimSpace(overview()))
	}
	name, args := args[0], args[1:]
	switch name {
	case "help", "--help", "-help", "-h":
		if len(args) == 0 || args[0] == "help" || strings.HasPrefix(args[0], "-") {
			_, err := io.WriteString(a.stdout, overview())
			return err
		}
		name, args = args[0], []string{"--help"}
	case "--version", "-V":
		name = "version"
	}
	var names []string
	for _, c := range commands() {
		if c.name == name {
			return c.execute(ctx, a, args)
		}
		names = append(names, c.name)
	}
	near := spec.Suggest(name, append(names, "help"))
	switch {
	case isFile(name) && refuseSource(name) != nil:
		return refuseSource(name)
	case isExample(name) || isFile(name):
		near = "hopsim run " + name
	case near == "" && strings.HasPrefix(name, "-"):
		return fmt.Errorf("%s must follow a command, as in: hopsim run copy --json", name)
	}
	return fmt.Errorf("unknown command %q; %s", name, didYouMean(near, "the commands are "+strings.Join(names, ", ")))
}

func (c command) execute(ctx context.Context, a *app, args []string) error {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	flags.SetInterspersed(!c.flagsFirst)
	act := c.define(flags)
	help := flags.BoolP("help", "h", false, "show this help")
	switch err := flags.Parse(args); {
	case err != nil:
		return c.flagError(flags, err)
	case *help:
		_, err := fmt.Fprintf(a.stdout, "%s.\n\nUsage: %s\n\n%s\n\nFlags:\n%s", c.summary, c.usage(), c.details, flagTable(flags))
		return err
	case flags.NArg() < c.minArgs:
		return fmt.Errorf("%s needs %s; see hopsim %[1]s --help", c.name, c.operands)
	case flags.NArg() > c.maxArgs:
		return c.extraOperand(flags, flags.Arg(c.maxArgs))
	}
	return act(ctx, a, flags.Args())
}

func (c command) usage() string {
	if c.flagsFirst {
		return "hopsim " + c.name + " [flags] " + c.operands
	}
	return strings.TrimSpace("hopsim "+c.name+" "+c.operands) + " [flags]"
}

// flagTable lists the flags for --help. pflag's own list would add [=true|false] to every boolean flag.
func flagTable(flags *pflag.FlagSet) string {
	var b strings.Builder
	flags.VisitAll(func(f *pflag.Flag) {
		operand, usage := pflag.UnquoteUsage(f)
		if f.Value.Type() == "bool" {
			operand = ""
		}
		name := "--" + f.Name
		if f.Shorthand != "" && operand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		fmt.Fprintf(&b, "  %-22s  %s\n", name+" "+operand, usage)
	})
	return b.String()
}

func (c command) extraOperand(flags *pflag.FlagSet, extra string) error {
	hint := "usage: " + c.usage()
	switch {
	case flags.Lookup("set") != nil && strings.Contains(extra, "="):
		hint = "did you mean --set " + extra + "?"
	case flags.Changed("set") && strings.ContainsAny(extra, ",]}"):
		hint = "quote a value that has spaces, as in --set 'tile=[64, 32]'"
	}
	return fmt.Errorf("unexpected argument %q; %s", extra, hint)
}

func (c command) flagError(flags *pflag.FlagSet, err error) error {
	seeHelp := "see hopsim " + c.name + " --help"
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return fmt.Errorf("%w; %s", err, seeHelp)
	}
	typed := "--" + unknown.GetSpecifiedName()
	if short := unknown.GetSpecifiedShortnames(); short != "" {
		typed = "-" + short
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	near := spec.Suggest(typed, names)
	if key := strings.ReplaceAll(strings.TrimLeft(typed, "-"), "-", "_"); flags.Lookup("set") != nil && spec.Schema().Properties[key] != nil {
		near = "--set " + key + "=VALUE"
	}
	return fmt.Errorf("%s has no flag %s; %s", c.name, typed, didYouMean(near, seeHelp))
}

func didYouMean(near, otherwise string) string {
	if near == "" {
		return otherwise
	}
	return "did you mean " + near + "?"
}

func overview() string {
	var b strings.Builder
	b.WriteString("hopsim simulates the memory subsystem of NVIDIA Hopper GPUs. It needs no GPU.\n\nUsage: hopsim COMMAND [flags]\n\nCommands:\n")
	for _, c := range commands() {
		fmt.Fprintf(&b, "  %-22s%s\n", c.name+" "+c.operands, c.summary)
	}
	b.WriteString(`
Start with:
  hopsim run copy                   a TMA copy, with a report
  hopsim examples copy > my.yaml    its spec, to edit and run
  hopsim exec kernel.cu             your own CUDA program, on a simulated GPU
  hopsim COMMAND --help             more about a command

Exit status: 0 fine, 1 the kernel is at fault, 2 hopsim could not do the job.
`)
	return b.String()
}
