package cexpr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/smem/cexpr"
)

func run(t *testing.T, text string, o cexpr.Options) *cexpr.Trace {
	t.Helper()
	trace, err := cexpr.Run(text, o)
	require.NoError(t, err, text)
	return trace
}

func TestIntegersFollowC(t *testing.T) {
	for text, want := range map[string]int32{ // in lane 5
		"1 + 2 << 3":                                24,
		"lane & 3 + 4":                              5,
		"1 | 2 ^ 3 & 6":                             1,
		"lane & 1 == 0":                             0,
		"2 * lane % 4":                              2,
		"-7 / 2":                                    -3,
		"-7 % 4":                                    -3,
		"-8 >> 1":                                   -4,
		"(lane - 6) / 2":                            0,
		"(threadIdx.x - 6) / 2":                     1<<31 - 1,
		"((int)threadIdx.x - 6) >> 31":              -1,
		"-1 < 1u":                                   0,
		"-1L < 1u":                                  1,
		"-1 / 2ULL >> 62":                           1,
		"65536 * 65536 / 65536":                     0,
		"65536LL * 65536 / 65536":                   65536,
		"(2147483647 + 1) / 2":                      -1 << 30,
		"0xFFFFFFFF / 2":                            1<<31 - 1,
		"-2147483648 / 2":                           -1 << 30,
		"010 + 0b11 + 0x10 + 1'000":                 1027,
		"(unsigned char)300 + (int8_t)200":          44 - 56,
		"(uint8_t)200 + (uint8_t)200":               400,
		"static_cast<short>(65535) + int(2)":        1,
		"(bool)lane + !lane + ~lane":                -5,
		"lane < 4 ? 1 : lane < 8 ? 2 : 3":           2,
		"(lane ? -1 : 1u) > 0":                      1,
		"lane ? 30 / lane : 0":                      6,
		"lane && 30 / lane || 0":                    1,
		"min(lane, 3) + max(-1, 2) + abs(-4)":       9,
		"sizeof(float4) / sizeof(half)":             8,
		"(lane >= 5) + (lane <= 4) + (5 != 5)":      1,
		"int a = 3, b = a++; a <<= b; a":            32,
		"int half = lane / 2; (half) * 3":           6,
		"row = lane / 2\nrow * 4":                   8,
		"int n; if (lane < 4) n = 1; else n = 7; n": 7,
		"int n = 0; for (int i = 0; i < 9; ++i) { if (i == 1) continue; if (i == lane) break; n += i; } n": 9,
		"#define SW(r, c) ((c) ^ (r))\r\n#define N 4 // rows\r\nSW(SW(1, 2), lane) * N":                    24,
	} {
		trace := run(t, text, cexpr.Options{Element: dtype.U8})
		assert.Equal(t, want, int32(trace.Arrays[0].Accesses[0].Requests[0].Addr[5]), text)
	}
}

