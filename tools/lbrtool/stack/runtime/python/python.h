/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the CPython reader share. An object is known by its address. */
#ifndef LBRTOOL_STACK_RUNTIME_PYTHON_PYTHON_H
#define LBRTOOL_STACK_RUNTIME_PYTHON_PYTHON_H

#include "arch/arch.h"
#include "stack/runtime/runtime.h"
#include "util/alloc.h"

/* Where glibc's struct pthread has the thread's id. */
#define PTHREAD_TID		(arch_host() == &arch_arm64 ? 208 : 720)

/* The members whose offsets differ between versions. */
enum python_field {
	RUNTIME_INTERPRETERS,
	RUNTIME_GIL,
	INTERP_NEXT,
	INTERP_THREADS,
	INTERP_MODULES,
	INTERP_GIL,
	TSTATE_NEXT,
	TSTATE_INTERP,
	TSTATE_FRAME,
	TSTATE_PTHREAD,
	TSTATE_TID,
	CFRAME_FRAME,
	PYFRAME_PREVIOUS,
	PYFRAME_CODE,
	PYFRAME_INSTRUCTION,
	PYFRAME_OWNER,
	PYFRAME_VALUES,
	PYFRAME_TOP,
	PYFRAME_CODE_COPY,
	CODE_FILE,
	CODE_NAME,
	CODE_FIRST_LINE,
	CODE_LINES,
	CODE_BYTECODE,
	CODE_COPIES,
	/* These count from the end of the object's header. */
	GENERATOR_FRAME,
	TYPE_SHARED_KEYS,
	STRING_ASCII_DATA,
	STRING_COMPACT_DATA,
	NR_PYTHON_FIELDS
};

/* The same in all versions, from the end of the object's header. */
enum {
	OBJECT_LENGTH	= 0,
	BYTES_DATA	= 16,
	TYPE_NAME	= 8,
	TYPE_BASIC_SIZE	= 16,
	TYPE_FLAGS	= 152,
	TYPE_BASE	= 240,
	TYPE_DICT_OFFSET = 272,
};

struct python {
	struct runtime_process *process;
	struct remote *memory;
	u64 runtime;		/* _PyRuntime */
	unsigned int minor;	/* 11 for 3.11 */
	bool free_threaded;
	size_t header;		/* sizeof(PyObject) */
	u64 offsets[NR_PYTHON_FIELDS];

	struct hashmap threads;		/* tid -> struct python_thread */
	u64 threads_epoch;
	struct hashmap names;		/* pthread_t -> the thread's name */
	struct hashmap places;		/* code, instruction -> the name of a frame there */
	u64 places_epoch;
	struct hashmap sampled;		/* struct python_sampled_frame -> its name */
};

static inline u64 python_member(struct python *python, u64 address, enum python_field field)
{
	return remote_u64(python->memory, address + python->offsets[field]);
}

/* The word that is @offset past the object's header. */
static inline u64 python_word(struct python *python, u64 object, u64 offset)
{
	return remote_u64(python->memory, object + python->header + offset);
}

/* From 3.14 on, a frame keeps flags in the low bits of its references. */
static inline u64 python_untag(u64 reference)
{
	return reference & ~3UL;
}

/* A walk along a linked list. Set the first three. */
struct python_walk {
	struct python *python;
	u64 first;
	enum python_field link;
	u64 item;
	u64 guard[2];		/* against a cycle */
};

/* Moves to the next item. False at the end. */
static inline bool python_step(struct python_walk *walk)
{
	walk->item = walk->item ? python_member(walk->python, walk->item, walk->link) : walk->first;
	return remote_follow(walk->python->memory, walk->item, walk->guard);
}

/* layout.c: sets the version and the offsets. Returns a refusal, or NULL. */
char *python_find_layout(struct python *python);

/* objects.c. Each returns 0 or NULL for an object of another type, and for 0. */
u64 python_type(struct python *python, u64 object);
/* The caller frees each text. */
char *python_type_name(struct python *python, u64 type);
bool python_is(struct python *python, u64 object, const char *type_name);
char *python_string(struct python *python, u64 object);
u64 python_integer(struct python *python, u64 object);

struct python_items {
	u64 entries;
	u64 entry_size;
	u64 values;		/* 0 if they are in the entries */
	u64 left;
};

struct python_items python_dict_items(struct python *python, u64 dict);
bool python_next_item(struct python *python, struct python_items *items, u64 *key, u64 *value);
/* What is in the object's own __dict__. */
u64 python_attribute(struct python *python, u64 object, const char *name);
u64 python_global(struct python *python, u64 interp, const char *module, const char *name);

/* lines.c: the line of the instruction @offset bytes into some code; 0 if it has none. */
unsigned int python_line(unsigned int minor, const u8 *table, size_t size, u32 first_line,
			 u64 offset);

/* frames.c */
struct python_stack {
	struct stack stack;
	size_t *run_ends;
	size_t nr_runs;
};

/* What the byte at PYFRAME_OWNER says. A mark is a frame of no function. */
bool python_is_mark(const struct python *python, u8 owner);
bool python_ends_run(const struct python *python, u8 owner);
void python_end_run(struct python_stack *found);
/* Puts each run before its call of the interpreter's loop. */
void python_insert_runs(struct stack *stack, const struct python_stack *found);
void python_stack_clear(struct python_stack *found);
/* The name of a frame that has these words; 0 for one that Python leaves out of tracebacks. */
u32 python_name_place(struct python *python, u64 code, u64 instruction, u32 copy);
/* Appends the function and line of one of the interpreter's frames. */
void python_add_frame(struct python *python, u64 frame, struct stack *stack);
/* Inserts the frames of a thread that has these states, the innermost first. */
void python_add_frames(struct python *python, const u64 *states, size_t nr_states,
		       struct stack *stack);
/* The same for a thread that is running. */
void python_add_lasting_frames(struct python *python, const u64 *states, size_t nr_states,
			       struct stack *stack);

/* asyncio.c */
void python_list_tasks(struct runtime_process *process, struct runtime_tasks *tasks);

#endif /* LBRTOOL_STACK_RUNTIME_PYTHON_PYTHON_H */
