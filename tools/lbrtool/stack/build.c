// SPDX-License-Identifier: GPL-2.0
/*
 * Every rule on which frames to trust, and how to complete a stack, is here:
 *
 *  - calls that the kernel has proven are true. Unwinding only adds to them;
 *  - any other record of calls is checked against the thread's memory, and unwinding
 *    completes it. Without that memory it is unverified;
 *  - a record of branches is replayed, unless the thread can be unwound;
 *  - without a record, the thread is unwound;
 *  - a recorded stack has no memory left. Unless it was checked when it was taken,
 *    it is judged by the code, and completed from an earlier stack of its thread.
 */
#include <string.h>

#include "model/block.h"
#include "stack/build.h"
#include "stack/replay.h"
#include "stack/unwind.h"
#include "symbols/dso.h"
#include "util/alloc.h"

#define MAX_CALL_LENGTH 15

static bool is_outermost(const struct frame *frame)
{
	return dso_is_outermost(frame->dso, frame_lookup_offset(frame));
}

static const struct frame *last_frame(const struct stack *stack)
{
	return &stack->frames[stack->nr_frames - 1];
}

/* The kernel gives no file for JIT code, nor while the mappings are locked. */
static struct stack located_copy(const struct stack *stack, const struct address_space *space)
{
	struct stack copy = stack_copy(stack);

	for (size_t i = 0; i < copy.nr_frames; i++)
		if (!copy.frames[i].dso)
			space_resolve(space, &copy.frames[i]);
	return copy;
}

/* Returns @wanted, and clears @other. */
static struct stack choose(struct stack wanted, struct stack other)
{
	stack_clear(&other);
	return wanted;
}

static bool has_registers(const struct capture *capture)
{
	return capture->registers.known & BIT(REGISTER_SP);
}

static bool ask_for_mappings(struct capture *capture)
{
	const struct address_space *all = capture->all_mappings ?
					  capture->all_mappings(capture->context) : NULL;

	capture->space = all ?: capture->space;
	return all;
}

static bool read_nothing(void *context __maybe_unused, u64 address __maybe_unused,
			 void *data __maybe_unused, size_t size __maybe_unused)
{
	return false;
}

static struct stack from_unwinding(struct capture capture)
{
	struct stack stack = { .source = ORIGIN_UNWIND };

	if (!has_registers(&capture))
		return stack;
	capture.read = capture.read ?: read_nothing;
	ask_for_mappings(&capture);
	if (unwind_stack(&capture, &stack) && capture.all_registers &&
	    capture.all_registers(capture.context, &capture.registers)) {
		stack_clear(&stack);
		unwind_stack(&capture, &stack);
	}
	stack.flags |= STACK_FLAG_CHECKED;
	return stack;
}

/* The record's calls as they are. Past its outermost frame, a raw LBR has old entries. */
static struct stack recorded_calls(const struct capture *capture)
{
	struct stack stack = located_copy(&capture->record->calls, capture->space);

	if (!(stack.flags & STACK_FLAG_END_UNKNOWN))
		return stack;
	stack.flags = LBR_STACK_FLAG_TRUNCATED;
	for (size_t i = 1; i < stack.nr_frames; i++)
		if (is_outermost(&stack.frames[i]))
			stack.nr_frames = i + 1;
	return stack;
}

static struct stack proven_calls(const struct capture *capture)
{
	struct stack stack = recorded_calls(capture);

	stack.flags |= STACK_FLAG_CHECKED;
	return stack;
}

static struct stack unverified_calls(const struct capture *capture)
{
	struct stack stack = recorded_calls(capture);

	stack.flags |= STACK_FLAG_UNVERIFIED;
	return stack;
}

static struct stack checked_calls(const struct capture *capture, bool join)
{
	struct stack stack = recorded_calls(capture);

	verify_stack(capture, &stack, join);
	stack.flags |= STACK_FLAG_CHECKED;
	return stack;
}

/* The memory can confirm only a record of this very moment. */
static bool memory_fits_record(const struct capture *capture)
{
	const struct record *record = capture->record;

	return capture->read && has_registers(capture) &&
	       !(record->calls.flags & STACK_FLAGS_OLD) &&
	       record->sp == capture->registers.value[REGISTER_SP];
}

