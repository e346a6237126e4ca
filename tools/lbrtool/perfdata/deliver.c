// SPDX-License-Identifier: GPL-2.0
/* Applies the kernel's records, once they are in time order, and calls the handlers. */
#include <stdio.h>
#include <sys/sysmacros.h>

#include "perfdata/internal.h"
#include "util/alloc.h"

#define KERNEL_MAP_NAME		"[kernel.kallsyms]"

/* Returns whether it maps code of a process. */
static bool parse_mmap(struct perfdata *data, const struct perf_event_header *record,
		       struct bytes *body, struct task_event *event)
{
	struct perfdata_mmap2_body more = {};
	struct perfdata_mmap_body map;
	struct dso_id file = {};

	bytes_copy(body, &map, sizeof(map));
	if (record->type == PERF_RECORD_MMAP2)
		bytes_copy(body, &more, sizeof(more));
	file.path = bytes_string(body);
	if (body->overrun || record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return false;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		file.build_id_size = min_u64(more.build_id_size, BUILD_ID_MAX);
		memcpy(file.build_id, more.build_id, file.build_id_size);
	} else if (more.inode) {
		file.inode = more.inode;
		file.device = data->tasks.of_running_kernel ? makedev(more.major, more.minor) : 0;
	} else {
		file.stamp = more.inode_generation;
	}

	if (!strncmp(file.path, KERNEL_MAP_NAME, strlen(KERNEL_MAP_NAME))) {
		free(data->kernel_anchor);
		data->kernel_anchor = xstrdup(file.path + strlen(KERNEL_MAP_NAME));
		data->kernel_anchor_address = map.offset;
		if (file.build_id_size)
			tasks_set_build_id(&data->tasks, KERNEL_MAP_NAME, file.build_id,
					   file.build_id_size);
		return false;
	}
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return false;
	event->kind = TASK_MAP;
	event->pid = (pid_t)map.pid;
	event->tid = (pid_t)map.tid;
	event->mapping = tasks_identify(&data->tasks, &map, &file);
	return true;
}

static void apply_ksymbol(struct perfdata *data, struct bytes *body)
{
	struct perfdata_ksymbol_body symbol;

	bytes_copy(body, &symbol, sizeof(symbol));
	if (!(symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		ksyms_add(&data->recorded_symbols, symbol.address, symbol.size, bytes_string(body));
}

/* Returns whether the record is a change to a task. */
static bool parse_task_event(struct perfdata *data, const struct perf_event_header *record,
			     struct bytes *body, struct task_event *event)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return parse_mmap(data, record, body, event);
	case PERF_RECORD_COMM:
		event->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_RENAME;
		event->pid = (pid_t)bytes_u32(body);
		event->tid = (pid_t)bytes_u32(body);
		event->comm = bytes_string(body);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event->kind = record->type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT;
		event->predates = record->misc & PERF_RECORD_MISC_FORK_EXEC;
		event->pid = (pid_t)bytes_u32(body);
		event->parent_pid = (pid_t)bytes_u32(body);
		event->tid = (pid_t)bytes_u32(body);
		event->parent_tid = (pid_t)bytes_u32(body);
		bytes_u64(body);
		return true;
	default:
		return false;
	}
}

void perfdata_apply(struct perfdata *data, const struct task_event *event)
{
	tasks_apply(&data->tasks, event);
}

/* False if the record is too short. */
static bool apply_record(struct perfdata *data, const struct perf_event_header *record, u64 time)
{
	struct task_event event = { .time_ns = time };
	struct bytes body = record_body(record);

	if (parse_task_event(data, record, &body, &event) && !body.overrun) {
		perfdata_apply(data, &event);
		if (data->handlers->task)
			data->handlers->task(data->context, &event);
	} else if (record->type == PERF_RECORD_KSYMBOL) {
		apply_ksymbol(data, &body);
	} else if (record->type == PERF_RECORD_LOST) {
		bytes_u64(&body);
		data->lost_in_rings += bytes_u64(&body);
	} else if (record->type == PERF_RECORD_LOST_SAMPLES) {
		data->lost_samples += bytes_u64(&body);
	}
	/* Newer versions of perf count each loss both ways. */
	data->summary.lost = max_u64(data->lost_in_rings, data->lost_samples);
	return !body.overrun;
}

