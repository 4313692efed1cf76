package cuda

import (
	"encoding/binary"
	"fmt"
)

// launchConfig is all that a launch is told but its kernel and arguments.
type launchConfig struct {
	// cluster is zero if the launch names none.
	grid, block, cluster       dim3
	dynamicSharedBytes, stream uint64
	// dependent lets the kernel begin before the one before it in the stream has ended.
	cooperative, dependent bool
	// These lift a limit for one launch, as a function's attributes do for all.
	nonPortableCluster, nonPortableShared bool
	// events are recorded when it has run.
	events []uint64
}

// launchAttributeID is a cudaLaunchAttributeID or a CUlaunchAttributeID, which are numbered alike.
type launchAttributeID uint32

const (
	accessPolicyWindow        launchAttributeID = 1
	cooperativeAttribute      launchAttributeID = 2
	clusterDimension          launchAttributeID = 4
	programmaticSerialization launchAttributeID = 6
	programmaticEvent         launchAttributeID = 7
	launchCompletionEvent     launchAttributeID = 12
	portableClusterMode       launchAttributeID = 17
	sharedMemoryMode          launchAttributeID = 18
	lastLaunchAttribute       launchAttributeID = 18

	allowNonPortable    = 2
	maxLaunchAttributes = 64
)

type launchAttribute struct {
	ID    launchAttributeID
	_     uint32
	Value [64]byte
}

// loadConfig reads a cudaLaunchConfig_t or a CUlaunchConfig. They differ only in the width of the shared size.
func (p *Process) loadConfig(address uint64) (c launchConfig, err error) {
	var given struct {
		Grid, Block                     dim3
		SharedBytes, Stream, Attributes uint64
		AttributeCount                  uint32
	}
	if err := p.load(address, &given); err != nil {
		return c, err
	}
	if p.call.Runtime == 0 {
		given.SharedBytes = uint64(uint32(given.SharedBytes))
	}
	c = launchConfig{grid: given.Grid, block: given.Block, dynamicSharedBytes: given.SharedBytes, stream: given.Stream}
	if given.AttributeCount == 0 {
		return c, nil
	}
	if given.AttributeCount > maxLaunchAttributes {
		return c, reject(invalidValue, "numAttrs is %d; was it left unset?", given.AttributeCount)
	}
	attributes := make([]launchAttribute, given.AttributeCount)
	if err := p.load(given.Attributes, attributes); err != nil {
		return c, err
	}
	for _, a := range attributes {
		if a.ID > lastLaunchAttribute {
			return c, refusal(fmt.Sprintf("%s with launch attribute %d", p.calledAs(), a.ID))
		}
		p.applyAttribute(&c, a)
	}
	return c, nil
}

// applyAttribute passes over those that are hints.
func (p *Process) applyAttribute(c *launchConfig, a launchAttribute) {
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(a.Value[4*i:]) }
	switch a.ID {
	case accessPolicyWindow:
		p.noteAccessPolicy()
	case cooperativeAttribute:
		c.cooperative = word(0) != 0
	case clusterDimension:
		c.cluster = dim3{word(0), word(1), word(2)}
	case programmaticSerialization:
		c.dependent = word(0) != 0
	case programmaticEvent, launchCompletionEvent:
		c.events = append(c.events, binary.LittleEndian.Uint64(a.Value[:]))
	case portableClusterMode:
		c.nonPortableCluster = word(0) == allowNonPortable
	case sharedMemoryMode:
		c.nonPortableShared = word(0) == allowNonPortable
	}
}

// pushConfiguration is the <<<...>>> of a launch. The kernel's stub takes it back once the arguments are evaluated.
func (p *Process) pushConfiguration(grid, block dim3, sharedBytes, stream uint64) {
	t := p.thread()
	t.configurations = append(t.configurations, launchConfig{grid: grid, block: block, dynamicSharedBytes: sharedBytes, stream: stream})
}

func (p *Process) popConfiguration(grid, block, sharedBytes, stream uint64) error {
	t := p.thread()
	last := len(t.configurations) - 1
	if last < 0 {
		return missingConfiguration
	}
	c := t.configurations[last]
	t.configurations = t.configurations[:last]
	for axis := range uint64(3) {
		p.program.Put(grid+4*axis, uint64(c.grid[axis]), 4)
		p.program.Put(block+4*axis, uint64(c.block[axis]), 4)
	}
	p.program.Put(sharedBytes, c.dynamicSharedBytes, 8)
	p.program.Put(stream, c.stream, 8)
	return nil
}
