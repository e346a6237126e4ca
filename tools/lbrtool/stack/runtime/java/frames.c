// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's Java frames. When a thread leaves Java's code, it saves the registers of its last
 * frame in an "anchor". A "run" of frames leads from there out to the call stub, by which
 * native code called Java. The stub's frame has the anchor of the run before.
 */
#include <string.h>

#include "arch/arch.h"
#include "stack/runtime/java/java.h"
#include "stack/runtime/native.h"

#define WORD			sizeof(u64)
#define SEGMENT_FREE		0xff
#define MAX_INLINING		256

/* In words below the frame pointer. */
#define INTERPRETER_CALLER_SP	1
#define INTERPRETER_METHOD	3
#define INTERPRETER_BYTECODE	(arch_host() == &arch_arm64 ? 9 : 8)
#define CALL_STUB_WRAPPER	(arch_host() == &arch_arm64 ? 8 : 6)

struct java_frame {
	u64 pc, sp, fp;
};

static const struct java_code_heap *find_heap(const struct java *java, u64 pc)
{
	for (size_t i = 0; i < JAVA_MAX_CODE_HEAPS; i++)
		if (pc >= java->code_heaps[i].start && pc < java->code_heaps[i].end)
			return &java->code_heaps[i];
	return NULL;
}

static bool is_generated(void *java, const struct frame *frame)
{
	return find_heap(java, frame->address);
}

/* A blob is one piece of generated code: a compiled method, a stub or the interpreter. */
static u64 find_blob(struct java *java, u64 pc)
{
	const struct java_code_heap *heap = find_heap(java, pc);
	u64 segment, blob;

	if (!remote_expect(java->memory, heap))
		return 0;
	segment = (pc - heap->start) >> heap->shift;
	for (u8 back; (back = remote_u8(java->memory, heap->map + segment)); segment -= back)
		if (!remote_expect(java->memory, back != SEGMENT_FREE && back <= segment))
			return 0;
	blob = heap->start + (segment << heap->shift) + java->fields[CODE_HEAP_HEADER_SIZE];
	remote_expect(java->memory, pc >= java_member(java, blob, BLOB_CODE) &&
		      pc <= java_member(java, blob, BLOB_CODE_END));
	return blob;
}

