// SPDX-License-Identifier: GPL-2.0
#include "model/record.h"
#include "util/alloc.h"

void record_clear(struct record *record)
{
	stack_clear(&record->calls);
	free(record->branches);
	*record = (struct record){ };
}

const char *branch_kind_name(enum branch_kind kind)
{
	static const char * const names[] = {
		[BRANCH_UNKNOWN] = "-",
		[BRANCH_CALL] = "call",
		[BRANCH_INDIRECT_CALL] = "indirect-call",
		[BRANCH_RETURN] = "return",
		[BRANCH_JUMP] = "jump",
		[BRANCH_INDIRECT_JUMP] = "indirect-jump",
		[BRANCH_CONDITIONAL] = "conditional",
		[BRANCH_SYSCALL] = "syscall",
	};

	return names[kind];
}

const char *mode_name(unsigned int mode)
{
	static const char * const names[] = {
		[LBR_STACK_MODE_OFF] = "off",
		[LBR_STACK_MODE_CALL_STACK] = "call-stack",
		[LBR_STACK_MODE_BRANCHES] = "branches",
		[LBR_STACK_MODE_BTS] = "bts",
	};

	return mode < ARRAY_SIZE(names) ? names[mode] : NULL;
}

const char *status_name(unsigned int status)
{
	static const char * const names[] = {
		[LBR_STACK_STATUS_OK] = "ok",
		[LBR_STACK_STATUS_OFF] = "off",
		[LBR_STACK_STATUS_UNSUPPORTED] = "unsupported",
		[LBR_STACK_STATUS_PENDING] = "pending",
		[LBR_STACK_STATUS_BUSY] = "busy",
		[LBR_STACK_STATUS_NO_MEMORY] = "no-memory",
		[LBR_STACK_STATUS_KERNEL_THREAD] = "kernel-thread",
		[LBR_STACK_STATUS_EXITED] = "exited",
	};

	return status < ARRAY_SIZE(names) ? names[status] : NULL;
}
