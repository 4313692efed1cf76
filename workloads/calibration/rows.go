package calibration

import (
	"cmp"
	_ "embed"
	"encoding/csv"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

//go:embed measurements.csv
var measurements string

// pipelines has the same columns, and then a family, the run that gives the figure, and which of its quantities that is.
//
//go:embed pipelines.csv
var pipelines string

// Group is a kind of measurement.
type Group string

// The groups, in the order of reports.
const (
	Latency   Group = "latency"
	Bandwidth Group = "bandwidth"
	Counters  Group = "counters"
	Kernels   Group = "kernels"
	// Pipelines has the times of rings, reductions and GEMMs, and Profiles has Nsight Compute's counters of them.
	Pipelines Group = "pipelines"
	Profiles  Group = "profiles"
)

// Role says whether a row had a say in the presets.
type Role string

// A row that is left out has no role.
const (
	Fitted  Role = "fitted"
	HeldOut Role = "held out"
)

// Row is one measurement.
type Row struct {
	ID     string `json:"id"`
	Preset string `json:"preset,omitempty"`
	// ClockMHz is the SM clock of the run, or 0 if the preset's is assumed.
	ClockMHz float64 `json:"clock_mhz,omitempty"`
	Group    Group   `json:"group"`
	// Class is that which a report gives the kernel, for the times of whole kernels.
	Class string `json:"class,omitempty"`
	// Family names the rows of Pipelines that are variants of one kernel, or those of Profiles that have one counter.
	Family   string  `json:"family,omitempty"`
	Role     Role    `json:"role,omitempty"`
	Measured float64 `json:"measured"`
	Unit     string  `json:"unit"`
	// Source credits the measurement: a GitHub repository and, after a colon, a file in it.
	Source   string `json:"source"`
	Workload string `json:"workload"`
	// LeftOut is why the row is not predicted, or empty.
	LeftOut string `json:"left_out,omitempty"`
}

// records gives the lines of both files, with empty fields where the first has none.
func records() (lines [][]string) {
	for _, file := range []string{measurements, pipelines} {
		more, err := csv.NewReader(strings.NewReader(file)).ReadAll()
		if err != nil {
			panic(err)
		}
		for _, line := range more[1:] {
			lines = append(lines, append(line, "", "", ""))
		}
	}
	return lines
}

// Rows returns every published measurement.
func Rows() []Row {
	number := func(s string) float64 {
		x, err := strconv.ParseFloat(cmp.Or(s, "0"), 64)
		if err != nil {
			panic(err)
		}
		return x
	}
	var rows []Row
	for _, f := range records() {
		rows = append(rows, Row{
			ID: f[0], Preset: f[1], ClockMHz: number(f[2]), Group: Group(f[3]), Class: f[4], Role: Role(f[5]),
			Measured: number(f[6]), Unit: f[7], Source: f[8], Workload: f[9], LeftOut: f[10], Family: f[11],
		})
	}
	return rows
}

// Select keeps the rows whose id, group, class or family matches one of the patterns, which are those of path.Match.
// A pattern that matches nothing is an error.
func Select(rows []Row, patterns ...string) ([]Row, error) {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
		if !slices.ContainsFunc(rows, func(r Row) bool { return r.matches(pattern) }) {
			return nil, fmt.Errorf("no row's id, group or class matches %q", pattern)
		}
	}
	return matching(rows, patterns), nil
}

func matching(rows []Row, patterns []string) []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !slices.ContainsFunc(patterns, r.matches) })
}

func (r Row) matches(pattern string) bool {
	return slices.ContainsFunc([]string{r.ID, string(r.Group), r.Class, r.Family}, func(name string) bool {
		ok, _ := path.Match(pattern, name) // Select has checked the pattern.
		return ok && name != ""
	})
}

// Quick keeps some rows of each group and class, which together take little time.
func Quick(rows []Row) []Row {
	patterns := []string{
		string(Counters), "lat_*", "chase_nvl_*", "chase_*_8298k", "chase_*_7725k", "sync_*", "tma*_nvl_*", "dsm_*",
		"bw_nvl_smem", "bw_nvl_*_1sm", "bw_nvl_l2_132sm", "bw_nvl_gpc_read", "bw_nvl_link", "occ_*_read_128x2",
		"occ_gh200_read_1024x2", "occ_gh200_init_128x2", "occ_pcie_scale_128x2", "copy_sxm_vec4", "copy_sxm_4mb",
		"tr_sxm_smem", "stencil_pcie_5pt_256x2", "tmabw_h800_bulk[48]k_114", "tmabw_h800_3d16x16x16_114",
		"mcast_h200_c16", "ring_h200_8x64_128B_d4", "sgemm_sxm_cpasync3", "gate16k_256_s4_a3", "sum_sxm_vec4_shuffle",
	}
	return matching(rows, patterns)
}
