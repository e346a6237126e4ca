// SPDX-License-Identifier: GPL-2.0
/* Sends the Python frames of each thread that goes to sleep, in the processes that are named. */
#include "host/bpf-types.h"
#include "stack/runtime/python/sample.h"

#define RING_BYTES		(2 << 20)
#define MAX_STATES		4096
#define NR_SEEN			4096
/*
 * A thread that has no frame is looked for ever less often, down to once in LONGEST_PAUSE
 * sleeps. Not at once, because a new thread sleeps for the GIL before its first frame.
 */
#define MISSES_PER_PAUSE	8
#define LONGEST_PAUSE		16
#define REFERENCE_FLAGS		3ULL

struct python_sleeper {
	__u64 state;
	__u32 misses, pause;
};

/* On a process's first thread. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct python_layout);
} layouts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct python_sleeper);
} sleepers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_sample);
} scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} samples SEC(".maps");

__u64 last_loss_ns;
static struct pid_view our_view;
static __u64 seen[NR_SEEN];

struct python_search {
	const struct python_layout *layout;
	struct python_sample *sample;
	__u64 interp, state, frame, hash;
	int inner_tid;
};

/* 0 if it is not in memory. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* The innermost frame of a state, if that is the current thread's. */
static __always_inline __u64 own_frame(const struct python_search *search, __u64 state)
{
	const struct python_layout *layout = search->layout;
	__u64 thread = user_word(state + layout->state_thread), frame;

	if ((int)(layout->pthread_tid ? user_word(thread + layout->pthread_tid) : thread) !=
	    search->inner_tid)
		return 0;
	frame = user_word(state + layout->state_frame);
	return layout->cframe_frame < 0 ? frame : user_word(frame + layout->cframe_frame);
}

static long try_next_state(__u32 index, struct python_search *search)
{
	const struct python_layout *layout = search->layout;

	if (search->state) {
		search->state = user_word(search->state + layout->state_next);
	} else {
		search->interp = user_word(index ? search->interp + layout->interp_next :
						   layout->first_interp);
		search->state = user_word(search->interp + layout->interp_threads);
	}
	search->frame = search->state ? own_frame(search, search->state) : 0;
	return search->frame || !search->interp;
}

static long copy_frame(__u32 index, struct python_search *search)
{
	const struct python_layout *layout = search->layout;
	__u64 frame = search->frame, code, slot = index;
	struct python_sampled_frame *copy;

	/* The compiler must check the very register that it indexes with. */
	asm volatile("" : "+r"(slot));
	if (!frame || slot >= PYTHON_SAMPLE_FRAMES)
		return 1;
	copy = &search->sample->frames[slot];
	code = user_word(frame + layout->frame_code) & ~REFERENCE_FLAGS;
	copy->code = code;
	copy->identity = python_code_identity(user_word(code + layout->code_name),
					      user_word(code + layout->code_file),
					      user_word(code + layout->code_lines),
					      user_word(code + layout->code_first_line));
	copy->instruction = user_word(frame + layout->frame_instruction);
	copy->copy = layout->frame_copy ? user_word(frame + layout->frame_copy) : 0;
	copy->owner = layout->frame_owner ? (__u8)user_word(frame + layout->frame_owner) : 0;
	search->hash = python_code_identity(search->hash, code, copy->identity, copy->instruction);
	search->sample->nr_frames = index + 1;
	search->frame = user_word(frame + layout->frame_previous);
	return 0;
}

static __always_inline void find_frame(struct python_search *search, struct task_struct *task)
{
	struct python_sleeper *sleeper = bpf_task_storage_get(&sleepers, task, NULL,
							      BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct pid_view inner = current_pid_view();

	search->inner_tid = task_number(task, &inner);
	if (sleeper && sleeper->pause) {
		sleeper->pause--;
		return;
	}
	search->frame = sleeper ? own_frame(search, sleeper->state) : 0;
	if (search->frame)
		return;
	bpf_loop(MAX_STATES, try_next_state, search, 0);
	if (!sleeper)
		return;
	if (search->frame)
		*sleeper = (struct python_sleeper){ .state = search->state };
	else if (sleeper->misses < LONGEST_PAUSE * MISSES_PER_PAUSE)
		sleeper->misses++;
	sleeper->pause = sleeper->misses / MISSES_PER_PAUSE;
}

/* Every switch gets a sample, so that an earlier one is never taken for it. */
SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct python_search search = {
		.layout = bpf_task_storage_get(&layouts, task->group_leader, NULL, 0),
	};
	__u64 size, flags = BPF_RB_NO_WAKEUP;
	struct python_sample *sample;

	sample = search.layout ? bpf_map_lookup_elem(&scratch, &(__u32){ 0 }) : NULL;
	if (!sample)
		return 0;
	sample->time_ns = bpf_ktime_get_ns();
	sample->pid = task_number(task->group_leader, &our_view);
	sample->tid = task_number(task, &our_view);
	sample->nr_frames = 0;
	search.sample = sample;
	/* A thread that is preempted may be in the middle of changing its frames. */
	if (!(__u8)ctx[0] && (__u32)ctx[3] != TASK_RUNNING)
		find_frame(&search, task);
	bpf_loop(PYTHON_SAMPLE_FRAMES, copy_frame, &search, 0);
	sample->is_cut = !!search.frame;

	/* New code must be named while its process lives. */
	if (search.hash && seen[(search.hash >> 32) % NR_SEEN] != search.hash) {
		seen[(search.hash >> 32) % NR_SEEN] = search.hash;
		flags = BPF_RB_FORCE_WAKEUP;
	}
	size = offsetof(struct python_sample, frames) + sample->nr_frames * sizeof(*sample->frames);
	asm volatile("" : "+r"(size));
	if (size > sizeof(*sample) || bpf_ringbuf_output(&samples, sample, size, flags))
		last_loss_ns = sample->time_ns;
	return 0;
}

/* Run once by the recorder, in its own context. */
SEC("raw_tp")
int note_view(void)
{
	our_view = current_pid_view();
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
