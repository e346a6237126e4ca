/* SPDX-License-Identifier: GPL-2.0 */
/* What a BPF program needs to copy a thread's Python frames at a switch, and what it copies. */
#ifndef LBRTOOL_STACK_RUNTIME_PYTHON_SAMPLE_H
#define LBRTOOL_STACK_RUNTIME_PYTHON_SAMPLE_H

#include <linux/types.h>

#define PYTHON_SAMPLE_FRAMES 128

/* Offsets, as in enum python_field. */
struct python_layout {
	__u64 first_interp;		/* the address of that pointer */
	__u32 interp_next, interp_threads;
	__u32 state_next, state_frame, state_thread;
	__u32 pthread_tid;		/* 0 if state_thread is the tid itself */
	__s32 cframe_frame;		/* -1 if state_frame leads straight to the frame */
	__u32 frame_previous, frame_code, frame_instruction, frame_owner, frame_copy;
	__u32 code_name, code_file, code_lines, code_first_line;
};

struct python_sampled_frame {
	__u64 code;
	__u64 identity;
	__u64 instruction;
	__u32 copy;
	__u32 owner;
};

struct python_sample {
	__u64 time_ns;
	__s32 pid, tid;
	__u32 nr_frames;
	__u32 is_cut;
	struct python_sampled_frame frames[PYTHON_SAMPLE_FRAMES];
};

/* Code is named some time after the switch. This tells whether it is still the same code. */
static inline __u64 python_code_identity(__u64 name, __u64 file, __u64 lines, __u32 first_line)
{
	const __u64 multiplier = 0x9e3779b97f4a7c15;

	return ((name * multiplier + file) * multiplier + lines) * multiplier + first_line;
}

#ifndef __bpf__
#include "stack/runtime/runtime.h"

/* Each takes a process whose runtime is python_runtime. */
struct python_layout python_sample_layout(const struct runtime_process *process);
/* The named frames, for the caller to free; NULL if there are none, or some code is gone. */
struct packed_stack *python_name_sample(struct runtime_process *process,
					const struct python_sample *sample);
/* Inserts those among the native frames of the same switch. */
void python_insert_named(struct stack *stack, const struct packed_stack *named);
#endif

#endif /* LBRTOOL_STACK_RUNTIME_PYTHON_SAMPLE_H */
