package cexpr_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/smem/cexpr"
)

// kernel has one harmless access before body, so that dropping body would still give an answer.
func kernel(body string) string {
	return "__global__ void k(float* g, int n) { __shared__ float s[32][32], t[1024]; s[0][lane] = 1; " + body + " }"
}

// objection gives the error about a text, or its first warning that something is not counted, and then the way out.
func objection(text string) string {
	trace, err := cexpr.Run(text, cexpr.Options{})
	if err != nil {
		return err.Error()
	}
	for _, f := range trace.Findings {
		if f.Code == cexpr.Uncounted {
			return f.Message + "; " + f.Fix
		}
	}
	return ""
}

func TestWhatIsNotFollowedIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		"float (*p)[32] = s; g[0] = p[lane][0];":                                  "to rows is not supported",
		"float (&p)[32][32] = s; g[0] = p[lane][0];":                              "to rows is not supported",
		"unsigned int (*p)[32] = s;":                                              "to rows is not supported",
		"auto p = (float (*)[32])t;":                                              "to rows is not supported",
		"auto p = reinterpret_cast<float (*)[32]>(t);":                            "to rows is not supported",
		"auto&& r = s;":                                                           "reference variable",
		"typedef int& R; int i = 0; R r = i; r = 32; t[i * lane] = 1;":            "reference variable",
		"typedef float* P; P* p = (P*)t;":                                         "pointer to a pointer",
		"auto f = [&](int i) { t[i] = 0; }; f(32 * lane);":                        "lambda",
		`int i = 0; __asm("mov.u32 %0, 32;" : "=r"(i)); t[i * lane] = 1;`:         "inline PTX",
		"float* p[2]; p[0] = t; g[0] = p[0][32 * lane];":                          "p[0] is given a pointer into t",
		"float* p[1] = {t}; g[0] = p[0][32 * lane];":                              "p is given a pointer into t",
		"float* p[2] = {g, t}; g[0] = p[1][32 * lane];":                           "given a pointer into t",
		"view.data = t; g[0] = view.data[32 * lane];":                             "view.data is given a pointer into t",
		"__shared__ float* p; if (warp == 0) p = t;":                              "p is given a pointer into t",
		"float* p = t; auto q = &p; (*q)[32 * lane] = 1;":                         "the address of p is taken",
		"g[0] = sum<32>(t);":                                                      "sum is given a pointer into t",
		"g[0] = tile.sum<Shape<4, 8>>(t);":                                        "sum is given a pointer into t",
		"atomicCopy(g, t);":                                                       "atomicCopy is given a pointer into t",
		"load((unsigned)(size_t)t & 0xffff);":                                     "load is given a pointer into t",
		"size_t a = (size_t)t; g[0] = ((float*)((a + 127) & ~127))[32 * lane];":   "where an array lies",
		"float* p = (float*)(0 - (0 - (long)t)); p[32 * lane] = 1;":               "where an array lies",
		"g[t - g + 32 * lane] = 1;":                                               "cannot tell the addresses",
		"n[t] = 1;":                                                               "cannot tell the addresses",
		"if ((size_t)t & 1024) t[lane] = 1;":                                      "where an array lies",
		"float* p = n ? g : t; p[32 * lane] = 1;":                                 "cannot tell the addresses",
		"float* p = t; if (n) p = g; p[32 * lane] = 1;":                           "cannot tell the addresses",
		"float* p = t + n; if (lane < 4) p = g; p[32 * lane] = 1;":                "cannot tell the addresses",
		"float* p = &(lane ? t[0] : t[1]); p[32 * lane] = 1;":                     "may be in shared memory",
		"float* p = workspace() + 4; p[32 * lane] = 1;":                           "comes from workspace()",
		"extern __shared__ float first; (&first)[32 * lane] = 1;":                 "comes from the address of first",
		"typedef int Storage; __shared__ Storage all; all.tile[32 * lane] = 1;":   "comes from the address of all",
		"swap(t[lane], t[lane + 32]);":                                            "swap may take t[lane] by reference",
		"g[0] = FLOAT4(t[4 * lane]).x;":                                           "FLOAT4 may take t[4 * lane] by reference",
		"static int next = 0; t[next++] = 1;":                                     "one variable for all threads",
		"LOAD_TILE(0);":                                                           "looks like a macro",
		"int i = 0; int* q = &i; *q = 32; t[i * lane] = 1;":                       "i may be written through a pointer",
		"int i; int* q = &i; i = 0; q[0] = 32; t[i * lane] = 1;":                  "i may be written through a pointer",
		"int i = 0; next(&i); t[i * lane] = 1;":                                   "i may be written through a pointer",
		"int i = 0; (unsigned&)i = 32; t[i * lane] = 1;":                          "i may be written through a pointer",
		"int i = 0, j = 0; *&(lane ? i : j) = 32; t[j * lane] = 1;":               "j may be written through a pointer",
		"int i = 0, c = 32; cuda::std::swap(i, c); t[i * lane] = 1;":              "i may be written through a pointer",
		"int i = 0; advance(i); int j = i + 1; t[j * lane] = 1;":                  "advance may take i by reference",
		"int i = 0; g[0] = next<2>(++i); t[i * lane] = 1;":                        "next may take i by reference",
		"int i = 0, j = 0; queue.pop(n ? i : j); t[j * lane] = 1;":                "pop may take j by reference",
		"bool go = false; poll(go); if (go) t[32 * lane] = 1;":                    "poll may take go by reference",
		"int i = 1; for (int k = 0; k < 2; k++) { t[i * lane] = 1; advance(i); }": "advance may take i by reference",
		"\n#define NEXT(v) advance(v)\nint i = 0; NEXT(i); t[i * lane] = 1;":      "advance may take i by reference",
	} {
		got := objection(kernel(body))
		assert.Contains(t, got, want, body)
		assert.Contains(t, got, "hopsim exec", body)
	}
	for text, want := range map[string]string{
		"__shared__ float u[64]; " + kernel("helper();"):                                  "u is declared outside the kernel",
		"__device__ void f(float* u) { __shared__ float s[32]; s[lane] = u[32 * lane]; }": "comes from the parameter u",
		"float* p = s + 4; p[32 * lane] = g[lane];":                                       "either of s and g",
	} {
		assert.Contains(t, objection(text), want, text)
	}
}

