// SPDX-License-Identifier: GPL-2.0
/* The collector "bpf": passes on the kernel's sums, and the blocks that it did not sum. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/bpf.h"
#include "source/collect/bpf/deferred.h"
#include "source/collect/bpf/program.h"
#include "source/collect/bpf/tallies.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"
#include "util/hashmap.h"

#define HARVEST_INTERVAL_NS	(900 * NSEC_PER_MSEC)
/* A drain returns after this long even if events keep coming, so that a recording can end. */
#define DRAIN_LIMIT_NS		(100 * NSEC_PER_MSEC)
#define DRAIN_PAUSED		(-ETIME)
/* perf saves and restores the whole LBR at each switch: too dear above this rate, if unused. */
#define SNAPSHOT_MAX_BLOCKS_PER_SECOND 1000

/* The stack of the block that a thread is in, or was in last, if it had no tally. */
struct sent_stack {
	struct owned_stack *stack;
	char comm[BLOCK_COMM_SIZE];
};

struct collector {
	struct recorder *recorder;
	struct program program;
	struct ring_buffer *events;
	struct tallies *tallies;
	struct hashmap sent;		/* serial -> struct sent_stack */
	struct deferred_stacks deferred;
	u64 min_ns;
	u64 drain_until_ns;
	u64 harvested_ns;
	u64 nr_sent_blocks;
	u64 blocks_at_harvest;
	bool keep_snapshots;
	bool stopped;
};

static const struct raw_stack no_stack = {
	.flags = LBR_STACK_FLAG_TRUNCATED,
	.source = ORIGIN_BPF,
};

static void free_sent(void *value)
{
	struct sent_stack *sent = value;

	if (sent)
		free(sent->stack);
	free(sent);
}

static struct sent_stack *find_sent(const struct collector *collector, u64 serial)
{
	return hashmap_get(&collector->sent, &serial, sizeof(serial));
}

static void on_stack(struct collector *collector, const struct stack_event *event)
{
	struct hashmap_entry *entry = hashmap_insert(&collector->sent, &event->event.serial,
						     sizeof(event->event.serial));
	struct sent_stack *sent = xmalloc(sizeof(*sent));

	sent->stack = tallies_learn(collector->tallies, event);
	memcpy(sent->comm, event->event.comm, sizeof(sent->comm));
	collector->keep_snapshots |= sent->stack->raw.source == ORIGIN_LBR;
	free_sent(entry->value);
	entry->value = sent;
}

static void on_block(struct collector *collector, const struct event *event)
{
	const struct sent_stack *sent = find_sent(collector, event->serial);
	struct block block = {
		.pid = event->pid,
		.tid = event->tid,
		.state = event->state,
		.cpu = event->cpu,
		.end_ns = event->time_ns,
		.length_ns = event->length_ns,
		.max_ns = event->length_ns,
		.count = 1,
		.stack = event->has_stack && sent ? sent->stack->raw : no_stack,
	};

	memcpy(block.comm, event->comm, sizeof(block.comm));
	recorder_add_block(collector->recorder, &block);
	collector->nr_sent_blocks++;
}

static int on_event(void *context, void *data, size_t size __maybe_unused)
{
	struct collector *collector = context;
	const struct event *event = data;

	switch (event->type) {
	case EVENT_STACK:
		on_stack(collector, data);
		break;
	case EVENT_BLOCK:
		on_block(collector, event);
		break;
	case EVENT_FIRST_RUN:
		recorder_first_run(collector->recorder, event->tid, event->time_ns);
		break;
	case EVENT_GONE:
		/* It may have been blocked at the end, and its stack is still needed. */
		if (collector->stopped)
			break;
		tallies_forget(collector->tallies, event->serial);
		free_sent(hashmap_remove(&collector->sent, &event->serial, sizeof(event->serial)));
		break;
	}
	return event->time_ns > collector->drain_until_ns ? DRAIN_PAUSED : 0;
}

static int read_events(struct collector *collector, u64 until_ns)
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
	struct collector *collector = state;
	u64 now = monotonic_ns(), elapsed_ns = now - collector->harvested_ns, blocks;

	if (read_events(collector, now + DRAIN_LIMIT_NS))
		return -1;
	if (elapsed_ns < HARVEST_INTERVAL_NS)
		return 0;
	tallies_harvest(collector->tallies);
	blocks = tallies_counts(collector->tallies).summed + collector->nr_sent_blocks;
	if (!collector->keep_snapshots &&
	    blocks - collector->blocks_at_harvest >
	    elapsed_ns / (NSEC_PER_SEC / SNAPSHOT_MAX_BLOCKS_PER_SECOND))
		program_stop_snapshots(&collector->program);
	collector->blocks_at_harvest = blocks;
	collector->harvested_ns = now;
	return 0;
}

