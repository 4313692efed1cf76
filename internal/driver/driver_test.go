package driver

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/launchrule"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Each kernel runs one thread.
const testPTX = `
.version 8.0
.target sm_90
.address_size 64
.global .u32 launches = 10;
.const .u32 gain = 1;

// *out = *in * gain + n
.visible .entry scale(.param .u64 out, .param .u64 in, .param .u32 n) {
  .reg .u64 %p<2>; .reg .u32 %r<3>;
  ld.param.u64 %p0, [out]; ld.param.u64 %p1, [in]; ld.param.u32 %r0, [n];
  ld.global.u32 %r1, [%p1]; ld.const.u32 %r2, [gain];
  mad.lo.u32 %r1, %r1, %r2, %r0;
  st.global.u32 [%p0], %r1;
  ret;
}

// *out = **table
.visible .entry follow(.param .u64 out, .param .u64 table) {
  .reg .u64 %p<2>; .reg .u32 %r;
  ld.param.u64 %p0, [out]; ld.param.u64 %p1, [table];
  ld.global.u64 %p1, [%p1]; ld.global.u32 %r, [%p1];
  st.global.u32 [%p0], %r;
  ret;
}

.visible .entry count() {
  red.global.add.u32 [launches], 1;
  ret;
}

// Sleeps until a microsecond has passed, as a wait with a back-off does.
.visible .entry pause() {
  .reg .u64 %t<2>; .reg .pred %more;
  mov.u64 %t0, %globaltimer;
again:
  nanosleep.u32 100;
  mov.u64 %t1, %globaltimer; sub.u64 %t1, %t1, %t0; setp.lt.u64 %more, %t1, 1000;
  @%more bra again;
  ret;
}

// Sleeps for some milliseconds, then stores %globaltimer.
.visible .entry nap(.param .u64 out, .param .u32 ms) {
  .reg .u64 %p<2>; .reg .u32 %r; .reg .pred %more;
  ld.param.u64 %p0, [out]; ld.param.u32 %r, [ms];
again:
  nanosleep.u32 1000000;
  sub.u32 %r, %r, 1; setp.ne.u32 %more, %r, 0;
  @%more bra again;
  ld.global.u64 %p1, [%p0];
  mov.u64 %p1, %globaltimer;
  st.global.u64 [%p0], %p1;
  ret;
}
`

// rig is a device with testPTX loaded, and is its program too.
type rig struct {
	*testing.T
	*Device
	module *Module
	// host is the program's memory, from hostBase on.
	host []byte
}

const hostBase = 0x5555_0000_0000

func newRig(t *testing.T, morePTX ...string) *rig {
	preset, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	d, err := New(preset)
	require.NoError(t, err)
	parsed, err := loader.Parse("test.ptx", []byte(testPTX+strings.Join(morePTX, "\n")))
	require.NoError(t, err)
	r := &rig{T: t, Device: d, module: d.Load(Code{Parsed: parsed}), host: make([]byte, 4*pageBytes)}
	d.Host, d.CheckOrder = r, true
	return r
}

func (r *rig) Read(dst []byte, address uint64) error {
	if address < hostBase || address+uint64(len(dst)) > hostBase+uint64(len(r.host)) {
		return errors.New("not mapped")
	}
	copy(dst, r.host[address-hostBase:])
	return nil
}

func (r *rig) Update(address uint64, before, after []byte) error {
	for i := range after {
		if before[i] != after[i] {
			r.host[address-hostBase+uint64(i)] = after[i]
		}
	}
	return nil
}

func (r *rig) Regions() []Region {
	return []Region{{Start: hostBase, End: hostBase + uint64(len(r.host)), Name: "[heap]"}}
}

func (r *rig) alloc(bytes int64) *Allocation {
	a, err := r.Alloc("unnamed", bytes, nil)
	require.NoError(r, err)
	return a
}

func (r *rig) kernel(name string) *Kernel {
	e, err := r.module.Parsed.Entry(name)
	require.NoError(r, err)
	return r.module.Kernel(e)
}

func (r *rig) variable(name string) *Allocation {
	v, err := r.module.Variable(name)
	require.NoError(r, err)
	return v
}

