/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of the Node reader share. V8 is Node's JavaScript engine. Each of its values
 * is a word: an object's address plus 1, or a small integer in the upper half.
 */
#ifndef LBRTOOL_STACK_RUNTIME_NODE_NODE_H
#define LBRTOOL_STACK_RUNTIME_NODE_NODE_H

#include "stack/runtime/runtime.h"
#include "util/alloc.h"

/* What differs between versions. */
enum node_field {
	/* The numbers of types, and of a kind of code. */
	V8_FIRST_FUNCTION,
	V8_LAST_FUNCTION,
	V8_SHARED_INFO,
	V8_SCOPE_INFO,
	V8_SCRIPT,
	V8_DEBUG_INFO,
	V8_BYTECODE,
	V8_BYTES,
	V8_INSTRUCTIONS,
	V8_CODE,
	V8_BASELINE,
	V8_NR_BYTECODES,
	/* Offsets. */
	V8_FUNCTION_SHARED,
	V8_BYTECODE_POSITIONS,
	V8_BYTECODE_DATA,
	V8_INSTRUCTIONS_CODE,	/* 0 if they are one object */
	V8_INSTRUCTIONS_DATA,
	V8_CODE_INLINING,
	V8_CODE_POSITIONS,
	V8_CODE_SIZE,
	NR_NODE_FIELDS
};

/* The same in all versions, for each kind of array. */
#define V8_ARRAY_LENGTH		8
#define V8_ARRAY_DATA		16

#define V8_NO_POSITION		(-1)

struct node {
	struct runtime_process *process;
	struct remote *memory;
	u64 fields[NR_NODE_FIELDS];
	u64 bytecode_sizes;	/* the address of V8's table of those */

	/* The collector moves objects, so these last for one epoch. */
	struct hashmap lines;	/* script -> struct node_lines */
	struct hashmap code;	/* return address -> struct node_code */
	u64 caches_epoch;
};

static inline bool node_is_object(u64 value)
{
	return value & 1;
}

static inline u64 node_word(struct node *node, u64 object, u64 offset)
{
	return remote_u64(node->memory, object - 1 + offset);
}

static inline s32 node_integer(struct node *node, u64 object, u64 offset)
{
	return (s32)(node_word(node, object, offset) >> 32);
}

/* objects.c */
/* Beyond all types if @value is no object, or cannot be read. */
u32 node_type(struct node *node, u64 value);
bool node_is(struct node *node, u64 value, enum node_field type);
/*
 * Appends a frame of the function that has this SharedFunctionInfo. @position counts the
 * characters of its script, or is V8_NO_POSITION.
 */
void node_add_frame(struct node *node, u64 shared, s32 position, struct stack *stack);
void node_lines_free(void *value);

/* code.c */
/* Appends the function that has the frame at @fp, after those that were inlined at @pc. */
void node_add_function(struct node *node, u64 shared, u64 pc, u64 fp, struct stack *stack);

#endif /* LBRTOOL_STACK_RUNTIME_NODE_NODE_H */
