// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's Python frames, and their places among the native ones. A "run" is the
 * frames that one call of the interpreter's loop has open. Up to 3.10 that is one frame.
 */
#include <string.h>

#include "stack/runtime/python/python.h"
#include "symbols/dso.h"

#define INTERPRETER_LOOP	"_PyEval_EvalFrameDefault"
/* From 3.12 on, a frame with this owner or a later one only marks where a run began. */
#define OWNED_BY_INTERPRETER	3
#define READS_OF_RUNNING	3

struct python_place {
	u64 code;
	s64 offset;		/* of the instruction, in bytes; negative before the first */
};

/* @instruction and @copy are the words that a frame has there. */
static s64 instruction_offset(struct python *python, u64 code, u64 instruction, u64 copy)
{
	u64 bytecode = code + python->offsets[CODE_BYTECODE];

	if (python->minor <= 10)
		return (s64)(s32)instruction * (python->minor == 10 ? 2 : 1);
	/* Each thread may run its own copy. The array of those begins with its length. */
	if (python->free_threaded && python->minor >= 14)
		bytecode = remote_u64(python->memory, python_member(python, code, CODE_COPIES) +
				      (1 + copy) * sizeof(u64));
	return (s64)(instruction - bytecode);
}

static unsigned int find_line(struct python *python, struct python_place place, u32 line)
{
	u64 table = python_member(python, place.code, CODE_LINES);
	u64 size = python_word(python, table, OBJECT_LENGTH);
	u8 *bytes = remote_copy(python->memory, table + python->header + BYTES_DATA, size);

	if (place.offset >= 0 && !python->memory->failed)
		line = python_line(python->minor, bytes, size, line, place.offset);
	free(bytes);
	return line;
}

/* Returns 0 for code that Python itself leaves out of tracebacks. */
static u32 name_place(struct python *python, struct python_place place)
{
	u32 first_line = remote_u32(python->memory, place.code + python->offsets[CODE_FIRST_LINE]);
	u64 function_object = python_member(python, place.code, CODE_NAME);
	u64 file_object = python_member(python, place.code, CODE_FILE);
	char *function, *file;
	u32 name = 0, line;

	/* From 3.13 on, a frame of such code checks the result of each __init__(). */
	if (!remote_expect(python->memory, python_is(python, place.code, "code")) ||
	    (!first_line && function_object == file_object))
		return 0;
	function = python_string(python, function_object);
	file = python_string(python, file_object);
	line = find_line(python, place, first_line);
	if (remote_expect(python->memory, function && file))
		name = runtime_frame("python", function, file, line).name;
	free(function);
	free(file);
	return name;
}

u32 python_name_place(struct python *python, u64 code, u64 instruction, u32 copy)
{
	return name_place(python, (struct python_place){
		code, instruction_offset(python, code, instruction, copy),
	});
}

void python_add_frame(struct python *python, u64 frame, struct stack *stack)
{
	struct python_place place = { python_untag(python_member(python, frame, PYFRAME_CODE)), 0 };
	struct hashmap_entry *known;

	/* Other code may have the same address by now. */
	if (python->places_epoch != python->process->epoch)
		hashmap_clear(&python->places, NULL);
	python->places_epoch = python->process->epoch;
	place.offset = instruction_offset(python, place.code,
					  python_member(python, frame, PYFRAME_INSTRUCTION),
					  (u32)python_member(python, frame, PYFRAME_CODE_COPY));
	if (python->memory->failed)
		return;
	known = hashmap_insert(&python->places, &place, sizeof(place));
	known->value = known->value ?: (void *)(uintptr_t)name_place(python, place);
	if (known->value)
		stack_add(stack, (struct frame){
			.domain = FRAME_RUNTIME, .name = (uintptr_t)known->value,
		});
}

bool python_is_mark(const struct python *python, u8 owner)
{
	return python->minor >= 12 && owner >= OWNED_BY_INTERPRETER;
}

/* In 3.11 the owner's byte says whether the frame is the outermost of its run. */
bool python_ends_run(const struct python *python, u8 owner)
{
	return python_is_mark(python, owner) || python->minor <= 10 ||
	       (python->minor == 11 && owner);
}

void python_end_run(struct python_stack *found)
{
	if (found->stack.nr_frames > (found->nr_runs ? found->run_ends[found->nr_runs - 1] : 0))
		*array_add(found->run_ends, found->nr_runs) = found->stack.nr_frames;
}