/* The kernel leaves out the trampoline that a signal handler returns to. */
static bool lacks_frames(const struct stack *calls)
{
	for (size_t i = 0; i < calls->nr_frames; i++)
		if (calls->frames[i].kind == FRAME_SIGNAL)
			return true;
	return calls->flags & STACK_FLAGS_SHORT;
}

/* Adds what a walk of the memory finds, if that walk is sure and meets every proven call. */
static struct stack completed_calls(const struct capture *capture, bool join)
{
	const struct stack *calls = &capture->record->calls;
	struct stack stack = checked_calls(capture, join);

	if (stack.flags & (STACK_FLAG_UNVERIFIED | LBR_STACK_FLAG_GAP) ||
	    stack_count_callers(&stack, ORIGIN_LBR) != calls->nr_frames - 1)
		return choose(proven_calls(capture), stack);
	if (!(calls->flags & STACK_FLAGS_SHORT))
		stack.flags &= ~STACK_FLAGS_SHORT;
	return stack;
}

/* Whether each of the calls lies just before the return address that was unwound for it. */
static bool begins_with(const struct stack *unwound, const struct stack *calls)
{
	for (size_t i = 1; i < calls->nr_frames; i++)
		if (i >= unwound->nr_frames ||
		    unwound->frames[i].address - calls->frames[i].address > MAX_CALL_LENGTH)
			return false;
	return true;
}

/* Only a plain unwind crosses generated code. It marks that, and counts if it gets to the end. */
static struct stack across_generated_code(const struct capture *capture, struct stack stack)
{
	struct stack unwound = from_unwinding(*capture);

	if (unwound.flags & (STACK_FLAGS_SHORT | LBR_STACK_FLAG_GAP) ||
	    !begins_with(&unwound, &capture->record->calls))
		return choose(stack, unwound);
	return choose(unwound, stack);
}

static struct stack from_proven_calls(struct capture capture)
{
	const struct stack *calls = &capture.record->calls;
	bool join = capture.policy != CAPTURE_RECORD_ONLY;
	struct stack stack;

	if (!lacks_frames(calls) || !memory_fits_record(&capture))
		return proven_calls(&capture);
	if (join && calls->flags & STACK_FLAGS_SHORT)
		ask_for_mappings(&capture);
	stack = completed_calls(&capture, join);
	return join && stack.flags & STACK_FLAGS_SHORT ? across_generated_code(&capture, stack) :
							 stack;
}

/* After a wild jump the ip is in no function. The newest call says which one was open. */
static void add_innermost_callee(struct stack *stack, const struct address_space *space)
{
	struct frame callee = { .origin = ORIGIN_LBR };

	if (stack->nr_frames < 2 || space_find(space, stack->frames[0].address))
		return;
	callee.address = stack->frames[1].target;
	space_resolve(space, &callee);
	if (callee.dso)
		stack_insert(stack, 1, callee);
}

/*
 * A crash may have come from overwriting the stack. So the check may drop frames
 * only if it finds its way to the outermost one.
 */
static struct stack surviving_calls(const struct capture *capture)
{
	const struct stack *calls = &capture->record->calls;
	struct stack stack = checked_calls(capture, false);

	if (stack.flags & STACK_FLAG_UNVERIFIED ||
	    (stack.nr_frames < calls->nr_frames && !is_outermost(last_frame(&stack))))
		return choose(unverified_calls(capture), stack);
	return stack;
}

static struct stack from_crashed_calls(struct capture capture)
{
	const struct stack *calls = &capture.record->calls;
	struct stack stack;

	/* The record may have been frozen before the registers were saved. */
	capture.registers.known &= BIT(REGISTER_FP);
	registers_set(&capture.registers, REGISTER_IP, calls->frames[0].address);
	registers_set(&capture.registers, REGISTER_SP, capture.record->sp);
	if (capture.record->proven)
		stack = lacks_frames(calls) ? completed_calls(&capture, true) :
					      proven_calls(&capture);
	else
		stack = surviving_calls(&capture);
	/* The kernel cannot tell where unproven calls end, even if it has seen them all. */
	if (!(stack.flags & LBR_STACK_FLAG_PARTIAL) && is_outermost(last_frame(&stack)))
		stack.flags &= ~LBR_STACK_FLAG_TRUNCATED;
	add_innermost_callee(&stack, capture.space);
	return stack;
}

