// SPDX-License-Identifier: GPL-2.0
/* Every block, from the call stacks that the patched kernel puts in sched_switch samples. */
#include <errno.h>
#include <string.h>

#include "host/features.h"
#include "perfdata/sched_tracker.h"
#include "source/collect/rings.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/file.h"

#define RING_PAGES	1024
#define LOSS_TEXT	"records lost: the buffer was full; narrow the target"

struct lbr_state {
	struct recorder *recorder;
	struct rings rings;
	struct sched_tracker tracker;
	u64 lost;
};

struct tracepoint {
	const char *name;
	const char *filter;
	bool with_stack;
	bool with_switch_ins;
};

/* The filter drops this event for whole stacks, which most are. */
static const struct tracepoint stack_flags = { "sched_switch_lbr",
					       .filter = "flags != 0 || status != 0" };
static const struct tracepoint switches = { "sched_switch", .with_stack = true,
					    .with_switch_ins = true };

static char *read_format(const char *name)
{
	char *text = file_read(NULL, "/sys/kernel/tracing/events/sched/%s/format", name);

	if (text || errno != ENOENT)
		return text;
	return file_read(NULL, "/sys/kernel/debug/tracing/events/sched/%s/format", name);
}

static char *explain_format_error(int error)
{
	if (error == EACCES)
		return xstrdup("/sys/kernel/tracing cannot be read; run as root");
	return xstrdup("no tracepoints were found; run: mount -t tracefs none /sys/kernel/tracing");
}

/* Returns NULL, or why it failed. */
static char *open_tracepoint(struct lbr_state *state, const struct tracepoint *tracepoint,
			     const struct target *target)
{
	char *format = read_format(tracepoint->name);
	const char *id = format ? strstr(format, "\nID: ") : NULL;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_RAW,
		.read_format = PERF_FORMAT_LOST,
		.context_switch = tracepoint->with_switch_ins,
		.task = tracepoint->with_switch_ins,
	};
	int error = errno;

	if (!id) {
		free(format);
		return explain_format_error(error);
	}
	attr.config = strtoull(id + strlen("\nID: "), NULL, 10);
	if (tracepoint->with_stack) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					  PERF_SAMPLE_BRANCH_NO_FLAGS |
					  PERF_SAMPLE_BRANCH_NO_CYCLES;
	}
	error = rings_add_event(&state->rings, attr, tracepoint->filter, target);
	perfdata_add_format(state->rings.decoder, "sched", format, strlen(format));
	free(format);
	if (error == -EOPNOTSUPP)
		return xstrdup(feature_lack(FEATURE_CALL_STACKS) ?:
			       "this CPU does not record call stacks");
	if (error == -ENOENT && target->kind == TARGET_CGROUP)
		return xstrdup("the cgroup has no perf_event controller; unmount that from v1");
	return error ? rings_explain(error) : NULL;
}

static char *open_tracepoints(struct lbr_state *state, const struct collector_options *options)
{
	static const struct target everything = { .kind = TARGET_ALL };
	const struct tracepoint wakings = { "sched_waking", .with_stack = options->wakers };

	if (feature_lack(FEATURE_KERNEL))
		return xstrdup(feature_lack(FEATURE_KERNEL));
	/* A wake-up fires in the waker, which may be any task. */
	return open_tracepoint(state, &stack_flags, &options->target) ?:
	       open_tracepoint(state, &wakings, &everything) ?:
	       open_tracepoint(state, &switches, &options->target);
}

static void pass_block(void *context, const struct block *block)
{
	/* A block without a user frame is a kernel thread's. */
	if (packed_has_user_frames(block->stack))
		recorder_add_block(context, block);
}

static void pass_first_run(void *context, pid_t tid, u64 time_ns)
{
	recorder_first_run(context, tid, time_ns);
}

static void lbr_close(void *collector)
{
	struct lbr_state *state = collector;

	sched_tracker_free(&state->tracker);
	rings_close(&state->rings);
	free(state);
}

static void *lbr_open(struct recorder *recorder, const struct collector_options *options,
		      char **why)
{
	static const struct perfdata_handlers handlers = {
		.sample = sched_tracker_sample, .kernel_record = sched_tracker_record,
	};
	struct lbr_state *state = xcalloc(1, sizeof(*state));

	state->recorder = recorder;
	state->rings.decoder = perfdata_open_live(&handlers, &state->tracker);
	state->rings.pages = RING_PAGES;
	state->tracker = (struct sched_tracker){
		.perf = state->rings.decoder, .emit = pass_block, .first_run = pass_first_run,
		.context = recorder,
	};
	*why = open_tracepoints(state, options);
	if (*why) {
		lbr_close(state);
		return NULL;
	}
	rings_watch(&state->rings, recorder);
	return state;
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

	if (rings_read(&state->rings) || perfdata_end_round(state->rings.decoder))
		return -1;
	report_losses(state, perfdata_summary(state->rings.decoder)->lost);
	return 0;
}

static int lbr_finish(void *collector, u64 end_ns)
{
	struct lbr_state *state = collector;
	u64 lost;

	rings_stop(&state->rings);
	if (rings_read(&state->rings) || perfdata_flush(state->rings.decoder, UINT64_MAX))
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
	.abilities = COLLECT_WAKERS,
	.open = lbr_open,
	.drain = lbr_drain,
	.finish = lbr_finish,
	.close = lbr_close,
};