static void note_time(struct perfdata_summary *summary, u64 time)
{
	if (!time || time >= PERFDATA_OFF_CPU_TIME)
		return;
	if (time < summary->last_time)
		summary->out_of_order++;
	summary->first_time = summary->first_time ? min_u64(summary->first_time, time) : time;
	summary->last_time = max_u64(summary->last_time, time);
}

int record_deliver(void *context, const struct perf_event_header *record)
{
	struct perfdata *data = context;
	const struct perfdata_handlers *handlers = data->handlers;
	struct perfdata_sample sample;
	bool whole;

	if (record->type == PERF_RECORD_SAMPLE) {
		if (!sample_parse(data, record, &sample))
			return perfdata_damaged(data, "a sample does not fit its event");
		note_time(&data->summary, sample.time);
		return handlers->sample ? handlers->sample(data->context, &sample) : 0;
	}
	whole = record_identify(data, record, &sample);
	if (whole && handlers->before_exec && record->type == PERF_RECORD_COMM &&
	    record->misc & PERF_RECORD_MISC_COMM_EXEC)
		handlers->before_exec(data->context, &sample);
	if (!whole || !apply_record(data, record, sample.time))
		return perfdata_damaged(data, "a record of type %u is too short", record->type);
	note_time(&data->summary, sample.time);
	if (!handlers->kernel_record)
		return 0;
	return handlers->kernel_record(data->context, record, &sample);
}

const struct perfdata_task *perfdata_task(struct perfdata *data, pid_t pid, pid_t tid)
{
	return tasks_get(&data->tasks, pid, tid);
}

/* Loads the running kernel's symbols if it is the recorded build, even at another address. */
static void load_running_symbols(struct perfdata *data)
{
	const struct dso_id *recorded = tasks_build_id(&data->tasks, KERNEL_MAP_NAME);
	u8 id[BUILD_ID_MAX];
	u64 anchor;

	if (recorded) {
		if (running_kernel_build_id(id) != recorded->build_id_size ||
		    memcmp(id, recorded->build_id, recorded->build_id_size) != 0)
			return;
	} else if (!data->tasks.of_running_kernel) {
		return;
	}
	ksyms_load_running(&data->running_symbols);
	anchor = ksyms_address(&data->running_symbols, data->kernel_anchor);
	data->text_start = ksyms_address(&data->running_symbols, "_stext");
	data->text_size = ksyms_address(&data->running_symbols, "_etext") - data->text_start;
	data->kernel_shift = anchor - data->kernel_anchor_address;
	if (!anchor || (!recorded && data->kernel_shift))
		ksyms_free(&data->running_symbols);
}

const struct ksym *find_running_symbol(void *context, u64 address)
{
	struct perfdata *data = context;

	if (!data->kernel_anchor)
		return NULL;
	if (!data->tried_running_symbols)
		load_running_symbols(data);
	data->tried_running_symbols = true;
	/* Modules move by themselves, so after a reboot only the kernel proper is known. */
	if (data->kernel_shift &&
	    address + data->kernel_shift - data->text_start >= data->text_size)
		return NULL;
	return ksyms_find(&data->running_symbols, address + data->kernel_shift);
}

void perfdata_use_kernel_symbols(struct perfdata *data, struct ksyms *ksyms)
{
	data->tasks.kernel = ksyms;
}

static const struct address_space *space_at(const struct perfdata_task *task, u64 time_ns)
{
	const struct perfdata_process *process = task->process;

	return time_ns < process->exec_ns ? &process->before_exec : &process->space;
}

void perfdata_locate_block(struct perfdata *data, struct block *block, struct waker *waker)
{
	const struct perfdata_task *task;

	block->space = space_at(perfdata_task(data, block->pid, block->tid), block->end_ns);
	/* A waker with the block's tid but another pid is damage, and would replace its task. */
	if (!block->waker || (block->waker->tid == block->tid && block->waker->pid != block->pid)) {
		block->waker = NULL;
		return;
	}
	*waker = *block->waker;
	task = perfdata_task(data, waker->pid, waker->tid);
	snprintf(waker->comm, sizeof(waker->comm), "%s", *task->comm ? task->comm : "[unknown]");
	waker->space = space_at(task, block->end_ns);
	block->waker = waker;
}
