// SPDX-License-Identifier: GPL-2.0
/* The collector "bpf": passes on the kernel's sums, and the blocks that it did not sum. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/bpf.h"
#include "host/proc.h"
#include "source/collect/bpf/sums.h"
#include "source/live/live.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"
#include "util/hashmap.h"

#define HARVEST_INTERVAL_NS	(900 * NSEC_PER_MSEC)
/* A drain returns after this long even if events keep coming, so that a recording can end. */
#define DRAIN_LIMIT_NS		(100 * NSEC_PER_MSEC)
/* A switch reads the clock before it sends its stack, so a younger block may still lack one. */
#define SETTLE_NS		NSEC_PER_MSEC
#define DRAIN_PAUSED		(-ETIME)
/* The LBR adds to each switch. Above this rate, it rests if no stack has needed it. */
#define LBR_MAX_BLOCKS_PER_SECOND 1000

/* The latest stack that the BPF program sent for a thread or its waker, since it had no place. */
struct sent_stack {
	struct packed_stack *stack;
	char comm[BLOCK_COMM_SIZE];
};

struct bpf_state {
	struct recorder *recorder;
	const struct target *target;
	struct program program;
	struct ring_buffer *events;
	struct stack_tables tables;
	struct sums *sums;
	struct hashmap sent;		/* by serial, and by whether it is the waker's */
	struct hashmap deferred;	/* tid -> its stack, taken at the end */
	u64 min_ns;
	u64 drain_until_ns;
	u64 harvested_ns;
	u64 nr_sent_blocks;
	u64 blocks_at_harvest;
	bool needs_lbr;
	bool stopped;
};

static void free_sent(void *value)
{
	struct sent_stack *sent = value;

	if (sent)
		free(sent->stack);
	free(sent);
}

static struct sent_stack *find_sent(const struct bpf_state *collector, u64 serial, bool of_waker)
{
	return hashmap_get(&collector->sent, (u64[]){ serial, of_waker }, 2 * sizeof(u64));
}

static void on_stack(struct bpf_state *collector, const struct stack_event *event)
{
	u64 key[] = { event->for_serial, event->event.state == STATE_WAKING };
	struct hashmap_entry *entry = hashmap_insert(&collector->sent, key, sizeof(key));
	struct sent_stack *sent = xmalloc(sizeof(*sent));

	if (recorder_needs_single_blocks(collector->recorder, event->event.pid))
		collector->tables.kernel->slots[event->slot].is_never_summed = true;
	sent->stack = places_learn(collector->tables.places, event);
	memcpy(sent->comm, event->event.comm, sizeof(sent->comm));
	collector->needs_lbr |= sent->stack->source == ORIGIN_LBR;
	if (!collector->needs_lbr && sent->stack->flags & STACK_FLAGS_SHORT &&
	    collector->program.skeleton->rodata->use_records && event->event.state != 'R' &&
	    event->event.state != STATE_WAKING) {
		collector->needs_lbr = true;
		program_arm(&collector->program, collector->target);
	}
	free_sent(entry->value);
	entry->value = sent;
}

static void on_gone(struct bpf_state *collector, u64 serial)
{
	sums_forget(collector->sums, serial);
	places_forget(collector->tables.places, serial);
	for (u64 key[] = { serial, false }; key[1] <= true; key[1]++)
		free_sent(hashmap_remove(&collector->sent, key, sizeof(key)));
}

/* Adds the stacks that have no place, but were sent. */
static void add_sent(const struct bpf_state *collector, u64 serial, struct keyed_block *keyed)
{
	const struct sent_stack *own = find_sent(collector, serial, false);
	const struct sent_stack *waker = find_sent(collector, serial, true);

	if (own && keyed->key.place == PLACE_SENT) {
		keyed->user = own->stack;
		memcpy(keyed->block.comm, own->comm, sizeof(own->comm));
	}
	if (waker && keyed->key.waker_place == PLACE_SENT)
		keyed->waker_user = waker->stack;
}

