package main

import (
	"context"
	"math"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/cmd/hopsim/internal/sweepfile"
)

func mergeCommand() command {
	return command{
		name: "merge", operands: "FILE...", minArgs: 1, maxArgs: math.MaxInt,
		summary: "Join the shards of a sweep into the whole",
		details: `Each FILE was written by hopsim sweep --shard I/N --csv FILE. The table, JSON, CSV and plots are those of the
same sweep without --shard, byte for byte. Shards that are missing, unfinished or of another sweep are named.
Given the one file of a whole sweep, it reports on that again.

Examples:
  hopsim merge shard-*.csv --csv all.csv --plots plots`,
		define: func(flags *pflag.FlagSet) action {
			var o sweepOutputs
			o.define(flags, "write the rows to `FILE`; - prints them in place of the table")
			return func(ctx context.Context, a *app, args []string) error {
				whole, err := sweepfile.Merge(args)
				if err != nil {
					return err
				}
				a.files.protect(args...)
				if err := o.prepare(a, flags); err != nil {
					return err
				}
				return o.report(ctx, a, whole)
			}
		},
	}
}