func TestAccessesAsTheyArePasted(t *testing.T) {
	o := cexpr.Options{Defines: []string{"j=8", "row=(lane/8)", "col=(lane%8)", "T=half"}}
	for text, want := range map[string]string{ // in lane 11
		"__shared__ float tile[32][33];   tile[threadIdx.x][threadIdx.y + j]":                                    "load 4 at 1484",
		"((half_t*)buf_dyn_shmem)[(((((int)threadIdx.x) >> 3) * 64) + ((((int)threadIdx.x) & 7) * 8))]":          "load 2 at 176",
		"reinterpret_cast<float4*>(s)[row * 8 + (col ^ (row & 7))]":                                              "load 16 at 160",
		"*(uint4*)(((half_t*)buf) + 8 * lane)":                                                                   "load 16 at 176",
		"__shared__ __align__(16) T a[2][32][8]; reinterpret_cast<const int2&>(a[1][lane][4])":                   "load 8 at 696",
		"extern __shared__ char raw[]; double* d = (double*)(raw + 64); d[lane] = g[tid];":                       "store 8 at 152",
		"__shared__ float4 v[32]; float x = v[lane].z;":                                                          "load 4 at 184",
		"__shared__ unsigned bins[64]; atomicAdd(&bins[lane / 2], 1);":                                           "atomic 4 at 20",
		"#define F4(v) (reinterpret_cast<float4*>(&(v))[0])\n__shared__ float s[128]; F4(s[4*lane]) = F4(g[i]);": "store 16 at 176",
		strings.Repeat("0000000700000410 ", 32):                                                                  "load 4 at 1040",
		"using V = float2; typedef V W; __shared__ W s[32]; &s[lane]":                                            "load 8 at 88",
		"[" + strings.Repeat("0x7f0000000400, ", 11) + "016" + strings.Repeat(" _", 20) + "]":                    "load 4 at 16",
	} {
		trace := run(t, text, o)
		require.Len(t, trace.Arrays[0].Accesses, 1, text)
		a := trace.Arrays[0].Accesses[0]
		assert.Equal(t, want, fmt.Sprintf("%s %d at %d", a.Op, a.WidthBytes, a.Requests[0].Addr[11]), text)
		assert.Empty(t, trace.Findings, text)
	}
}

func TestLaunchesFoldEqualRequests(t *testing.T) {
	trace := run(t, "tid % 32 + 32 * (blockIdx.y + k / 4)", cexpr.Options{
		Block: [3]int64{8, 5}, Grid: [3]int64{1 << 20, 2}, Guard: "threadIdx.x < 4",
		Loops: []cexpr.Loop{{Name: "unused", End: 10, Step: 1}, {Name: "k", Start: 7, End: 0, Step: -3}},
	})
	var got []string
	for _, r := range trace.Arrays[0].Accesses[0].Requests {
		got = append(got, fmt.Sprintf("%#x at %d x%d", r.Lanes, r.Addr[0]/128, r.Times/(10<<20)))
	}
	// k is 7, 4 and 1, so the rows are 1, 1, 0 and then 2, 2, 1.
	assert.Equal(t, []string{"0xf0f0f0f at 1 x3", "0xf at 1 x3", "0xf0f0f0f at 0 x1", "0xf at 0 x1", "0xf0f0f0f at 2 x2", "0xf at 2 x2"}, got)
}

func TestGuardsAndReturns(t *testing.T) {
	lanes := func(text, guard string) uint32 {
		return run(t, text, cexpr.Options{Guard: guard}).Arrays[0].Accesses[0].Requests[0].Lanes
	}
	assert.Equal(t, uint32(0xfffffffe), lanes("32 / lane", "lane"))
	assert.Equal(t, uint32(0xff00), lanes("int row = lane / 8; float v = s[lane];", "row == 1"))
	assert.Equal(t, uint32(0xf), lanes("if (lane >= 4) return; s[lane]", ""))
}

func TestFindings(t *testing.T) {
	for _, c := range []struct {
		text     string
		o        cexpr.Options
		code     sim.Code
		severity sim.Severity
		message  string
	}{
		{"lane", cexpr.Options{Use: cexpr.Use{WidthBytes: 16}}, sim.Misaligned, sim.Error, "lane 1 moves 16 bytes at byte 4"},
		{"__shared__ int s[32]; s[lane + 1]", cexpr.Options{}, sim.OutOfBounds, sim.Error, "lane 31 touches element 32 (byte 128), outside the 128 bytes of s"},
		{"__shared__ int s[32]; s[threadIdx.x - 1]", cexpr.Options{}, sim.OutOfBounds, sim.Error, "wrapped"},
		{"lane - 1", cexpr.Options{}, sim.OutOfBounds, sim.Warning, "element -1"},
		{"32 * row", cexpr.Options{Defines: []string{"row=lane+1"}}, cexpr.Macro, sim.Warning, "pasted in as text"},
		{"__shared__ int s[32]; s[lane] = 0; scan(s);", cexpr.Options{}, cexpr.Uncounted, sim.Warning, "scan is given a pointer into s"},
		{"__shared__ int s[64]; s[tid] = 0; x = s[tid + 2];", cexpr.Options{Block: [3]int64{32}}, sim.Uninitialized, sim.Note, "reads 8 bytes of s that no store here writes, from element 32"},
	} {
		found := run(t, c.text, c.o).Findings
		require.Len(t, found, 1, c.text)
		assert.Equal(t, []any{c.code, c.severity}, []any{found[0].Code, found[0].Severity}, c.text)
		assert.Contains(t, found[0].Message, c.message)
	}
}

