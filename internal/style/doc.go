// Package style holds tests of the conventions that this repository's Go code follows. It has nothing to import.
package style