func (r *rig) launch(name string, args ...any) *Outcome { return r.launchAs(Launch{}, name, args...) }

// launchAs takes a uint64 for an address and a uint32 for a number. The grid and the block default to 1.
func (r *rig) launchAs(l Launch, name string, args ...any) *Outcome {
	one := sm90.Dim3{1, 1, 1}
	l.Kernel, l.Grid, l.Block = r.kernel(name), cmp.Or(l.Grid, one), cmp.Or(l.Block, one)
	for _, arg := range args {
		data, err := binary.Append(nil, binary.LittleEndian, arg)
		require.NoError(r, err)
		l.Args = append(l.Args, data)
	}
	o, err := r.Launch(r.Context(), l, sm90.Options{})
	require.NoError(r, err)
	return o
}

func put(a *Allocation, offset int64, value uint32) {
	a.Write(offset, binary.LittleEndian.AppendUint32(nil, value))
}

func get(a *Allocation, offset int64) uint32 {
	var data [4]byte
	a.Read(data[:], offset)
	return binary.LittleEndian.Uint32(data[:])
}

func TestVariablesPersistAndTheHostSeesThem(t *testing.T) {
	r := newRig(t)
	for range 5 {
		assert.False(t, r.launch("count").Reused, "each launch changes what the next one reads")
	}
	assert.EqualValues(t, 15, get(r.variable("launches"), 0))

	in, out := r.alloc(4), r.alloc(4)
	put(in, 0, 7)
	r.launch("scale", out.Address, in.Address, uint32(1))
	put(r.variable("gain"), 0, 3)
	r.launch("scale", out.Address, in.Address, uint32(2))
	assert.EqualValues(t, 7*3+2, get(out, 0))
}

func TestLaunchesTakeNoMoreMemory(t *testing.T) {
	r := newRig(t)
	in, out := r.alloc(4), r.alloc(4)
	r.launch("scale", out.Address, in.Address, uint32(0))
	used := r.UsedBytes()
	for n := range uint32(50) {
		r.launch("scale", out.Address, in.Address, n)
	}
	assert.Equal(t, used, r.UsedBytes())
	r.module.Unload()
	assert.EqualValues(t, 8, r.UsedBytes())
}

func TestATimingLoopIsSimulatedTwice(t *testing.T) {
	r := newRig(t)
	in, out := r.alloc(4), r.alloc(4)
	put(in, 0, 7)
	var simulated []sim.Cycles
	for range 200 {
		if o := r.launch("scale", out.Address, in.Address, uint32(1)); !o.Reused {
			simulated = append(simulated, o.Result.Time.Cycles)
		} else {
			require.Equal(t, simulated[1], o.Result.Time.Cycles)
		}
	}
	require.Len(t, simulated, 2)
	assert.Less(t, simulated[1], simulated[0], "the second finds its input in L2")
}

func TestALoopThatFlushesL2StaysCold(t *testing.T) {
	r := newRig(t)
	in, out := r.alloc(4), r.alloc(4)
	run := func() *Outcome { return r.launch("scale", out.Address, in.Address, uint32(1)) }
	reused := 0
	for range 10 {
		r.Spend(Transfer{HBMBytes: 256 << 20})
		o := run()
		require.Positive(t, o.Result.Bytes.DRAMRead)
		if o.Reused {
			reused++
		}
	}
	assert.Equal(t, 8, reused)
	assert.Zero(t, run().Result.Bytes.DRAMRead, "with no flush before it, a launch is warm")
}

