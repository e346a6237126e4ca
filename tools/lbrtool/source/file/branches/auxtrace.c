// SPDX-License-Identifier: GPL-2.0
#include "source/file/branches/auxtrace.h"
#include "source/file/source.h"
#include "util/alloc.h"
#include "util/error.h"

struct aux_process {
	struct address_space space;
	u64 generation;		/* of the reader's space, when it was last merged */
};

static struct aux_process *process_of(struct aux_trace *aux, pid_t pid)
{
	return hashmap_get_or_new(&aux->processes, &pid, sizeof(pid), sizeof(struct aux_process));
}

static bool conflicts(const struct mapping *a, const struct mapping *b)
{
	return a->start < b->end && b->start < a->end &&
	       (a->dso != b->dso || a->start - a->offset != b->start - b->offset);
}

static void merge_mapping(struct address_space *space, struct mapping mapping)
{
	for (size_t i = 0; mapping.dso && i < space->nr_mappings; i++)
		if (conflicts(&space->mappings[i], &mapping))
			mapping.dso = NULL;
	space_map(space, &mapping);
}

static void merge_space(struct aux_trace *aux, const struct perfdata_task *task)
{
	struct aux_process *process = process_of(aux, task->pid);
	const struct address_space *now = &task->process->space;

	process->space.pid = now->pid;
	process->space.recorded_ns = now->recorded_ns;
	if (process->generation == now->generation)
		return;
	process->generation = now->generation;
	for (size_t i = 0; i < now->nr_mappings; i++) {
		const struct mapping *mapping = &now->mappings[i];
		const struct mapping *known = space_find(&process->space, mapping->start);

		if (!known || known->end < mapping->end || conflicts(known, mapping))
			merge_mapping(&process->space, *mapping);
	}
}

struct perf_event_attr aux_attr(const struct aux_trace *aux)
{
	const struct perfdata_event *event;

	for (size_t i = 0; (event = perfdata_event(aux->data, i)); i++)
		if (event->attr.type == aux->info[AUX_INFO_PMU_TYPE])
			return event->attr;
	return (struct perf_event_attr){ };
}

const struct address_space *aux_space(struct aux_trace *aux, pid_t tid)
{
	const struct perfdata_task *task = perfdata_task(aux->data, -1, tid);

	merge_space(aux, task);
	return &process_of(aux, task->pid)->space;
}

/* NULL if there would be too many. */
static struct aux_buffer *buffer_of(struct aux_trace *aux, s32 cpu, pid_t tid)
{
	s32 key[] = { cpu, cpu < 0 ? tid : -1 };
	struct hashmap_entry *entry = hashmap_insert(&aux->buffer_numbers, key, sizeof(key));

	if (!entry->value) {
		if (aux->nr_buffers == AUX_MAX_BUFFERS) {
			pr_err("%s has traces of more than %d threads or CPUs; record fewer",
			       perfdata_summary(aux->data)->name, AUX_MAX_BUFFERS);
			return NULL;
		}
		*array_add(aux->buffers, aux->nr_buffers) = (struct aux_buffer){ .cpu = cpu,
										 .tid = tid };
		entry->value = (void *)aux->nr_buffers;
	}
	return &aux->buffers[(size_t)entry->value - 1];
}

static bool is_per_cpu(const struct aux_trace *aux)
{
	return aux->type == AUX_INTEL_PT && aux->info[AUX_INFO_PER_CPU];
}

static int add_switch(struct aux_trace *aux, const struct perfdata_sample *id, pid_t tid)
{
	struct aux_buffer *buffer;

	if (!is_per_cpu(aux) || id->cpu < 0)
		return 0;
	buffer = buffer_of(aux, id->cpu, -1);
	if (!buffer)
		return -1;
	*array_add(buffer->switches, buffer->nr_switches) = (struct aux_switch){ id->time, tid };
	return 0;
}

