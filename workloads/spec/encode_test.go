package spec

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

// everyKey holds specs that between them use each key.
func everyKey() []string {
	return []string{
		`{kind: copy, gpu: "null", clock_mhz: 1755.5, warmup: 1, tensor: {dtype: bf16, shape: [8, 8], strides: [0, 1], fill: index},
		  tile: [4, 8], method: cp.async, swizzle: none, pad: 0, stages: 2, threads: 64, index_type: i64, ctas_per_sm: 0,
		  vector: 16, thread_layout: [8, 8], expect_tx: 0}`,
		`{kind: broadcast, tensor: {file: "a: #b.npy"}, cluster: [2, 2], mask: 11, multicast: false}`,
		`{kind: stencil, tensor: {shape: [1099511627776]}, axes: [0], window: [3], stride: [1], dilation: [2], padding: valid,
		  boundary: wrap, reduce: avg, weights: [[[0.1, 1e21]], [[-3, 1e-9]], [[0, 7]]]}`,
		`{kind: stencil, tensor: {shape: [8]}, padding: [[0, 1]]}`,
		`{kind: stencil, tensor: {shape: [8]}, padding: same}`,
		`{kind: ptx, ptx: k.ptx, entry: "f<int>", grid: 4, block: [32, 8], shared: 0, registers: 40, stack: 0, fma_cycles: 1.25, cubin: k.cubin, source: [k.cu], buffers: {z: {shape: [8]}, a: {file: a.npy}, t: {values: [[z, 0], [a+8, null]]}},
		  expect: {z: {file: z.npy, rtol: 0.01, atol: 1e-5}}, ignore: [race, "proxy-fence@k.cu:7"],
		  tensormaps: {m: {buffer: z, box: [8], dtype: i32, shape: [4], strides: [1], offset: 4, swizzle: 32B, element_strides: [2], oob_fill: nan, l2_promotion: 64B, interleave: 16B},
		    n: {buffer: a, im2col: {channels: 8, pixels: 4, lower: [-1], upper: [0]}}},
		  args: [z+16, null, -1, 18446744073709551615, 1.0, -0.0, -.inf, true, "5", [], {half: 1.5}, [m, [a], {ptr: null}, {i32: [1, 2], offset: 0}]],
		  variables: {v: {f32: [1, 2]}, p: null}}`,
	}
}

// requireRoundTrip also holds the written form to the schema.
func requireRoundTrip(t *testing.T, s Spec, accepts func(any) error) {
	asJSON, err := json.Marshal(s)
	require.NoError(t, err)
	var back Spec
	require.NoError(t, json.Unmarshal(asJSON, &back))
	require.Equal(t, s, back, "%s", asJSON)

	asYAML, err := yaml.Dump(&s)
	require.NoError(t, err)
	require.Equal(t, s, mustParse(t, string(asYAML)), "%s", asYAML)

	var plain any
	require.NoError(t, json.Unmarshal(asJSON, &plain))
	require.NoError(t, accepts(plain), "%s", asJSON)
}

func schemaCheck(t testing.TB) func(any) error {
	resolved, err := Schema().Resolve(nil)
	require.NoError(t, err)
	return resolved.Validate
}

func TestRoundTrip(t *testing.T) {
	used := map[string]any{}
	for _, text := range everyKey() {
		s := mustParse(t, text)
		requireRoundTrip(t, s, schemaCheck(t))
		require.NoError(t, yaml.Load([]byte(text), &used))
	}
	for _, k := range keysOf(reflect.TypeFor[Spec]()) {
		assert.Contains(t, used, k.name, "everyKey lacks a key")
	}
}

