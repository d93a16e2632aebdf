#include "textflag.h"

// func All(addresses []uintptr)
TEXT ·All(SB), NOSPLIT, $0-24
	MOVQ addresses_base+0(FP), AX
	MOVQ addresses_len+8(FP), CX

next:
	SUBQ       $1, CX
	JLT        done
	MOVQ       (AX), DX
	PREFETCHT0 (DX)
	ADDQ       $8, AX
	JMP        next

done:
	RET

// func elements(array unsafe.Pointer, size uintptr, indexes unsafe.Pointer, stride uintptr, n int, mask uint32)
TEXT ·elements(SB), NOSPLIT, $0-44
	MOVQ  array+0(FP), SI
	MOVQ  size+8(FP), BX
	MOVQ  indexes+16(FP), AX
	MOVQ  stride+24(FP), DI
	MOVQ  n+32(FP), CX
	MOVL  mask+40(FP), R8
	TESTQ CX, CX
	JEQ   done

next:
	MOVL       (AX), DX
	ANDL       R8, DX
	MOVLQSX    DX, DX
	IMULQ      BX, DX
	PREFETCHT0 (SI)(DX*1)
	ADDQ       DI, AX
	DECQ       CX
	JNE        next

done:
	RET
