package sm90

import (
	"context"
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/launchrule"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/dispatch"
	"github.com/hopsim/hopsim/sm90/internal/fault"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/sample"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

// event is something that happens at a cycle: a warp runs, a TMA unit sends a piece, or bytes land.
type event interface{ fire() }

// machine is the state of one launch.
type machine struct {
	device  *Device
	launch  Launch
	options Options
	names   names.Launch
	log     fault.Log
	output  strings.Builder

	// The consumers of records.
	chip      timing.Chip
	observers observers

	dispatcher *dispatch.Dispatcher
	sampler    *sample.Sampler // nil without Options.Sample
	loops      *sample.Loops   // nil without that, or if the front end cannot skip iterations
	watchdog   watchdog
	rehearsal  *rehearsal // nil unless the machine is the first phase of two

	// The parts that have or move data.
	clusters clusterSlots
	shared   sharedUnit
	global   globalUnit
	tma      tmaUnits
	tensor   tensorUnit

	queue sim.Queue[event]
}

// newMachine sets a launch up, and starts its first wave.
func newMachine(d *Device, l Launch, o Options) (*machine, error) {
	m, config, err := setUpMachine(d, l, o)
	if err != nil {
		return nil, err
	}
	m.chip.Begin(d.timing, d.hierarchy, timing.Launch{
		Start: d.clock, L1Bytes: l.l1Bytes(), Ranks: config.Ranks, JitterSeed: o.Schedule,
		Stalls: &m.observers,
	})
	m.dispatcher = dispatch.New(config)
	if o.Sample {
		m.beginSampling(int64(d.preset.ResidentClusters(config.Ranks, config.CTAsPerSM)))
	}
	m.dispatcher.Begin(0, config.Items, d.clock)
	return m, nil
}

// setUpMachine gives a machine that lacks only its chip and its dispatcher, and describes the launch for the latter.
func setUpMachine(d *Device, l Launch, o Options) (*machine, dispatch.Config, error) {
	if err := l.checkRecording(o); err != nil {
		return nil, dispatch.Config{}, err
	}
	ranks, ctasPerSM := int(l.Cluster.Count()), l.Occupancy().CTAsPerSM
	resident := d.preset.ResidentClusters(ranks, ctasPerSM)
	clusters, items := l.Grid.Count()/int64(ranks), sample.CountItems(l.itemShape())
	if resident == 0 {
		return nil, dispatch.Config{}, launchrule.Errorf(launchrule.Cluster, "no GPC of %s has room for a cluster of %d", d.preset.Name, ranks)
	}
	if items < clusters {
		return nil, dispatch.Config{}, fmt.Errorf("the launch has %d tiles for %d clusters; each needs at least one", items, clusters)
	}

	m := &machine{device: d, launch: l, options: o, names: l.names()}
	m.names.Buffers = d.memory.Buffers()
	m.log = fault.Log{Names: &m.names, Memory: &d.memory, ExplainAddress: o.host().ExplainAddress}
	m.observers = newObservers(&m.names, &m.chip, &o, d.clock)
	if !o.NoHazards {
		m.observers.checkHazards(m, int(min(int64(resident), clusters))*ranks*l.warps())
	}
	m.global.memory, m.tma = &d.memory, newTMAUnits(m)
	m.clusters.m, m.watchdog = m, newWatchdog(m)
	return m, dispatch.Config{
		GPCOfSM: d.timing.GPCOfSM, UsableSMs: d.preset.usableSMs(ranks), Ranks: ranks, CTAsPerSM: ctasPerSM,
		Clusters: clusters, Items: items, Start: m.clusters.start,
	}, nil
}

// addSite gives a new ID for a source site.
func (m *machine) addSite(s sim.Site) SiteID {
	m.names.Sites = append(m.names.Sites, s)
	m.observers.counters.AddSite(s)
	return SiteID(len(m.names.Sites) - 1)
}

// names gives the launch's names, with the one site that stands for none.
func (l *Launch) names() names.Launch {
	n := names.Launch{Grid: l.Grid, Block: l.Block, Cluster: l.Cluster, Sites: make([]sim.Site, 1)}
	for _, v := range l.Variables {
		n.Variables = append(n.Variables, names.Variable(v))
	}
	return n
}

func (m *machine) run(ctx context.Context) error {
	m.watchdog.tell = spin.Listener(ctx)
	if m.sampler != nil {
		return m.sampler.Run(func() error { return m.drain(ctx) })
	}
	return m.drain(ctx)
}

// drain handles events until there are none or the launch stops. If CTAs are still running then, that is a deadlock.
func (m *machine) drain(ctx context.Context) error {
	const eventsPerCheck, eventsPerSurvey = 64, 4096
	for n := 0; !m.log.Stopped; n++ {
		if m.queue.Len() == 0 {
			m.watchdog.timeOutSleepers()
			if m.queue.Len() == 0 {
				break
			}
		}
		if n%eventsPerCheck == 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		if n%eventsPerSurvey == 0 {
			if report := m.options.Progress; report != nil {
				report(m.progress())
			}
			m.watchdog.stopIfSpinning()
			if m.log.Stopped {
				break
			}
		}
		now, e := m.queue.Pop()
		m.chip.Now = now
		m.fetchAhead()
		e.fire()
		m.watchdog.wakePollers()
		m.spend(1, workOfEvent)
		m.watchdog.afterEvent()
		if m.loops != nil {
			m.loops.EndEvent()
		}
	}
	if !m.log.Stopped && m.dispatcher.ExitedCTAs < m.dispatcher.StartedCTAs {
		m.watchdog.reportDeadlock()
	}
	m.watchdog.look()
	return m.log.Err
}

// progress counts CTAs if the grid takes several waves. A persistent grid without Tiles is judged by the memory
// that it has touched.
func (m *machine) progress() (done, total int64) {
	if m.sampler != nil {
		if done, total, planned := m.sampler.Progress(); planned {
			return done, total
		}
	}
	switch d := m.dispatcher; {
	case d.Persistent():
		return d.Claimed, d.Items
	case d.Clusters > 2*int64(d.CTAsPerSM*len(d.GPCOfSM)/d.Ranks):
		return d.ExitedCTAs, m.launch.Grid.Count()
	}
	return m.global.memory.TouchedBytes(), declaredBytes(m.global.memory)
}

func declaredBytes(memory *gmem.Memory) (bytes int64) {
	for _, b := range memory.Buffers() {
		bytes += b.Bytes
	}
	return bytes
}

// pool recycles objects, as their last user left them.
type pool[T any] []*T

func (p *pool[T]) get() *T {
	if n := len(*p); n > 0 {
		x := (*p)[n-1]
		*p = (*p)[:n-1]
		return x
	}
	return new(T)
}

func (p *pool[T]) put(x *T) { *p = append(*p, x) }
