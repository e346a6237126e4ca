// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/record.h"
#include "model/wait.h"
#include "util/alloc.h"

struct frame *record_add_frame(struct record *record)
{
	record->frames = array_grow(record->frames, record->nr_frames, sizeof(*record->frames));
	return &record->frames[record->nr_frames++];
}

struct branch *record_add_branch(struct record *record)
{
	record->branches = array_grow(record->branches, record->nr_branches,
				      sizeof(*record->branches));
	return &record->branches[record->nr_branches++];
}

void record_add_kernel_frame(struct record *record, const char *function, size_t length)
{
	record->kernel_frames = array_grow(record->kernel_frames, record->nr_kernel_frames,
					   sizeof(*record->kernel_frames));
	record->kernel_frames[record->nr_kernel_frames++] = xstrndup(function, length);
}

void record_clear(struct record *record)
{
	for (size_t i = 0; i < record->nr_kernel_frames; i++)
		free(record->kernel_frames[i]);
	if (record->wait) {
		free(record->wait->syscall);
		free(record->wait->object);
		free(record->wait->deadlock);
	}
	free(record->wait);
	free(record->kernel_frames);
	free(record->frames);
	free(record->branches);
	free(record->note);
	memset(record, 0, sizeof(*record));
}

const char *origin_name(enum origin origin)
{
	static const char * const names[] = {
		[ORIGIN_NONE] = "none", [ORIGIN_LBR] = "lbr", [ORIGIN_BPF] = "bpf",
		[ORIGIN_UNWIND] = "unwind",
	};

	return names[origin];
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

const char *flag_name(u32 flag)
{
	switch (flag) {
	case LBR_STACK_FLAG_TRUNCATED:
		return "truncated";
	case LBR_STACK_FLAG_GAP:
		return "gap";
	case LBR_STACK_FLAG_PARTIAL:
		return "partial";
	case LBR_STACK_FLAG_STALE:
		return "stale";
	case LBR_STACK_FLAG_FROZEN:
		return "frozen";
	case RECORD_FLAG_UNVERIFIED:
		return "unverified";
	default:
		return NULL;
	}
}
