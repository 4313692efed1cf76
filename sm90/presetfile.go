package sm90

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

//go:embed presets/*.yaml
var presetFiles embed.FS

const maxPresetBytes = 1 << 20

// PresetNames lists the built-in presets.
func PresetNames() []string { return []string{"h100-sxm", "h100-pcie", "h100-nvl", "h200", "gh200"} }

// presetFile is a preset on disk: numbers grouped by origin, over those of a base. Ungrouped numbers are the user's.
type presetFile struct {
	Base       string `yaml:"base"`
	Preset     `yaml:",inline"`
	Documented Preset `yaml:"documented"`
	Measured   Preset `yaml:"measured"`
	Fitted     Preset `yaml:"fitted"`
	Assumed    Preset `yaml:"assumed"`
}

// LoadPreset gives a built-in preset by name, or reads a preset file.
func LoadPreset(nameOrFile string) (*Preset, error) {
	if name := strings.ToLower(nameOrFile); slices.Contains(PresetNames(), name) {
		return builtinPreset(name)
	}
	f, err := os.Open(nameOrFile)
	if err != nil {
		return nil, fmt.Errorf("%q is neither a preset (%s) nor a file that can be read; hopsim models Hopper (sm_90) only",
			nameOrFile, strings.Join(PresetNames(), ", "))
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxPresetBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxPresetBytes {
		return nil, fmt.Errorf("%s: a preset file may hold %d bytes at most", nameOrFile, maxPresetBytes)
	}
	p, err := parsePreset(data, filepath.Base(nameOrFile))
	if err == nil {
		err = cmp.Or(p.fillDefaults(), p.checkComplete(), p.check())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOrFile, err)
	}
	return p, nil
}

func builtinPreset(name string) (*Preset, error) {
	data, err := presetFiles.ReadFile("presets/" + name + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("base %q is not one of %s", name, strings.Join(PresetNames(), ", "))
	}
	return parsePreset(data, name)
}

func parsePreset(data []byte, name string) (*Preset, error) {
	// Every number starts as unset, so that a zero in the file is told from a missing key.
	const unset = -1.0 / (1 << 30)
	var f presetFile
	groups := []struct {
		origin  string
		numbers *Preset
	}{{"documented", &f.Documented}, {"measured", &f.Measured}, {"fitted", &f.Fitted}, {"assumed", &f.Assumed}, {"user", &f.Preset}}
	for _, g := range groups {
		for _, n := range g.numbers.numbers() {
			if n.value.CanFloat() {
				n.value.SetFloat(unset)
			}
		}
	}
	if err := loadPresetYAML(data, &f); err != nil {
		return nil, err
	}
	p := &Preset{Origins: map[string]string{}}
	if f.Base != "" {
		var err error
		p, err = builtinPreset(strings.ToLower(f.Base))
		if err != nil {
			return nil, err
		}
	}
	p.Name, p.Description = cmp.Or(f.Name, name), cmp.Or(f.Description, "based on "+p.Name)
	for _, g := range groups {
		if g.numbers.GPCSMs != nil && g.numbers.ClusterSMs == nil {
			p.ClusterSMs = nil
			delete(p.Origins, "cluster_sms")
		}
	}
	for _, g := range groups {
		into := p.numbers()
		for i, n := range g.numbers.numbers() {
			if n.value.CanFloat() && n.value.Float() != unset || !n.value.CanFloat() && !n.value.IsNil() {
				into[i].value.Set(n.value)
				p.Origins[n.name] = g.origin
			}
		}
	}
	return p, nil
}

type presetNumber struct {
	name  string
	value reflect.Value
}

// numbers lists the fields that are a number or a list of numbers.
func (p *Preset) numbers() []presetNumber {
	var numbers []presetNumber
	for field, value := range reflect.ValueOf(p).Elem().Fields() {
		if value.CanFloat() || value.Kind() == reflect.Slice {
			numbers = append(numbers, presetNumber{field.Tag.Get("yaml"), value})
		}
	}
	return numbers
}

// Parameter is one number of a preset, under its name in preset files.
type Parameter struct {
	Name, Value, Origin string
}

// Parameters lists the preset's numbers.
func (p *Preset) Parameters() []Parameter {
	var list []Parameter
	for _, n := range p.numbers() {
		if origin, ok := p.Origins[n.name]; ok {
			list = append(list, Parameter{n.name, strings.ReplaceAll(fmt.Sprint(n.value), " ", ", "), origin})
		}
	}
	return list
}

