// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/stack.h"
#include "util/alloc.h"
#include "util/hashmap.h"

void stack_add(struct stack *stack, struct frame frame)
{
	*array_add(stack->frames, stack->nr_frames) = frame;
}

void stack_insert(struct stack *stack, size_t index, struct frame frame)
{
	stack_add(stack, frame);
	memmove(stack->frames + index + 1, stack->frames + index,
		(stack->nr_frames - 1 - index) * sizeof(frame));
	stack->frames[index] = frame;
}

struct stack stack_copy(const struct stack *stack)
{
	struct stack copy = { .flags = stack->flags, .source = stack->source };

	for (size_t i = 0; i < stack->nr_frames; i++)
		stack_add(&copy, stack->frames[i]);
	return copy;
}

void stack_clear(struct stack *stack)
{
	free(stack->frames);
	*stack = (struct stack){ };
}

struct stack stack_kernel_part(const struct stack *stack)
{
	struct stack part = { .frames = stack->frames };

	while (part.nr_frames < stack->nr_frames &&
	       stack->frames[part.nr_frames].domain == FRAME_KERNEL)
		part.nr_frames++;
	return part;
}

struct stack stack_user_part(const struct stack *stack)
{
	struct stack part = *stack;

	for (; part.nr_frames && part.frames->domain == FRAME_KERNEL; part.nr_frames--)
		part.frames++;
	return part;
}

size_t stack_count_callers(const struct stack *stack, enum origin origin)
{
	size_t count = 0;

	for (size_t i = 0; i < stack->nr_frames; i++)
		count += stack->frames[i].domain == FRAME_USER &&
			 stack->frames[i].kind != FRAME_IP && stack->frames[i].origin == origin;
	return count;
}

size_t stack_unbroken_frames(const struct stack *stack)
{
	for (size_t i = 0; i < stack->nr_frames; i++)
		if (stack->frames[i].gap_follows)
			return i + 1;
	return stack->nr_frames;
}

bool stack_has_runtime_frames(const struct stack *stack)
{
	for (size_t i = 0; i < stack->nr_frames; i++)
		if (stack->frames[i].domain == FRAME_RUNTIME)
			return true;
	return false;
}

struct packed_stack *stack_pack(const struct stack *stack)
{
	size_t nr = min_u64(stack->nr_frames, UINT16_MAX);
	struct packed_stack *packed = xmalloc(packed_size(nr));

	packed->flags = stack->flags | (nr < stack->nr_frames ? LBR_STACK_FLAG_TRUNCATED : 0);
	packed->source = stack->source;
	packed->nr_frames = nr;
	for (const struct frame *frame = stack->frames; nr--; frame++)
		packed->frames[frame - stack->frames] = (struct packed_frame){
			frame->address, frame->target, frame->name,
			frame->domain, frame->kind, frame->origin, frame->gap_follows,
		};
	return packed;
}

struct stack stack_unpack(const struct packed_stack *packed)
{
	struct stack stack = { .flags = packed->flags, .source = packed->source };

	for (size_t i = 0; i < packed->nr_frames; i++) {
		const struct packed_frame *frame = &packed->frames[i];

		stack_add(&stack, (struct frame){
			.address = frame->address, .target = frame->target, .name = frame->name,
			.domain = frame->domain, .kind = frame->kind, .origin = frame->origin,
			.gap_follows = frame->gap_follows,
		});
	}
	return stack;
}

static struct hashmap texts, name_ids;
static const struct frame_name **names_by_id;
static size_t nr_names;

static const char *keep_text(const char *text)
{
	return text ? hashmap_insert(&texts, text, strlen(text))->key : NULL;
}

u32 frame_name_id(const struct frame_name *name)
{
	struct hashmap_entry *entry;
	struct frame_name kept;

	/* The name is its own key, padding and all. */
	memset(&kept, 0, sizeof(kept));
	kept.function = keep_text(name->function);
	kept.runtime = keep_text(name->runtime);
	kept.source_file = keep_text(name->source_file);
	kept.line = name->line;
	entry = hashmap_insert(&name_ids, &kept, sizeof(kept));
	if (!entry->value) {
		*array_add(names_by_id, nr_names) = (const void *)entry->key;
		entry->value = (void *)nr_names;
	}
	return (uintptr_t)entry->value;
}

const struct frame_name *frame_name_of(u32 id)
{
	static const struct frame_name none;

	return id ? names_by_id[id - 1] : &none;
}

const char *origin_name(enum origin origin)
{
	static const char * const names[] = {
		[ORIGIN_NONE] = "none", [ORIGIN_LBR] = "lbr", [ORIGIN_BPF] = "bpf",
		[ORIGIN_UNWIND] = "unwind",
	};

	return names[origin];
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
	case STACK_FLAG_UNVERIFIED:
		return "unverified";
	default:
		return NULL;
	}
}

size_t flag_names(u32 flags, const char *words[MAX_FLAG_NAMES])
{
	size_t count = 0;

	for (; flags; flags &= flags - 1)
		if (flag_name(flags & -flags))
			words[count++] = flag_name(flags & -flags);
	return count;
}
