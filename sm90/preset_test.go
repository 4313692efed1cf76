package sm90_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
)

func TestBuiltInPresets(t *testing.T) {
	sms := map[string]int{"h100-sxm": 132, "h100-pcie": 114, "h100-nvl": 132, "h200": 132, "gh200": 132}
	require.Len(t, sm90.PresetNames(), len(sms))
	for _, name := range sm90.PresetNames() {
		p, err := sm90.LoadPreset(strings.ToUpper(name))
		require.NoError(t, err)
		assert.Equal(t, name, p.Name)
		assert.Equal(t, sms[name], p.SMs())
		for field, value := range reflect.ValueOf(*p).Fields() {
			if key := field.Tag.Get("yaml"); value.CanFloat() || value.Kind() == reflect.Slice && !value.IsNil() {
				assert.Contains(t, []string{"documented", "measured", "fitted", "assumed"}, p.Origins[key], "%s of %s", key, name)
			}
		}
		newRigOn(t, name).shape(16, 32).clean(func(w *warp) { w.SyncCluster() })
	}
}

func presetFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "my.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestPresetFileOverridesItsBase(t *testing.T) {
	p, err := sm90.LoadPreset(presetFile(t, "\ufeffbase: H100-NVL\r\nhbm_ns: 0\r\ngpc_sms: [4, 4]\r\nmeasured:\r\n  clock_mhz: 1500\r\n"))
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 1500, 60}, []float64{p.HBMNs, p.ClockMHz, p.L2MiB})
	assert.Subset(t, p.Parameters(), []sm90.Parameter{
		{Name: "gpc_sms", Value: "[4, 4]", Origin: "user"}, {Name: "clock_mhz", Value: "1500", Origin: "measured"}, {Name: "l2_mib", Value: "60", Origin: "documented"},
	})
	assert.Equal(t, 2, p.ResidentClusters(4, 1), "the base's cluster_sms goes with its gpc_sms")

	small := presetFile(t, "base: h100-nvl\ngpc_sms: [4, 4]\nmeasured: {cluster_sms: [4, 0]}")
	p, err = sm90.LoadPreset(small)
	require.NoError(t, err)
	assert.Equal(t, 1, p.ResidentClusters(4, 1))
	_, err = newRigOn(t, small).shape(8, 32).try(func(*warp) {})
	assert.ErrorContains(t, err, "room for a cluster of 8")
}

func TestPresetFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "base: h200\nmeasured:\n  clock_mhz: 1500\n  gpc_sms: [4, 4]\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	quoted := strings.NewReplacer("1500", `"1500"`, "4]", "'4']").Replace(clean)
	for _, text := range []string{utf16, quoted, strings.ReplaceAll(clean, " ", "\u00a0"), strings.ReplaceAll(clean, "\n", " \r")} {
		p, err := sm90.LoadPreset(presetFile(t, text))
		require.NoError(t, err, text)
		assert.Equal(t, 1500.0, p.ClockMHz)
		assert.Equal(t, 8, p.SMs())
	}
}

func TestBadPresetFiles(t *testing.T) {
	const base = "base: h200\n"
	for _, c := range [][2]string{
		{"```yaml\n" + base + "```", "line 1: remove the Markdown"}, {base + "measured:\n\tl2_mib: 3", "line 3: indent with spaces"},
		{base + "l2_mib: 3\nl2_mib: 4", "line 3"}, {base + "Clock_MHz: 1500", "line 2: unknown key Clock_MHz"},
		{"", "my.yaml: the file is empty"}, {"[1, 2", "my.yaml"}, {"base: a100", `base "a100"`},
		{"gpc_sms: [4]", "clock_mhz is missing"}, {base + "clock: 3", "clock"}, {base + "l2_mib: big", "big"},
		{base + "clock_mhz: 0", "clock_mhz is 0"}, {base + "hbm_ns: .nan", "hbm_ns is NaN"}, {base + "l2_slices: 7", "even"},
		{base + "hbm_refresh_ns: 2200", "less than hbm_refresh_period_ns"},
		{base + "gpc_sms: [0]", "gpc_sms"}, {base + "cluster_sms: [2]", "cluster_sms"}, {strings.Repeat("#", 2<<20), "at most"},
	} {
		_, err := sm90.LoadPreset(presetFile(t, c[0]))
		assert.ErrorContains(t, err, c[1])
	}
	_, err := sm90.LoadPreset("a100")
	assert.ErrorContains(t, err, "h100-sxm")
}
