package analysis

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKernelNamesFitATable(t *testing.T) {
	for name, want := range map[string]string{
		"ops::scale<float, 4>": "ops::scale<float, 4>",
		"cub::detail::reduce::DeviceReduceKernel<cub::detail::reduce::policy_hub<int, unsigned int, cuda::std::plus<void>>::Policy600, int*>": "DeviceReduceKernel<policy_hub::Policy600, int*>",
	} {
		assert.Equal(t, want, ShortKernelName(name))
	}
}
