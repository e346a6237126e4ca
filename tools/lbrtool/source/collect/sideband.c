// SPDX-License-Identifier: GPL-2.0
/* Passes on the forks, execs and mappings that give meaning to a stack's addresses. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/proc.h"
#include "source/collect/internal.h"
#include "source/live/probe.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"

#define RING_PAGES	128
/* For a thread that lives long enough to give the mappings of its process. */
#define MAX_SEARCHES	100
#define LEAST_SWEEP	1024

/* 0 for a process that the sink does not know. */
static uintptr_t known_since(const struct sideband *sideband, pid_t pid)
{
	return (uintptr_t)hashmap_get(&sideband->known, &pid, sizeof(pid));
}

static void set_known(struct sideband *sideband, pid_t pid, uintptr_t since)
{
	if (since)
		hashmap_insert(&sideband->known, &pid, sizeof(pid))->value = (void *)since;
	else
		hashmap_remove(&sideband->known, &pid, sizeof(pid));
}

/* A block may come after its process's exit, so a pid is kept for as long as its task is. */
static void forget_ended_processes(struct sideband *sideband)
{
	struct hashmap all = sideband->known;
	struct hashmap_entry *entry;

	sideband->known = (struct hashmap){ };
	for (size_t at = 0; (entry = hashmap_next(&all, &at));)
		if (perfdata_has_process(sideband->rings.decoder, *(pid_t *)entry->key))
			set_known(sideband, *(pid_t *)entry->key, (uintptr_t)entry->value);
	hashmap_clear(&all, NULL);
	sideband->sweep_at = 2 * sideband->known.count;
}

static int note_loss(void *context, const struct perf_event_header *record,
		     const struct perfdata_sample *id __maybe_unused)
{
	struct bytes body = record_body(record);
	struct recorder *recorder = context;

	if (record->type != PERF_RECORD_LOST)
		return 0;
	bytes_u64(&body);
	recorder_add_loss(recorder, "mappings and forks lost: some frames may lack names",
			  bytes_u64(&body));
	recorder->sideband.nr_gaps++;
	return 0;
}

static void pass_event(void *context, const struct task_event *event)
{
	struct recorder *recorder = context;
	struct sideband *sideband = &recorder->sideband;

	changes_note_event(recorder, event);
	if (event->kind == TASK_EXIT && sideband->known.count > sideband->sweep_at + LEAST_SWEEP)
		forget_ended_processes(sideband);
	if (event->kind == TASK_FORK)
		set_known(sideband, event->pid, known_since(sideband, event->parent_pid));
	if (!sideband->keep_all && !known_since(sideband, event->pid))
		return;
	if (event->kind == TASK_EXEC)
		set_known(sideband, event->pid, sideband->nr_gaps + 1);
	recorder_pass_event(recorder, event);
}

/* For what /proc says, of which the decoder has had no record. */
static void add_event(struct recorder *recorder, const struct task_event *event)
{
	perfdata_apply(recorder->sideband.rings.decoder, event);
	recorder_pass_event(recorder, event);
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

	recorder->sideband.keep_all = recorder->options->wakers || !target_is_family(target);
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

int sideband_follow(struct sideband *sideband, const struct change *change)
{
	sideband->nr_gaps++;
	return rings_follow(&sideband->rings, change);
}

/* Passes on the threads' names. */
static void describe_threads(struct recorder *recorder, pid_t pid, u64 time_ns)
{
	pid_t *tids = NULL;
	ssize_t count = file_list_ids(&tids, "/proc/%d/task", pid);

	for (ssize_t i = 0; i < count; i++) {
		size_t size;
		char *comm = file_read(&size, "/proc/%d/task/%d/comm", pid, tids[i]);

		if (comm && size) {
			comm[size - 1] = '\0';
			add_event(recorder, &(struct task_event){
				TASK_RENAME, pid, tids[i], .time_ns = time_ns, .comm = comm,
			});
		}
		free(comm);
	}
	free(tids);
}

/* The maps file is empty for a thread that has exited, and ends early for one that exits now. */
static char *read_maps_through(pid_t tid)
{
	char *maps = probe_maps(tid), *status = file_read(NULL, "/proc/%d/status", tid);

	if (!*status_field(status, "VmSize")) {
		free(maps);
		maps = xstrdup("");
	}
	free(status);
	return maps;
}

/* The first thread nearly always outlives the others, and the oldest are the next best. */
static char *read_maps(pid_t pid)
{
	char *maps = read_maps_through(pid);

	for (int search = 0; search < MAX_SEARCHES && maps && !*maps; search++) {
		pid_t *tids = NULL;
		ssize_t count = file_list_ids(&tids, "/proc/%d/task", pid);

		for (ssize_t i = 0; i < count && maps && !*maps; i++) {
			free(maps);
			maps = read_maps_through(tids[i]);
		}
		free(tids);
		if (count < 2)
			break;
	}
	return maps;
}

void sideband_describe(struct recorder *recorder, pid_t pid, u64 time_ns)
{
	struct sideband *sideband = &recorder->sideband;
	struct address_space space = {};
	char *maps;

	if (pid <= 0 || known_since(sideband, pid) > sideband->nr_gaps)
		return;
	set_known(sideband, pid, sideband->nr_gaps + 1);
	describe_threads(recorder, pid, time_ns);
	maps = read_maps(pid);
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
