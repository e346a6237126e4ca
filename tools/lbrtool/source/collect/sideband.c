// SPDX-License-Identifier: GPL-2.0
/* Stores the forks, execs and mappings that give meaning to a stack's addresses. */
#include <errno.h>
#include <unistd.h>

#include "source/collect/internal.h"
#include "source/live/probe.h"
#include "util/alloc.h"
#include "util/bytes.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"

#define RING_PAGES 128

static bool is_known(const struct sideband *sideband, pid_t pid)
{
	return hashmap_get(&sideband->known, &pid, sizeof(pid));
}

static void set_known(struct sideband *sideband, pid_t pid, bool known)
{
	if (known)
		hashmap_insert(&sideband->known, &pid, sizeof(pid))->value = sideband;
	else
		hashmap_remove(&sideband->known, &pid, sizeof(pid));
}

/* The kernel gives no build id before 5.12, nor where the file's first page is not in memory. */
static bool store_with_build_id(struct recorder *recorder, struct cursor body, u64 time_ns)
{
	const struct perfdata_task *task;
	const struct mapping *mapping;
	struct perfdata_mmap_body map;

	cursor_copy(&body, &map, sizeof(map));
	task = perfdata_task(recorder->sideband.rings.decoder, (pid_t)map.pid, (pid_t)map.tid);
	mapping = space_find(&task->process->space, map.start);
	if (mapping)
		recording_put_mapping(recorder->writer, task->pid, mapping, time_ns);
	return mapping;
}

static int store_record(void *context, const struct perf_event_header *record,
			const struct perfdata_sample *id)
{
	struct recorder *recorder = context;
	struct sideband *sideband = &recorder->sideband;
	struct cursor body = cursor_over_body(record);
	struct perfdata_task_body fork;

	if (record->type == PERF_RECORD_LOST) {
		cursor_u64(&body);
		recorder_add_loss(recorder, "mappings and forks lost: some frames may lack names",
				  cursor_u64(&body));
		return 0;
	}
	if (record->type == PERF_RECORD_FORK) {
		cursor_copy(&body, &fork, sizeof(fork));
		set_known(sideband, (pid_t)fork.pid, is_known(sideband, (pid_t)fork.parent_pid));
	}
	if (!sideband->keep_all && !is_known(sideband, id->pid))
		return 0;
	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		set_known(sideband, id->pid, true);
	if (record->type != PERF_RECORD_MMAP2 || record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID ||
	    !store_with_build_id(recorder, body, id->time))
		writer_copy(recorder->writer, record, record->size);
	return 0;
}

static int open_event(struct recorder *recorder, const struct collector_options *target,
		      bool build_ids)
{
	static const struct perfdata_handlers handlers = { .kernel_record = store_record };
	struct rings *rings = &recorder->sideband.rings;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = RECORDING_ID_FIELDS,
		.exclude_kernel = 1,
		.mmap = 1, .mmap2 = 1, .comm = 1, .comm_exec = 1, .task = 1,
		.build_id = build_ids,
	};

	rings_close(rings);
	rings->decoder = perfdata_open_live(&handlers, recorder);
	rings->pages = geteuid() ? RING_PAGES / 4 : RING_PAGES;
	return rings_add_event(rings, attr, NULL, target);
}

static int open_for(struct recorder *recorder, const struct collector_options *target)
{
	int error = open_event(recorder, target, true);

	return error == -EINVAL ? open_event(recorder, target, false) : error;
}

int sideband_open(struct recorder *recorder)
{
	static const struct collector_options everything = { .target = TARGET_ALL };
	const struct collector_options *target = &recorder->target;
	/* An event on each CPU adds nothing to a switch, as one on each task does. */
	int error = open_for(recorder, &everything);
	char *why;

	recorder->sideband.keep_all = target->wakers || target->target == TARGET_CGROUP ||
				      target->target == TARGET_ALL;
	if (error && !recorder->sideband.keep_all)
		error = open_for(recorder, target);
	if (!error) {
		rings_watch(&recorder->sideband.rings, recorder);
		return 0;
	}
	why = rings_explain(error);
	pr_err("cannot record: %s", why);
	free(why);
	return -1;
}

/* The kernel's own records always parse, so neither step can fail. */
void sideband_advance(struct recorder *recorder, u64 time_ns)
{
	struct sideband *sideband = &recorder->sideband;

	if (time_ns > sideband->read_until) {
		sideband->read_until = monotonic_ns();
		rings_read(&sideband->rings);
	}
	perfdata_flush(sideband->rings.decoder, time_ns);
}

/* Returns a thread that has the process's memory: the first may have exited. */
static pid_t describe_threads(struct recorder *recorder, pid_t pid, u64 time_ns)
{
	pid_t *tids = NULL, living = pid;
	ssize_t count = file_list_ids(&tids, "/proc/%d/task", pid);

	for (ssize_t i = 0; i < count; i++) {
		size_t size;
		char *comm = file_read(&size, "/proc/%d/task/%d/comm", pid, tids[i]);

		if (comm && size) {
			comm[size - 1] = '\0';
			recording_put_comm(recorder->writer, pid, tids[i], comm, time_ns);
			living = tids[i];
		}
		free(comm);
	}
	free(tids);
	return living;
}

void sideband_describe(struct recorder *recorder, pid_t pid, u64 time_ns)
{
	struct sideband *sideband = &recorder->sideband;
	struct address_space space = {};
	char *maps;

	if (pid <= 0 || is_known(sideband, pid))
		return;
	set_known(sideband, pid, true);
	maps = probe_maps(describe_threads(recorder, pid, time_ns));
	if (maps)
		space_parse_maps(&space, pid, maps);
	free(maps);

	for (size_t i = 0; i < space.nr_mappings; i++)
		perfdata_apply(sideband->rings.decoder,
			       recording_put_mapping(recorder->writer, pid, &space.mappings[i],
						     time_ns));
	space_clear(&space);
}

const struct address_space *recorder_space(struct recorder *recorder, pid_t pid, u64 time_ns)
{
	const struct address_space *space;

	sideband_advance(recorder, time_ns);
	sideband_describe(recorder, pid, time_ns);
	space = &perfdata_task(recorder->sideband.rings.decoder, pid, pid)->process->space;
	return space->nr_mappings ? space : NULL;
}

void sideband_close(struct sideband *sideband)
{
	rings_close(&sideband->rings);
	hashmap_clear(&sideband->known, NULL);
}
