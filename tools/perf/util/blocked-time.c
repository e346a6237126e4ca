// SPDX-License-Identifier: GPL-2.0
/*
 * perf inject --sched-stat: weigh each sched_switch sample by the time that its
 * task then stayed off the CPU.
 *
 * The sample is held back until something says how long that was, and goes out
 * with that length as its period and the present as its time, which keeps the
 * output in order.
 */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "blocked-time.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "recording-clock.h"
#include "sample.h"
#include "sample-weigher.h"
#include "sched-events.h"
#include "session.h"
#include "switch-outs.h"

/* How the end of a block is known. */
enum block_end {
	END_SEEN,	/* a wake-up, a switch-in or a sched_stat sample */
	END_BOUNDED,	/* the task must have run by now */
	END_LOST,	/* records are missing from here on */
	END_NEVER,	/* the recording is over */
	NR_ENDS,
};

/*
 * Some tasks, such as the stopper threads, get no sched_stat samples. A block of
 * theirs may end before the first such sample has shown that schedstats are on.
 */
#define MAX_UNDECIDED 16

struct undecided_block {
	struct switch_out *out;		/* a copy */
	u64 length;
};

struct blocked_time {
	struct perf_session *session;
	event_sample deliver;
	unsigned int chosen_states;	/* 0 without --sched-states */
	bool attrs_written;

	struct sched_events events;
	struct switch_outs outs;
	struct sample_weigher *weigher;

	struct recording_clock clock;
	/* The kind of input that always worked: add nothing to what sched_stat says. */
	bool stats_only;
	/* Enough has gone by without a sched_stat sample to stop waiting for one. */
	bool stats_absent;
	struct undecided_block undecided[MAX_UNDECIDED];
	size_t nr_undecided;
	size_t nr_blocks[NR_ENDS], nr_left_out;
};

struct blocked_time *blocked_time__new(struct perf_session *session, event_sample deliver,
				       const char *states, bool attrs_written)
{
	struct blocked_time *bt = zalloc(sizeof(*bt));
	int err = -ENOMEM;

	if (!bt)
		return ERR_PTR(err);

	bt->session = session;
	bt->deliver = deliver;
	bt->attrs_written = attrs_written;
	switch_outs__init(&bt->outs);
	bt->weigher = sample_weigher__new();
	if (bt->weigher)
		err = states ? sched_states__parse(states, &bt->chosen_states) : 0;
	if (!err)
		return bt;

	blocked_time__delete(bt);
	return ERR_PTR(err);
}

void blocked_time__delete(struct blocked_time *bt)
{
	if (IS_ERR_OR_NULL(bt))
		return;
	while (bt->nr_undecided)
		free(bt->undecided[--bt->nr_undecided].out);
	sample_weigher__delete(bt->weigher);
	switch_outs__exit(&bt->outs);
	sched_events__exit(&bt->events);
	recording_clock__exit(&bt->clock);
	free(bt);
}

static int emit(struct blocked_time *bt, struct switch_out *out, u64 time, u64 period)
{
	struct perf_sample sample;
	union perf_event *event;
	int err;

	event = sample_weigher__weigh(bt->weigher, out->evsel, (union perf_event *)out->event,
				      time, period);
	if (IS_ERR(event))
		return PTR_ERR(event);

	perf_sample__init(&sample, /*all=*/false);
	err = sample_weigher__parse(out->evsel, event, &sample);
	if (!err)
		err = bt->deliver(bt->session->tool, event, &sample, out->machine);
	perf_sample__exit(&sample);
	return err;
}

static bool could_be_stats_only(const struct blocked_time *bt, const struct switch_out *out)
{
	return bt->events.has_stat && !bt->chosen_states && !evsel__has_br_stack(out->evsel);
}

/* Leaves the undecided blocks out if @stats_work, and sends them on if not. */
static int decide(struct blocked_time *bt, bool stats_work)
{
	int err = 0;

	bt->stats_only = stats_work;
	bt->stats_absent = !stats_work;

	for (size_t i = 0; i < bt->nr_undecided; i++) {
		struct undecided_block *block = &bt->undecided[i];

		if (stats_work)
			bt->nr_left_out++;
		else
			err = err ?: emit(bt, block->out, bt->clock.now, block->length);
		free(block->out);
	}
	bt->nr_undecided = 0;
	return err;
}

