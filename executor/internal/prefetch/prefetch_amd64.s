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
