// The wgmmas of the GEMMs, on bf16.
#pragma once
#include "common.cuh"

#define D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define D32(i) D4(i), D4(i + 4), D4(i + 8), D4(i + 12), D4(i + 16), D4(i + 20), D4(i + 24), D4(i + 28)
#define TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#define R30 TEN() TEN(1) TEN(2)
#define R60 R30 TEN(3) TEN(4) TEN(5)
#define R90 R60 TEN(6) TEN(7) TEN(8)
#define WGMMA(n, registers, a_and_b, ...) \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 {" registers "}, " a_and_b ", 1, 1, 1, 0, 0;" : __VA_ARGS__ : "l"(a), "l"(b))

__device__ inline void wgmma(float (&d)[32], uint64_t a, uint64_t b) { WGMMA(64, R30 "%30,%31", "%32, %33", D32(0)); }
__device__ inline void wgmma(float (&d)[64], uint64_t a, uint64_t b) { WGMMA(128, R60 "%60,%61,%62,%63", "%64, %65", D32(0), D32(32)); }
__device__ inline void wgmma(float (&d)[96], uint64_t a, uint64_t b) {
  WGMMA(192, R90 "%90,%91,%92,%93,%94,%95", "%96, %97", D32(0), D32(32), D32(64));
}
__device__ inline void wgmma(float (&d)[128], uint64_t a, uint64_t b) {
  WGMMA(256, R90 TEN(9) TEN(10) TEN(11) "%120,%121,%122,%123,%124,%125,%126,%127", "%128, %129", D32(0), D32(32), D32(64), D32(96));
}

// A K-major tile with rows of 128 bytes and the 128B swizzle.
__device__ inline uint64_t descriptor(uint32_t address) { return address >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62; }