/* After an exit or an exec, a held sample's addresses would mean nothing. */
static int decide_before_unmap(struct blocked_time *bt, u32 tgid)
{
	for (size_t i = 0; i < bt->nr_undecided; i++) {
		if (bt->undecided[i].out->tgid == tgid)
			return decide(bt, false);
	}
	return 0;
}

static int emit_or_hold(struct blocked_time *bt, struct switch_out *out, u64 length)
{
	size_t size = sizeof(*out) + ((union perf_event *)out->event)->header.size;
	struct switch_out *copy;

	if (bt->stats_absent || !could_be_stats_only(bt, out))
		return emit(bt, out, bt->clock.now, length);

	copy = memdup(out, size);
	if (!copy)
		return -ENOMEM;
	bt->undecided[bt->nr_undecided++] = (struct undecided_block){ copy, length };
	return bt->nr_undecided == MAX_UNDECIDED ? decide(bt, false) : 0;
}

/* Recording sched_stat events is itself a choice of states. */
static unsigned int wanted_states(const struct blocked_time *bt)
{
	if (bt->chosen_states)
		return bt->chosen_states;
	return bt->events.has_stat ? bt->events.stat_states : SCHED_STATES_BLOCKED;
}

/* @out may be NULL, and is not to be used afterwards. */
static int end_block(struct blocked_time *bt, struct switch_out *out, u64 end, enum block_end how)
{
	int err = 0;

	if (!out || !out->open)
		return 0;
	out->open = false;

	if ((out->state & wanted_states(bt)) && bt->stats_only) {
		bt->nr_left_out++;
	} else if (out->state & wanted_states(bt)) {
		bt->nr_blocks[how]++;
		if (end > out->time)
			err = emit_or_hold(bt, out, end - out->time);
	}

	/* A sched_stat sample can still come for it, such as for the wait to run. */
	if (!bt->events.has_stat)
		switch_outs__remove(&bt->outs, out);
	return err;
}

/* For when no sample held so far can be trusted to be its task's last. */
static int end_all_blocks(struct blocked_time *bt, u64 end, enum block_end how)
{
	struct switch_out *out, *next;
	int err;

	list_for_each_entry_safe(out, next, &bt->outs.oldest_first, node) {
		err = end_block(bt, out, end, how);
		if (err)
			return err;
	}
	switch_outs__exit(&bt->outs);
	switch_outs__init(&bt->outs);
	return 0;
}

static void forget(struct blocked_time *bt, struct switch_out *out)
{
	if (out)
		switch_outs__remove(&bt->outs, out);
}

/* With :S the period is the growth of a counter, which counts lost samples too. */
static bool is_one_switch(const struct blocked_time *bt, const struct evsel *evsel,
			  const struct perf_sample *sample)
{
	return sample->period == 1 ||
	       (bt->clock.lost_announced && (evsel->core.attr.sample_type & PERF_SAMPLE_READ));
}

static int check_switch(struct blocked_time *bt, struct evsel *evsel, struct perf_sample *sample)
{
	if (bt->attrs_written && !(evsel->core.attr.sample_type & PERF_SAMPLE_PERIOD)) {
		pr_err("The samples of %s have no period to hold the blocked time.\n"
		       "Write to a file instead of a pipe, or record with -P.\n",
		       evsel__name(evsel));
		return -EINVAL;
	}
	if (bt->events.has_stat)
		return 0;

	if (!sample_has_time(sample)) {
		pr_err("The samples of %s have no time. Record with -T.\n", evsel__name(evsel));
		return -EINVAL;
	}
	if (!is_one_switch(bt, evsel, sample)) {
		pr_err("A sample of %s has a period other than 1, so it is not one switch.\n"
		       "Record without -c and -F, and do not run --sched-stat twice.\n",
		       evsel__name(evsel));
		return -EINVAL;
	}
	return 0;
}

static int process_switch(struct blocked_time *bt, union perf_event *event,
			  struct perf_sample *sample, struct evsel *evsel,
			  struct machine *machine, const struct sched_fields *fields)
{
	struct switch_out *out;
	int err;

