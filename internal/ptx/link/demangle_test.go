package link

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVariableNames(t *testing.T) {
	for mangled, want := range map[string]string{
		"_ZZ4ringE4full": "full", "_ZZ4ringE4full_0": "full", "_ZZ4ringE4full$1": "full", "global_smem": "global_smem", "$str$1": "$str$1",
		"_ZZN3ops5scaleI6__halfLi4EEEvPT_PKS2_S2_mb1PE2st": "st", "_ZL5table": "table", "_ZN3ops1sE": "s", "_Z5coeffIN1a1bEE": "coeff",
		"__nv_static_30__3b0720c2_4_m_cu_6b617895_6679_hidden":                                              "hidden",
		"_ZN39_INTERNAL_3b0720c2_4_m_cu_6b617895_66713ops41_GLOBAL__N__3b0720c2_4_m_cu_6b617895_66714anonE": "anon",
	} {
		assert.Equal(t, want, VariableName(mangled))
	}
}
