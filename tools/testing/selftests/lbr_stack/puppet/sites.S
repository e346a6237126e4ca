/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The functions that the puppet calls. Each jumps on to an interpreter, so a frame
 * costs exactly one call and one return.
 */
#include <asm/unistd.h>

#include "sites.h"

#ifdef __x86_64__
#define AX	%rax
#define CX	%rcx
#define DX	%rdx
#define SP	%rsp
#define BP	%rbp
#define ARG	%rdi
#define KEPT	%r12
#define CALLEE_SAVED rbx, rbp, r12, r13, r14, r15
#define SYSCALL	syscall
#else
#define AX	%eax
#define CX	%ecx
#define DX	%edx
#define SP	%esp
#define BP	%ebp
#define ARG	%eax
#define KEPT	%esi
#define CALLEE_SAVED ebx, ebp, esi, edi
#define SYSCALL	int $0x80
#endif

.macro symbol name
	.balign	SITE_SIZE
	.globl	\name
	.hidden	\name
\name:
.endm

.macro function shape
	/* Uprobes emulate a jump; this they have to single-step. */
	mov	CX, DX
	jmp	shape_\shape
	.balign	SITE_SIZE
.endm

	.text
	.globl	_start
_start:
	mov	SP, ARG
	jmp	start

symbol functions
.rept NR_SITES / NR_SHAPES
.irp shape, 0, 1, 2, 3, 4, 5, 6, 7
	function \shape
.endr
.endr

/*
 * Makes base() the thread's first function, at the top of the stack that CX names. Like
 * a C library's, its frame holds no address of code, left over or saved.
 */
symbol start_base
	mov	CX, SP
	and	$-16, SP
	mov	SP, DX
.rept 64
	push	$0
.endr
	mov	DX, SP
	push	$0
.irp register, CALLEE_SAVED
	xor	%\register, %\register
.endr
	jmp	base

/* Returns on the stack whose pointer *ARG holds, and leaves this one's there. */
symbol switch_stacks
	push	BP
	xchg	SP, (ARG)
	pop	BP
	ret

/* Where a second stack first returns to. */
symbol coroutine_start
	pop	ARG
	jmp	second_base

symbol retpoline
	call	2f
1:	pause
	jmp	1b
2:	mov	DX, (SP)
	ret

symbol scripted_handler
	mov	KEPT, ARG
	jmp	shape_0

symbol brief_handler
	call	1f
	ret
1:	call	2f
	ret
2:	ret

symbol nothing
	ret

symbol restorer
	mov	$(__NR_rt_sigreturn), %eax
	SYSCALL

	.section .note.GNU-stack, "", @progbits
