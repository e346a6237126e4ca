// SPDX-License-Identifier: GPL-2.0
/* Passes on the forks, execs and mappings that give meaning to a stack's addresses. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "source/collect/internal.h"
#include "source/live/probe.h"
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

static int note_loss(void *context, const struct perf_event_header *record,
		     const struct perfdata_sample *id __maybe_unused)
{
	struct bytes body = record_body(record);

	bytes_u64(&body);
	if (record->type == PERF_RECORD_LOST)
		recorder_add_loss(context, "mappings and forks lost: some frames may lack names",
				  bytes_u64(&body));
	return 0;
}

static void pass_event(void *context, const struct task_event *event)
{
	struct recorder *recorder = context;
	struct sideband *sideband = &recorder->sideband;

	if (event->kind == TASK_FORK)
		set_known(sideband, event->pid, is_known(sideband, event->parent_pid));
	if (!sideband->keep_all && !is_known(sideband, event->pid))
		return;
	if (event->kind == TASK_EXEC)
		set_known(sideband, event->pid, true);
	recorder->sink->task(recorder->sink, event);
}

/* For what /proc says, of which the decoder has had no record. */
static void add_event(struct recorder *recorder, const struct task_event *event)
{
	perfdata_apply(recorder->sideband.rings.decoder, event);
	recorder->sink->task(recorder->sink, event);
}

static int open_event(struct recorder *recorder, const struct target *target, bool build_ids)
{
	static const struct perfdata_handlers handlers = {
		.kernel_record = note_loss, .task = pass_event,
	};
	struct rings *rings = &recorder->sideband.rings;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.mmap = 1, .mmap2 = 1, .comm = 1, .comm_exec = 1, .task = 1,
		.build_id = build_ids,
	};

	rings_close(rings);
	rings->decoder = perfdata_open_live(&handlers, recorder);
	perfdata_use_kernel_symbols(rings->decoder, &recorder->ksyms);
	rings->pages = geteuid() ? RING_PAGES / 4 : RING_PAGES;
	return rings_add_event(rings, attr, NULL, target);
}

static int open_for(struct recorder *recorder, const struct target *target)
{
	int error = open_event(recorder, target, true);

	return error == -EINVAL ? open_event(recorder, target, false) : error;
}

int sideband_open(struct recorder *recorder)
{
	static const struct target everything = { .kind = TARGET_ALL };
	const struct target *target = &recorder->options->target;
	/* Try for the whole machine first: events on each task would slow its switches. */
	int error = open_for(recorder, &everything);
	char *why;

	recorder->sideband.keep_all = recorder->options->wakers || target->kind == TARGET_CGROUP ||
				      target->kind == TARGET_ALL;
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

/* The kernel's own records always parse, so the results need no check. */
void sideband_advance(struct recorder *recorder, u64 time_ns)
{
	struct sideband *sideband = &recorder->sideband;

	if (time_ns > sideband->read_until) {
		sideband->read_until = monotonic_ns();
		rings_read(&sideband->rings);
	}
	perfdata_flush(sideband->rings.decoder, time_ns);
}

/* Passes on the threads' names. Returns a living thread, since the first may have exited. */
static pid_t describe_threads(struct recorder *recorder, pid_t pid, u64 time_ns)
{
	pid_t *tids = NULL, living = pid;
	ssize_t count = file_list_ids(&tids, "/proc/%d/task", pid);

	for (ssize_t i = 0; i < count; i++) {
		size_t size;
		char *comm = file_read(&size, "/proc/%d/task/%d/comm", pid, tids[i]);

		if (comm && size) {
			comm[size - 1] = '\0';
			add_event(recorder, &(struct task_event){
				TASK_RENAME, pid, tids[i], .time_ns = time_ns, .comm = comm,
			});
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
		add_event(recorder, &(struct task_event){
			TASK_MAP, pid, pid, .time_ns = time_ns, .mapping = space.mappings[i],
		});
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
