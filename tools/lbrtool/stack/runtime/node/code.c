// SPDX-License-Identifier: GPL-2.0
/*
 * Where in its source a frame is. V8 interprets a function's bytecode at first. Then it makes
 * "baseline" code, which follows the bytecode step by step, and at last optimized code.
 */
#include "stack/runtime/native.h"
#include "stack/runtime/node/node.h"
#include "util/bytes.h"

#define WORD			sizeof(u64)
/* Below the frame pointer of a function that is not optimized. */
#define FRAME_BYTECODE		32
#define FRAME_BYTECODE_OFFSET	40

#define CODE_ALIGNMENT		32
#define MAX_CODE_SIZE		BIT(20)
/* The maps of V8's own types lie this close together. */
#define MAPS_SPAN		BIT(20)
#define CODE_FLAGS		48
#define CODE_KIND_MASK		15
/* The first two bytecodes are prefixes, which make the next one's operands wider. */
#define NR_PREFIXES		2

/* Elements of optimized code's array of data. */
#define INLINING_FUNCTIONS	2
#define INLINING_CALLS		7
#define INLINED_CALL_SIZE	16
#define MAX_INLINING		256
#define WEAK_REFERENCE		2

/* A compiled function. */
struct node_code {
	u64 object;		/* 0 for code that is not in V8's heap */
	u64 start;
};

/* In a table, a position has a flag, then 30 bits for the character and 16 for the inlined call. */
static s32 character_of(u64 position)
{
	return (s32)((position >> 1) & (BIT(30) - 1)) - 1;
}

static s32 inlined_call_of(u64 position)
{
	return (u16)(position >> 31) - 1;
}

