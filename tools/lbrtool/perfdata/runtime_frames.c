// SPDX-License-Identifier: GPL-2.0
#include "perfdata/runtime_frames.h"
#include "util/alloc.h"

/* The most that a native frame takes: an address, a target, and a struct packed_frame. */
#define NATIVE_FRAME_SIZE	(2 * sizeof(u64) + sizeof(struct packed_frame))
/* The room that a sample has for its user frames. */
#define USER_FRAMES_SIZE	(BLOCK_MAX_FRAMES * NATIVE_FRAME_SIZE)

/* The names of its runtime, function and source file follow. */
struct stored_runtime_frame {
	u16 index;		/* among all user frames */
	u8 gap_follows;
	u8 reserved;
	u32 line;
};

static size_t text_size(const char *text)
{
	return (strlen(text ?: "") / sizeof(u64) + 1) * sizeof(u64);
}

static size_t stored_size(const struct packed_frame *frame)
{
	const struct frame_name *name = frame_name_of(frame->name);

	if (frame->domain != FRAME_RUNTIME)
		return frame->domain == FRAME_USER ? NATIVE_FRAME_SIZE : 0;
	return max_u64(NATIVE_FRAME_SIZE, sizeof(struct stored_runtime_frame) +
		       text_size(name->runtime) + text_size(name->function) +
		       text_size(name->source_file));
}

struct split_stack runtime_frames_split(const struct packed_stack *stack)
{
	struct split_stack split = { xmalloc(packed_size(stack->nr_frames)), stack, 0 };
	size_t size = 0;

	*split.native = (struct packed_stack){ .flags = stack->flags, .source = stack->source };
	for (size_t i = 0; i < stack->nr_frames; i++) {
		size += stored_size(&stack->frames[i]);
		if (size > USER_FRAMES_SIZE) {
			split.native->flags |= LBR_STACK_FLAG_TRUNCATED;
			break;
		}
		if (stack->frames[i].domain == FRAME_RUNTIME)
			split.nr_runtime++;
		else
			split.native->frames[split.native->nr_frames++] = stack->frames[i];
	}
	return split;
}

void runtime_frames_put(struct perfdata_writer *writer, const struct split_stack *split)
{
	const struct packed_frame *frame = split->whole->frames;
	u16 index = 0;

	writer_put_u64(writer, split->nr_runtime);
	for (size_t left = split->nr_runtime; left; index += frame++->domain != FRAME_KERNEL) {
		const struct frame_name *name = frame_name_of(frame->name);
		struct stored_runtime_frame stored = { index, frame->gap_follows, 0, name->line };

		if (frame->domain != FRAME_RUNTIME)
			continue;
		writer_put(writer, &stored, sizeof(stored));
		writer_put_string(writer, name->runtime);
		writer_put_string(writer, name->function);
		writer_put_string(writer, name->source_file ?: "");
		left--;
	}
}

static const char *take_text(struct bytes *raw)
{
	const char *text = bytes_string(raw);

	bytes_take(raw, text_size(text) - strlen(text) - 1);
	return text;
}

void runtime_frames_take(struct bytes *raw, struct packed_stack **packed)
{
	struct stack stack = stack_unpack(*packed);
	size_t nr_kernel = stack_kernel_part(&stack).nr_frames;
	u64 count = bytes_u64(raw);

	raw->overrun |= count > BLOCK_MAX_FRAMES;
	while (count-- && !raw->overrun) {
		struct stored_runtime_frame stored;
		struct frame_name name;

		bytes_copy(raw, &stored, sizeof(stored));
		name.runtime = take_text(raw);
		name.function = take_text(raw);
		name.source_file = take_text(raw);
		name.source_file = *name.source_file ? name.source_file : NULL;
		name.line = stored.line;
		raw->overrun |= nr_kernel + stored.index > stack.nr_frames;
		if (!raw->overrun)
			stack_insert(&stack, nr_kernel + stored.index, (struct frame){
				.domain = FRAME_RUNTIME, .name = frame_name_id(&name),
				.gap_follows = stored.gap_follows,
			});
	}
	free(*packed);
	*packed = stack_pack(&stack);
	stack_clear(&stack);
}
