// SPDX-License-Identifier: GPL-2.0
/* Turns what the recorder finds into one activity for each interval. */
#include "cmd/commands.h"
#include "cmd/top.h"
#include "host/proc.h"
#include "source/live/live.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/file.h"
#include "view/parts.h"

/* A thread is idle in the shallowest of its waits in this time. */
#define IDLE_HISTORY_NS		(10 * NSEC_PER_SEC)
/* Reading waits takes the time in which the buffers fill. */
#define MAX_OBJECTS_READ	512

int top_start(struct top *top)
{
	top->window = window_new(IDLE_HISTORY_NS + top->interval_ns);
	top->follow.collect.will_peek = true;
	top->recorder = recorder_open(&top->follow.collect, top->follow.source, &top->window->sink);
	if (!top->recorder || child_release(&top->child) ||
	    recorder_find_sleepers(top->recorder, &follow_must_stop))
		return -1;
	top->view.source = recorder_totals(top->recorder)->source;
	top->round_start_ns = recorder_totals(top->recorder)->start_ns;
	top->round_due_ns = monotonic_ns() + top->interval_ns;
	return 0;
}

int top_collect(struct top *top)
{
	if (recorder_poll(top->recorder,
			  min_u64(monotonic_ns() + FOLLOW_TICK_NS, top->round_due_ns)))
		return -1;
	top->target_is_gone = child_has_ended(&top->child) ||
			      !target_is_alive(&top->follow.collect.target);
	/* Sorting holds the latest records back until the next drain. */
	if (top->target_is_gone || monotonic_ns() >= top->round_due_ns)
		return recorder_poll(top->recorder, 0) ?: 1;
	return 0;
}

static char *process_label(pid_t pid)
{
	char *comm = file_read_line("/proc/%d/comm", pid);
	char *label = xasprintf("%d (%s)", pid, comm ?: "ended");

	free(comm);
	return label;
}

/* A file or a pipe is the same for all who wait on it. An address or a socket is one process's. */
static char *name_object(const struct wait *wait, pid_t pid)
{
	const struct descriptor_set *set = &wait->resource.descriptors;
	bool is_lock = wait->resource.kind == RESOURCE_FILE_LOCK;
	char *object, *label;

	if (set->count == 1 && set->all->descriptor->kind == DESCRIPTOR_FILE &&
	    wait->resource.kind != RESOURCE_PATH)
		return xasprintf("%s%s", is_lock ? "a lock on " : "", set->all->descriptor->target);
	object = wait_resource_in_words(wait);
	label = object ? xasprintf("%s, in process %d", object, pid) : NULL;
	free(object);
	return label;
}

static char *object_label(const struct stay *stay)
{
	struct pid_list tids = { (pid_t[]){ stay->tid }, 1 };
	struct snapshot snapshot = { };
	char *label;

	live_read_threads(&(struct live_options){ .native_only = true }, stay->pid, &tids,
			  &snapshot);
	label = snapshot.nr_threads ? name_object(wait_of(snapshot.threads), stay->pid) : NULL;
	snapshot_clear(&snapshot);
	return label;
}

/* Only a wait that is going on has an object. */
static bool is_worth_reading(const struct top *top, const struct stay *stay)
{
	return stay->figures.nr_waiting && stay->path->kind != WAIT_RUNQUEUE &&
	       (top->view.choice.with_idle || !stay->path->idle);
}

static void label_stays(struct top *top, enum grouping grouping)
{
	struct hashmap_entry *entry;
	size_t nr_read = 0;

	for (size_t at = 0; (entry = hashmap_next(&top->activity->stays, &at));) {
		struct stay *stay = entry->value;

		if (stay->labels[grouping])
			continue;
		if (grouping == BY_PROCESS)
			stay->labels[grouping] = process_label(stay->pid);
		else if (grouping == BY_CGROUP)
			stay->labels[grouping] = proc_cgroup(stay->tid, "");
		else if (grouping == BY_OBJECT && is_worth_reading(top, stay) &&
			 nr_read++ < MAX_OBJECTS_READ)
			stay->labels[grouping] = object_label(stay);
	}
}

void top_regroup(struct top *top)
{
	rows_free(&top->view.rows);
	if (!top->activity)
		return;
	label_stays(top, top->view.choice.grouping);
	top->view.rows = activity_rows(top->activity, &top->view.choice);
}

void top_end_round(struct top *top, bool show)
{
	struct window *open_blocks = window_new(0);
	u64 end_ns = recorder_peek(top->recorder, &open_blocks->sink);

	if (show) {
		rows_free(&top->view.rows);
		activity_free(top->activity);
		top->activity = activity_new(top->round_start_ns, end_ns);
		window_replay(top->window, 0, &top->activity->profile->sink);
		window_replay(open_blocks, 0, &top->activity->profile->sink);
		profile_rank(top->activity->profile);
		top->view.activity = top->activity;
		top_regroup(top);
		top->rounds_done++;
	}
	window_free(open_blocks);
	top->round_start_ns = end_ns;
	/* If a round took longer to show than to collect, the next one still gets its time. */
	top->round_due_ns = max_u64(top->round_due_ns + top->interval_ns,
				    monotonic_ns() + top->interval_ns / 2);
}

bool top_is_over(const struct top *top)
{
	return follow_must_stop || top->target_is_gone ||
	       (top->nr_rounds && top->rounds_done >= top->nr_rounds);
}

void top_stop(struct top *top)
{
	if (top->recorder)
		record_print_losses(top->recorder);
	child_dismiss(&top->child);
	rows_free(&top->view.rows);
	activity_free(top->activity);
	recorder_close(top->recorder);
	window_free(top->window);
}
