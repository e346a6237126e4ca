/* SPDX-License-Identifier: GPL-2.0 */
/* Per-task branch records: where x86 keeps a task's user registers. */
#ifndef _ASM_X86_LBR_STACK_H
#define _ASM_X86_LBR_STACK_H

#include <linux/stddef.h>

#include <asm/ptrace.h>
#include <asm/sigcontext.h>

/* A call can have this many bytes of prefixes, beyond a step's call_length. */
#define LBR_STACK_MAX_CALL_PREFIX	3

static inline unsigned int lbr_stack_context_ip(unsigned int word_size)
{
	return word_size == 8 ? offsetof(struct sigcontext_64, ip) :
				offsetof(struct sigcontext_32, ip);
}

static inline unsigned int lbr_stack_context_sp(unsigned int word_size)
{
	return word_size == 8 ? offsetof(struct sigcontext_64, sp) :
				offsetof(struct sigcontext_32, sp);
}

static inline unsigned int lbr_stack_context_fp(unsigned int word_size)
{
	return word_size == 8 ? offsetof(struct sigcontext_64, bp) :
				offsetof(struct sigcontext_32, bp);
}

static __always_inline unsigned int lbr_stack_word_size(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? 8 : 4;
}

/* @number is as in an instruction, from 0 to 7. */
static inline unsigned long lbr_stack_register(struct pt_regs *regs, unsigned int number)
{
	const unsigned long values[] = {
		regs->ax, regs->cx, regs->dx, regs->bx, regs->sp, regs->bp, regs->si, regs->di
	};

	return values[number & 7];
}

#endif /* _ASM_X86_LBR_STACK_H */
