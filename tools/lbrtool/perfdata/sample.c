// SPDX-License-Identifier: GPL-2.0
/* Takes a kernel record apart, by the sample_type of its event. */
#include "perfdata/internal.h"

#define ID_TRAILER_FIELDS	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
				 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define FIELDS_BEFORE_ID	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
				 PERF_SAMPLE_ADDR)
#define TRAILER_FIELDS_FROM_ID	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define READ_TIME_FIELDS	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* The size of the fields in a mask: each takes one word. */
static size_t size_of_fields(u64 fields)
{
	size_t size = 0;

	for (; fields; fields &= fields - 1)
		size += sizeof(u64);
	return size;
}

/* perf makes all events keep their id in the same place, so the first tells where. */
static const struct perfdata_event *find_event(const struct perfdata *data,
					       const struct perf_event_header *record)
{
	const struct perfdata_event *first = data->events[0], *event;
	struct bytes body = record_body(record);
	u64 type = first->attr.sample_type;
	bool up_front = type & PERF_SAMPLE_IDENTIFIER;

	if (data->nr_events == 1 || !(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
		return first;
	if (record->type == PERF_RECORD_SAMPLE) {
		bytes_take(&body, up_front ? 0 : size_of_fields(type & FIELDS_BEFORE_ID));
		return event_by_id(data, bytes_u64(&body));
	}
	if (!first->attr.sample_id_all)
		return first;
	bytes_take(&body, body.left -
		   (up_front ? sizeof(u64) : size_of_fields(type & TRAILER_FIELDS_FROM_ID)));
	event = event_by_id(data, bytes_u64(&body));
	return event ? event : first;
}

/* A record's trailer has its fields in the order of a sample's, but for the identifier. */
static void parse_fixed_fields(struct bytes *body, u64 type, struct perfdata_sample *sample)
{
	if (type & PERF_SAMPLE_IDENTIFIER)
		bytes_u64(body);
	if (type & PERF_SAMPLE_IP)
		sample->ip = bytes_u64(body);
	if (type & PERF_SAMPLE_TID) {
		sample->pid = (pid_t)bytes_u32(body);
		sample->tid = (pid_t)bytes_u32(body);
	}
	if (type & PERF_SAMPLE_TIME)
		sample->time = bytes_u64(body);
	if (type & PERF_SAMPLE_ADDR)
		sample->addr = bytes_u64(body);
	bytes_take(body, size_of_fields(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU)
		sample->cpu = (s32)bytes_u64(body);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = bytes_u64(body);
}

static bool identify(const struct perfdata *data, const struct perf_event_header *record,
		     struct perfdata_sample *id, struct bytes *body)
{
	u64 type;

	*id = (struct perfdata_sample){ .pid = -1, .tid = -1, .cpu = -1 };
	*body = record_body(record);
	id->event = data->nr_events ? find_event(data, record) : NULL;
	if (!id->event)
		return true;

	type = id->event->attr.sample_type;
	if (record->type == PERF_RECORD_SAMPLE) {
		id->period = id->event->attr.sample_period;
		parse_fixed_fields(body, type, id);
	} else if (id->event->attr.sample_id_all) {
		type &= ID_TRAILER_FIELDS;
		bytes_take(body, body->left - size_of_fields(type));
		parse_fixed_fields(body, type & ~PERF_SAMPLE_IDENTIFIER, id);
	}
	return !body->overrun;
}

bool record_identify(const struct perfdata *data, const struct perf_event_header *record,
		     struct perfdata_sample *id)
{
	struct bytes body;

	return identify(data, record, id, &body);
}

static size_t counter_size(u64 read_format)
{
	return sizeof(u64) + size_of_fields(read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static void parse_counters(struct bytes *body, u64 format, struct perfdata_sample *sample)
{
	u64 count = format & PERF_FORMAT_GROUP ? bytes_u64(body) : 1;
	const u8 *values;

	bytes_take(body, size_of_fields(format & READ_TIME_FIELDS));
	values = bytes_take_array(body, count, counter_size(format));
	if (format & PERF_FORMAT_GROUP && format & PERF_FORMAT_ID) {
		sample->counters.data = values;
		sample->counters.size = count * counter_size(format);
	}
}

static void parse_user_state(struct bytes *body, const struct perf_event_attr *attr,
			     struct perfdata_sample *sample)
{
	u64 room;

	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		sample->user_regs_abi = bytes_u64(body);
	if (sample->user_regs_abi)
		sample->user_regs = bytes_take(body, size_of_fields(attr->sample_regs_user));
	room = attr->sample_type & PERF_SAMPLE_STACK_USER ? bytes_u64(body) : 0;
	if (room) {
		sample->user_stack.data = bytes_take(body, room);
		sample->user_stack.size = min_u64(bytes_u64(body), room);
	}
}

/* Stops after the user's stack: nothing here needs the fields that follow it. */
bool sample_parse(const struct perfdata *data, const struct perf_event_header *record,
		  struct perfdata_sample *sample)
{
	const struct perf_event_attr *attr;
	struct bytes body;

	if (!identify(data, record, sample, &body) || !sample->event)
		return false;
	attr = &sample->event->attr;
	if (attr->sample_type & PERF_SAMPLE_READ)
		parse_counters(&body, attr->read_format, sample);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		sample->nr_callchain = bytes_u64(&body);
		sample->callchain = bytes_take_array(&body, sample->nr_callchain, sizeof(u64));
	}
	if (attr->sample_type & PERF_SAMPLE_RAW) {
		sample->raw.size = bytes_u32(&body);
		sample->raw.data = bytes_take(&body, sample->raw.size);
	}
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		if ((uintptr_t)body.at % sizeof(u64))
			return false;
		sample->nr_branches = bytes_u64(&body);
		if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
			bytes_u64(&body);
		sample->branches = bytes_take_array(&body, sample->nr_branches,
						    sizeof(*sample->branches));
	}
	if (attr->sample_type & PERF_SAMPLE_REGS_USER && (uintptr_t)body.at % sizeof(u64))
		return false;
	parse_user_state(&body, attr, sample);
	return !body.overrun;
}

bool perfdata_sample_counter(const struct perfdata *data, const struct perfdata_sample *sample,
			     size_t index, struct perfdata_counter *counter)
{
	struct bytes values = bytes_over(sample->counters.data, sample->counters.size);

	if (!values.left)
		return false;
	bytes_take_array(&values, index, counter_size(sample->event->attr.read_format));
	counter->value = bytes_u64(&values);
	counter->id = bytes_u64(&values);
	counter->event = event_by_id(data, counter->id);
	return !values.overrun;
}
