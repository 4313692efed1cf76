// Package ptx has no code. It describes the PTX front end, whose stages are the packages below it. Users call
// workloads/ptx instead.
//
//	text --syntax--> tree --link, lower--> ir.Program --passes--> ir.Program --executor--> sm90.Program
//
// Package syntax parses the text. Package link finds the functions and variables that a kernel reaches, and lays out
// its parameters and shared memory. Package lower decodes modifiers, inlines calls and chooses source lines. It is the
// only one that refuses an instruction, and it asks package legal what ptxas rejects. Package passes rewrites the
// result as ptxas would.
//
// Package executor has one handler for each opcode. The handlers call sm90.Warp, and draw on alu for arithmetic,
// regfile for values, scoreboard for times, simt for divergence and definedness for undefined bits. Package dryrun lets
// sampling see ahead in a loop, and package foresee runs one thread ahead to tell whether its loops can end. Package
// loader holds modules and their variables on a device.
//
// The IR depends on no launch and no device. Arguments, the launch's shape and the addresses of variables are symbolic
// constants, which Bind fills in, so a kernel is compiled only once.
//
// # Shared variables
//
// The kernel's own shared variables come first, then the module's, and then those of the functions that it calls, each
// in the order of the text. The end is padded to the alignment of every extern __shared__ array in the module, even one
// that this kernel does not use.
//
// # Adding an instruction
//
// If the instruction only computes registers from registers, add its name to decoder in alu/decode.go, with a function
// that returns an alu.Op. Otherwise follow prefetch, which has every step:
//
//  1. Add an opcode to ir/opcode.go, and its name and traits to ir/traits.go. Modifiers that matter at run time go in a
//     type in ir/forms.go. The passes need no change, since they go by operands and traits.
//  2. In lower, send the PTX name from lowerStatement to a function that takes the modifiers that it obeys and emits
//     the instruction. A modifier that it leaves refuses the instruction by name.
//  3. In executor, write a handler and list it in handlerOf. A handler that writes registers tells the scoreboard with
//     wrote. Sampling passes over a new opcode when it skips iterations, so list it in kindOf in dryrun/body.go if that
//     is not safe. List an opcode that writes memory in foresee/regions.go.
//  4. If no method of sm90.Warp does the job, add one like Prefetch in sm90/global.go. It calls issue, moves any bytes,
//     fills in a record, calls emit, and hands the record to its clock.
//  5. If the record is new, define it in sm90/internal/record. Give it a method in package timing, and a case in the
//     Consume of each observer that cares. The others ignore it. A record that the hazard checker reads also needs a
//     case in hazard/batch.go, which copies it.
//  6. Add a kernel that uses the instruction to workloads/ptx/testdata/corpus, and work out its result in a test.
//
// To fuzz the parser, run
//
//	go test -fuzz FuzzParse ./internal/ptx/syntax
package ptx
