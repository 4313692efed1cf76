#include "textflag.h"

// LOAD takes one k, at an offset from the present one: the quad's elements of the upper and the lower row of A into Y12
// and Y13, and the even and the odd rows of B into Y14 and Y15.
#define LOAD(offset) \
	VBROADCASTSD offset(SI)(AX*1), Y12; \
	VBROADCASTSD offset(R8)(AX*1), Y13; \
	VMOVUPD      offset(BX)(AX*1), Y14; \
	VMOVUPD      (offset+32)(BX)(AX*1), Y15

// PAIR sums the products of two k for each of the four registers.
#define PAIR(offset, p0, p1, p2, p3) \
	LOAD(offset);             \
	VMULPD      Y12, Y14, p0; \
	VMULPD      Y12, Y15, p1; \
	VMULPD      Y13, Y14, p2; \
	VMULPD      Y13, Y15, p3; \
	LOAD((offset+64));        \
	VFMADD231PD Y12, Y14, p0; \
	VFMADD231PD Y12, Y15, p1; \
	VFMADD231PD Y13, Y14, p2; \
	VFMADD231PD Y13, Y15, p3

// func multiplyAVX2(s *block, a, b *column, k int)
TEXT ·multiplyAVX2(SB), NOSPLIT, $0-32
	MOVQ s+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), BX
	MOVQ k+24(FP), CX
	SHLQ $6, CX         // the bytes of k columns
	LEAQ (SI)(CX*1), R8 // the lower rows
	MOVQ $8, DX

quad:
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	XORQ   AX, AX

fourK:
	PAIR(0, Y4, Y5, Y6, Y7)
	PAIR(128, Y8, Y9, Y10, Y11)
	VADDPD Y8, Y4, Y4
	VADDPD Y9, Y5, Y5
	VADDPD Y10, Y6, Y6
	VADDPD Y11, Y7, Y7
	VADDPD Y4, Y0, Y0
	VADDPD Y5, Y1, Y1
	VADDPD Y6, Y2, Y2
	VADDPD Y7, Y3, Y3
	ADDQ   $256, AX
	CMPQ   AX, CX
	JLT    fourK

	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 256(DI)
	VMOVUPD Y2, 512(DI)
	VMOVUPD Y3, 768(DI)
	ADDQ    $32, DI
	ADDQ    $8, SI
	ADDQ    $8, R8
	DECQ    DX
	JNZ     quad
	VZEROUPPER
	RET

// func addF32AVX2(r *Register, sums *[32]float64, sign float64)
TEXT ·addF32AVX2(SB), NOSPLIT, $0-24
	MOVQ         r+0(FP), DI
	MOVQ         sums+8(FP), SI
	VBROADCASTSD sign+16(FP), Y4
	VPCMPEQD     X5, X5, X5
	VPSRLD       $1, X5, X5      // the one NaN
	XORQ         AX, AX

quad:
	VMOVUPS     (DI)(AX*1), X0
	VSHUFPS     $0x88, 16(DI)(AX*1), X0, X0 // the low word of each lane
	VCVTPS2PD   X0, Y0
	VFMADD231PD (SI)(AX*1), Y4, Y0
	VCVTPD2PSY  Y0, X0
	VCMPPS      $3, X0, X0, X1              // unordered
	VBLENDVPS   X1, X5, X0, X0
	VPMOVZXDQ   X0, Y0
	VMOVDQU     Y0, (DI)(AX*1)
	ADDQ        $32, AX
	CMPQ        AX, $256
	JLT         quad
	VZEROUPPER
	RET