static u64 take_unsigned(struct bytes *bytes)
{
	u64 value = 0, byte = 0x80;

	for (unsigned int shift = 0; shift < 64 && (byte & 0x80); shift += 7) {
		byte = bytes_number(bytes, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* The caller frees *@copy. There are no bytes if @array is not an array of them. */
static struct bytes read_bytes(struct node *node, u64 array, void **copy)
{
	u32 size = node_is(node, array, V8_BYTES) ? node_integer(node, array, V8_ARRAY_LENGTH) : 0;

	*copy = remote_copy(node->memory, array - 1 + V8_ARRAY_DATA, size);
	return bytes_over(*copy, node->memory->failed ? 0 : size);
}

/*
 * Each entry of the table has the distances to its offset in the code, and to its position.
 * The lowest bit is a flag in the first and a sign in the second. Returns 0 if none applies.
 */
static u64 find_position(struct node *node, u64 array, u64 offset)
{
	u64 position = 0, at = -1;	/* the function's entry comes before its code */
	void *copy;

	for (struct bytes table = read_bytes(node, array, &copy); table.left;) {
		u64 step = take_unsigned(&table), change = take_unsigned(&table);

		at += step >> 1;
		if ((s64)at > (s64)offset)
			break;
		position += (change >> 1) ^ -(change & 1);
	}
	free(copy);
	return position;
}

static u8 bytecode_size(struct node *node, u64 at)
{
	u8 first = remote_u8(node->memory, at);

	if (first >= NR_PREFIXES)
		return remote_u8(node->memory, node->bytecode_sizes + first);
	return 1 + remote_u8(node->memory, node->bytecode_sizes + remote_u8(node->memory, at + 1) +
			     (first + 1) * node->fields[V8_NR_BYTECODES]);
}

/* The table has the size of the code's prologue, and then of the code for each bytecode. */
static s64 baseline_offset(struct node *node, const struct node_code *code, u64 pc, u64 bytecode)
{
	u64 data = bytecode - 1 + node->fields[V8_BYTECODE_DATA], next = 0;
	s64 offset = -1;
	void *copy;
	struct bytes table = read_bytes(node, node_word(node, code->object,
							node->fields[V8_CODE_POSITIONS]), &copy);
	u64 end = code->start + take_unsigned(&table);

	while (end < pc && table.left && !node->memory->failed) {
		offset = (s64)next;
		next += bytecode_size(node, data + next);
		end += take_unsigned(&table);
	}
	free(copy);
	return end < pc ? -1 : offset;
}

/* Code follows a header, which begins with its map. @map is that of another of V8's own types. */
static struct node_code find_code(struct node *node, u64 pc, u64 map)
{
	for (u64 start = pc & -CODE_ALIGNMENT, word; pc - start < MAX_CODE_SIZE;
	     start -= CODE_ALIGNMENT) {
		u64 object = start - node->fields[V8_INSTRUCTIONS_DATA] + 1;

		if (!remote_try(node->memory, object - 1, &word, sizeof(word)))
			break;
		if (word - map + MAPS_SPAN > 2 * MAPS_SPAN ||
		    !node_is(node, object, V8_INSTRUCTIONS))
			continue;
		if (node->fields[V8_INSTRUCTIONS_CODE])
			object = node_word(node, object, node->fields[V8_INSTRUCTIONS_CODE]);
		if (node_is(node, object, V8_CODE) &&
		    pc - start <= (u32)node_word(node, object, node->fields[V8_CODE_SIZE]))
			return (struct node_code){ object, start };
		break;
	}
	return (struct node_code){ };
}

static const struct node_code *code_at(struct node *node, u64 pc, u64 shared)
{
	const struct mapping *mapping = space_find(node->process->space, pc);
	struct hashmap_entry *entry = hashmap_insert(&node->code, &pc, sizeof(pc));
	struct node_code code = { };

	if (entry->value)
		return entry->value;
	if (!mapping || !mapping->dso)
		code = find_code(node, pc, node_word(node, shared, 0));
	entry->value = xmemdup(&code, sizeof(code));
	return entry->value;
}

/* A frame of discarded code returns to "call *N(%r13)" at the code's end, which has no position. */
static bool is_discarded(struct node *node, u64 pc)
{
	u32 bytes = remote_u32(node->memory, pc) & 0xffffff;

	return bytes == 0x55ff41 || bytes == 0x95ff41;
}

static u64 element(struct node *node, u64 array, u32 index)
{
	remote_expect(node->memory, index < (u32)node_integer(node, array, V8_ARRAY_LENGTH));
	return node_word(node, array, V8_ARRAY_DATA + index * WORD);
}

/* An inlined call has its own position, and then the index of the function that it called. */
static void add_optimized(struct node *node, const struct node_code *code, u64 pc, u64 shared,
			  struct stack *stack)
{
	u64 table = node_word(node, code->object, node->fields[V8_CODE_POSITIONS]);
	u64 data = node_word(node, code->object, node->fields[V8_CODE_INLINING]);
	u64 position = 0;

	if (!is_discarded(node, pc))
		position = find_position(node, table, pc - code->start - 1);
	if (!position)
		native_mark_gap(stack);
	for (int depth = 0; inlined_call_of(position) >= 0 &&
	     remote_expect(node->memory, depth < MAX_INLINING); depth++) {
		u64 calls = element(node, data, INLINING_CALLS);
		u64 call = V8_ARRAY_DATA + (u64)inlined_call_of(position) * INLINED_CALL_SIZE;
		s32 index = (s32)remote_u32(node->memory, calls - 1 + call + WORD);
		/* A function that was inlined into itself is not in the array. */
		u64 called = index < 0 ? shared :
			     element(node, element(node, data, INLINING_FUNCTIONS), index);

		node_add_frame(node, called & ~WEAK_REFERENCE, character_of(position), stack);
		position = node_word(node, calls, call);
	}
	node_add_frame(node, shared, character_of(position), stack);
}

void node_add_function(struct node *node, u64 shared, u64 pc, u64 fp, struct stack *stack)
{
	const struct node_code *code = code_at(node, pc, shared);
	u32 kind = code->object ? node_word(node, code->object, CODE_FLAGS) & CODE_KIND_MASK : 0;
	u64 bytecode = remote_u64(node->memory, fp - FRAME_BYTECODE);
	u64 saved_offset = remote_u64(node->memory, fp - FRAME_BYTECODE_OFFSET), position = 0;
	s64 offset = -1;

	/* The kinds of optimized code come after the baseline. */
	if (kind > node->fields[V8_BASELINE]) {
		add_optimized(node, code, pc, shared, stack);
		return;
	}
	if (!node_is(node, bytecode, V8_BYTECODE))
		offset = -1;
	else if (kind == node->fields[V8_BASELINE])
		offset = baseline_offset(node, code, pc, bytecode);
	else if (!node_is_object(saved_offset))
		offset = (s64)(saved_offset >> 32) + 1 - (s64)node->fields[V8_BYTECODE_DATA];
	if (offset >= 0) {
		u64 table = node_word(node, bytecode, node->fields[V8_BYTECODE_POSITIONS]);

		position = find_position(node, table, offset);
	}
	node_add_frame(node, shared, character_of(position), stack);
}
