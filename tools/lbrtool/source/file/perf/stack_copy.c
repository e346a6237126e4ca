// SPDX-License-Identifier: GPL-2.0
#include "arch/arch.h"
#include "source/file/perf/stack_copy.h"
#include "stack/unwind.h"

struct copy_reader {
	const struct perfdata_sample *sample;
	u64 sp;
	bool read_past_end;
};

static bool read_copy(void *context, u64 address, void *data, size_t size)
{
	struct copy_reader *reader = context;
	size_t copied = reader->sample->user_stack.size;
	u64 offset = address - reader->sp;

	if (offset >= copied || size > copied - offset) {
		reader->read_past_end |= address >= reader->sp;
		return false;
	}
	memcpy(data, reader->sample->user_stack.data + offset, size);
	return true;
}

struct packed_stack *stack_copy_unwind(struct perfdata *perf, const struct perfdata_sample *sample,
				       bool *was_too_short)
{
	const u64 needed = BIT(REGISTER_IP) | BIT(REGISTER_SP);
	const struct perf_event_attr *attr = &sample->event->attr;
	struct copy_reader reader = { .sample = sample };
	struct capture capture = {
		.arch = perfdata_summary(perf)->arch, .read = read_copy, .context = &reader,
	};
	struct packed_stack *packed;
	struct stack stack = { };

	if (!sample->user_regs || !capture.arch)
		return NULL;
	if (sample->user_regs_abi == PERF_SAMPLE_REGS_ABI_32 && capture.arch->compat)
		capture.arch = capture.arch->compat;
	arch_load_perf_regs(capture.arch, attr->sample_regs_user, sample->user_regs,
			    &capture.registers);
	if ((capture.registers.known & needed) != needed)
		return NULL;
	reader.sp = capture.registers.value[REGISTER_SP];
	capture.space = &perfdata_task(perf, sample->pid, sample->tid)->process->space;
	unwind_stack(&capture, &stack);
	*was_too_short |= stack.flags & LBR_STACK_FLAG_TRUNCATED && reader.read_past_end &&
			  sample->user_stack.size == attr->sample_stack_user;
	stack.flags |= STACK_FLAG_CHECKED;
	packed = stack_pack(&stack);
	stack_clear(&stack);
	return packed;
}