/* Keeps the hardware's frames if they are whole by themselves, or get further. */
static struct stack better_of_both(const struct capture *capture, struct stack checked)
{
	const struct stack *calls = &capture->record->calls;
	bool is_raw = calls->flags & STACK_FLAG_END_UNKNOWN;
	struct stack unwound;

	if (!is_raw && !(checked.flags & STACK_FLAGS_FLAWED) &&
	    !stack_count_callers(&checked, ORIGIN_UNWIND) &&
	    stack_count_callers(&checked, ORIGIN_LBR) == calls->nr_frames - 1)
		return checked;
	unwound = from_unwinding(*capture);
	if (!(unwound.flags & STACK_FLAGS_FLAWED) || checked.nr_frames <= unwound.nr_frames ||
	    (is_raw && checked.flags & STACK_FLAG_UNVERIFIED))
		return choose(unwound, checked);
	return choose(checked, unwound);
}

static struct stack from_calls(struct capture capture)
{
	const struct record *record = capture.record;
	bool join = capture.policy != CAPTURE_RECORD_ONLY;
	struct stack stack;

	if (capture.policy == CAPTURE_CRASHED)
		return from_crashed_calls(capture);
	if (record->proven) {
		stack = from_proven_calls(capture);
	} else if (memory_fits_record(&capture)) {
		stack = checked_calls(&capture, join);
		/* A whole record names every file that it needs; the unwinder may need others. */
		if (join && stack.flags & STACK_FLAGS_FLAWED && ask_for_mappings(&capture))
			stack = choose(checked_calls(&capture, join), stack);
	} else {
		return unverified_calls(&capture);
	}
	return capture.policy == CAPTURE_PREFER_UNWIND ? better_of_both(&capture, stack) : stack;
}

/* A history shows only the calls that were made within it. */
static struct stack from_branches(const struct capture *capture)
{
	struct stack stack = located_copy(&capture->record->calls, capture->space);

	if (!capture->record->nr_branches)
		return stack;
	replay_open_calls(capture->record, &stack);
	if (!is_outermost(last_frame(&stack)))
		stack.flags |= LBR_STACK_FLAG_TRUNCATED;
	return stack;
}

static struct stack from_thread(const struct capture *capture)
{
	const struct record *record = capture->record;
	bool may_unwind = capture->policy == CAPTURE_BEST ||
			  capture->policy == CAPTURE_PREFER_UNWIND;

	if (!record || !record->calls.nr_frames)
		return may_unwind ? from_unwinding(*capture) : (struct stack){
			.flags = record ? record->calls.flags : 0, .source = ORIGIN_LBR,
		};
	if (record->mode == LBR_STACK_MODE_CALL_STACK)
		return from_calls(*capture);
	if (may_unwind && has_registers(capture) && !(record->calls.flags & LBR_STACK_FLAG_FROZEN))
		return from_unwinding(*capture);
	return from_branches(capture);
}

struct function_id {
	struct dso *dso;	/* NULL if unknown */
	u64 start;
};

static struct function_id function_of(const struct frame *frame)
{
	struct function_id function = { frame->dso, 0 };

	if (!dso_function_start(frame->dso, frame_lookup_offset(frame), &function.start))
		function.dso = NULL;
	return function;
}

static bool same_function(struct function_id a, struct function_id b)
{
	return a.dso && a.dso == b.dso && a.start == b.start;
}

static bool call_leads_to(const struct frame *target, const struct frame *callee)
{
	const struct symbol *stub = frame_symbol(target), *symbol = frame_symbol(callee);

	if (same_function(function_of(target), function_of(callee)))
		return true;
	return stub && stub->is_plt && symbol &&
	       !strncmp(stub->name, symbol->name, strlen(symbol->name)) &&
	       stub->name[strlen(symbol->name)] == '@';
}

static bool skips_to_another_file(const struct frame *target, const struct frame *callee)
{
	const struct symbol *symbol = frame_symbol(target);

	return target->dso != callee->dso && !(symbol && symbol->is_plt);
}

/*
 * longjmp and exceptions leave dead calls behind. The sign is a frame that its
 * caller's call did not lead to, in a function that also appears further out.
 * Recursion through a tail call looks the same, hence "may". If the outer frames
 * are missing, the sign is a call that did not even lead to the frame's file.
 */
