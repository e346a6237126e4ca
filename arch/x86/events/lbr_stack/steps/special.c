// SPDX-License-Identifier: GPL-2.0
/* Code whose caller is not found through a slot: the return from a signal, and from vfork(). */

#include <linux/kernel.h>
#include <linux/string.h>

#include "steps.h"

/* In bytes from the top of a signal frame's return address to its sigcontext. */
#define RT_CONTEXT_64	40	/* uc_flags, uc_link, uc_stack */
#define RT_CONTEXT_32	160	/* sig, pinfo, puc, info, and those three */
#define CONTEXT_32	4	/* sig */

/* What a signal handler returns to, and where the interrupted registers lie from its sp. */
static const struct restorer {
	u8		word_size;
	u8		size;
	const char	*code;
	int		context;
} restorers[] = {
	/* mov $__NR_rt_sigreturn, %rax or %eax; syscall */
	{ 8, 9, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", RT_CONTEXT_64 },
	{ 8, 7, "\xb8\x0f\0\0\0\x0f\x05", RT_CONTEXT_64 },
	/* mov $__NR_rt_sigreturn, %eax; int $0x80 */
	{ 4, 7, "\xb8\xad\0\0\0\xcd\x80", RT_CONTEXT_32 },
	/* pop %eax; mov $__NR_sigreturn, %eax; int $0x80 */
	{ 4, 8, "\x58\xb8\x77\0\0\0\xcd\x80", CONTEXT_32 },
};

static const struct restorer *restorer_at(struct lbr_prover *prover, unsigned long ip)
{
	for (const struct restorer *r = restorers; r < restorers + ARRAY_SIZE(restorers); r++) {
		const u8 *code;

		if (r->word_size != prover->query->word_size)
			continue;

		code = lbr_code_at(prover, ip, r->size);
		if (!code)
			break;
		if (!memcmp(code, r->code, r->size))
			return r;
	}

	return NULL;
}

bool lbr_is_restorer(struct lbr_prover *prover, unsigned long ip)
{
	return restorer_at(prover, ip);
}

bool lbr_is_signal_return(struct lbr_prover *prover, struct lbr_step *step)
{
	const struct restorer *restorer = restorer_at(prover, prover->query->place.ip);

	if (restorer)
		*step = (struct lbr_step){ .kind = LBR_STEP_SIGNAL, .offset = restorer->context };
	return restorer;
}

/*
 * vfork() keeps its return address in a register, since the child would overwrite
 * the slot, and pushes it back right after the system call.
 */
bool lbr_is_vfork_return(struct lbr_prover *prover, struct lbr_step *step)
{
	const struct lbr_place *place = &prover->query->place;
	bool is_64 = prover->query->word_size == 8;
	const u8 *code;

	if (place->in_call)
		return false;

	/* mov $__NR_vfork, %eax; the system call; push */
	code = lbr_code_at(prover, place->ip - 7, 8);
	if (!code || memcmp(code, is_64 ? "\xb8\x3a\0\0\0\x0f\x05" : "\xb8\xbe\0\0\0\xcd\x80", 7) ||
	    (code[7] & ~7) != 0x50)
		return false;

	*step = (struct lbr_step){ .kind = LBR_STEP_REGISTER, .offset = code[7] & 7 };
	return true;
}
