// SPDX-License-Identifier: GPL-2.0
/* The JavaScript frames of a thread of Node. All of V8's generated code keeps frame pointers. */
#include <string.h>

#include "stack/runtime/native.h"
#include "stack/runtime/node/node.h"
#include "symbols/cfi.h"
#include "symbols/contents.h"

#define OTHER_VERSION \
	"no JavaScript frames: this is V8 %u.%u, and lbrtool reads that of Node 18, 20 and 22"

#define WORD		sizeof(u64)
/* Below the frame pointer. A frame that is not a function's has a small integer for the first. */
#define FRAME_CONTEXT	8
#define FRAME_FUNCTION	16

#define V8_VERSION	"_ZN2v88internal7Version6"
#define BYTECODE_SIZES	"_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define BUILTIN_PREFIX	"Builtins_"

/* Those of Node 18, 20 and 22. */
static const u32 versions[][2] = { { 10, 2 }, { 11, 3 }, { 12, 4 } };

/* V8 exports most of these as v8dbg_*, but under names that change, and some of them wrongly. */
static const u16 fields[NR_NODE_FIELDS][ARRAY_SIZE(versions)] = {
	[V8_FIRST_FUNCTION]	= { 2065, 2066, 2066 },
	[V8_LAST_FUNCTION]	= { 2080, 2081, 2082 },
	[V8_SHARED_INFO]	= { 257,  262,  274 },
	[V8_SCOPE_INFO]		= { 256,  261,  272 },
	[V8_SCRIPT]		= { 170,  167,  167 },
	[V8_DEBUG_INFO]		= { 156,  153,  154 },
	[V8_BYTECODE]		= { 195,  191,  205 },
	[V8_BYTES]		= { 194,  190,  212 },
	[V8_INSTRUCTIONS]	= { 240,  252,  210 },
	[V8_CODE]		= { 240,  245,  206 },
	[V8_BASELINE]		= { 11,   11,   10 },
	[V8_NR_BYTECODES]	= { 198,  198,  203 },
	[V8_FUNCTION_SHARED]	= { 24,   24,   32 },
	[V8_BYTECODE_POSITIONS]	= { 32,   32,   24 },
	[V8_BYTECODE_DATA]	= { 56,   54,   64 },
	[V8_INSTRUCTIONS_CODE]	= { 0,    8,    8 },
	[V8_INSTRUCTIONS_DATA]	= { 128,  16,   32 },
	[V8_CODE_INLINING]	= { 16,   16,   8 },
	[V8_CODE_POSITIONS]	= { 24,   24,   16 },
	[V8_CODE_SIZE]		= { 40,   56,   52 },
};

static bool is_in(struct dso *file)
{
	return dso_variable(file, "v8dbg_SmiTag");
}

/* 0 if there is no such variable. */
static u32 constant(struct node *node, const char *name)
{
	u32 value;

	remote_try(node->memory, runtime_symbol(node->process, name), &value, sizeof(value));
	return value;
}

/* A build's options can change the numbers of types, and the size of a word. */
static bool is_usual_build(struct node *node)
{
	return node->bytecode_sizes && constant(node, "v8dbg_TaggedSize") == WORD &&
	       constant(node, "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE") ==
	       node->fields[V8_SHARED_INFO] &&
	       constant(node, "v8dbg_type_JSFunction__JS_FUNCTION_TYPE") ==
	       node->fields[V8_FIRST_FUNCTION];
}

static void open_node(struct runtime_process *process)
{
	struct node *node = xcalloc(1, sizeof(*node));
	u32 major, minor;

	node->process = process;
	node->memory = &process->memory;
	node->bytecode_sizes = runtime_symbol(process, BYTECODE_SIZES);
	process->reader = node;
	major = constant(node, V8_VERSION "major_E");
	minor = constant(node, V8_VERSION "minor_E");
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i][0] != major || versions[i][1] != minor)
			continue;
		for (size_t field = 0; field < NR_NODE_FIELDS; field++)
			node->fields[field] = fields[field][i];
		if (!is_usual_build(node))
			process->refusal = xstrdup("no JavaScript frames: an unusual build of V8");
		return;
	}
	process->refusal = xasprintf(OTHER_VERSION, major, minor);
}

static void drop_caches(struct node *node)
{
	hashmap_clear(&node->lines, node_lines_free);
	hashmap_clear(&node->code, free);
	node->caches_epoch = node->process->epoch;
}

static void close_node(void *reader)
{
	drop_caches(reader);
	free(reader);
}

/* V8's built-in functions were generated too, at build time. They have no CFI. */
static bool is_generated(void *reader, const struct frame *frame)
{
	const struct runtime_process *process = ((struct node *)reader)->process;
	const struct mapping *mapping = space_find(process->space, frame->address);
	const struct symbol *symbol;

	if (!mapping || !mapping->dso)
		return true;
	if (strcmp(dso_path(mapping->dso), dso_path(process->file)) != 0)
		return false;
	symbol = frame_symbol(frame);
	if (symbol)
		return !strncmp(symbol->name, BUILTIN_PREFIX, strlen(BUILTIN_PREFIX));
	return !dso_cfi_row(frame->dso, frame_lookup_offset(frame));
}

static void add_generated(struct node *node, u64 pc, u64 fp, struct stack *stack)
{
	u64 function = remote_u64(node->memory, fp - FRAME_FUNCTION);
	bool is_function = node_is_object(remote_u64(node->memory, fp - FRAME_CONTEXT));
	u32 type = is_function ? node_type(node, function) : 0;

	/* Some built-in functions have a context, but no function. */
	is_function = type >= node->fields[V8_FIRST_FUNCTION] &&
		      type <= node->fields[V8_LAST_FUNCTION];
	if (is_function)
		node_add_function(node, node_word(node, function, node->fields[V8_FUNCTION_SHARED]),
				  pc, fp, stack);
	if (!node->memory->failed)
		native_add_generated(node->process, pc, !is_function, stack);
}

static bool is_at_generated(const struct native_walk *native, enum native_end end)
{
	return end == NATIVE_AT_GENERATED && native->registers.known & BIT(REGISTER_FP) &&
	       native->registers.value[REGISTER_FP] >= native->registers.value[REGISTER_SP];
}

static void add_frames(struct runtime_process *process, const struct runtime_thread *thread,
		       struct stack *stack)
{
	struct native_walk native = { .process = process, is_generated, process->reader };
	struct node *node = process->reader;
	struct stack inner = { };
	enum native_end end;

	if (!thread->registers.known || !native_has_generated(&native, stack))
		return;
	if (node->caches_epoch != process->epoch)
		drop_caches(node);
	/* The stack has no registers, so it is unwound again to find the first frame pointer. */
	end = native_unwind(&native, &thread->registers, FRAME_IP, &inner);
	stack_clear(&inner);
	if (!is_at_generated(&native, end))
		return;
	native_keep_inner(&native, stack);
	while (is_at_generated(&native, end)) {
		u64 fp = native.registers.value[REGISTER_FP];

		add_generated(node, native.registers.value[REGISTER_IP], fp, stack);
		end = native_resume(&native, fp, stack);
	}
	if (end != NATIVE_AT_OUTERMOST)
		stack->flags |= LBR_STACK_FLAG_TRUNCATED;
}

const struct runtime node_runtime = {
	.is_in		= is_in,
	.open		= open_node,
	.close		= close_node,
	.add_frames	= add_frames,
};
