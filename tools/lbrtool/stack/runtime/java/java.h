/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the HotSpot reader share. Each structure is known by its address. */
#ifndef LBRTOOL_STACK_RUNTIME_JAVA_JAVA_H
#define LBRTOOL_STACK_RUNTIME_JAVA_JAVA_H

#include "stack/runtime/runtime.h"
#include "util/alloc.h"

/* Each is the offset of a member, the size of a type, or the address of a variable. */
enum java_field {
	VM_THREAD_LIST,
	VM_CODE_HEAPS,
	VM_CALL_STUB_RETURN,
	VM_FLAGS,
	VM_NR_FLAGS,
	VM_OBJECT_BASE,
	VM_OBJECT_SHIFT,
	VM_CLASS_BASE,
	VM_CLASS_SHIFT,
	VMFLAG_SIZE,
	VMFLAG_NAME,
	VMFLAG_VALUE,
	THREADS_LENGTH,
	THREADS_ARRAY,
	JTHREAD_OS_THREAD,
	JTHREAD_ANCHOR,
	JTHREAD_OBJECT,
	JTHREAD_ENTERING,
	JTHREAD_WAITING,
	JTHREAD_STACK_BASE,
	JTHREAD_STACK_SIZE,
	OS_THREAD_TID,
	ANCHOR_SP,
	ANCHOR_FP,
	ANCHOR_PC,
	CALL_WRAPPER_ANCHOR,
	MONITOR_OWNER,
	MONITOR_OBJECT,
	GROWABLE_LENGTH,
	GROWABLE_DATA,
	CODE_HEAP_MEMORY,
	CODE_HEAP_MAP,
	CODE_HEAP_SHIFT,
	CODE_HEAP_HEADER_SIZE,
	SPACE_LOW,
	SPACE_LIMIT,
	BLOB_NAME,
	BLOB_CODE,
	BLOB_CODE_END,
	BLOB_FRAME_WORDS,
	NMETHOD_METHOD,
	NMETHOD_SCOPES,
	NMETHOD_PLACES,
	NMETHOD_PLACES_END,
	NMETHOD_METADATA,
	NMETHOD_DEOPT,
	NMETHOD_DEOPT_HANDLE,
	NMETHOD_ORIGINAL_PC,
	PLACE_SIZE,
	PLACE_OFFSET,
	PLACE_SCOPE,
	METHOD_BODY,
	BODY_SIZE,
	BODY_POOL,
	BODY_NAME,
	BODY_CODE_SIZE,
	BODY_FLAGS,
	POOL_SIZE,
	POOL_LENGTH,
	POOL_CLASS,
	POOL_SOURCE_FILE,
	CLASS_NAME,
	CLASS_SUPER,
	CLASS_POOL,
	CLASS_FIELDS,
	SYMBOL_LENGTH,
	SYMBOL_TEXT,
	NR_JAVA_FIELDS
};

#define JAVA_MAX_CODE_HEAPS	4

/* A part of the code cache, which holds all generated code. */
struct java_code_heap {
	u64 start, end;
	u64 map;		/* a byte for each segment: how far back its block begins */
	u32 shift;		/* of a segment's size */
};

struct java {
	struct runtime_process *process;
	struct remote *memory;
	unsigned int version;	/* 17 */
	u64 fields[NR_JAVA_FIELDS];
	struct java_code_heap code_heaps[JAVA_MAX_CODE_HEAPS];
	bool has_short_references, has_short_classes;
	bool heap_needs_barriers;	/* a reference may lead to an old copy of its object */

	struct hashmap threads;		/* tid -> its JavaThread */
	u64 threads_epoch;
	/* A class can be unloaded, so these last for one epoch. */
	struct hashmap names;		/* method, bytecode -> the name of a frame there */
	struct hashmap members;		/* class, declaring class, field -> its offset */
	u64 caches_epoch;
};

static inline u64 java_member(struct java *java, u64 address, enum java_field field)
{
	return remote_u64(java->memory, address + java->fields[field]);
}

static inline u32 java_u32(struct java *java, u64 address, enum java_field field)
{
	return remote_u32(java->memory, address + java->fields[field]);
}

static inline u16 java_u16(struct java *java, u64 address, enum java_field field)
{
	return remote_u16(java->memory, address + java->fields[field]);
}

/* layout.c: sets all that does not change. Returns a refusal, or NULL. */
char *java_find_layout(struct java *java);

/* classes.c. The caller frees each text. */
/* Reads one number of a compressed stream, and advances *@at. */
u32 java_take_number(struct java *java, u64 *at);
/* "java.lang.Object" */
char *java_class_name(struct java *java, u64 class);
/* For a method that has no bytecode. */
#define JAVA_NATIVE	INT32_MIN
/* Appends a frame for the bytecode at @index of a method. */
void java_add_frame(struct java *java, u64 method, s32 index, struct stack *stack);
/* Of a field that the class @owner declares. 0 unless @class is that one, or extends it. */
u32 java_field_offset(struct java *java, u64 class, const char *owner, const char *field);

/* objects.c. Each gives 0 or NULL if the object is 0 or has no such field. */
/* The object that a handle of the JVM's refers to. */
u64 java_resolve(struct java *java, u64 handle);
u64 java_class_of(struct java *java, u64 object);
u64 java_reference(struct java *java, u64 object, const char *owner, const char *field);
u64 java_number(struct java *java, u64 object, const char *owner, const char *field, size_t size);
char *java_string(struct java *java, u64 object);

/* frames.c */
void java_add_frames(struct java *java, u64 thread, struct stack *stack);

#endif /* LBRTOOL_STACK_RUNTIME_JAVA_JAVA_H */
