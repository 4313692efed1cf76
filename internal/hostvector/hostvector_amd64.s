#include "textflag.h"

// EACH repeats a step for each four lanes, with the offset of their words.
#define EACH(step) \
	step(0); step(16); step(32); step(48); step(64); step(80); step(96); step(112)

#define WIDEN(at) \
	MOVOU     at(SI), X0;     \
	MOVO      X0, X1;         \
	PUNPCKLLQ X2, X0;         \
	PUNPCKHLQ X2, X1;         \
	MOVOU     X0, (2*at)(DI); \
	MOVOU     X1, (2*at+16)(DI)

// func widen(to *[lanes]uint64, from *Words)
TEXT ·widen(SB), NOSPLIT, $0-16
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	PXOR X2, X2
	EACH(WIDEN)
	RET

#define NARROW(at) \
	MOVOU  (2*at)(SI), X0;    \
	MOVOU  (2*at+16)(SI), X1; \
	SHUFPS $0x88, X1, X0;     \
	MOVOU  X0, at(DI)

// func narrow(to *Words, from *[lanes]uint64)
TEXT ·narrow(SB), NOSPLIT, $0-16
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	EACH(NARROW)
	RET

// In these two, SI is the word of the first of four lanes in memory. BX is the stride, and CX three times that.

#define GATHER(at) \
	MOVL (SI), AX;        \
	MOVL AX, at(DI);      \
	MOVL (SI)(BX*1), AX;  \
	MOVL AX, (at+4)(DI);  \
	MOVL (SI)(BX*2), AX;  \
	MOVL AX, (at+8)(DI);  \
	MOVL (SI)(CX*1), AX;  \
	MOVL AX, (at+12)(DI); \
	LEAQ (SI)(BX*4), SI

// func gather(to *Words, memory []byte, offset uint32, stride int32)
TEXT ·gather(SB), NOSPLIT, $0-40
	MOVQ    to+0(FP), DI
	MOVL    offset+32(FP), SI
	ADDQ    memory_base+8(FP), SI
	MOVLQSX stride+36(FP), BX
	LEAQ    (BX)(BX*2), CX
	EACH(GATHER)
	RET

#define SCATTER(at) \
	MOVL at(DI), AX;      \
	MOVL AX, (SI);        \
	MOVL (at+4)(DI), AX;  \
	MOVL AX, (SI)(BX*1);  \
	MOVL (at+8)(DI), AX;  \
	MOVL AX, (SI)(BX*2);  \
	MOVL (at+12)(DI), AX; \
	MOVL AX, (SI)(CX*1);  \
	LEAQ (SI)(BX*4), SI

// func scatter(memory []byte, offset uint32, stride int32, from *Words)
TEXT ·scatter(SB), NOSPLIT, $0-40
	MOVQ    from+32(FP), DI
	MOVL    offset+24(FP), SI
	ADDQ    memory_base+0(FP), SI
	MOVLQSX stride+28(FP), BX
	LEAQ    (BX)(BX*2), CX
	EACH(SCATTER)
	RET

#define FLIP(at) \
	MOVL  BX, AX;         \
	XORL  $at, AX;        \
	MOVOU (SI)(AX*1), X0; \
	MOVOU X0, at(DI)

// func flipChunks(to, from *[128]byte, flipped uint32)
TEXT ·flipChunks(SB), NOSPLIT, $0-20
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVL flipped+16(FP), BX
	EACH(FLIP)
	RET

#define ADD(at) \
	MOVUPS at(SI), X0; \
	MOVUPS at(DI), X1; \
	MULPS  X2, X0;     \
	ADDPS  X0, X1;     \
	MOVUPS X1, at(DI)

// func addProducts(sums *[lanes]float32, from *Words, weight float32)
TEXT ·addProducts(SB), NOSPLIT, $0-20
	MOVQ   sums+0(FP), DI
	MOVQ   from+8(FP), SI
	MOVSS  weight+16(FP), X2
	SHUFPS $0, X2, X2
	EACH(ADD)
	RET

#define DIFFER(at) \
	MOVOU    at(SI), X0; \
	MOVOU    at(BX), X1; \
	PCMPEQB  X1, X0;     \
	PMOVMSKB X0, AX;     \
	NOTL     AX;         \
	MOVW     AX, (at/8)(DI)

// func differences(to, a, b *byte, bytes int)
TEXT ·differences(SB), NOSPLIT, $0-32
	MOVQ to+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), BX
	MOVQ bytes+24(FP), CX

next:
	CMPQ CX, $128
	JCS  block
	EACH(DIFFER)
	ADDQ $128, SI
	ADDQ $128, BX
	ADDQ $16, DI
	SUBQ $128, CX
	JNE  next
	RET

block:
	DIFFER(0)
	ADDQ $16, SI
	ADDQ $16, BX
	ADDQ $2, DI
	SUBQ $16, CX
	JNE  block
	RET