static void add_unfinished(struct collector *collector, const struct thread_slot *slot, u64 end_ns)
{
	const struct sent_stack *sent = find_sent(collector, slot->serial);
	const struct owned_stack *late;
	char *comm = file_read_line("/proc/%d/task/%d/comm", slot->pid, slot->tid);
	struct block block = {
		.pid = slot->pid,
		.tid = slot->tid,
		.state = slot->state,
		.flags = slot->ended_ns ? 0 : BLOCK_PAST_END,
		.end_ns = end_ns,
		.length_ns = end_ns - slot->since_ns,
		.max_ns = end_ns - slot->since_ns,
		.count = 1,
		.stack = no_stack,
	};

	snprintf(block.comm, sizeof(block.comm), "%s", comm ?: "");
	if (slot->tally < NR_TALLIES) {
		tallies_describe(collector->tallies, slot->tally, &block);
	} else if (slot->tally == TALLY_SENT && sent) {
		block.stack = sent->stack->raw;
		memcpy(block.comm, sent->comm, sizeof(block.comm));
	} else if (slot->tally == TALLY_DEFERRED) {
		late = deferred_stack(&collector->deferred, slot->tid);
		if (late)
			block.stack = late->raw;
		else
			recorder_add_loss(collector->recorder,
					  "stacks lost: the thread woke as the recording ended", 1);
	}
	recorder_add_block(collector->recorder, &block);
	free(comm);
}

static void report_losses(struct collector *collector)
{
	const struct losses *losses = &collector->program.skeleton->bss->losses;
	const struct {
		const char *what;
		u64 count;
	} lines[] = {
		{ "threads not followed: their map was full; record fewer", losses->threads },
		{ "stacks lost: the ring buffer was full; try --min-time", losses->stacks },
		{ "blocks lost: the ring buffer was full; try --min-time", losses->blocks },
	};
	u64 no_room = tallies_counts(collector->tallies).no_room;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (lines[i].count)
			recorder_add_loss(collector->recorder, lines[i].what, lines[i].count);
	if (losses->blocks)
		pr_warn("the lost blocks came to %s", duration_format(losses->block_ns).text);
	if (no_room)
		pr_warn("%lu blocks were sent one by one, at more cost: the map of sums was full",
			no_room);
}

static int collector_finish(void *state, u64 end_ns)
{
	struct collector *collector = state;
	const struct thread_slot *live = collector->program.skeleton->bss->slots;
	struct thread_slot *blocked = NULL;
	size_t nr_blocked = 0;
	int result;

	program_stop(&collector->program);
	collector->stopped = true;
	/* First, since a thread that exits from here on still gives up its slot. */
	for (size_t i = 0; i < NR_THREADS; i++) {
		struct thread_slot slot = live[i];

		if (slot.since_ns <= SINCE_UNSEEN ||
		    slot.since_ns + collector->min_ns >= (slot.ended_ns ?: end_ns))
			continue;
		blocked = array_grow(blocked, nr_blocked, sizeof(*blocked));
		blocked[nr_blocked++] = slot;
	}
	deferred_take(&collector->deferred, blocked, nr_blocked);
	result = read_events(collector, UINT64_MAX);
	tallies_harvest(collector->tallies);
	for (size_t i = 0; i < nr_blocked; i++)
		add_unfinished(collector, &blocked[i], blocked[i].ended_ns ?: end_ns);
	report_losses(collector);
	free(blocked);
	return result;
}

static void collector_close(void *state)
{
	struct collector *collector = state;

	ring_buffer__free(collector->events);
	tallies_free(collector->tallies);
	deferred_clear(&collector->deferred);
	hashmap_clear(&collector->sent, free_sent);
	program_close(&collector->program);
	free(collector);
}

static char *open_tables(struct collector *collector)
{
	struct blocks_bpf *skeleton = collector->program.skeleton;
	const struct kernel_tables tables = {
		.keys = skeleton->bss->tally_keys,
		.tallies = skeleton->bss->tallies,
		.patterns = skeleton->bss->patterns,
		.slots = skeleton->bss->slots,
	};

	collector->events = ring_buffer__new(bpf_map__fd(skeleton->maps.events), on_event,
					     collector, NULL);
	if (!collector->events)
		return loader_explain("map the BPF program's ring buffer", -errno);
	collector->tallies = tallies_new(collector->recorder, &tables);
	return NULL;
}

static void *collector_open(struct recorder *recorder, const struct collector_options *options,
			    char **why)
{
	struct collector *collector;

	if (options->wakers) {
		*why = xstrdup("it does not record wakers: leave out --wakers");
		return NULL;
	}
	collector = xcalloc(1, sizeof(*collector));
	collector->recorder = recorder;
	collector->min_ns = options->min_ns;
	collector->keep_snapshots = options->stacks == STACKS_LBR;
	*why = program_start(&collector->program, options) ?: open_tables(collector);
	if (*why) {
		collector_close(collector);
		return NULL;
	}
	collector->harvested_ns = monotonic_ns();
	recorder_watch(recorder, bpf_map__fd(collector->program.skeleton->maps.events));
	return collector;
}

const struct collector_ops bpf_collector = {
	.name = "bpf",
	.open = collector_open,
	.drain = collector_drain,
	.finish = collector_finish,
	.close = collector_close,
};
