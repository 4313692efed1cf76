// Package loader turns PTX text into launches, as the CUDA driver does. A Module is a parsed file, an Instance is a
// module on one device with its variables, and a Kernel is compiled once and then bound to each launch's shape and
// arguments.
//
// Users are not meant to call it: package workloads/ptx is its public face.
package loader
