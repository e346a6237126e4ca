// SPDX-License-Identifier: GPL-2.0
#include "stack/cursor.h"
#include "stack/runtime/native.h"

static size_t count_inner(const struct native_walk *walk, const struct stack *stack)
{
	size_t nr = stack_kernel_part(stack).nr_frames;

	while (nr < stack->nr_frames && !walk->is_generated(walk->reader, &stack->frames[nr]))
		nr++;
	return nr;
}

bool native_has_generated(const struct native_walk *walk, const struct stack *stack)
{
	return count_inner(walk, stack) < stack->nr_frames;
}

enum native_end native_keep_inner(const struct native_walk *walk, struct stack *stack)
{
	size_t nr = count_inner(walk, stack);
	bool met = nr < stack->nr_frames;

	stack->nr_frames = nr;
	stack->flags &= ~STACK_FLAGS_SHORT;
	if (stack_unbroken_frames(stack) == nr && !(nr && stack->frames[nr - 1].gap_follows))
		stack->flags &= ~LBR_STACK_FLAG_GAP;
	/* The unwinder is unsure only of what it finds past generated code. */
	if (met && stack->source == ORIGIN_UNWIND)
		stack->flags &= ~STACK_FLAG_UNVERIFIED;
	return met ? NATIVE_AT_GENERATED : NATIVE_LOST;
}

enum native_end native_unwind(struct native_walk *walk, const struct registers *registers,
			      enum frame_kind kind, struct stack *stack)
{
	struct capture capture = runtime_capture(walk->process, registers);
	enum step_result result = STEP_DONE;
	struct cursor cursor;

	if (walk->process->memory.failed)
		return NATIVE_LOST;
	cursor_init(&cursor, &capture);
	cursor_move(&cursor, registers, kind);
	while (result == STEP_DONE && stack->nr_frames < RUNTIME_MAX_FRAMES) {
		walk->registers = cursor.regs;
		if (walk->is_generated(walk->reader, &cursor.frame))
			return NATIVE_AT_GENERATED;
		stack_add(stack, cursor.frame);
		result = cursor_step(&cursor);
	}
	return result == STEP_OUTERMOST ? NATIVE_AT_OUTERMOST : NATIVE_LOST;
}

enum native_end native_resume(struct native_walk *walk, u64 fp, struct stack *stack)
{
	struct remote *memory = &walk->process->memory;
	struct registers caller = frame_record_caller(arch_host(), fp, remote_u64(memory, fp),
						      remote_u64(memory, fp + sizeof(u64)));

	if (!remote_expect(memory, space_find(walk->process->space, caller.value[REGISTER_IP])))
		return NATIVE_LOST;
	return native_unwind(walk, &caller, FRAME_RETURN, stack);
}

void native_add_generated(const struct runtime_process *process, u64 return_address, bool always,
			  struct stack *stack)
{
	struct frame frame = {
		.address = return_address, .kind = FRAME_RETURN, .origin = ORIGIN_UNWIND,
	};

	space_resolve(process->space, &frame);
	if (always || frame.dso)
		stack_add(stack, frame);
}

void native_mark_gap(struct stack *stack)
{
	if (stack_user_part(stack).nr_frames)
		stack->frames[stack->nr_frames - 1].gap_follows = true;
	stack->flags |= LBR_STACK_FLAG_GAP;
}
