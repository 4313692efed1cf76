#include "go_asm.h"
#include "textflag.h"

// moves has sixteen words of ones and then sixteen of zeros. From word 15-n on, it is a mask of the ways up to n.
#define ONES(at) \
	DATA moves<>+(at)(SB)/8, $-1;    \
	DATA moves<>+(at+8)(SB)/8, $-1;  \
	DATA moves<>+(at+16)(SB)/8, $-1; \
	DATA moves<>+(at+24)(SB)/8, $-1

ONES(0)
ONES(32)
ONES(64)
ONES(96)
GLOBL moves<>(SB), RODATA|NOPTR, $256

// MATCH leaves a word of ones for each of eight ways that has the tag in Y4. The bits above the tags are shifted out.
#define MATCH(low, high, to) \
	VSHUFPS  $0x88, high, low, to;        \
	VPSLLD   $(32-const_tagBits), to, to; \
	VPCMPEQD Y4, to, to;                  \
	VPERMQ   $0xD8, to, to

// SHIFT gives four ways the entries before them, as far as the mask at R8 says.
#define SHIFT(at, ways) \
	VMOVDQU   at(R8), Y5;                  \
	VBLENDVPD Y5, (at-8)(DI), ways, ways;  \
	VMOVDQU   ways, at(DI)

// func promoteAVX2(s *set, tag entry, victimWay int) (evicted entry, age int)
TEXT ·promoteAVX2(SB), NOSPLIT, $0-40
	MOVQ         s+0(FP), DI
	MOVQ         tag+8(FP), AX
	VMOVQ        AX, X4
	VPSLLD       $(32-const_tagBits), X4, X4
	VPBROADCASTD X4, Y4
	VMOVDQU      (DI), Y0
	VMOVDQU      32(DI), Y1
	VMOVDQU      64(DI), Y2
	VMOVDQU      96(DI), Y3
	MATCH(Y0, Y1, Y5)
	MATCH(Y2, Y3, Y6)
	VMOVMSKPS    Y5, CX
	VMOVMSKPS    Y6, DX
	SHLL         $8, DX
	ORL          DX, CX
	JNZ          hit

	// CX is the way that leaves, and AX the new front.
	MOVQ    victimWay+16(FP), CX
	MOVL    $15, DX
	CMPQ    120(DI), $0
	CMOVQEQ DX, CX
	MOVQ    (DI)(CX*8), DX
	MOVQ    DX, evicted+24(FP)
	MOVQ    $16, age+32(FP)
	JMP     shift

hit:
	BSFL CX, CX
	MOVQ (DI)(CX*8), AX
	MOVQ $0, evicted+24(FP)
	MOVQ CX, age+32(FP)

shift:
	LEAQ      moves<>+120(SB), R8
	SHLQ      $3, CX
	SUBQ      CX, R8
	SHIFT(96, Y3)
	SHIFT(64, Y2)
	SHIFT(32, Y1)
	VPERMQ    $0x90, Y0, Y6
	VMOVDQU   (R8), Y5
	VBLENDVPD Y5, Y6, Y0, Y0
	VMOVDQU   Y0, (DI)
	MOVQ      AX, (DI)
	VZEROUPPER
	RET
