/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program whose every instruction is known, for 64 and 32 bits.  Each round
 * has 9 instructions, of which 8 are branches and 7 are taken.  Outside the
 * rounds there are 25 instructions, of which 10 are branches.
 */
#ifdef __x86_64__
#define CALLEE		%rbp
#define TARGET		%rdx
#define ARG1		%edi
#define ARG2		%esi
#define SYSCALL		syscall
#define NANOSLEEP	35
#define EXIT		60
#else
#define CALLEE		%ebp
#define TARGET		%edx
#define ARG1		%ebx
#define ARG2		%ecx
#define SYSCALL		int $0x80
#define NANOSLEEP	162
#define EXIT		1
#endif
#define FRESH_BYTES	65536

	.text
	.globl _start
_start:
	/* A page fault in the middle of a block, or in a REP, must not add to the counts. */
	movl	$1, touched
	mov	$fresh, %edi
	mov	$FRESH_BYTES, %ecx
	rep stosb
	call	outer
	mov	$EXIT, %eax
	xor	ARG1, ARG1
	SYSCALL

outer:
	call	middle
	ret

middle:
	/* Sleep, so that the open calls have to survive a context switch. */
	mov	$NANOSLEEP, %eax
	mov	$nap, ARG1
	xor	ARG2, ARG2
	SYSCALL
	call	inner
	ret

inner:
	mov	$ROUNDS, %ecx
	mov	$leaf, CALLEE
	mov	$count, TARGET
	call	rounds
	nop
	nop
	nop
	ret

rounds:
	call	leaf
jump:
	jmp	indirect_call
	ud2
indirect_call:
	call	*CALLEE
indirect_jump:
	jmp	*TARGET
	ud2
count:
	dec	%ecx
	js	count
again:
	jnz	rounds
	ret

leaf:
	ret

	.data
nap:
	.dc.a	0, 10000000

	.bss
	.balign	4096
touched:
	.skip	4096
fresh:
	.skip	FRESH_BYTES

	.section .note.GNU-stack, "", @progbits
