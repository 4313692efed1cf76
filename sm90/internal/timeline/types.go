package timeline

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/tma"
)

// Package sm90 has a type of the same name for each of these, which says what the fields mean.

// Recording becomes an sm90.Recording.
type Recording struct {
	CTAs           []RecordedCTA
	Timeline       []Span
	BarrierStates  []BarrierState
	Maps           []MapUse
	OtherMapCopies int64
	Deliveries     []Delivery
	Awaited        []AwaitedBarrier
	StoppedIn      *int64
}

// RecordedCTA becomes an sm90.RecordedCTA.
type RecordedCTA struct {
	Index   int64
	Name    string
	SM      int
	FullAt  sim.Cycles
	Cluster int64
	Rank    int
}

// SpanKind becomes an sm90.SpanKind.
type SpanKind string

// The kinds of Span.
const (
	SpanWarp  SpanKind = "warp"
	SpanWait  SpanKind = "wait"
	SpanStall SpanKind = "stall"
	SpanLoad  SpanKind = "load"
	SpanStore SpanKind = "store"
	SpanPhase SpanKind = "phase"
)

// Span becomes an sm90.Span.
type Span struct {
	Kind       SpanKind
	CTA        int64
	Track      string
	Name       string
	Start, End sim.Cycles
	Bytes      int
	Site       sim.Site
	Issuer     string
	IssuerCTA  int64
	Barrier    string
	Unfinished bool
	Stage      string
	// A copy has a batch, and starts at a shared offset.
	batch  *batch
	offset uint32
}

// BarrierState becomes an sm90.BarrierState.
type BarrierState struct {
	CTA              int64
	Barrier          string
	At               sim.Cycles
	Phase            int64
	Pending, TxBytes int
}

// AwaitedBarrier becomes an sm90.AwaitedBarrier.
type AwaitedBarrier struct {
	BarrierState
	CTAs int64
}

// Delivery becomes an sm90.Delivery.
type Delivery struct {
	CTA       int64
	Barrier   string
	Phase     int64
	SentBytes []int64
}

// MapUse becomes an sm90.MapUse.
type MapUse struct {
	Buffer             string
	Store              bool
	Copies, EdgeCopies int64
	Interior, Edge     *BoxCopy
	// first is the map of the first copy.
	first *tma.Map
}

// BoxCopy becomes an sm90.BoxCopy.
type BoxCopy struct {
	Map           *tma.Map
	Coords        []int32
	SharedAddress uint32
	Runs          []tma.Run
	InsideBytes   int64
	Site          sim.Site
}