static void on_block(struct bpf_state *collector, const struct ended_block *sent)
{
	const struct event *event = &sent->event;
	struct keyed_block keyed = {
		{
			event->pid, event->tid, .state = (char)event->state, .cpu = event->cpu,
			.end_ns = event->time_ns, .length_ns = sent->length_ns,
			.runqueue_ns = sent->runqueue_ns, .max_ns = sent->length_ns, .count = 1,
		},
		sent->key, .waker_pid = sent->waker_pid, .waker_tid = sent->waker_tid,
	};

	memcpy(keyed.block.comm, event->comm, sizeof(event->comm));
	add_sent(collector, event->serial, &keyed);
	keyed_block_pass(&collector->tables, &keyed, recorder_add_block);
	collector->nr_sent_blocks++;
}

static int on_event(void *context, void *data, size_t size __maybe_unused)
{
	struct bpf_state *collector = context;
	const struct event *event = data;

	switch (event->type) {
	case EVENT_STACK:
		on_stack(collector, data);
		break;
	case EVENT_BLOCK:
		on_block(collector, data);
		break;
	case EVENT_FIRST_RUN:
		recorder_first_run(collector->recorder, event->tid, event->time_ns);
		break;
	case EVENT_GONE:
		/* After the stop, keep the thread's stack: it may have been blocked at the end. */
		if (!collector->stopped)
			on_gone(collector, event->serial);
		break;
	}
	return event->time_ns > collector->drain_until_ns ? DRAIN_PAUSED : 0;
}

static int read_events(struct bpf_state *collector, u64 until_ns)
{
	int result;

	collector->drain_until_ns = until_ns;
	result = ring_buffer__consume(collector->events);
	if (result < 0 && result != DRAIN_PAUSED)
		return pr_err("cannot read the BPF program's events: %s", strerror(-result));
	return 0;
}

static int collector_drain(void *state)
{
	struct bpf_state *collector = state;
	u64 now = monotonic_ns(), elapsed_ns = now - collector->harvested_ns, blocks;

	if (read_events(collector, now + DRAIN_LIMIT_NS))
		return -1;
	if (elapsed_ns < HARVEST_INTERVAL_NS)
		return 0;
	sums_harvest(collector->sums);
	sums_sweep(collector->sums);
	places_sweep(collector->tables.places);
	blocks = sums_nr_blocks(collector->sums) + collector->nr_sent_blocks;
	if (!collector->needs_lbr &&
	    blocks - collector->blocks_at_harvest >
	    elapsed_ns / (NSEC_PER_SEC / LBR_MAX_BLOCKS_PER_SECOND))
		program_rest_hardware(&collector->program);
	collector->blocks_at_harvest = blocks;
	collector->harvested_ns = now;
	return 0;
}

/* Whether the thread is still in the block that its slot describes. */
static bool in_same_block(const struct thread_slot *slot, const struct thread *thread)
{
	char *status = file_read(NULL, "/proc/%d/task/%d/status", slot->pid, slot->tid);
	u64 switches = status_switches(status);

	free(status);
	return thread->state != 'R' && switches == slot->switches;
}

/* The recording has ended before these blocks did, so /proc has to give their stacks. */
static void take_deferred(struct hashmap *stacks, const struct thread_slot *blocked, size_t nr)
{
	const struct live_options options = { .source = ORIGIN_UNWIND, .may_have_ended = true };
	struct hashmap slots = { }, processes = { };
	struct snapshot snapshot = { };
	pid_t *pids = xcalloc(nr + 1, sizeof(*pids));

	for (size_t i = 0; i < nr; i++) {
		const struct thread_slot *slot = &blocked[i];

		if (slot->key.place != PLACE_DEFERRED || slot->state == 'R')
			continue;
		hashmap_insert(&slots, &slot->tid, sizeof(slot->tid))->value = (void *)slot;
		pids[processes.count] = slot->pid;
		hashmap_insert(&processes, &slot->pid, sizeof(slot->pid));
	}
	live_snapshot(&options, pids, processes.count, &snapshot);
	for (size_t i = 0; i < snapshot.nr_threads; i++) {
		const struct thread *thread = &snapshot.threads[i];
		struct stack stack = thread->stack;
		const pid_t *tid = &thread->tid;
		const struct thread_slot *slot = hashmap_get(&slots, tid, sizeof(*tid));

		stack.source = ORIGIN_BPF;
		if (slot && stack_user_part(&stack).nr_frames && in_same_block(slot, thread))
			hashmap_insert(stacks, tid, sizeof(*tid))->value = stack_pack(&stack);
	}
	snapshot_clear(&snapshot);
	hashmap_clear(&slots, NULL);
	hashmap_clear(&processes, NULL);
	free(pids);
}

