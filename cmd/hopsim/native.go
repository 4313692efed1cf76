//go:build !engine

package main

import "os"

func main() { os.Exit(hopsim(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func commands() []command {
	return []command{
		runCommand(), execCommand(), compareCommand(), banksCommand(), tensormapCommand(), layoutCommand(), sweepCommand(), mergeCommand(),
		tuneCommand(), initCommand(), examplesCommand(), playgroundCommand(), gpusCommand(), accuracyCommand(), schemaCommand(), versionCommand(),
	}
}
