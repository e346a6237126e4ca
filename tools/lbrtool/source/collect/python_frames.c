// SPDX-License-Identifier: GPL-2.0
/*
 * Python's frames for blocks of any length. python.bpf.c copies them at each switch, whichever
 * collector times the blocks. They are named at once, and wait here for their block.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "host/bpf.h"
#include "host/killable.h"
#include "source/collect/internal.h"
#include "stack/runtime/python/sample.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "python.skel.h"

/* A collector may pass a block on this late, or never. */
#define KEEP_NS (5 * NSEC_PER_SEC)

struct sampled_process {
	pid_t pid;
	bool is_stuck;		/* a read of its memory has timed out */
	struct runtime_process reader;
};

struct named_sample {
	u64 time_ns;
	struct packed_stack *frames;	/* or NULL */
};

struct sampled_thread {
	struct named_sample *samples;	/* oldest first */
	size_t first, count;		/* those before the first have been used */
};

struct python_frames {
	struct python_bpf *program;	/* NULL if it could not be loaded */
	struct ring_buffer *ring;
	struct hashmap processes, threads;
	u64 swept_ns;			/* 0 until the load has been tried */
};

static ssize_t read_memory(void *context, u64 address, void *data, size_t size)
{
	struct sampled_process *process = context;
	ssize_t count = process->is_stuck ? -ETIMEDOUT :
			killable_read_memory(process->pid, data, size, address);

	process->is_stuck = count == -ETIMEDOUT;
	return count;
}

static void free_process(void *value)
{
	struct sampled_process *process = value;

	if (process)
		runtime_close(&process->reader);
	free(process);
}

static void drop_samples(struct sampled_thread *thread, size_t end)
{
	while (thread->first < end)
		free(thread->samples[thread->first++].frames);
	if (thread->first <= thread->count / 2)
		return;
	thread->count -= thread->first;
	memmove(thread->samples, thread->samples + thread->first,
		thread->count * sizeof(*thread->samples));
	thread->first = 0;
}

static void free_thread(void *value)
{
	struct sampled_thread *thread = value;

	drop_samples(thread, thread->count);
	free(thread->samples);
	free(thread);
}

static int take_sample(void *context, void *data, size_t size __maybe_unused)
{
	struct python_frames *python = context;
	const struct python_sample *sample = data;
	struct sampled_process *process = hashmap_get(&python->processes, &sample->pid,
						      sizeof(pid_t));
	struct sampled_thread *thread = hashmap_get_or_new(&python->threads, &sample->tid,
							   sizeof(pid_t), sizeof(*thread));
	bool is_python = process && process->reader.runtime == &python_runtime;

	*array_add(thread->samples, thread->count) = (struct named_sample){
		sample->time_ns, is_python ? python_name_sample(&process->reader, sample) : NULL,
	};
	return 0;
}

static void load(struct recorder *recorder, struct python_frames *python)
{
	struct python_bpf *program = python_bpf__open_and_load();

	python->swept_ns = monotonic_ns();
	if (program && !bpf_prog_test_run_opts(bpf_program__fd(program->progs.note_view), NULL))
		program->links.on_switch = bpf_program__attach(program->progs.on_switch);
	if (program && program->links.on_switch)
		python->ring = ring_buffer__new(bpf_map__fd(program->maps.samples), take_sample,
						python, NULL);
	if (!python->ring) {
		pr_warn("short blocks get no Python frames: the BPF program for them cannot be loaded (LBRTOOL_BPF_LOG=1 shows why)");
		python_bpf__destroy(program);
		return;
	}
	python->program = program;
	recorder_watch(recorder, bpf_map__fd(program->maps.samples));
}

static bool give_layout(struct python_frames *python, const struct sampled_process *process)
{
	struct python_layout layout = python_sample_layout(&process->reader);
	int pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	int error = bpf_map__update_elem(python->program->maps.layouts, &pidfd, sizeof(pidfd),
					 &layout, sizeof(layout), BPF_ANY);

	close(pidfd);
	return !error;
}