func TestWrittenForms(t *testing.T) {
	s := mustParse(t, "{mask: 11, cluster: 4, tensor: {shape: [8, 16], dtype: half}, kind: Broadcast}")
	asYAML, err := yaml.Dump(s)
	require.NoError(t, err)
	assert.Equal(t, "kind: broadcast\nwarmup: 0\ntensor: {dtype: f16, shape: [8, 16]}\ncluster: [4]\nmask: 0b1011\n", string(asYAML))
	asJSON, err := json.Marshal(&s)
	require.NoError(t, err)
	assert.Equal(t, `{"kind":"broadcast","warmup":0,"tensor":{"dtype":"f16","shape":[8,16]},"cluster":[4],"mask":11}`, string(asJSON))
}

func TestCloneSharesNothing(t *testing.T) {
	text := stencilHead + "tile: [4, 4]\npad: 1\npadding: [[1, 1]]\nweights: [1, 2]"
	s := mustParse(t, text)
	c := s.Clone()
	assert.Equal(t, s, *c)
	c.Tensor.Shape[0], c.Tile[0], *c.Pad, c.Padding.Explicit[0][0], c.Weights.Values[0] = 9, 9, 9, 9, 9
	assert.Equal(t, mustParse(t, text), s)
}

// catalogue has the shapes of key that a spec's own keys do not show: named entries and mixed scalars.
type catalogue struct {
	Buffers []struct {
		Name string `json:"-" form:"name"`
		Tensor
	} `json:"buffers,omitempty"`
	Args []any `json:"args,omitempty"`
}

func TestNamedEntriesAndMixedScalars(t *testing.T) {
	read := func(text string) (c catalogue, err error) {
		root, err := parseFile("s.yaml", []byte(text))
		require.NoError(t, err)
		require.NoError(t, applySet(root, "args.1=5"))
		v := reflect.ValueOf(&c).Elem()
		if err := decode(root, v, key{}, ""); err != nil {
			return c, err
		}
		return c, (&Spec{written: root}).validate(v, key{}, "")
	}
	c, err := read("buffers: {z: {shape: [4]}, a: {file: a.npy}}\nargs: [z, 0, 1.0, null, '7', true, 0xFFFFFFFFFFFFFFFF]")
	require.NoError(t, err)
	require.Len(t, c.Buffers, 2)
	assert.Equal(t, []string{"z", "a", "a.npy"}, []string{c.Buffers[0].Name, c.Buffers[1].Name, c.Buffers[1].File})
	assert.Equal(t, []any{"z", int64(5), 1.0, nil, "7", true, uint64(math.MaxUint64)}, c.Args)

	written := encode(reflect.ValueOf(&c), key{}).appendJSON(nil)
	assert.Equal(t, `{"buffers":{"z":{"dtype":"f32","shape":[4]},"a":{"file":"a.npy"}},"args":["z",5,1.0,null,"7",true,18446744073709551615]}`, string(written))
	var plain any
	require.NoError(t, json.Unmarshal(written, &plain))
	schema, err := schemaOf(reflect.TypeFor[catalogue](), key{}).Resolve(nil)
	require.NoError(t, err)
	assert.NoError(t, schema.Validate(plain))

	_, err = read("args: [0, 0]\nbuffers:\n  z: {fill: zero}")
	assert.ErrorContains(t, err, "s.yaml:3:3: buffers.z.shape is missing")
}

func FuzzParse(f *testing.F) {
	for _, text := range everyKey() {
		f.Add(text, "warmup=2")
	}
	f.Add(copyHead+"tile: &t [0x10, 1e1]\n<<: {stages: '4'}\n---\n", "tile.0=8")
	f.Add("\xff\xfek\x00:\x00", "tensor.shape[1]={a: [")
	accepts := schemaCheck(f)
	f.Fuzz(func(t *testing.T, text, set string) {
		for _, sets := range [][]string{nil, {set}} {
			s, err := Parse("s.yaml", []byte(text), sets...)
			if err == nil {
				requireRoundTrip(t, keysAlone(s), accepts)
				continue
			}
			var e *Error
			require.ErrorAs(t, err, &e)
			require.True(t, e.Line > 0 && e.Column > 0 || e.File == "--set "+set, "no place in %v", err)
			require.NotEmpty(t, e.Error())
		}
	})
}