	err = check_switch(bt, evsel, sample);
	if (err)
		return err;

	out = switch_outs__find_global(&bt->outs, fields->next_pid);
	err = end_block(bt, out, sample->time, END_SEEN);
	if (err || !fields->pid)
		return err;

	/* In another process, the ID is that of a new task: the old one's end is unknown. */
	out = switch_outs__find_global(&bt->outs, fields->pid);
	if (out && (out->tgid == sample->pid || sample->pid == (u32)-1))
		err = end_block(bt, out, sample->time, END_BOUNDED);
	if (err)
		return err;

	if (fields->state == SCHED_STATE_DEAD) {
		forget(bt, switch_outs__find_global(&bt->outs, fields->pid));
		return 0;
	}

	out = switch_outs__add(&bt->outs, fields->pid, event, sample);
	if (!out)
		return -ENOMEM;
	out->evsel = evsel;
	out->machine = machine;
	out->state = fields->state;
	out->open = sample_has_time(sample) && is_one_switch(bt, evsel, sample);
	return 0;
}

static int process_stat(struct blocked_time *bt, struct perf_sample *sample, struct evsel *evsel,
			const struct sched_event *stat, const struct sched_fields *fields)
{
	struct switch_out *out = switch_outs__find_global(&bt->outs, fields->pid);

	if (!out)
		return 0;
	/* sched_stat_runtime, which has no delay, fires with schedstats off too. */
	if (stat->delay && could_be_stats_only(bt, out))
		decide(bt, true);

	/* If the waker is recorded as well as the task, each gets the sample. */
	if (stat->delay && out->stat_evsel == evsel && out->stat_delay == fields->delay)
		return 0;
	out->stat_evsel = evsel;
	out->stat_delay = fields->delay;

	if (out->state & stat->states)
		out->open = false;
	if (bt->chosen_states && !(bt->chosen_states & out->state & stat->states))
		return 0;

	bt->nr_blocks[END_SEEN]++;
	return emit(bt, out, sample->time, fields->delay);
}

static int process_wakeup(struct blocked_time *bt, struct perf_sample *sample,
			  enum sched_role role, const struct sched_fields *fields)
{
	struct switch_out *out = switch_outs__find_global(&bt->outs, fields->pid);

	/* A task can be preempted on its way to sleep, and be woken all the same. */
	if (!out || out->state == SCHED_STATE_PREEMPTED || !sample_has_time(sample))
		return 0;
	/* The sched_stat sample, if there is to be one, comes after sched_waking. */
	if (role == SCHED_ROLE_WAKING && (out->state & bt->events.stat_states))
		return 0;
	return end_block(bt, out, sample->time, END_SEEN);
}

static int process_exit(struct blocked_time *bt, const struct sched_fields *fields)
{
	int err = end_block(bt, switch_outs__find_global(&bt->outs, fields->pid), bt->clock.now,
			    END_BOUNDED);

	forget(bt, switch_outs__find_global(&bt->outs, fields->pid));
	return err;
}

int blocked_time__sample(struct blocked_time *bt, union perf_event *event,
			 struct perf_sample *sample, struct evsel *evsel,
			 struct machine *machine)
{
	const struct sched_event *sched;
	struct sched_fields fields;
	int err;

	err = sched_events__update(&bt->events, bt->session->evlist) ?:
	      recording_clock__advance(&bt->clock, event, sample);
	if (err)
		return err;

	sched = &bt->events.by_idx[evsel->core.idx];
	if (sched->role != SCHED_ROLE_NONE) {
		err = sched_event__read(sched, evsel, sample, &fields);
		if (err)
			return err;
	}

	switch (sched->role) {
	case SCHED_ROLE_SWITCH:
		return process_switch(bt, event, sample, evsel, machine, &fields);
	case SCHED_ROLE_STAT:
		return process_stat(bt, sample, evsel, sched, &fields);
	case SCHED_ROLE_EXIT:
		return process_exit(bt, &fields);
	case SCHED_ROLE_WAKING:
	case SCHED_ROLE_WAKEUP:
		err = process_wakeup(bt, sample, sched->role, &fields);
		break;
	case SCHED_ROLE_NONE:
	default:
		/* No sign of life: a task is sampled for a moment after its sched_switch. */
		break;
	}
	return err ?: bt->deliver(bt->session->tool, event, sample, machine);
}

