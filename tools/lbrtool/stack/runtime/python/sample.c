// SPDX-License-Identifier: GPL-2.0
/* Names the frames that a BPF program has copied. In the result, gap_follows ends a run. */
#include "stack/runtime/python/python.h"
#include "stack/runtime/python/sample.h"

#define MAX_SAMPLED_PLACES 16384

struct python_layout python_sample_layout(const struct runtime_process *process)
{
	const struct python *python = process->reader;
	const u64 *offsets = python->offsets;
	bool has_tid = python->minor >= 11, has_cframe = python->minor == 11 || python->minor == 12;

	return (struct python_layout){
		.first_interp = python->runtime + offsets[RUNTIME_INTERPRETERS],
		.interp_next = offsets[INTERP_NEXT],
		.interp_threads = offsets[INTERP_THREADS],
		.state_next = offsets[TSTATE_NEXT],
		.state_frame = offsets[TSTATE_FRAME],
		.state_thread = offsets[has_tid ? TSTATE_TID : TSTATE_PTHREAD],
		.pthread_tid = has_tid ? 0 : PTHREAD_TID,
		.cframe_frame = has_cframe ? (s32)offsets[CFRAME_FRAME] : -1,
		.frame_previous = offsets[PYFRAME_PREVIOUS],
		.frame_code = offsets[PYFRAME_CODE],
		.frame_instruction = offsets[PYFRAME_INSTRUCTION],
		.frame_owner = offsets[PYFRAME_OWNER],
		.frame_copy = python->free_threaded ? offsets[PYFRAME_CODE_COPY] : 0,
		.code_name = offsets[CODE_NAME],
		.code_file = offsets[CODE_FILE],
		.code_lines = offsets[CODE_LINES],
		.code_first_line = offsets[CODE_FIRST_LINE],
	};
}

static bool is_same_code(struct python *python, const struct python_sampled_frame *frame)
{
	u64 name = python_member(python, frame->code, CODE_NAME);
	u64 file = python_member(python, frame->code, CODE_FILE);
	u64 lines = python_member(python, frame->code, CODE_LINES);
	u32 first_line = remote_u32(python->memory, frame->code + python->offsets[CODE_FIRST_LINE]);

	return frame->identity == python_code_identity(name, file, lines, first_line);
}

/* 0 for a frame that Python leaves out, or if the walk has failed. */
static u32 name_frame(struct python *python, const struct python_sampled_frame *frame)
{
	u32 *known = hashmap_get(&python->sampled, frame, sizeof(*frame)), name;

	if (known)
		return *known;
	if (!remote_expect(python->memory, is_same_code(python, frame)))
		return 0;
	name = python_name_place(python, frame->code, frame->instruction, frame->copy);
	if (!python->memory->failed)
		*(u32 *)hashmap_get_or_new(&python->sampled, frame, sizeof(*frame),
					   sizeof(name)) = name;
	return name;
}

struct packed_stack *python_name_sample(struct runtime_process *process,
					const struct python_sample *sample)
{
	struct stack stack = { .flags = sample->is_cut ? LBR_STACK_FLAG_TRUNCATED : 0 };
	struct python *python = process->reader;
	struct packed_stack *named = NULL;

	if (python->sampled.count > MAX_SAMPLED_PLACES)
		hashmap_clear(&python->sampled, free);
	runtime_forget(process);
	remote_begin(python->memory, RUNTIME_STACK_READS);
	for (size_t i = 0; i < sample->nr_frames; i++) {
		const struct python_sampled_frame *frame = &sample->frames[i];
		u32 name = python_is_mark(python, frame->owner) ? 0 : name_frame(python, frame);

		if (name)
			stack_add(&stack, (struct frame){ .domain = FRAME_RUNTIME, .name = name });
		if (stack.nr_frames && python_ends_run(python, frame->owner))
			stack.frames[stack.nr_frames - 1].gap_follows = true;
	}
	if (stack.nr_frames && !python->memory->failed)
		named = stack_pack(&stack);
	stack_clear(&stack);
	return named;
}

void python_insert_named(struct stack *stack, const struct packed_stack *named)
{
	struct python_stack found = { };

	for (size_t i = 0; i < named->nr_frames; i++) {
		stack_add(&found.stack,
			  (struct frame){ .domain = FRAME_RUNTIME, .name = named->frames[i].name });
		if (named->frames[i].gap_follows || i + 1 == named->nr_frames)
			python_end_run(&found);
	}
	python_insert_runs(stack, &found);
	stack->flags |= named->flags;
	python_stack_clear(&found);
}
