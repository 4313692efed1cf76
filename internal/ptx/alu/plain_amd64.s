#include "textflag.h"

// A lane has 64 bits, of which an f32 is the low half. The other half may hold anything, so Y14 clears it, and the
// arithmetic there gives 0. Y15 has nan32 in each word. The destination is at DI, and the sources are at AX, BX and CX.

// FOUR computes four lanes, by an operation that takes Y0 and Y1 and leaves its result in Y0.
#define FOUR(operation, at) \
	VPAND     at(AX), Y14, Y0; \
	VPAND     at(BX), Y14, Y1; \
	operation(at);             \
	VCMPPS    $3, Y0, Y0, Y1;  \
	VBLENDVPS Y1, Y15, Y0, Y0; \
	VMOVDQU   Y0, at(DI)

#define ALL(operation) \
	VPCMPEQD Y15, Y15, Y15; VPSRLQ $32, Y15, Y14; VPSRLD $1, Y15, Y15;                      \
	FOUR(operation, 0); FOUR(operation, 32); FOUR(operation, 64); FOUR(operation, 96);      \
	FOUR(operation, 128); FOUR(operation, 160); FOUR(operation, 192); FOUR(operation, 224); \
	VZEROUPPER

#define ADD(at) VADDPS Y1, Y0, Y0
#define MUL(at) VMULPS Y1, Y0, Y0
#define FMA(at) VPAND at(CX), Y14, Y2; VFMADD213PS Y2, Y1, Y0

// func addF32AVX2(d, a, b *Vector)
TEXT ·addF32AVX2(SB), NOSPLIT, $0-24
	MOVQ d+0(FP), DI
	MOVQ a+8(FP), AX
	MOVQ b+16(FP), BX
	ALL(ADD)
	RET

// func mulF32AVX2(d, a, b *Vector)
TEXT ·mulF32AVX2(SB), NOSPLIT, $0-24
	MOVQ d+0(FP), DI
	MOVQ a+8(FP), AX
	MOVQ b+16(FP), BX
	ALL(MUL)
	RET

// func fmaF32AVX2(d, a, b, c *Vector)
TEXT ·fmaF32AVX2(SB), NOSPLIT, $0-32
	MOVQ d+0(FP), DI
	MOVQ a+8(FP), AX
	MOVQ b+16(FP), BX
	MOVQ c+24(FP), CX
	ALL(FMA)
	RET