static struct keyed_block describe_unfinished(struct bpf_state *collector,
					      const struct thread_slot *slot, u64 end_ns)
{
	struct keyed_block keyed = {
		{
			slot->pid, slot->tid, .state = (char)slot->state,
			.flags = slot->ended_ns ? 0 : BLOCK_PAST_END, .end_ns = end_ns,
			.length_ns = end_ns - slot->since_ns, .max_ns = end_ns - slot->since_ns,
			.count = 1,
		},
		slot->key, .waker_pid = slot->waker_pid, .waker_tid = slot->waker_tid,
	};
	char *comm;

	add_sent(collector, slot->serial, &keyed);
	if (keyed.user || slot->key.place < NR_PLACES)
		return keyed;
	comm = file_read_line("/proc/%d/task/%d/comm", slot->pid, slot->tid);
	snprintf(keyed.block.comm, sizeof(keyed.block.comm), "%s", comm ?: "");
	free(comm);
	return keyed;
}

static void add_unfinished(struct bpf_state *collector, const struct thread_slot *slot, u64 end_ns)
{
	struct keyed_block keyed = describe_unfinished(collector, slot, end_ns);

	if (slot->key.place == PLACE_DEFERRED) {
		keyed.user = hashmap_get(&collector->deferred, &slot->tid, sizeof(slot->tid));
		recorder_add_loss(collector->recorder,
				  "stacks lost: the thread woke as the recording ended",
				  !keyed.user);
	}
	keyed_block_pass(&collector->tables, &keyed, recorder_add_block);
}

static u64 collector_peek(void *state)
{
	struct bpf_state *collector = state;
	const struct blocks_bpf__bss *kernel = collector->program.skeleton->bss;
	u64 now = monotonic_ns();

	/* This gets the stack of each block that began before now. */
	read_events(collector, now);
	for (size_t i = 0; i < NR_THREADS; i++) {
		struct thread_slot slot;
		struct keyed_block keyed;

		if (!kernel->homes[i].owner)
			continue;
		slot = kernel->slots[i];
		/* If the thread has run during the copy, that may mix two blocks. */
		if (slot.since_ns <= SINCE_UNSEEN || slot.since_ns + SETTLE_NS >= now ||
		    slot.since_ns != __atomic_load_n(&kernel->slots[i].since_ns, __ATOMIC_SEQ_CST))
			continue;
		keyed = describe_unfinished(collector, &slot, now);
		/* A waker's stack may still be in the ring. */
		keyed.key.waker_place = PLACE_NOT_WOKEN;
		keyed_block_pass(&collector->tables, &keyed, recorder_add_open_block);
	}
	return now;
}

static void collector_flush(void *state)
{
	struct bpf_state *collector = state;

	read_events(collector, monotonic_ns());
	sums_harvest(collector->sums);
}

static void report_losses(struct bpf_state *collector)
{
	const struct losses *losses = &collector->program.skeleton->bss->losses;
	const struct {
		const char *what;
		u64 count;
	} lines[] = {
		{ "threads not followed: there were over 65,536; record fewer", losses->threads },
		{ "kernel stacks lost: their table was full", losses->kernel_stacks },
		{ "stacks lost: the ring buffer was full; try --min-time", losses->stacks },
		{ "blocks lost: the ring buffer was full; try --min-time", losses->blocks },
	};
	u64 no_room = places_nr_without_room(collector->tables.places);

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		recorder_add_loss(collector->recorder, lines[i].what, lines[i].count);
	if (losses->blocks)
		pr_warn("the lost blocks came to %s", duration_format(losses->block_ns).text);
	if (no_room)
		pr_warn("%lu blocks were sent one by one, at more cost: the map of sums was full",
			no_room);
}

