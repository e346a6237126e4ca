/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stack is the list of calls that a thread has open. Every source gives this
 * one type, by stack_build(), and every view prints it.
 */
#ifndef LBRTOOL_MODEL_STACK_H
#define LBRTOOL_MODEL_STACK_H

#include "linux/lbr_stack.h"
#include "util/base.h"

struct dso;

/* How a frame was found. Recordings store these numbers. */
enum origin {
	ORIGIN_NONE,
	ORIGIN_LBR,
	ORIGIN_BPF,
	ORIGIN_UNWIND,
};

enum frame_domain {
	FRAME_USER,	/* machine code in user space */
	FRAME_KERNEL,
	FRAME_RUNTIME,	/* a function of a language runtime, such as Python's; it has a name */
};

/* What a frame's address points at. Recordings store these numbers. */
enum frame_kind {
	FRAME_IP,	/* the next instruction to run */
	FRAME_CALL,	/* a call instruction, as the hardware records it */
	FRAME_RETURN,	/* the instruction after a call, as an unwinder finds it */
	FRAME_SIGNAL,	/* an instruction that a signal interrupted */
};

struct frame {
	u64 address;
	u64 offset;		/* in the file; in a JIT map, the address */
	struct dso *dso;	/* the file, or NULL if none is known */
	u64 target;		/* where the call went, or 0 if unknown */
	u32 name;		/* from frame_name_id(), if the frame came with a name; or 0 */
	enum frame_domain domain : 8;
	enum frame_kind kind : 8;
	enum origin origin : 8;
	bool gap_follows;	/* frames may be missing between this one and its caller */
};

/* A stack's flags are the kernel's LBR_STACK_FLAG_*, and these. Recordings store them. */
#define STACK_FLAG_UNVERIFIED	BIT(16)	/* frames may be wrong */
#define STACK_FLAG_END_UNKNOWN	BIT(24)	/* the source cannot tell where the stack ends */
#define STACK_FLAG_CHECKED	BIT(25)	/* frames were compared with the stack's memory */
#define STACK_FLAG_DEFERRED	BIT(26)	/* while perf's file is read: the last frame is a cookie */

#define STACK_FLAGS_SHORT	(LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_PARTIAL)
/* A stack with none of these is whole and true. */
#define STACK_FLAGS_FLAWED	(STACK_FLAGS_SHORT | LBR_STACK_FLAG_GAP | STACK_FLAG_UNVERIFIED)
/* With one of these, the kernel's record describes an earlier moment. */
#define STACK_FLAGS_OLD		(LBR_STACK_FLAG_STALE | LBR_STACK_FLAG_FROZEN)

/* All zeroes is an empty stack. It owns its frames, but not their dsos. */
struct stack {
	struct frame *frames;	/* innermost first, so the kernel's come before the others */
	size_t nr_frames;
	u32 flags;		/* about the frames in user space */
	enum origin source;
};

void stack_add(struct stack *stack, struct frame frame);
void stack_insert(struct stack *stack, size_t index, struct frame frame);
struct stack stack_copy(const struct stack *stack);
void stack_clear(struct stack *stack);
/* The two halves of a stack. Each borrows its frames. */
struct stack stack_kernel_part(const struct stack *stack);
struct stack stack_user_part(const struct stack *stack);
/* How many callers in user space have this origin. */
size_t stack_count_callers(const struct stack *stack, enum origin origin);
bool stack_has_runtime_frames(const struct stack *stack);
/* How many frames there are up to the first gap. */
size_t stack_unbroken_frames(const struct stack *stack);

/* A frame without the file and offset, which follow from the process's mappings. */
struct packed_frame {
	u64 address;
	u64 target;
	u32 name;
	u8 domain, kind, origin, gap_follows;
};

/* A stack as plain words, with no pointers and no padding: copy it, hash it or store it. */
struct packed_stack {
	u32 flags;
	u16 source;
	u16 nr_frames;
	struct packed_frame frames[];
};

static inline size_t packed_size(size_t nr_frames)
{
	return sizeof(struct packed_stack) + nr_frames * sizeof(struct packed_frame);
}

static inline bool packed_has_user_frames(const struct packed_stack *packed)
{
	return packed->nr_frames && packed->frames[packed->nr_frames - 1].domain != FRAME_KERNEL;
}

/* The caller frees the result. */
struct packed_stack *stack_pack(const struct stack *stack);
/* Returns an equal stack, whose frames have no files yet. */
struct stack stack_unpack(const struct packed_stack *packed);

/* What /proc says of a kernel frame, or a runtime of its own frames. Each may be NULL. */
struct frame_name {
	const char *function;
	const char *runtime;
	const char *source_file;
	unsigned int line;
};

/* Copies the name, once, and returns its number. Names live as long as the program. */
u32 frame_name_id(const struct frame_name *name);
/* The same for a function of the kernel's. */
static inline u32 kernel_name_id(const char *function)
{
	return frame_name_id(&(struct frame_name){ .function = function });
}

/* For 0, a name whose members are NULL. */
const struct frame_name *frame_name_of(u32 id);

const char *origin_name(enum origin origin);
/* The word for one flag, or NULL if users never see it. */
const char *flag_name(u32 flag);
#define MAX_FLAG_NAMES 6
/* The words for a set of flags. Returns how many. */
size_t flag_names(u32 flags, const char *words[MAX_FLAG_NAMES]);

static inline bool is_kernel_address(u64 address)
{
	return address >> 56 == 0xff;
}

#endif /* LBRTOOL_MODEL_STACK_H */
