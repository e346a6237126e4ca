/* SPDX-License-Identifier: GPL-2.0 */
#include <asm/unistd.h>

#include "signature.h"

#define LAPS	8

	.text
	.balign	SIGNATURE_SIZE
	.globl	signatures
signatures:
	.rept	NR_SIGNATURES
	sub	$8, %rsp
	mov	$LAPS, %edx
1:	call	2f
	dec	%edx
	jnz	1b
	call	3f
	add	$8, %rsp
2:	ret
	.balign	SIGNATURE_SIZE / 2, 0xcc
3:	mov	$__NR_nanosleep, %eax
	xor	%esi, %esi
	syscall
	ret
	.balign	SIGNATURE_SIZE, 0xcc
	.endr

	.section .note.GNU-stack, "", @progbits
