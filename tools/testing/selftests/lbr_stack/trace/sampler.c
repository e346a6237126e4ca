// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../lib/cleanup.h"
#include "sampler.h"
#include "tracefs.h"

#define RING_PAGES 128

struct perf_event_attr tracepoint_attr(const char *name, uint64_t filter)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = tracepoint_id(name),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = filter,
	};
}

struct sampler *sampler_adopt(const struct perf_event_attr *attr, int fd)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));

	if (fd < 0)
		die("cannot open tracepoint %llu: %s", attr->config, strerror(-fd));
	if (!sampler)
		die("no memory for a sampler");
	sampler->attr = *attr;
	sampler->fd = fd;
	ring_map(&sampler->ring, fd, RING_PAGES);
	return sampler;
}

struct sampler *sampler_open(const char *name, uint64_t filter, pid_t tid, int cpu)
{
	struct perf_event_attr attr = tracepoint_attr(name, filter);

	return sampler_adopt(&attr, event_try(&attr, tid, cpu, -1));
}

void sampler_close(struct sampler *sampler)
{
	ring_unmap(&sampler->ring);
	close(sampler->fd);
	free(sampler);
}

bool sampler_next(struct sampler *sampler)
{
	const uint64_t *word = ring_next_sample(&sampler->ring);
	struct perf_event_header header;
	uint64_t nr;

	if (!word)
		return false;

	sampler->seen.tid = (pid_t)(*word++ >> 32);
	if (sampler->attr.sample_type & PERF_SAMPLE_READ) {
		nr = *word++;
		if (nr > MAX_GROUP)
			die("a group of %lu", nr);
		memcpy(sampler->counters, word, nr * sizeof(*word));
		word += nr;
	}

	nr = *word++;
	if (sampler->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		word++;
	sampler->seen.lacks = 0;
	sampler->seen.proven = 0;
	for (sampler->seen.nr = 0; nr; nr--, word += 3) {
		struct perf_branch_entry entry;

		memcpy(&entry, word, sizeof(entry));
		sampler->seen.proven += entry.type != PERF_BR_UNKNOWN;
		if (!entry.from && nr == 1)
			sampler->seen.lacks = entry.to;
		else
			seen_add(&sampler->seen, entry.from, entry.to);
	}

	/* perf cannot parse a sample that lacks a word, such as hw_idx with no entries. */
	memcpy(&header, sampler->ring.record, sizeof(header));
	if (header.size != (word - sampler->ring.record) * sizeof(*word))
		die("a sample with %d entries has %u bytes", sampler->seen.nr, header.size);
	return true;
}

void sampler_drain(struct sampler *sampler)
{
	while (sampler_next(sampler))
		;
}

struct seen sampler_last(struct sampler *sampler, pid_t tid)
{
	struct seen last = { .tid = -1 };

	while (sampler_next(sampler)) {
		if (sampler->seen.tid == tid)
			last = sampler->seen;
	}
	if (last.tid != tid)
		die("no sample of task %d", tid);
	return last;
}