func TestAliasesThatAreFollowed(t *testing.T) {
	for _, text := range []string{
		kernel("auto p = s; p[lane][0] = 1;"),
		kernel("auto p = s + 1; p--; p[lane][0] = 1;"),
		kernel("auto p = &s; (*p)[lane][0] = 1;"),
		kernel("float* p = g; p = &s[0][0]; p[32 * lane] = 1;"),
		kernel("float* p = warp ? t : s[0]; p[32 * lane] = 1;"),
		kernel("int i = 0; advance(i); i = 32; t[i * lane] = 1;"),
		"__device__ __shared__ float u[1024]; " + kernel("u[32 * lane] = 1;"),
		"__device__ int f(int); __shared__ float u[1024]; " + kernel("u[32 * lane] = 1;"),
	} {
		trace := run(t, text, cexpr.Options{})
		assert.Empty(t, trace.Findings, text)
		var lane1 []uint32
		for _, a := range trace.Arrays {
			for _, access := range a.Accesses {
				lane1 = append(lane1, access.Requests[0].Addr[1])
			}
		}
		assert.ElementsMatch(t, []uint32{4, 128}, lane1, text)
	}
}

func TestOrdinaryCodeRaisesNoAlarm(t *testing.T) {
	for _, body := range []string{
		"float v = t[lane]; for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d); t[lane] = v; __syncthreads();",
		`int i = lane; printf("%d", i); t[i] = fmaxf(t[i], sinf(i)); t[i] = make_float2(i, i).x; atomicAdd(g, i); t[min(i, 3)] = 0;`,
		"float v = warpSum(t[lane]); if (lane == 0) atomicAdd(g, v);",
		"const int i = lane; report(i, &i); t[i] = weight(i);",
		"int i = lane; report(+i, i + 1, threadIdx.x); t[i] = 0;",
		"int count = 0; scan(count); next(&count); t[lane] = count;",
		"float4 v; v.x = t[lane]; float r[4] = {0}; *(float4*)&r[0] = v; *(float4*)g = *(float4*)&v; t[lane] = r[1];",
		"__shared__ int total; __shared__ float2 mean; total = 0; atomicAdd(&total, 1); mean.x = 0; t[lane] = total + mean.y;",
		"float* p = t + lane; if (p) *p = 0; g[p - t] = p == t;",
		"const float* row = g + offset(n); t[lane] = row[lane] + table[blockIdx.x][lane] + params.data[index(n)];",
		"for (int k = 0; k < 2; k++) { int i = lane; t[i] = 0; next(&i); }",
		"int i = lane; g[0] = sizeof(&i); t[i] = n < 4 ? 0 : i > (n + 1);",
		"auto block = cg::this_thread_block(); int i = lane; t[i] = 0; block.sync(); cg::sync(block); g[i] = t[i];",
	} {
		assert.Empty(t, objection(kernel(body)), body)
	}
	assert.Empty(t, objection("__shared__ float u[32]; "+kernel(`u[lane] = expf(1); __syncthreads(); printf("done");`)))
}

func TestMojoIndices(t *testing.T) {
	o := cexpr.Options{Element: dtype.U8, Block: [3]int64{64, 2}, Grid: [3]int64{3, 5}, Guard: "tid == 101 && blockIdx.x == 2 && blockIdx.y == 4"}
	for text, want := range map[string]uint32{ // in thread (37,1) of block (2,4)
		"thread_idx.x + 100 * thread_idx.y":                     137,
		"10 * block_idx.x + block_idx.y":                        24,
		"block_dim.x * block_dim.z + grid_dim.y":                69,
		"global_idx.x + 1000 * global_idx.y":                    9165,
		"lane_id() + WARP_SIZE * warp_id()":                     37,
		"Int(thread_idx_uint.x) // 8 * 100 + lane_id_int()":     405,
		"(lane_id() - 6) % 32":                                  31,
		"(lane_id() - 6) // 4 + 10":                             9,
		"thread_idx.x & 4 == 4":                                 1,
		"thread_idx.x << 32 >> 32":                              37,
		"comptime N = 4\nvar lane = 9 # mine\nlane_id() * N":    20,
		"int lane_id = 3, thread_idx = 4; lane_id + thread_idx": 7,
	} {
		requests := run(t, text, o).Arrays[0].Accesses[0].Requests
		require.Len(t, requests, 1, text)
		assert.Equal(t, want, requests[0].Addr[5], text)
	}
	assert.Contains(t, objection("tile[thread_idx.x, 0]"), "a subscript for each dimension")
	assert.Contains(t, objection("cluster_idx.x"), "no clusters")
}