/* An exec ends all other threads, and may hand the caller the leader's ID. */
static int process_exec(struct blocked_time *bt, u32 tgid)
{
	struct switch_out *out, *next;
	int err;

	list_for_each_entry_safe(out, next, &bt->outs.oldest_first, node) {
		err = out->tgid == tgid ? end_block(bt, out, bt->clock.now, END_BOUNDED) : 0;
		if (err)
			return err;
	}
	return decide_before_unmap(bt, tgid);
}

int blocked_time__side_band(struct blocked_time *bt, union perf_event *event,
			    struct perf_sample *sample)
{
	u16 misc = event->header.misc;
	int err;

	err = recording_clock__advance(&bt->clock, event, sample);
	if (err)
		return err;

	/* Any task may have run on that CPU meanwhile, and blocked elsewhere. */
	if (event->header.type == PERF_RECORD_LOST)
		return end_all_blocks(bt, bt->clock.loss_began, END_LOST);

	/* Synthesized records have no time, and describe the past. */
	if (!sample_has_time(sample))
		return 0;

	switch (event->header.type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (misc & PERF_RECORD_MISC_SWITCH_OUT)
			return 0;
		return end_block(bt, switch_outs__find(&bt->outs, sample->tid), sample->time,
				 END_SEEN);
	case PERF_RECORD_EXIT:
		return end_block(bt, switch_outs__find(&bt->outs, event->fork.tid), sample->time,
				 END_BOUNDED) ?: decide_before_unmap(bt, event->fork.pid);
	case PERF_RECORD_FORK:
		forget(bt, switch_outs__find(&bt->outs, event->fork.tid));
		return 0;
	case PERF_RECORD_COMM:
		if (!(misc & PERF_RECORD_MISC_COMM_EXEC) || !event->comm.pid)
			return 0;
		return process_exec(bt, event->comm.pid);
	default:
		return 0;
	}
}

static void warn_of_doubts(const struct blocked_time *bt)
{
	size_t lost = max(bt->clock.lost_announced, bt->clock.lost_counted);
	size_t bounded = bt->nr_blocks[END_BOUNDED];

	/* Where no end can be seen, a task that looks blocked may be running. */
	if (!bt->events.has_switch_ins && !bt->nr_blocks[END_SEEN])
		bounded += bt->nr_blocks[END_NEVER];

	if (!bt->events.has_switch)
		pr_warning("The input has no sched:sched_switch event, and so no blocked time.\n");
	if (bounded)
		pr_warning("The input does not say when %zu blocks ended. Each is an upper bound:\n"
			   "it includes the time that the task ran next.\n"
			   "For exact times, record with --switch-events or -a.\n", bounded);
	if (bt->nr_left_out)
		pr_warning("%zu blocks have no sched_stat sample, as when a task never woke.\n"
			   "To count them too, name their states with --sched-states.\n",
			   bt->nr_left_out);
	if (lost)
		pr_warning("%zu records were lost. %zu blocks count only up to the loss.\n"
			   "Record with a larger buffer (-m).\n", lost, bt->nr_blocks[END_LOST]);
}

/* Call after the last record, and before the attributes are written to a file. */
int blocked_time__finish(struct blocked_time *bt)
{
	struct evsel *evsel;
	int err;

	err = sched_events__update(&bt->events, bt->session->evlist);
	if (err)
		return err;

	if (recording_clock__ends_in_loss(&bt->clock))
		err = end_all_blocks(bt, bt->clock.loss_began, END_LOST);
	else
		err = end_all_blocks(bt, bt->clock.now, END_NEVER);
	if (!err)
		err = decide(bt, bt->stats_only);
	if (err)
		return err;

	evlist__for_each_entry(bt->session->evlist, evsel) {
		if (bt->events.by_idx[evsel->core.idx].role == SCHED_ROLE_SWITCH)
			evsel__set_sample_bit(evsel, PERIOD);
	}
	warn_of_doubts(bt);
	return 0;
}
