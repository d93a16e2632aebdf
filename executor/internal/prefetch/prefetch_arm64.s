#include "textflag.h"

// func All(addresses []uintptr)
TEXT ·All(SB), NOSPLIT, $0-24
	MOVD addresses_base+0(FP), R0
	MOVD addresses_len+8(FP), R1

next:
	CBZ    R1, done
	MOVD.P 8(R0), R2
	PRFM   (R2), PLDL1KEEP
	SUB    $1, R1
	B      next

done:
	RET

// func elements(array unsafe.Pointer, size uintptr, indexes unsafe.Pointer, stride uintptr, n int, mask uint32)
TEXT ·elements(SB), NOSPLIT, $0-44
	MOVD  array+0(FP), R3
	MOVD  size+8(FP), R4
	MOVD  indexes+16(FP), R0
	MOVD  stride+24(FP), R5
	MOVD  n+32(FP), R1
	MOVWU mask+40(FP), R6

next:
	CBZ   R1, done
	MOVWU (R0), R2
	AND   R6, R2
	SXTW  R2, R2
	MUL   R4, R2
	ADD   R3, R2
	PRFM  (R2), PLDL1KEEP
	ADD   R5, R0
	SUB   $1, R1
	B     next

done:
	RET
