// SPDX-License-Identifier: GPL-2.0
/* Every block, from the call stacks that the patched kernel puts in sched_switch samples. */
#include "host/features.h"
#include "host/perf_event.h"
#include "perfdata/sched_tracker.h"
#include "source/collect/copies.h"
#include "util/alloc.h"
#include "util/duration.h"

#define RING_PAGES	1024
#define LOSS_TEXT	"records lost: the buffer was full; narrow the target"

struct lbr_state {
	struct recorder *recorder;
	const struct target *target;
	struct rings rings;
	struct sched_tracker tracker;
	struct copies *copies;
	u64 lost;
	u64 last_loss_ns;
	u64 read_ns;		/* when the rings were last read */
	u64 sorted_ns;		/* the time before that: the tracker has had all up to it */
};

static struct perf_event_attr sched_attr(bool with_stack, bool with_switch_ins)
{
	return (struct perf_event_attr){
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_RAW |
			       (with_stack ? PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK : 0),
		.branch_sample_type = with_stack ? BRANCH_USER_CALLS : 0,
		.context_switch = with_switch_ins,
		.task = with_switch_ins,
	};
}

static char *open_tracepoints(struct lbr_state *state, const struct collector_options *options)
{
	static const struct target everything = { .kind = TARGET_ALL };
	/* A blocked thread may be moved out of the cgroup, and its block still has to end. */
	bool may_leave = options->target.kind == TARGET_CGROUP;

	if (feature_lack(FEATURE_KERNEL))
		return xstrdup(feature_lack(FEATURE_KERNEL));
	/* A wake-up fires in the waker, which may be any task. */
	return rings_add_tracepoint(&state->rings, "sched_waking",
				    sched_attr(options->wakers, may_leave), NULL, &everything) ?:
	       rings_add_tracepoint(&state->rings, "sched_switch", sched_attr(true, !may_leave),
				    NULL, &options->target);
}

static void pass_completed(struct lbr_state *state, const struct block *found,
			   struct packed_stack *completed,
			   void (*add)(struct recorder *recorder, const struct block *block))
{
	struct block block = *found;

	block.stack = completed ?: found->stack;
	/* A block without a user frame is a kernel thread's. */
	if (packed_has_user_frames(block.stack))
		add(state->recorder, &block);
	free(completed);
}

static void pass_block(void *context, const struct block *found)
{
	struct lbr_state *state = context;

	pass_completed(state, found, copies_complete(state->copies, found, state->last_loss_ns),
		       recorder_add_block);
}

static void pass_open_block(void *context, const struct block *found)
{
	struct lbr_state *state = context;

	pass_completed(state, found, copies_peek(state->copies, found, state->last_loss_ns),
		       recorder_add_open_block);
}

static void pass_first_run(void *context, pid_t tid, u64 time_ns)
{
	const struct lbr_state *state = context;

	recorder_first_run(state->recorder, tid, time_ns);
}

static int take_sample(void *context, const struct perfdata_sample *sample)
{
	struct lbr_state *state = context;

	return sched_tracker_sample(&state->tracker, sample);
}

static int take_record(void *context, const struct perf_event_header *record,
		       const struct perfdata_sample *id)
{
	struct lbr_state *state = context;

	if (record->type == PERF_RECORD_LOST) {
		state->last_loss_ns = id->time;
		recorder_missed_switches(state->recorder);
	}
	return sched_tracker_record(&state->tracker, record, id);
}

static void lbr_close(void *collector)
{
	struct lbr_state *state = collector;

	copies_close(state->copies);
	sched_tracker_free(&state->tracker);
	rings_close(&state->rings);
	free(state);
}

static void *lbr_open(struct recorder *recorder, const struct collector_options *options,
		      char **why)
{
	static const struct perfdata_handlers handlers = {
		.sample = take_sample, .kernel_record = take_record,
	};
	struct lbr_state *state = xcalloc(1, sizeof(*state));

	state->recorder = recorder;
	state->target = &options->target;
	state->rings.decoder = perfdata_open_live(&handlers, state);
	state->rings.pages = RING_PAGES;
	state->tracker = (struct sched_tracker){
		.perf = state->rings.decoder, .emit = pass_block, .first_run = pass_first_run,
		.context = state, .may_repeat = true,
	};
	*why = open_tracepoints(state, options);
	if (*why) {
		lbr_close(state);
		return NULL;
	}
	rings_watch(&state->rings, recorder);
	state->copies = copies_open(recorder, &options->target);
	return state;
}

static int lbr_follow(void *collector, const struct change *change)
{
	struct lbr_state *state = collector;
	int error = rings_follow(&state->rings, change);

	copies_follow(state->copies, change);
	/* A task's own events outlast its CPU. */
	if (change->kind == CHANGE_CPU && !target_is_family(state->target)) {
		state->tracker.gap_end_ns = monotonic_ns();
		recorder_missed_switches(state->recorder);
	}
	return error;
}

static void report_losses(struct lbr_state *state, u64 total)
{
	if (total > state->lost)
		recorder_add_loss(state->recorder, LOSS_TEXT, total - state->lost);
	state->lost = max_u64(state->lost, total);
}

static int lbr_drain(void *collector)
{
	struct lbr_state *state = collector;

	state->sorted_ns = state->read_ns;
	state->read_ns = monotonic_ns();
	/* A block ends after its copy is made, so reading in this order finds each copy. */
	if (rings_read(&state->rings) || copies_drain(state->copies) ||
	    perfdata_end_round(state->rings.decoder))
		return -1;
	report_losses(state, perfdata_summary(state->rings.decoder)->lost);
	return 0;
}

static u64 lbr_peek(void *collector)
{
	struct lbr_state *state = collector;
	u64 now_ns = max_u64(state->sorted_ns, perfdata_summary(state->rings.decoder)->last_time);

	sched_tracker_peek(&state->tracker, now_ns, pass_open_block);
	return now_ns;
}

static int lbr_finish(void *collector, u64 end_ns)
{
	struct lbr_state *state = collector;
	u64 lost;

	rings_stop(&state->rings);
	if (copies_finish(state->copies) || rings_read(&state->rings) ||
	    perfdata_flush(state->rings.decoder, UINT64_MAX))
		return -1;
	/* A ring reports a loss with its next record. None will come now, so ask the events. */
	lost = rings_lost(&state->rings);
	if (lost > perfdata_summary(state->rings.decoder)->lost)
		state->tracker.nr_losses++;
	report_losses(state, lost);
	sched_tracker_finish(&state->tracker, end_ns);
	return 0;
}

const struct collector_ops lbr_collector = {
	.name = "lbr",
	.open = lbr_open,
	.loses_setuid = true,
	.follow = lbr_follow,
	.drain = lbr_drain,
	.peek = lbr_peek,
	.finish = lbr_finish,
	.close = lbr_close,
};