static bool may_hold_dead_frames(const struct stack *stack, size_t nr_suspects,
				 const struct address_space *space)
{
	struct function_id *functions = xcalloc(stack->nr_frames + 1, sizeof(*functions));
	bool suspect = false;

	for (size_t i = 0; i < stack->nr_frames; i++)
		functions[i] = function_of(&stack->frames[i]);
	for (size_t i = 1; i < nr_suspects && stack->frames[i].target && !suspect; i++) {
		struct frame target = { .address = stack->frames[i].target };

		space_resolve(space, &target);
		if (call_leads_to(&target, &stack->frames[i - 1]))
			continue;
		suspect = stack->flags & STACK_FLAGS_SHORT &&
			  skips_to_another_file(&target, &stack->frames[i - 1]);
		for (size_t outer = i; outer < stack->nr_frames; outer++)
			suspect |= same_function(functions[i - 1], functions[outer]);
	}
	free(functions);
	return suspect;
}

/*
 * The hardware saw no call into the outermost function of a partial stack. So that
 * function has been running since the earlier stack was taken, and has the same
 * callers. If it appears there twice, either could be the one, and nothing is added.
 */
static void complete_from(struct stack *stack, const struct stack *earlier)
{
	struct function_id outermost = function_of(&stack->frames[stack->nr_frames - 1]);
	size_t matches = 0, at = 0;

	for (size_t i = 0; i < earlier->nr_frames; i++) {
		if (same_function(outermost, function_of(&earlier->frames[i]))) {
			matches++;
			at = i;
		}
	}
	if (matches != 1)
		return;
	stack->frames[stack->nr_frames - 1].gap_follows = earlier->frames[at].gap_follows;
	while (++at < earlier->nr_frames)
		stack_add(stack, earlier->frames[at]);
	stack->flags = earlier->flags & STACK_FLAGS_FLAWED;
}

/* A chain of frame pointers ends in whatever the register last held. */
static size_t count_plausible_frames(const struct stack *stack, const struct address_space *space)
{
	size_t nr = min_u64(stack->nr_frames, BLOCK_MAX_FRAMES);

	if (!(stack->flags & STACK_FLAG_UNVERIFIED) || !space->nr_mappings)
		return nr;
	for (size_t i = 1; i < nr; i++)
		if (stack->frames[i].kind == FRAME_RETURN &&
		    !space_find(space, stack->frames[i].address))
			return i;
	return nr;
}

/* The flags that an outermost frame earns, where the source could not tell. */
static u32 judge_end(const struct frame *last)
{
	if (is_outermost(last))
		return 0;
	return function_of(last).dso ? LBR_STACK_FLAG_TRUNCATED : STACK_FLAG_UNVERIFIED;
}

static struct stack from_recorded(const struct capture *capture, struct stack recorded)
{
	size_t nr = count_plausible_frames(&recorded, capture->space);
	struct stack stack;

	if (nr < recorded.nr_frames)
		recorded.flags |= LBR_STACK_FLAG_TRUNCATED;
	recorded.nr_frames = nr;
	stack = located_copy(&recorded, capture->space);
	stack.flags &= STACK_FLAGS_FLAWED;
	if (!nr)
		return stack;
	if (recorded.flags & STACK_FLAG_END_UNKNOWN)
		stack.flags |= judge_end(last_frame(&stack));
	if (capture->earlier && stack.flags == LBR_STACK_FLAG_PARTIAL)
		complete_from(&stack, capture->earlier);
	if (!(recorded.flags & STACK_FLAG_CHECKED) &&
	    may_hold_dead_frames(&stack, nr, capture->space))
		stack.flags |= STACK_FLAG_UNVERIFIED;
	return stack;
}

struct stack stack_build(const struct capture *capture)
{
	struct stack recorded = { }, kernel = { }, stack;

	if (capture->recorded) {
		recorded = stack_unpack(capture->recorded);
		kernel = stack_kernel_part(&recorded);
		stack = from_recorded(capture, stack_user_part(&recorded));
	} else {
		stack = from_thread(capture);
	}

	kernel = capture->kernel ? *capture->kernel : kernel;
	for (size_t i = 0; i < min_u64(kernel.nr_frames, BLOCK_MAX_FRAMES); i++) {
		stack_insert(&stack, i, kernel.frames[i]);
		space_resolve(capture->space, &stack.frames[i]);
	}
	stack_clear(&recorded);
	return stack;
}