static void walk_state(struct python *python, u64 state, struct python_stack *found)
{
	u64 innermost = python_member(python, state, TSTATE_FRAME);

	if (innermost && (python->minor == 11 || python->minor == 12))
		innermost = python_member(python, innermost, CFRAME_FRAME);
	for (struct python_walk frame = { python, innermost, .link = PYFRAME_PREVIOUS };
	     python_step(&frame);) {
		u8 owner = remote_u8(python->memory, frame.item + python->offsets[PYFRAME_OWNER]);

		if (!remote_expect(python->memory, found->stack.nr_frames < RUNTIME_MAX_FRAMES))
			break;
		if (!python_is_mark(python, owner))
			python_add_frame(python, frame.item, &found->stack);
		if (python_ends_run(python, owner))
			python_end_run(found);
	}
	python_end_run(found);
}

static struct python_stack walk(struct python *python, const u64 *states, size_t nr_states)
{
	struct python_stack found = { };

	for (size_t i = 0; i < nr_states; i++)
		walk_state(python, states[i], &found);
	return found;
}

void python_stack_clear(struct python_stack *found)
{
	stack_clear(&found->stack);
	free(found->run_ends);
}

/* The first frame of the interpreter's loop from @index on, else the end. */
static size_t next_loop(const struct stack *stack, size_t index)
{
	for (; index < stack->nr_frames; index++) {
		const struct symbol *symbol = frame_symbol(&stack->frames[index]);

		if (symbol && !strncmp(symbol->name, INTERPRETER_LOOP, strlen(INTERPRETER_LOOP)))
			break;
	}
	return index;
}

/* A part of the loop that was moved out of line has no name in a stripped file. */
static bool has_one_loop_per_run(const struct stack *stack, size_t nr_runs)
{
	size_t nr_loops = 0;

	for (size_t i = next_loop(stack, 0); i < stack->nr_frames; i = next_loop(stack, i + 1))
		nr_loops++;
	return nr_loops == nr_runs || (nr_loops < nr_runs && stack->flags & STACK_FLAGS_SHORT);
}

void python_insert_runs(struct stack *stack, const struct python_stack *found)
{
	bool interleave = has_one_loop_per_run(stack, found->nr_runs);
	size_t index = 0, done = 0;

	for (size_t run = 0; run < found->nr_runs; run++) {
		size_t length = found->run_ends[run] - done;

		if (interleave || !run)
			index = next_loop(stack, index);
		runtime_insert(stack, index, found->stack.frames + done, length);
		index = min_u64(index + length + interleave, stack->nr_frames);
		done += length;
	}
}

void python_add_frames(struct python *python, const u64 *states, size_t nr_states,
		       struct stack *stack)
{
	struct python_stack found = walk(python, states, nr_states);

	python_insert_runs(stack, &found);
	if (python->memory->failed)
		stack->flags |= LBR_STACK_FLAG_TRUNCATED;
	python_stack_clear(&found);
}

/* How many of the outermost frames agree. The innermost of those may be at another line. */
static size_t count_lasting(const struct stack *a, const struct stack *b, size_t limit)
{
	for (size_t nr = 0; nr < limit; nr++) {
		const struct frame_name *x, *y;

		if (nr == b->nr_frames)
			return nr;
		x = frame_name_of(a->frames[a->nr_frames - 1 - nr].name);
		y = frame_name_of(b->frames[b->nr_frames - 1 - nr].name);
		if (x != y)
			return nr + (x->function == y->function &&
				     x->source_file == y->source_file);
	}
	return limit;
}

void python_add_lasting_frames(struct python *python, const u64 *states, size_t nr_states,
			       struct stack *stack)
{
	struct python_stack first = walk(python, states, nr_states);
	size_t nr = first.stack.nr_frames;

	for (int read = 1; nr && read < READS_OF_RUNNING; read++) {
		struct python_stack again;

		runtime_forget(python->process);
		again = walk(python, states, nr_states);
		nr = count_lasting(&first.stack, &again.stack, nr);
		python_stack_clear(&again);
	}
	if (nr && !python->memory->failed) {
		runtime_insert(stack, stack->nr_frames,
			       first.stack.frames + first.stack.nr_frames - nr, nr);
		stack->flags |= STACK_FLAG_UNVERIFIED;
	}
	python_stack_clear(&first);
}