// TestReuseNeverChangesWhatMemoryHolds runs random programs, with few enough choices that launches repeat,
// against plain Go.
func TestReuseNeverChangesWhatMemoryHolds(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
	const buffers = 3
	// The second word of each buffer is in another page. The last buffer lies in the program.
	offsets := [2]int64{8, pageBytes + 8}
	var memory [buffers]*Allocation
	var want [buffers][2]uint32
	for i := range memory {
		memory[i] = r.alloc(2 * pageBytes)
	}
	memory[buffers-1].Mirror(hostBase)
	table, gain, target := r.alloc(8), uint32(1), 0
	address := func(word int) uint64 { return memory[word/2].Address + uint64(offsets[word%2]) }
	table.Write(0, binary.LittleEndian.AppendUint64(nil, address(target)))

	var step func()
	reused := 0
	count := func(o *Outcome) {
		if o.Reused {
			reused++
		}
	}
	for range 3000 {
		to, from, value := random.IntN(2*buffers), random.IntN(2*buffers), random.Uint32N(2)
		switch choice := random.IntN(12); {
		case choice == 0 && to/2 == buffers-1:
			binary.LittleEndian.PutUint32(r.host[offsets[to%2]:], value)
			want[to/2][to%2] = value
		case choice == 0:
			put(memory[to/2], offsets[to%2], value)
			want[to/2][to%2] = value
		case choice == 1 && to/2 < buffers-1:
			memory[to/2].Set(0, 2*pageBytes, binary.LittleEndian.AppendUint32(nil, value))
			want[to/2] = [2]uint32{value, value}
		case choice == 2:
			gain = value + 1
			put(r.variable("gain"), 0, gain)
		case choice == 3:
			target = from
			table.Write(0, binary.LittleEndian.AppendUint64(nil, address(target)))
		case choice == 4:
			step = func() {
				count(r.launch("follow", address(to), table.Address))
				want[to/2][to%2] = want[target/2][target%2]
			}
		case choice == 5:
			step = func() {
				count(r.launch("scale", address(to), address(from), value))
				want[to/2][to%2] = want[from/2][from%2]*gain + value
			}
		case step != nil:
			step()
		}
		for word := range 2 * buffers {
			got := binary.LittleEndian.Uint32(r.host[offsets[word%2]:])
			if word/2 < buffers-1 {
				got = get(memory[word/2], offsets[word%2])
			}
			require.Equal(t, want[word/2][word%2], got)
		}
	}
	assert.Greater(t, reused, 300, "the test is of little use unless results are reused")
}

func TestAReusedLaunchWritesItsOutputAgain(t *testing.T) {
	r := newRig(t)
	in, out := r.alloc(4), r.alloc(4)
	put(in, 0, 7)
	var last *Outcome
	for range 4 {
		put(out, 0, 0)
		last = r.launch("scale", out.Address, in.Address, uint32(1))
		require.EqualValues(t, 8, get(out, 0))
	}
	assert.True(t, last.Reused)
}

func TestAClockThatOnlyPacesAWaitDoesNotPreventReuse(t *testing.T) {
	r := newRig(t)
	r.launch("pause")
	r.launch("pause")
	o := r.launch("pause")
	assert.True(t, o.Reused)
	assert.InDelta(t, 1.2e-6, o.Result.Time.Seconds, 0.2e-6)
}

func TestTheClockNeverRunsOut(t *testing.T) {
	r := newRig(t)
	out := r.alloc(8)
	const launches, ms = 12, 500
	for i := 1; i <= launches; i++ {
		out.Write(0, make([]byte, 8))
		o := r.launch("nap", out.Address, uint32(ms))
		require.False(t, o.Reused, "it stores the time")
		require.InEpsilon(t, ms/1e3, o.Result.Time.Seconds, 0.001, "a line in L2 must not seem to arrive later after a restart")
		ns := uint64(get(out, 4))<<32 | uint64(get(out, 0))
		require.InEpsilon(t, i*ms*1e6, ns, 0.001)
	}
}

func TestEventsIncludeTheCostOfLaunching(t *testing.T) {
	r := newRig(t)
	r.Preset.EventNs, r.Preset.LaunchGapNs, r.Preset.LaunchIntervalNs, r.Preset.HostLinkGBps = 3000, 1000, 5000, 50
	out := r.alloc(8)
	between := func(work func()) float64 {
		start := r.Event()
		work()
		return r.Event() - start
	}
	assert.EqualValues(t, 3000, between(func() {}))
	assert.EqualValues(t, 3000+2*5000, between(func() { r.launch("count"); r.launch("count") }), "short kernels go at the host's pace")
	assert.EqualValues(t, 3000+1000+20_000, between(func() { r.Spend(Transfer{LinkBytes: 1e6, HBMBytes: 1e6}) }))
	var o *Outcome
	ns := between(func() { o = r.launch("nap", out.Address, uint32(1)) })
	assert.InDelta(t, 3000+1000+o.Result.Time.Seconds*1e9, ns, 0.01)
}

