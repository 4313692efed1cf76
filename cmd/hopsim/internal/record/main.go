// Record predicts every published measurement, and writes the errors where hopsim states them: workloads/accuracy.json,
// the table of all rows in workloads/calibration, and its summary in docs/accuracy.md. It keeps the predictions too, so
// that tests can tell when those are stale. Run it from the repository's root after a change to timing.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/calibration"
)

const (
	classesFile     = "workloads/accuracy.json"
	predictionsFile = "workloads/calibration/testdata/predictions.json"
	tableFile       = "workloads/calibration/table.txt"
	manualFile      = "docs/accuracy.md"
	// tableStart opens the manual's last block, which runs to the end of the file.
	tableStart = "```console\n$ hopsim accuracy\n"
)

func main() {
	if err := record(); err != nil {
		log.Fatal(err)
	}
}

func record() error {
	manual, err := os.ReadFile(manualFile)
	if err != nil {
		return err
	}
	prose, _, ok := bytes.Cut(manual, []byte(tableStart))
	if !ok {
		return fmt.Errorf("%s has no block that starts %q", manualFile, tableStart)
	}
	report, err := calibration.Evaluate(context.Background(), calibration.Rows(), nil)
	if err != nil {
		return err
	}
	kept := predictions{Predicted: map[string]float64{}}
	for _, p := range report.Rows {
		kept.Predicted[p.ID] = p.Predicted
	}
	kept.Presets, err = presetsDigest()
	var table, errorsByClass, all bytes.Buffer
	if err := errors.Join(err, reports.Accuracy(&table, report), reports.JSON(&errorsByClass, classes(report.Rows)), reports.JSON(&all, kept)); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(classesFile, errorsByClass.Bytes(), 0o666),
		os.WriteFile(predictionsFile, all.Bytes(), 0o666),
		os.WriteFile(tableFile, table.Bytes(), 0o666),
		os.WriteFile(manualFile, fmt.Appendf(nil, "%s%s", prose, summaryBlock(table.String())), 0o666))
}

// summaryBlock is the manual's last block. It leaves out the table's rows, and keeps the families and groups that follow them.
func summaryBlock(table string) string {
	return tableStart + "..." + table[strings.Index(table, "\nfamily "):] + "```\n"
}

// predictions is each row's figure by its id, and a digest of the presets that gave them.
type predictions struct {
	Presets   string             `json:"presets"`
	Predicted map[string]float64 `json:"predicted"`
}

func presetsDigest() (string, error) {
	sum := sha256.New()
	for _, name := range sm90.PresetNames() {
		gpu, err := sm90.LoadPreset(name)
		if err != nil {
			return "", err
		}
		gpu.Origins = nil
		fmt.Fprintln(sum, *gpu)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

// classes gives the error of each class of whole kernels, and the presets that any of them ran on.
func classes(rows []calibration.Prediction) map[string]any {
	var kernels []calibration.Prediction
	var presets []string
	for _, p := range rows {
		if p.Class != "" {
			p.Group = calibration.Kernels // A class spans the groups.
			kernels, presets = append(kernels, p), append(presets, p.Preset)
		}
	}
	round := func(x float64) float64 { return math.Round(1000*x) / 1000 }
	var found []workloads.Accuracy
	for _, s := range calibration.Summarize(kernels)[1:] {
		found = append(found, workloads.Accuracy{
			Class: s.Class, Validated: true, Rows: s.Rows, MeanError: round(s.MeanError), WorstError: round(s.WorstError),
		})
	}
	slices.Sort(presets)
	return map[string]any{"classes": found, "presets": slices.Compact(presets)}
}