static int collector_finish(void *state, u64 end_ns)
{
	struct bpf_state *collector = state;
	const struct thread_slot *live = collector->program.skeleton->bss->slots;
	struct thread_slot *blocked = NULL;
	size_t nr_blocked = 0;
	int result;

	program_stop(&collector->program);
	collector->stopped = true;
	/* Copy the slots first, because a thread that exits now still clears its own. */
	for (size_t i = 0; i < NR_THREADS; i++) {
		struct thread_slot slot = live[i];

		if (slot.since_ns <= SINCE_UNSEEN ||
		    slot.since_ns + collector->min_ns >= (slot.ended_ns ?: end_ns))
			continue;
		*array_add(blocked, nr_blocked) = slot;
	}
	take_deferred(&collector->deferred, blocked, nr_blocked);
	result = read_events(collector, UINT64_MAX);
	sums_harvest(collector->sums);
	for (size_t i = 0; i < nr_blocked; i++)
		add_unfinished(collector, &blocked[i], blocked[i].ended_ns ?: end_ns);
	report_losses(collector);
	free(blocked);
	return result;
}

static void collector_close(void *state)
{
	struct bpf_state *collector = state;

	ring_buffer__free(collector->events);
	sums_free(collector->sums);
	places_free(collector->tables.places);
	hashmap_clear(&collector->deferred, free);
	hashmap_clear(&collector->sent, free_sent);
	program_close(&collector->program);
	free(collector);
}

static char *open_tables(struct bpf_state *collector)
{
	struct blocks_bpf *skeleton = collector->program.skeleton;

	collector->events = ring_buffer__new(bpf_map__fd(skeleton->maps.events), on_event,
					     collector, NULL);
	if (!collector->events)
		return loader_explain("map the BPF program's ring buffer", -errno);
	collector->tables = (struct stack_tables){
		collector->recorder, skeleton->bss, places_new(collector->recorder, skeleton->bss),
	};
	collector->sums = sums_new(&collector->tables);
	return NULL;
}

static void *collector_open(struct recorder *recorder, const struct collector_options *options,
			    char **why)
{
	struct bpf_state *collector = xcalloc(1, sizeof(*collector));

	collector->recorder = recorder;
	collector->target = &options->target;
	collector->min_ns = options->min_ns;
	collector->needs_lbr = options->stacks == STACKS_LBR;
	*why = program_start(&collector->program, options, recorder_kernel_symbols(recorder)) ?:
	       open_tables(collector);
	if (*why) {
		collector_close(collector);
		return NULL;
	}
	collector->harvested_ns = monotonic_ns();
	recorder_watch(recorder, bpf_map__fd(collector->program.skeleton->maps.events));
	return collector;
}

/* The BPF program stays attached through everything else. */
static int collector_follow(void *state, const struct change *change)
{
	struct bpf_state *collector = state;

	return change->kind != CHANGE_CGROUP ? 0 :
	       program_set_cgroup(collector->program.skeleton, collector->target->cgroup_fd);
}

static void collector_stop_summing(void *state, pid_t pid)
{
	struct thread_slot *slots = ((struct bpf_state *)state)->tables.kernel->slots;

	for (struct thread_slot *slot = slots; slot < slots + NR_THREADS; slot++)
		if (slot->tid && slot->pid == pid)
			slot->is_never_summed = true;
}

const struct collector_ops bpf_collector = {
	.name = "bpf",
	.abilities = COLLECT_STACK_CHOICE,
	.open = collector_open,
	.follow = collector_follow,
	.drain = collector_drain,
	.flush = collector_flush,
	.stop_summing = collector_stop_summing,
	.peek = collector_peek,
	.finish = collector_finish,
	.close = collector_close,
};