/* A compiled method lists each place where it calls, in order, with the scope that it is in. */
static u32 find_scope(struct java *java, u64 blob, u64 pc)
{
	u64 offset = pc - java_member(java, blob, BLOB_CODE), size = java->fields[PLACE_SIZE];
	u32 first = java_u32(java, blob, NMETHOD_PLACES), low = 0;
	u32 high = (java_u32(java, blob, NMETHOD_PLACES_END) - first) / (size ?: 1);

	while (low < high) {
		u32 middle = low + (high - low) / 2;
		u64 place = blob + first + middle * size;
		s32 found = (s32)java_u32(java, place, PLACE_OFFSET);

		if (found == (s64)offset)
			return java_u32(java, place, PLACE_SCOPE);
		if (found < (s64)offset)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* A scope is a method and an index of its bytecode, after the scope that it was inlined into. */
static void add_compiled(struct java *java, u64 blob, struct java_frame frame, struct stack *stack)
{
	u64 methods = blob + java_u32(java, blob, NMETHOD_METADATA), method = 0;
	u32 scope;

	/* The frames of code that has been discarded return to a handler instead. */
	if (frame.pc == java_member(java, blob, NMETHOD_DEOPT) ||
	    frame.pc == java_member(java, blob, NMETHOD_DEOPT_HANDLE))
		frame.pc = remote_u64(java->memory,
				      frame.sp + (s32)java_u32(java, blob, NMETHOD_ORIGINAL_PC));
	scope = find_scope(java, blob, frame.pc);
	for (int depth = 0; scope && remote_expect(java->memory, depth < MAX_INLINING); depth++) {
		u64 at = java_member(java, blob, NMETHOD_SCOPES) + scope;

		scope = java_take_number(java, &at);
		method = remote_u64(java->memory,
				    methods + (java_take_number(java, &at) - 1) * WORD);
		java_add_frame(java, method, (s32)(java_take_number(java, &at) - 1), stack);
	}
	remote_expect(java->memory, method == java_member(java, blob, NMETHOD_METHOD));
}

static u64 slot(struct java *java, u64 base, u64 words_below)
{
	return remote_u64(java->memory, base - words_below * WORD);
}

static void add_interpreted(struct java *java, u64 fp, struct stack *stack)
{
	u64 method = slot(java, fp, INTERPRETER_METHOD);
	u64 body = java_member(java, method, METHOD_BODY);
	u64 index = slot(java, fp, INTERPRETER_BYTECODE) - (body + java->fields[BODY_SIZE]);

	if (!java_u16(java, body, BODY_CODE_SIZE))
		java_add_frame(java, method, JAVA_NATIVE, stack);
	else if (remote_expect(java->memory, index <= UINT16_MAX))
		java_add_frame(java, method, (s32)index, stack);
}

/* Appends the methods of one frame, and returns its caller's. */
static struct java_frame step(struct java *java, struct java_frame frame, struct stack *stack)
{
	u64 blob = find_blob(java, frame.pc);
	char *kind = remote_string(java->memory, java_member(java, blob, BLOB_NAME));
	/* Past the return address. */
	u64 top = frame.sp + (s32)java_u32(java, blob, BLOB_FRAME_WORDS) * WORD, sp = top;

	if (!strcmp(kind, "Interpreter")) {
		add_interpreted(java, frame.fp, stack);
		top = frame.fp + 2 * WORD;
		sp = slot(java, frame.fp, INTERPRETER_CALLER_SP);
	} else if (!strcmp(kind, "nmethod")) {
		add_compiled(java, blob, frame, stack);
	} else if (!strcmp(kind, "native nmethod")) {
		java_add_frame(java, java_member(java, blob, NMETHOD_METHOD), JAVA_NATIVE, stack);
	}
	free(kind);
	remote_expect(java->memory, sp > frame.sp && stack->nr_frames < RUNTIME_MAX_FRAMES);
	return (struct java_frame){
		slot(java, top, 1) & ~arch_host()->return_signature, sp, slot(java, top, 2),
	};
}

static struct java_frame read_anchor(struct java *java, u64 anchor)
{
	struct java_frame frame = {
		java_member(java, anchor, ANCHOR_PC), java_member(java, anchor, ANCHOR_SP),
		java_member(java, anchor, ANCHOR_FP),
	};

	if (frame.sp && !frame.pc)
		frame.pc = slot(java, frame.sp, 1);
	return frame;
}

/* Appends one run, and returns the frame pointer of its call stub. */
static u64 add_run(struct java *java, struct java_frame frame, struct stack *stack)
{
	u64 call_stub = java_member(java, 0, VM_CALL_STUB_RETURN);

	while (frame.pc != call_stub && !java->memory->failed) {
		size_t sure = stack->nr_frames;
		struct java_frame caller = step(java, frame, stack);

		if (java->memory->failed)
			stack->nr_frames = sure;
		else
			native_add_generated(java->process, frame.pc, false, stack);
		frame = caller;
	}
	return frame.fp;
}

void java_add_frames(struct java *java, u64 thread, struct stack *stack)
{
	struct java_frame frame = read_anchor(java, thread + java->fields[JTHREAD_ANCHOR]);
	struct native_walk native = { .process = java->process, is_generated, java };
	enum native_end end;

	if (!frame.sp)
		return;
	end = native_keep_inner(&native, stack);
	while (frame.sp) {
		u64 stub_fp;

		if (end != NATIVE_AT_GENERATED)
			native_mark_gap(stack);
		stub_fp = add_run(java, frame, stack);
		end = native_resume(&native, stub_fp, stack);
		frame = read_anchor(java, slot(java, stub_fp, CALL_STUB_WRAPPER) +
				    java->fields[CALL_WRAPPER_ANCHOR]);
		if (!remote_expect(java->memory, !frame.sp || frame.sp > stub_fp))
			break;
	}
	if (end != NATIVE_AT_OUTERMOST || java->memory->failed)
		stack->flags |= LBR_STACK_FLAG_TRUNCATED;
}