func TestStrayAccessesAreExplained(t *testing.T) {
	r := newRig(t)
	r.kernel("scale").ParamNames = []string{"out", "in", "n"}
	out, in, freed := r.alloc(4), r.alloc(100), r.alloc(64)
	for range 3 {
		r.launch("scale", out.Address, freed.Address, uint32(0))
	}
	r.Free(freed)
	for _, c := range []struct {
		in      uint64
		message string
		wild    bool
	}{
		{in.Address + 100, "at byte 100 of in lies outside its 100 bytes", false},
		{freed.Address, "uses freed memory: the allocation of 64 bytes", true},
		{hostBase + 16, "a host pointer into the program's heap", true},
		{0, "null pointer", true},
	} {
		for range 3 {
			o := r.launch("scale", out.Address, c.in, uint32(0))
			require.Len(t, o.Result.Findings, 1)
			assert.Equal(t, sim.OutOfBounds, o.Result.Findings[0].Code)
			assert.Contains(t, o.Result.Findings[0].Message, c.message)
			assert.Equal(t, c.wild, o.Wild, c.message)
		}
	}
	assert.Equal(t, "unnamed", in.Name, "a parameter's name lasts for one launch")
}

func TestASuspendedAllocationIsFreedUntilItResumes(t *testing.T) {
	r := newRig(t)
	out, in := r.alloc(4), r.alloc(4)
	in.Mirror(hostBase)
	run := func() *Outcome { return r.launch("scale", out.Address, in.Address, uint32(0)) }
	run()
	run()
	r.Suspend(in)
	require.True(t, run().Wild)
	require.NoError(t, r.Resume(in))
	in.Mirror(hostBase + 64)
	assert.True(t, run().Reused, "the other memory holds the same bytes")
	r.host[64] = 9
	assert.False(t, run().Reused)
	assert.EqualValues(t, 9, get(out, 0))
}

func TestInputIsMemoryBeforeTheLaunch(t *testing.T) {
	r := newRig(t)
	r.kernel("follow").ParamNames = []string{"out", "table"}
	out, table, data := r.alloc(4), r.alloc(8), r.alloc(pageBytes+4)
	r.alloc(4) // no part of the launch
	put(out, 0, 1)
	put(data, 0, 2)
	put(data, pageBytes, 3)
	table.Write(0, binary.LittleEndian.AppendUint64(nil, data.Address))
	images, err := r.launch("follow", out.Address, table.Address).Input()
	require.NoError(t, err)
	put(data, pageBytes, 4)

	require.Len(t, images, 3)
	assert.Equal(t, Image{Address: out.Address, Bytes: 4, Name: "out", Pages: [][]byte{{1, 0, 0, 0}}}, images[0])
	assert.Equal(t, "table", images[1].Name)
	assert.Equal(t, data.Address, images[2].Address)
	assert.Equal(t, []byte{3, 0, 0, 0}, images[2].Pages[1])
	assert.EqualValues(t, 2, get(out, 0))
}

func TestAnIllegalLaunchNamesItsRule(t *testing.T) {
	r := newRig(t)
	_, err := r.Launch(t.Context(), Launch{Kernel: r.kernel("count"), Grid: sm90.Dim3{1, 1, 1}, Block: sm90.Dim3{64, 32, 1}}, sm90.Options{})
	broken, ok := errors.AsType[*launchrule.Error](err)
	require.True(t, ok, err)
	assert.Equal(t, launchrule.Block, broken.Key)
}

func TestSetFillsExactlyItsRange(t *testing.T) {
	r := newRig(t)
	const size, first, count = 3*pageBytes + 10, 6, 2*pageBytes + 100
	a := r.alloc(size)
	put(a, pageBytes, 5)
	a.Set(first, count, []byte{1, 2})
	put(a, pageBytes+4, 0)
	want, got := make([]byte, size), make([]byte, size)
	for i := first; i < first+count; i++ {
		want[i] = byte(1 + i%2)
	}
	clear(want[pageBytes+4 : pageBytes+8])
	a.Read(got, 0)
	assert.Equal(t, want, got)
}