static int add_overflow(struct aux_trace *aux, const struct perfdata_sample *id, struct bytes *body)
{
	u64 offset = bytes_u64(body), size = bytes_u64(body), flags = bytes_u64(body);
	struct aux_buffer *buffer;

	if (!(flags & PERF_AUX_FLAG_TRUNCATED))
		return 0;
	buffer = buffer_of(aux, is_per_cpu(aux) ? id->cpu : -1, id->tid);
	if (!buffer)
		return -1;
	*array_add(buffer->overflows, buffer->nr_overflows) = offset + size;
	return 0;
}

static int take_kernel_record(void *context, const struct perf_event_header *record,
			      const struct perfdata_sample *id)
{
	bool switch_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	struct bytes body = record_body(record);
	struct aux_trace *aux = context;
	pid_t pid, tid;

	if (record->type == PERF_RECORD_AUX)
		return add_overflow(aux, id, &body);
	pid = (pid_t)bytes_u32(&body);
	tid = (pid_t)bytes_u32(&body);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (pid > 0)
			merge_space(aux, perfdata_task(aux->data, pid, tid));
		return 0;
	case PERF_RECORD_ITRACE_START:
		merge_space(aux, perfdata_task(aux->data, pid, tid));
		return add_switch(aux, id, tid);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (switch_out)
			return record->type == PERF_RECORD_SWITCH ? 0 : add_switch(aux, id, tid);
		merge_space(aux, perfdata_task(aux->data, id->pid, id->tid));
		return add_switch(aux, id, id->tid);
	default:
		return 0;
	}
}

static int take_info(void *context, const struct perf_event_header *record)
{
	struct bytes body = record_body(record);
	struct aux_trace *aux = context;

	if (record->type != PERFDATA_RECORD_AUXTRACE_INFO)
		return 0;
	aux->type = (u32)bytes_u64(&body);
	/* Older versions of perf write fewer words, and the rest read as zero. */
	for (size_t i = 0; i < AUX_INFO_WORDS; i++)
		aux->info[i] = bytes_u64(&body);
	return 0;
}

/* Adds a piece of trace. It may overlap the last, if that was padded or both are snapshots. */
static int take_piece(void *context, const struct perfdata_auxtrace_body *piece, const u8 *trace)
{
	struct aux_trace *aux = context;
	struct aux_buffer *buffer = buffer_of(aux, (s32)piece->cpu, (pid_t)piece->tid);
	struct aux_chunk *chunk;
	size_t kept;

	if (!buffer)
		return -1;
	if (!piece->size)
		return 0;
	aux->total_bytes += piece->size;
	if (aux->total_bytes > AUX_MAX_BYTES) {
		pr_err("%s has more than %lu MiB of trace; record a shorter run, or use perf record --snapshot",
		       perfdata_summary(aux->data)->name, AUX_MAX_BYTES >> 20);
		return -1;
	}
	chunk = buffer->nr_chunks ? &buffer->chunks[buffer->nr_chunks - 1] : NULL;
	if (!chunk || piece->offset - chunk->offset > chunk->size) {
		chunk = array_add(buffer->chunks, buffer->nr_chunks);
		chunk->offset = piece->offset;
		chunk->tsc = piece->reference;
	}
	kept = piece->offset - chunk->offset;
	chunk->size = kept + piece->size;
	chunk->bytes = xreallocarray(chunk->bytes, chunk->size, 1);
	memcpy(chunk->bytes + kept, trace, piece->size);
	return 0;
}

static void add_part(struct aux_buffer *buffer, const struct aux_chunk *whole, u64 from, u64 to)
{
	*array_add(buffer->chunks, buffer->nr_chunks) = (struct aux_chunk){
		.bytes = xmemdup(whole->bytes + from, to - from),
		.size = to - from,
		.offset = whole->offset + from,
		.tsc = whole->tsc,
	};
}

