#include "textflag.h"

// The first five are 0 to 4 times step, and the next is mixKey. Then come 2 and 3 as float32s.
DATA numbers<>+0(SB)/8, $0
DATA numbers<>+8(SB)/8, $0xA0761D6478BD642F
DATA numbers<>+16(SB)/8, $0x40EC3AC8F17AC85E
DATA numbers<>+24(SB)/8, $0xE162582D6A382C8D
DATA numbers<>+32(SB)/8, $0x81D87591E2F590BC
DATA numbers<>+40(SB)/8, $0xE7037ED1A0B428DB
DATA numbers<>+48(SB)/4, $0x40000000
DATA numbers<>+52(SB)/4, $0x40400000
GLOBL numbers<>(SB), RODATA|NOPTR, $56

// func randomFloatsAVX2(dst *byte, blocks int, state uint64)
TEXT ·randomFloatsAVX2(SB), NOSPLIT, $0-24
	MOVQ         dst+0(FP), DI
	MOVQ         blocks+8(FP), CX
	VPBROADCASTQ state+16(FP), Y0
	VPADDQ       numbers<>+0(SB), Y0, Y0
	VPBROADCASTQ numbers<>+32(SB), Y10
	VPBROADCASTQ numbers<>+40(SB), Y11
	VPBROADCASTD numbers<>+48(SB), Y12
	VPBROADCASTD numbers<>+52(SB), Y13
	VPXOR        Y14, Y14, Y14

block:
	// The 128-bit product of each state and its XOR with the key is made of the four products of their halves.
	VPXOR    Y11, Y0, Y1
	VPSRLQ   $32, Y0, Y2
	VPSRLQ   $32, Y1, Y3
	VPMULUDQ Y0, Y1, Y4          // low by low
	VPMULUDQ Y2, Y1, Y5          // high by low
	VPMULUDQ Y0, Y3, Y6          // low by high
	VPMULUDQ Y2, Y3, Y7          // high by high
	VPSRLQ   $32, Y4, Y1
	VPADDQ   Y1, Y5, Y5
	VPBLENDD $0xAA, Y14, Y5, Y1
	VPADDQ   Y1, Y6, Y6
	VPSRLQ   $32, Y5, Y5
	VPSRLQ   $32, Y6, Y1
	VPADDQ   Y5, Y7, Y7
	VPADDQ   Y1, Y7, Y7          // the high word
	VPSLLQ   $32, Y6, Y6
	VPBLENDD $0xAA, Y6, Y4, Y4   // the low word
	VPXOR    Y4, Y7, Y7

	// This is unitFloat.
	VPSRLD  $9, Y7, Y7
	VPOR    Y12, Y7, Y7
	VSUBPS  Y13, Y7, Y7
	VMOVDQU Y7, (DI)

	VPADDQ Y10, Y0, Y0
	ADDQ   $32, DI
	DECQ   CX
	JNE    block
	VZEROUPPER
	RET
