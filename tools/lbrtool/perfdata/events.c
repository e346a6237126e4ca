// SPDX-License-Identifier: GPL-2.0
/* The events of a recording, and the ids by which records name them. */
#include "perfdata/internal.h"
#include "util/alloc.h"
#include "util/error.h"

struct perfdata_event *perfdata_add_event(struct perfdata *data, const void *attr, size_t size)
{
	struct perfdata_event *event;

	if (data->nr_events == PERFDATA_MAX_EVENTS) {
		pr_err("%s has more than the limit of %d events; record fewer", data->summary.name,
		       PERFDATA_MAX_EVENTS);
		return NULL;
	}
	event = xcalloc(1, sizeof(*event));
	memcpy(&event->attr, attr, min_u64(size, sizeof(event->attr)));
	event->index = data->nr_events;
	*array_add(data->events, data->nr_events) = event;
	return event;
}

void perfdata_add_id(struct perfdata *data, struct perfdata_event *event, u64 id)
{
	event->nr_ids++;
	hashmap_insert(&data->events_by_id, &id, sizeof(id))->value = event;
}

const struct perfdata_event *perfdata_event(const struct perfdata *data, size_t index)
{
	return index < data->nr_events ? data->events[index] : NULL;
}

bool perfdata_has_event(const struct perfdata *data,
			bool (*is_wanted)(const struct perfdata_event *event))
{
	for (size_t i = 0; data && i < data->nr_events; i++)
		if (is_wanted(data->events[i]))
			return true;
	return false;
}

struct perfdata_event *event_by_id(const struct perfdata *data, u64 id)
{
	/* The records that the perf tool synthesizes have id 0. */
	if (data->nr_events == 1 || (data->nr_events && !id))
		return data->events[0];
	return hashmap_get(&data->events_by_id, &id, sizeof(id));
}

void event_set_name(struct perfdata_event *event, const char *name)
{
	/* Prefer the name from a tracepoint's format: perf's own has modifiers appended. */
	if (!event || event->format)
		return;
	free(event->name);
	event->name = xstrdup(name);
}

void events_free(struct perfdata *data)
{
	for (size_t i = 0; i < data->nr_events; i++) {
		free(data->events[i]->name);
		free(data->events[i]);
	}
	free(data->events);
	hashmap_clear(&data->events_by_id, NULL);
}