void python_frames_add_process(struct recorder *recorder, pid_t pid)
{
	struct python_frames *python = recorder->python;
	struct sampled_process *process;

	if (loader_obstacle() || (python && hashmap_get(&python->processes, &pid, sizeof(pid))))
		return;
	python = python ?: xcalloc(1, sizeof(*python));
	recorder->python = python;
	process = hashmap_get_or_new(&python->processes, &pid, sizeof(pid), sizeof(*process));
	process->pid = pid;
	process->reader.memory = (struct remote){ .read = read_memory, .context = process };
	process->reader.space = recorder_space(recorder, pid, 0);
	if (process->reader.space)
		runtime_open(&process->reader);
	process->reader.space = NULL;
	if (process->reader.runtime != &python_runtime)
		return;
	if (!python->swept_ns)
		load(recorder, python);
	if (python->program && give_layout(python, process) && recorder->ops->stop_summing)
		recorder->ops->stop_summing(recorder->collector, pid);
}

void python_frames_forget_process(struct python_frames *python, pid_t pid)
{
	if (python)
		free_process(hashmap_remove(&python->processes, &pid, sizeof(pid)));
}

bool recorder_needs_single_blocks(const struct recorder *recorder, pid_t pid)
{
	const struct python_frames *python = recorder->python;
	const struct sampled_process *process = python && python->program ?
		hashmap_get(&python->processes, &pid, sizeof(pid)) : NULL;

	return process && process->reader.runtime == &python_runtime;
}

/* The index of the first sample after a time. */
static size_t index_after(const struct sampled_thread *thread, u64 time_ns)
{
	size_t index = thread->first;

	while (index < thread->count && thread->samples[index].time_ns <= time_ns)
		index++;
	return index;
}

/* A thread keeps its last old sample, for the block that it may still be in. */
static void sweep(struct python_frames *python, u64 old_ns)
{
	const struct hashmap_entry *entry;
	struct pid_list ended = { };

	for (size_t at = 0; (entry = hashmap_next(&python->threads, &at));) {
		struct sampled_thread *thread = entry->value;
		size_t nr_old = index_after(thread, old_ns);
		pid_t tid = *(const pid_t *)entry->key;

		if (nr_old == thread->count && (tid <= 0 || (kill(tid, 0) && errno == ESRCH)))
			*array_add(ended.pids, ended.count) = tid;
		else if (nr_old)
			drop_samples(thread, nr_old - 1);
	}
	for (size_t i = 0; i < ended.count; i++)
		free_thread(hashmap_remove(&python->threads, &ended.pids[i], sizeof(pid_t)));
	free(ended.pids);
}

void python_frames_read(struct python_frames *python)
{
	u64 now = monotonic_ns();

	if (!python || !python->ring)
		return;
	ring_buffer__consume(python->ring);
	if (now < python->swept_ns + KEEP_NS)
		return;
	sweep(python, python->swept_ns);
	python->swept_ns = now;
}

struct packed_stack *python_frames_complete(struct python_frames *python, const struct block *block)
{
	const struct named_sample *sample;
	struct sampled_thread *thread;
	struct packed_stack *packed = NULL;
	struct stack stack;
	size_t end;

	if (!python || !python->ring || block->count > 1 || block->flags & BLOCK_ESTIMATED)
		return NULL;
	ring_buffer__consume(python->ring);
	thread = hashmap_get(&python->threads, &block->tid, sizeof(pid_t));
	end = thread ? index_after(thread, block->end_ns) : 0;
	if (!thread || end == thread->first)
		return NULL;
	drop_samples(thread, end - 1);
	sample = &thread->samples[thread->first];
	/* The block's own sample may be a little older than it, or may have been lost. */
	if (!sample->frames || (sample->time_ns < block_start_ns(block) &&
				sample->time_ns < python->program->bss->last_loss_ns))
		return NULL;

	stack = stack_unpack(block->stack);
	/* A long block may have been read as a whole. */
	if (!stack_has_runtime_frames(&stack)) {
		for (size_t i = stack_kernel_part(&stack).nr_frames; i < stack.nr_frames; i++)
			space_resolve(block->space, &stack.frames[i]);
		python_insert_named(&stack, sample->frames);
		packed = stack_pack(&stack);
	}
	stack_clear(&stack);
	return packed;
}

void python_frames_free(struct python_frames *python)
{
	if (!python)
		return;
	ring_buffer__free(python->ring);
	python_bpf__destroy(python->program);
	hashmap_clear(&python->processes, free_process);
	hashmap_clear(&python->threads, free_thread);
	free(python);
}
