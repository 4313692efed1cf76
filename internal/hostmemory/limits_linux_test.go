package hostmemory

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestRoomUnderEachLimitOfTheHost(t *testing.T) {
	const mib = 1 << 20
	h := heap{usedBytes: 100 * mib, freeBytes: 10 * mib, releasedBytes: 20 * mib}
	for name, c := range map[string]struct {
		files   map[string]string
		roomMiB []int64
	}{
		"nothing can be read": {},
		"address space": {map[string]string{
			"proc/self/limits": "Max data size  unlimited  unlimited  bytes\nMax address space  2147483648  unlimited  bytes\n",
			"proc/self/status": "VmSize:\t 1048576 kB\nVmData:\t 1024 kB\n",
		}, []int64{2048 - 1024 - 128 + 30}},
		"a group above, which others use too": {map[string]string{
			"proc/self/cgroup":             "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max": "max\n",
			"sys/fs/cgroup/a/memory.max":   "1073741824\n",
			"sys/fs/cgroup/a/memory.stat":  "anon_thp 0\nanon 536870912\nfile 536870912\n",
		}, []int64{1024 - 512 + 10}},
		"a container's group of version 1": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "536870912\n",
		}, []int64{512 - 100}},
		"the machine": {map[string]string{"proc/meminfo": "MemAvailable:  204800 kB\nSwapFree:  102400 kB\n"}, []int64{300 + 10}},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		var roomMiB []int64
		for _, l := range limitsIn(root, h) {
			roomMiB = append(roomMiB, l.roomBytes/mib)
		}
		assert.Equal(t, c.roomMiB, roomMiB, name)
	}
}