// hasDefault reports whether a preset may lack a key, as those of format version 1 did.
func hasDefault(name string) bool {
	return slices.Contains([]string{
		"hbm_gib", "host_link_gbps", "launch_gap_ns", "launch_interval_ns", "event_ns", "fma_cycles",
		"mma_sync_flop_per_cycle", "multicast_bytes_per_cycle", "l2_merge_lines", "l2_merge_ns", "l2_merge_reads", "l2_slice_write_gbps", "l2_atomic_ns",
		"cache_victim_ways", "branch_cycles",
	}, name)
}

// fillDefaults gives the keys that a file may leave out the values of an H100 SXM.
func (p *Preset) fillDefaults() error {
	defaults, err := builtinPreset("h100-sxm")
	if err != nil {
		return err
	}
	from := defaults.numbers()
	for i, n := range p.numbers() {
		if p.Origins[n.name] == "" && hasDefault(n.name) {
			n.value.Set(from[i].value)
			p.Origins[n.name] = "assumed"
		}
	}
	return nil
}

// checkComplete refuses a file that neither states a number nor has it from its base.
func (p *Preset) checkComplete() error {
	for _, n := range p.numbers() {
		if p.Origins[n.name] == "" && n.name != "cluster_sms" {
			return fmt.Errorf("%s is missing; start from a built-in preset with `base: h100-sxm`", n.name)
		}
	}
	return nil
}

// check keeps every number in a range that the machine can run with.
func (p *Preset) check() error {
	if len(p.GPCSMs) == 0 {
		return errors.New("gpc_sms is missing; start from a built-in preset with `base: h100-sxm`")
	}
	if len(p.GPCSMs) > 64 || slices.Min(p.GPCSMs) < 1 || slices.Max(p.GPCSMs) > 64 {
		return errors.New("gpc_sms must list at most 64 GPCs, of 1 to 64 SMs each")
	}
	if p.ClusterSMs != nil && !slices.EqualFunc(p.ClusterSMs, p.GPCSMs, func(usable, all int) bool { return 0 <= usable && usable <= all }) {
		return errors.New("cluster_sms must have one entry for each of gpc_sms, and none larger")
	}
	for _, n := range p.numbers() {
		if hasDefault(n.name) && n.value.IsZero() {
			continue // A Preset that a program fills in may lack it, and then lacks its effect.
		}
		if least, most := presetRange(n.name); n.value.CanFloat() && !(least <= n.value.Float() && n.value.Float() <= most) {
			return fmt.Errorf("%s is %v; it must be %v to %v", n.name, n.value, least, most)
		}
	}
	if p.HBMRefreshPeriodNs > 0 && p.HBMRefreshNs >= p.HBMRefreshPeriodNs {
		return fmt.Errorf("hbm_refresh_ns is %v; it must be less than hbm_refresh_period_ns, which is %v, or a bank would never be free",
			p.HBMRefreshNs, p.HBMRefreshPeriodNs)
	}
	for _, n := range []float64{p.L2Slices, p.HBMChannels} {
		if n != float64(int(n)/2*2) {
			return fmt.Errorf("l2_slices and hbm_channels must be even, because L2 has two partitions; one is %v", n)
		}
	}
	return nil
}

func presetRange(name string) (least, most float64) {
	switch {
	case name == "hbm_gib":
		return 0, 256
	case name == "host_link_gbps":
		return 0, 1e6
	case name == "l2_merge_lines":
		return 1, 65536
	case name == "l2_merge_reads":
		return 2, 255
	case name == "fma_cycles", name == "cache_victim_ways":
		return 1, 16
	case name == "hbm_efficiency":
		return 0.01, 1
	case strings.HasSuffix(name, "clock_mhz"):
		return 10, 20_000
	case name == "l2_slices", name == "hbm_channels":
		return 2, 4096
	case name == "l2_mib", name == "tma_queue_copies":
		return 1, 1024
	case strings.HasSuffix(name, "_cycles"), strings.HasSuffix(name, "_ns"), strings.HasSuffix(name, "_bytes"):
		return 0, 100_000
	case strings.HasSuffix(name, "_gbps"):
		return 1, 1e6
	}
	return 0.001, 10_000
}
