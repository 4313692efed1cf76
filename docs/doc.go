// Package docs is the manual. Its tests build hopsim, run the commands that the pages and the README show, and hold the
// shown output, the pictures and the links to the real ones. Each page starts in an empty folder, and its blocks run in
// order.
//
// # What the tests do with a page
//
//   - Each command of an sh block is run, and must succeed.
//   - In a console block, each command after "$ " is run, and what it prints is compared with the lines below it. A
//     line of "..." stands for any lines. Status 1 is accepted if some output is shown, and status 2 if the error is.
//   - Any other block whose first line is "# NAME.EXT" or "// NAME.EXT" is saved as that file.
//   - A picture with a title, as in ![Text](picture.svg "plots/banks.svg"), has its labels compared with those of the
//     file in the title. If no command has drawn that file yet, the test waits for one that does.
//   - Every relative link must lead somewhere, and every page must be in an index.
//   - The counts of measurements and the README's errors are compared with those of workloads/calibration.
//
// # What is skipped
//
// The shell is mvdan.cc/sh, with hopsim, "go run ./cmd/hopsim", cat and "cmp -s" as its programs. Any other program
// fails the test, unless it is skipped. A command is skipped, with the rest of its block, in these cases:
//
//   - It needs a CUDA compiler, a GPU, Slurm, Python or a release archive. The exception is hopsim exec of a .cu file
//     that the page has written, which runs if HOPSIM_TEST_TOOLCHAINS is set, as it is in .ci/run.
//   - It builds or tests the repository.
//   - It is slow: its comment says "seconds" or "minute", or it is hopsim accuracy without --only.
//
// With -v, the tests list each command that is skipped, with the reason.
package docs
