/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_BLOCKED_TIME_H
#define __PERF_BLOCKED_TIME_H

#include <errno.h>
#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/err.h>

#include "debug.h"
#include "tool.h"

struct blocked_time;
struct evsel;

#ifdef HAVE_LIBTRACEEVENT

/*
 * @deliver gets the weighed samples, and those of the events that are not used
 * up. @states is the argument of --sched-states, or NULL. @attrs_written says
 * that it is too late to change an event's attributes. Returns an ERR_PTR() on
 * failure.
 */
struct blocked_time *blocked_time__new(struct perf_session *session, event_sample deliver,
				       const char *states, bool attrs_written);
void blocked_time__delete(struct blocked_time *bt);

/* Feed these in time order. Call the second before passing the record on. */
int blocked_time__sample(struct blocked_time *bt, union perf_event *event,
			 struct perf_sample *sample, struct evsel *evsel,
			 struct machine *machine);
int blocked_time__side_band(struct blocked_time *bt, union perf_event *event,
			    struct perf_sample *sample);
int blocked_time__finish(struct blocked_time *bt);

#else

static inline struct blocked_time *
blocked_time__new(struct perf_session *session __maybe_unused, event_sample deliver __maybe_unused,
		  const char *states __maybe_unused, bool attrs_written __maybe_unused)
{
	pr_err("--sched-stat needs a perf that was built with libtraceevent.\n");
	return ERR_PTR(-EOPNOTSUPP);
}

static inline void blocked_time__delete(struct blocked_time *bt __maybe_unused)
{
}

static inline int
blocked_time__sample(struct blocked_time *bt __maybe_unused, union perf_event *event __maybe_unused,
		     struct perf_sample *sample __maybe_unused, struct evsel *evsel __maybe_unused,
		     struct machine *machine __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline int blocked_time__side_band(struct blocked_time *bt __maybe_unused,
					  union perf_event *event __maybe_unused,
					  struct perf_sample *sample __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline int blocked_time__finish(struct blocked_time *bt __maybe_unused)
{
	return -EOPNOTSUPP;
}

#endif /* HAVE_LIBTRACEEVENT */
#endif /* __PERF_BLOCKED_TIME_H */
