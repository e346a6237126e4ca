// SPDX-License-Identifier: GPL-2.0
/* Recognize the scheduler's tracepoints in a recording, and read their fields. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <event-parse.h>

#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "sample.h"
#include "sched-events.h"

static const struct {
	const char *name;
	enum sched_role role;
	unsigned int states;
} known_events[] = {
	{ "sched_switch",	SCHED_ROLE_SWITCH,	0 },
	{ "sched_waking",	SCHED_ROLE_WAKING,	0 },
	{ "sched_wakeup",	SCHED_ROLE_WAKEUP,	0 },
	{ "sched_process_exit",	SCHED_ROLE_EXIT,	0 },
	{ "sched_stat_sleep",	SCHED_ROLE_STAT,	SCHED_STATE_SLEEPING },
	{ "sched_stat_blocked",	SCHED_ROLE_STAT,
	  SCHED_STATE_UNINTERRUPTIBLE | SCHED_STATE_IDLE },
	{ "sched_stat_wait",	SCHED_ROLE_STAT,	SCHED_STATE_PREEMPTED },
	{ "sched_stat_iowait",	SCHED_ROLE_STAT,	0 },
	{ "sched_stat_runtime",	SCHED_ROLE_STAT,	0 },
};

static struct tep_format_field *use_field(struct sched_event *event, struct evsel *evsel,
					  const char *name)
{
	struct tep_format_field *field = evsel__field(evsel, name);

	if (!field || field->offset < 0 || field->size < 0)
		return NULL;
	event->raw_size = max(event->raw_size, (u32)field->offset + (u32)field->size);
	return field;
}

static int sched_event__find_fields(struct sched_event *event, struct evsel *evsel)
{
	u64 needed = PERF_SAMPLE_RAW;
	bool found;

	if (event->role == SCHED_ROLE_SWITCH) {
		needed |= PERF_SAMPLE_TID;
		event->pid = use_field(event, evsel, "prev_pid");
		event->next_pid = use_field(event, evsel, "next_pid");
		found = event->pid && event->next_pid && use_field(event, evsel, "prev_state");
	} else {
		event->pid = use_field(event, evsel, "pid");
		event->delay = use_field(event, evsel, "delay");
		found = event->pid;
	}

	if (found && (evsel->core.attr.sample_type & needed) == needed)
		return 0;

	pr_err("The samples of %s do not say which task they are about.\n"
	       "Record them with the TID and the raw tracepoint data (perf record -R).\n",
	       evsel__name(evsel));
	return -EINVAL;
}

/* Go by the format, since the name= term can give an event any name. */
static int sched_event__init(struct sched_event *event, struct evsel *evsel)
{
	const struct tep_event *format = evsel__tp_format(evsel);

	if (!format || strcmp(format->system, "sched"))
		return 0;

	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		if (strcmp(format->name, known_events[i].name))
			continue;
		event->role = known_events[i].role;
		event->states = known_events[i].states;
		return sched_event__find_fields(event, evsel);
	}
	return 0;
}

/* A pipe brings its events as it goes, so call this before each sample. */
int sched_events__update(struct sched_events *events, struct evlist *evlist)
{
	int nr = evlist__nr_entries(evlist);
	struct evsel *evsel;

	if (events->nr == nr)
		return 0;

	sched_events__exit(events);
	events->by_idx = calloc(nr, sizeof(*events->by_idx));
	if (!events->by_idx)
		return -ENOMEM;
	events->nr = nr;

	evlist__for_each_entry(evlist, evsel) {
		struct sched_event *event = &events->by_idx[evsel->core.idx];
		int err = sched_event__init(event, evsel);

		if (err)
			return err;
		events->has_switch |= event->role == SCHED_ROLE_SWITCH;
		events->has_stat |= event->role == SCHED_ROLE_STAT;
		events->has_switch_ins |= evsel->core.attr.context_switch;
		events->stat_states |= event->states;
	}
	return 0;
}

void sched_events__exit(struct sched_events *events)
{
	free(events->by_idx);
	memset(events, 0, sizeof(*events));
}

static enum sched_state state_of_letter(char letter)
{
	switch (letter) {
	case 'R':
		return SCHED_STATE_PREEMPTED;
	case 'S':
		return SCHED_STATE_SLEEPING;
	case 'D':
		return SCHED_STATE_UNINTERRUPTIBLE;
	case 'I':
		return SCHED_STATE_IDLE;
	case 'X':
	case 'Z':
	case 'x':
		return SCHED_STATE_DEAD;
	default:
		return SCHED_STATE_STOPPED;
	}
}

int sched_event__read(const struct sched_event *event, struct evsel *evsel,
		      struct perf_sample *sample, struct sched_fields *fields)
{
	bool swap = evsel->needs_swap;

	if (sample->raw_size < event->raw_size) {
		pr_err("A sample of %s is shorter than its format: the input is damaged.\n",
		       evsel__name(evsel));
		return -EINVAL;
	}

	fields->pid = format_field__intval(event->pid, sample, swap);
	fields->delay = event->delay ? format_field__intval(event->delay, sample, swap) :
				       sample->period;
	if (event->role == SCHED_ROLE_SWITCH) {
		fields->next_pid = format_field__intval(event->next_pid, sample, swap);
		fields->state = state_of_letter(perf_sample__taskstate(sample, "prev_state"));
	}
	return 0;
}

static unsigned int states_of_word(const char *word, size_t len)
{
	static const struct {
		const char *name;
		unsigned int states;
	} words[] = {
		{ "sleeping",		SCHED_STATES_ASLEEP },
		{ "uninterruptible",	SCHED_STATE_UNINTERRUPTIBLE },
		{ "preempted",		SCHED_STATE_PREEMPTED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strlen(words[i].name) == len && !strncmp(word, words[i].name, len))
			return words[i].states;
	}
	return 0;
}

int sched_states__parse(const char *list, unsigned int *states)
{
	*states = 0;
	do {
		size_t len = strcspn(list, ",");
		unsigned int found = states_of_word(list, len);

		if (!found) {
			pr_err("Unknown state '%.*s': use sleeping, uninterruptible or preempted.\n",
			       (int)len, list);
			return -EINVAL;
		}
		*states |= found;
		list += len;
	} while (*list++);
	return 0;
}