func TestRefusals(t *testing.T) {
	bomb := "#define A0 1+1\n"
	for i := range 30 {
		bomb += fmt.Sprintf("#define A%d A%d+A%[2]d\n", i+1, i)
	}
	for text, want := range map[string]string{
		"32 / (lane - 3)":                "division by zero in lane 3",
		"lane % 0":                       "division by zero in lane 0",
		"1 << lane + 1":                  "a shift by 32 in lane 31",
		"row * 32":                       "row has no value; give it one with -D row=VALUE",
		"lane // 8 * 32":                 "// starts a comment",
		"4lane":                          "a product needs its *",
		"lane * 0.5f":                    "not an integer",
		"(lane + 1":                      "expected ), but the text ends",
		"lane × 2":                       "is no part of C",
		"tile[lane][0]":                  "need the array's declaration",
		"float t[4][4]; t[lane]":         "t needs 2 subscripts",
		"float t[4]; t[0][lane]":         "depends on a value in shared memory",
		"s[lane] = g[lane];":             "either of s and g",
		"swz(lane)":                      "swz(), which hopsim cannot call",
		"if (lane < 4) n = 1; n":         "n has no value",
		"s[swz(lane)]":                   "swz(), which hopsim cannot call",
		"float s[32]; s[index[lane]]":    "index has no value",
		"float s[32]; if (n) s[0] = 1;":  "n has no value",
		"if (lane > n) return; lane":     "cannot tell which lanes return",
		"__shared__ Pair s[4]; s[0]":     "Pair is not a type",
		"float3 s[32]; s[lane]":          "not 12",
		"float s[1024][1024]; s[0][0]":   "1 to 232448 bytes",
		"#ifdef X\nlane\n#endif":         "#ifdef is not supported",
		"0 4 8":                          "the list has 3 addresses",
		"":                               "no lane accesses shared memory",
		"for (;;) {}":                    "limit of 4194304 warp operations",
		bomb + "A30":                     "macros expand past the limit",
		strings.Repeat("(", 500):         "nests deeper than the limit",
		strings.Repeat(" ", 1<<16) + "0": "limit of 64 KiB",
	} {
		_, err := cexpr.Run(text, cexpr.Options{})
		assert.ErrorContains(t, err, want, "%.60s", text)
	}
}

func FuzzRun(f *testing.F) {
	f.Add("__shared__ float t[32][33]; for (int j = 0; j < 32; j += 8) t[lane][j] += g[tid].x;", "N=4", "lane < 9")
	f.Add("#define F(a, b) (a ? b : -1u)\nreinterpret_cast<float4*>(s)[F(lane, N) % 7 << 1]", "N=lane+1", "")
	f.Add("__global__ void k() { __shared__ int s[N]; if (warp) return; int* p = &s[1]; atomicAdd(p + sizeof(s[0]), 1); }", "N=8", "")
	f.Add(strings.Repeat("16 ", 32), "N", "")
	f.Fuzz(func(t *testing.T, text, define, guard string) {
		trace, err := cexpr.Run(text, cexpr.Options{Defines: []string{define}, Guard: guard})
		if err != nil {
			return
		}
		require.NotEmpty(t, trace.Arrays)
		for _, a := range trace.Arrays {
			require.Positive(t, a.ElementBytes)
			for _, access := range a.Accesses {
				require.Contains(t, []int{1, 2, 4, 8, 16}, access.WidthBytes)
				require.NotZero(t, access.Requests[0].Lanes)
			}
		}
	})
}
