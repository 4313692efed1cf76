package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/shell"

	"github.com/hopsim/hopsim/internal/execute"
)

// programFlags say how exec and sweep build a program, and what of it they report.
type programFlags struct {
	defines, includes, nvcc, kernels []string
	gpu                              string
}

func (f *programFlags) define(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.defines, "define", "D", nil, "a `MACRO` as NAME or NAME=VALUE, for compiling a .cu; repeatable")
	flags.StringArrayVarP(&f.includes, "include", "I", nil, "search `DIR` for headers when compiling a .cu; repeatable")
	flags.StringArrayVar(&f.nvcc, "nvcc", nil, "give nvcc more `FLAGS` or source files, in one quoted argument")
	flags.StringVar(&f.gpu, "gpu", "h100-sxm", "the `PRESET` that the program sees, by name or file; h100-sxm by default")
	flags.StringArrayVar(&f.kernels, "kernel", nil, "check and report only the kernels that match `GLOB`; the others still run")
}

// apply puts the flags and a command into the options, and protects the files that they name.
func (f *programFlags) apply(a *app, command []string, o *execute.Options) error {
	o.Command, o.GPU, o.Kernels = command, f.gpu, f.kernels
	for _, define := range f.defines {
		o.NVCCFlags = append(o.NVCCFlags, "-D"+define)
	}
	for _, folder := range f.includes {
		o.NVCCFlags = append(o.NVCCFlags, "-I"+folder)
	}
	for _, text := range f.nvcc {
		words, err := shell.Fields(text, nil)
		if err != nil {
			return fmt.Errorf("--nvcc: %w", err)
		}
		o.NVCCFlags = append(o.NVCCFlags, words...)
	}
	if len(o.NVCCFlags) > 0 && !isCUDA(command[0]) {
		return fmt.Errorf("-D, -I and --nvcc are for compiling a .cu file, and %s is not one", command[0])
	}
	for _, word := range slices.Concat(command, o.NVCCFlags, []string{o.GPU}) {
		_, value, _ := strings.Cut(word, "=") // as in --input=data.bin
		a.files.protect(word, value)
	}
	return nil
}

func isCUDA(name string) bool { return strings.HasSuffix(name, ".cu") }