/* Splits the trace where a buffer was full. Branches are missing there, but no offset is. */
static void split_at_overflows(struct aux_buffer *buffer)
{
	struct aux_chunk *wholes = buffer->chunks;
	size_t nr_wholes = buffer->nr_chunks, next = 0;

	if (!buffer->nr_overflows)
		return;
	buffer->chunks = NULL;
	buffer->nr_chunks = 0;
	for (size_t i = 0; i < nr_wholes; i++) {
		const struct aux_chunk *whole = &wholes[i];
		u64 from = 0;

		for (; next < buffer->nr_overflows; next++) {
			u64 to = buffer->overflows[next] - whole->offset;

			if (buffer->overflows[next] < whole->offset || to <= from)
				continue;
			if (to >= whole->size)
				break;
			add_part(buffer, whole, from, to);
			from = to;
		}
		add_part(buffer, whole, from, whole->size);
		free(whole->bytes);
	}
	free(wholes);
}

static int aux_gather(struct aux_trace *aux)
{
	static const struct perfdata_handlers handlers = {
		.kernel_record = take_kernel_record,
		.tool_record = take_info,
		.auxtrace = take_piece,
		.keep_exited_tasks = true,
	};
	size_t overflows = 0;

	if (perfdata_read(aux->data, &handlers, aux))
		return -1;
	for (size_t i = 0; i < aux->nr_buffers; i++) {
		split_at_overflows(&aux->buffers[i]);
		overflows += aux->buffers[i].nr_overflows;
	}
	if (overflows)
		pr_warn("trace was lost %zu times, when its buffer was full; raise it with perf record -m,64M",
			overflows);
	return 0;
}

static void free_process(void *value)
{
	struct aux_process *process = value;

	space_clear(&process->space);
	free(process);
}

static void aux_clear(struct aux_trace *aux)
{
	for (size_t i = 0; i < aux->nr_buffers; i++) {
		struct aux_buffer *buffer = &aux->buffers[i];

		for (size_t j = 0; j < buffer->nr_chunks; j++)
			free(buffer->chunks[j].bytes);
		free(buffer->chunks);
		free(buffer->overflows);
		free(buffer->switches);
	}
	free(aux->buffers);
	hashmap_clear(&aux->buffer_numbers, NULL);
	hashmap_clear(&aux->processes, free_process);
}

/* Intel PT and BTS have no fixed PMU number, and in pipe mode the name may come later. */
static bool is_aux_event(const struct perfdata_event *event)
{
	if (event->attr.type < PERF_TYPE_MAX ||
	    (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK))
		return false;
	return !event->name || strstr(event->name, "intel_pt") || strstr(event->name, "intel_bts");
}

static bool has_aux_trace(const struct file_input *input)
{
	return perfdata_has_event(input->perf, is_aux_event);
}

static int decode_aux_trace(struct aux_trace *aux, struct snapshot *history)
{
	struct hashmap_entry *entry;
	int result;

	if (aux->type != AUX_INTEL_PT && aux->type != AUX_INTEL_BTS) {
		pr_err("%s has no Intel PT or BTS trace; record one with -e intel_pt//u or -e intel_bts//u",
		       perfdata_summary(aux->data)->name);
		return -1;
	}
	history->source = aux->type == AUX_INTEL_PT ? "pt" : "bts";
	result = aux->type == AUX_INTEL_PT ? aux_decode_pt(aux) : aux_decode_bts(aux);
	for (size_t at = 0; (entry = hashmap_next(&aux->threads->by_tid, &at));) {
		struct trace_thread *thread = entry->value;

		trace_thread_name(thread, perfdata_task(aux->data, -1, thread->thread.tid));
	}
	return result;
}

static int load_aux_trace(struct file_input *input, const struct file_output *output)
{
	struct snapshot *history = output->history;
	struct trace_threads threads = {};
	struct aux_trace aux = { .data = input->perf, .threads = &threads };
	int result = aux_gather(&aux) ?: decode_aux_trace(&aux, history);

	aux_clear(&aux);
	return trace_threads_finish(&threads, history, input->name, result);
}

const struct file_source aux_trace_source = {
	CONTENT_HISTORY, .recognizes = has_aux_trace, .load = load_aux_trace,
};
