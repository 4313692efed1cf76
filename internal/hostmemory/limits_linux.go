package hostmemory

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// hostLimits gives those of the process's resource limits, its control groups and the machine that are known.
func hostLimits(h heap) []limit { return limitsIn(os.DirFS("/"), h) }

// limitsIn reads them from a root file system, as proc(5) and cgroups(7) describe it.
func limitsIn(root fs.FS, h heap) []limit {
	limits := resourceLimits(root, h)
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case fields[1] == "":
			limits = append(limits, groupFiles{"sys/fs/cgroup", "memory.max", "anon"}.limits(root, fields[2], h)...)
		case fields[1] == "memory":
			limits = append(limits, groupFiles{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"}.limits(root, fields[2], h)...)
		}
	}
	info := read(root, "proc/meminfo")
	if availableKiB, ok := numberAfter(info, "MemAvailable:"); ok {
		swapKiB, _ := numberAfter(info, "SwapFree:")
		room := (availableKiB+swapKiB)<<10 + h.freeBytes
		limits = append(limits, limit{"the %s that this machine has free for it", h.usedBytes + room, room})
	}
	return limits
}

// resourceLimits gives those that count addresses, whether or not they are resident.
func resourceLimits(root fs.FS, h heap) (limits []limit) {
	// The runtime maps its heap in arenas of 64 MiB, and asks for twice that to align one.
	const arenaBytes = 128 << 20
	all := read(root, "proc/self/limits")
	for _, kind := range []struct{ limit, used, wording string }{
		{"Max address space", "VmSize:", "the limit of %s on its address space (ulimit -v)"},
		{"Max data size", "VmData:", "the limit of %s on its data (ulimit -d)"},
	} {
		if bytes, ok := numberAfter(all, kind.limit); ok {
			usedKiB, _ := numberAfter(read(root, "proc/self/status"), kind.used)
			limits = append(limits, limit{kind.wording, bytes, bytes - usedKiB<<10 - arenaBytes + h.freeBytes + h.releasedBytes})
		}
	}
	return limits
}

// groupFiles says where one version of control groups has a group's limit, and which key of memory.stat counts the
// memory that cannot be reclaimed.
type groupFiles struct{ mount, limit, used string }

// limits gives those of a group and of the groups above it.
func (g groupFiles) limits(root fs.FS, group string, h heap) (limits []limit) {
	for group = path.Join("/", group); ; group = path.Dir(group) {
		if bytes, ok := numberAfter(read(root, path.Join(g.mount, group, g.limit)), ""); ok {
			used, _ := numberAfter(read(root, path.Join(g.mount, group, "memory.stat")), g.used+" ")
			// The group is not yet charged for the part of the heap that has not been written.
			limits = append(limits, limit{"the limit of %s on its control group", bytes, bytes - max(used-h.freeBytes, h.usedBytes)})
		}
		if group == "/" {
			return limits
		}
	}
}

// read gives the text of a file, or none if it cannot be read.
func read(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return string(text)
}

// numberAfter gives the number that follows a key at the start of a line. A word, such as "unlimited", is none.
func numberAfter(text, key string) (int64, bool) {
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, key); found && strings.TrimSpace(rest) != "" {
			n, err := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
