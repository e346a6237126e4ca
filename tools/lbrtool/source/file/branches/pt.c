// SPDX-License-Identifier: GPL-2.0
/*
 * Intel PT, through libipt's instruction flow. A thread's branches are spread
 * over the buffers of the CPUs that it ran on, so the decoders take turns: each
 * pauses where tracing starts again, and the one with the oldest time goes on.
 */
#include <intel-pt.h>
#include <string.h>

#include "source/file/branches/auxtrace.h"
#include "util/alloc.h"
#include "util/error.h"

#define PT_TSC_MASK		(BIT(56) - 1)
#define PT_MTC_PERIOD_SHIFT	14
#define PT_MTC_PERIOD_MASK	0xf
/* A loop of direct jumps needs no packet, so a decoder could follow it for ever. */
#define MAX_STEPS_WITHOUT_PACKET	BIT(20)
#define MAX_BRANCHES_WITHOUT_PACKET	4096

#define PT_LACKS_MAX_FILES 4

/* A PT trace holds only decisions, so decoding needs more. This is what was missing. */
struct pt_lacks {
	const struct dso *files[PT_LACKS_MAX_FILES];
	bool more_files;
	bool kernel;
	bool unmapped;
	bool thread;		/* it is not known which one ran */
	bool overflow;
	const char *error;	/* the first other one, in libipt's words */
};

struct pt_run {
	struct aux_trace *aux;
	struct pt_config config;
	struct pt_lacks lacks;
};

struct pt_reader {
	struct pt_run *run;
	const struct aux_buffer *buffer;
	size_t next_chunk;
	struct pt_insn_decoder *decoder;	/* NULL between chunks, and at the end */
	int status;				/* libipt's latest */
	u64 time;				/* of the pause; 0 if unknown */
	size_t next_switch;

	struct trace_thread *thread;		/* NULL if unknown */
	const struct address_space *space;
	struct pt_insn last;			/* a branch whose target is not yet known */
	struct frame unreadable;
	u64 offset;				/* in the chunk, at the latest branch */
	u64 steps, branches;			/* since that last changed */
};

/* The code at @place could not be read. */
static void lack_code(struct pt_lacks *lacks, const struct frame *place)
{
	if (!place->dso) {
		lacks->kernel |= is_kernel_address(place->address);
		lacks->unmapped |= !is_kernel_address(place->address);
		return;
	}
	for (size_t i = 0; i < PT_LACKS_MAX_FILES; i++) {
		if (!lacks->files[i] || lacks->files[i] == place->dso) {
			lacks->files[i] = place->dso;
			return;
		}
	}
	lacks->more_files = true;
}

static void append(char **list, const char *first, const char *second)
{
	text_append(list, "%s%s%s", *list ? "; " : "", first, second);
}

/* A list for a message, which the caller frees; NULL if nothing is missing. */
static char *describe_lacks(const struct pt_lacks *lacks)
{
	char *list = NULL;

	for (size_t i = 0; i < PT_LACKS_MAX_FILES && lacks->files[i]; i++)
		append(&list, "the recorded build of ", dso_path(lacks->files[i]));
	if (lacks->more_files)
		append(&list, "other files", "");
	if (list)
		text_append(&list, " (run 'perf archive' where it was recorded)");
	if (lacks->kernel)
		append(&list, "the kernel's code (record with -e intel_pt//u)", "");
	if (lacks->unmapped)
		append(&list, "code that no one file holds, such as a JIT's", "");
	if (lacks->thread)
		append(&list, "which thread ran (record with timestamps, or --per-thread)", "");
	if (lacks->overflow)
		append(&list, "packets that the CPU dropped", "");
	if (lacks->error)
		append(&list, "a trace that fits the code: ", lacks->error);
	return list;
}

static int read_code(u8 *buffer, size_t size, const struct pt_asid *asid __maybe_unused, u64 ip,
		     void *context)
{
	struct pt_reader *reader = context;
	struct frame place = { .address = ip };
	size_t present;
	const u8 *code;

	if (reader->space)
		space_resolve(reader->space, &place);
	/* In silence: one message at the end lists all that is missing. */
	code = dso_hold(place.dso) ? dso_bytes(place.dso, place.offset, &present) : NULL;
	if (!code) {
		reader->unreadable = place;
		return -pte_nomap;
	}
	size = min_u64(size, present);
	memcpy(buffer, code, size);
	return (int)size;
}

static void reach(struct pt_reader *reader, u64 ip)
{
	const struct pt_insn *last = &reader->last;
	bool taken = last->iclass == ptic_call || last->iclass == ptic_return ||
		     last->iclass == ptic_jump ||
		     (last->iclass == ptic_cond_jump && ip != last->ip + last->size);

	if (taken && reader->thread)
		trace_add_branch(reader->run->aux->threads, reader->thread, reader->space, last->ip,
				 ip, BRANCH_UNKNOWN);
	reader->last.iclass = ptic_other;
}

/* Marks a gap. In a per-CPU buffer, any other thread may have lost branches too. */
static void lose_trace(struct pt_reader *reader)
{
	reader->last.iclass = ptic_other;
	if (reader->thread)
		reader->thread->gap = true;
	if (reader->buffer->cpu >= 0)
		reader->run->aux->threads->losses++;
}

static u64 perf_time(const struct pt_reader *reader, u64 tsc)
{
	const u64 *info = reader->run->aux->info;
	u64 shift = info[AUX_INFO_TIME_SHIFT] % 64, mult = info[AUX_INFO_TIME_MULT];

	tsc = (tsc & PT_TSC_MASK) |
	      (reader->buffer->chunks[reader->next_chunk - 1].tsc & ~PT_TSC_MASK);
	return info[AUX_INFO_TIME_ZERO] + (tsc >> shift) * mult +
	       ((tsc & (BIT(shift) - 1)) * mult >> shift);
}

static void find_thread(struct pt_reader *reader)
{
	const struct aux_buffer *buffer = reader->buffer;
	struct aux_trace *aux = reader->run->aux;
	pid_t tid = buffer->cpu < 0 ? buffer->tid : -1;

	while (reader->next_switch < buffer->nr_switches &&
	       buffer->switches[reader->next_switch].time <= reader->time)
		reader->next_switch++;
	if (reader->time && reader->next_switch)
		tid = buffer->switches[reader->next_switch - 1].tid;
	reader->thread = tid < 0 ? NULL : trace_thread_get(aux->threads, tid);
	reader->space = tid < 0 ? NULL : aux_space(aux, tid);
}

/* Moves to the next point from which decoding can start. The decoder is NULL if there is none. */
static void synchronize(struct pt_reader *reader)
{
	struct pt_config config = reader->run->config;
	u64 tsc;

	reader->steps = 0;
	reader->branches = 0;
	while (!reader->decoder ||
	       (reader->status = pt_insn_sync_forward(reader->decoder)) == -pte_eos) {
		const struct aux_chunk *chunk;

		pt_insn_free_decoder(reader->decoder);
		reader->decoder = NULL;
		if (reader->next_chunk == reader->buffer->nr_chunks)
			return;
		if (reader->next_chunk)
			lose_trace(reader);
		chunk = &reader->buffer->chunks[reader->next_chunk++];
		config.begin = chunk->bytes;
		config.end = chunk->bytes + chunk->size;
		reader->decoder = pt_insn_alloc_decoder(&config);
		if (!reader->decoder)
			die("out of memory for an Intel PT decoder");
		pt_image_set_callback(pt_insn_get_image(reader->decoder), read_code, reader);
	}
	reader->time = pt_insn_time(reader->decoder, &tsc, NULL, NULL) ? 0 : perf_time(reader, tsc);
}

/* Returns whether tracing starts here, perhaps of another thread. */
static bool take_event(struct pt_reader *reader)
{
	struct pt_event event;

	reader->status = pt_insn_event(reader->decoder, &event, sizeof(event));
	if (reader->status < 0)
		return false;
	switch (event.type) {
	case ptev_async_disabled:
		reach(reader, event.variant.async_disabled.at);
		return false;
	case ptev_async_branch:
		reach(reader, event.variant.async_branch.from);
		return false;
	case ptev_disabled:
		/* A near branch that ends tracing has left an address filter. */
		if (reader->last.iclass >= ptic_call && reader->last.iclass <= ptic_cond_jump)
			lose_trace(reader);
		return false;
	case ptev_overflow:
		reader->run->lacks.overflow = true;
		lose_trace(reader);
		break;
	case ptev_enabled:
		break;
	default:
		return false;
	}
	reader->time = event.has_tsc ? perf_time(reader, event.tsc) : 0;
	return true;
}

static bool is_stuck(struct pt_reader *reader, bool at_branch)
{
	u64 offset;

	if (at_branch && !pt_insn_get_offset(reader->decoder, &offset) &&
	    offset != reader->offset) {
		reader->offset = offset;
		reader->steps = 0;
		reader->branches = 0;
	}
	reader->branches += at_branch;
	return ++reader->steps > MAX_STEPS_WITHOUT_PACKET ||
	       reader->branches > MAX_BRANCHES_WITHOUT_PACKET;
}

static void take_instruction(struct pt_reader *reader)
{
	struct pt_insn insn = {};

	reader->status = pt_insn_next(reader->decoder, &insn, sizeof(insn));
	/* An instruction can be valid though the trace fails right after it. */
	if (insn.iclass != ptic_error)
		reach(reader, insn.ip);
	else if (reader->status == -pte_nomap)
		reach(reader, reader->unreadable.address);
	reader->last = insn;
	if (reader->status >= 0 && is_stuck(reader, insn.iclass != ptic_other))
		reader->status = -pte_bad_query;
}

static void note_error(struct pt_reader *reader)
{
	struct pt_lacks *lacks = &reader->run->lacks;

	if (reader->status == -pte_eos)
		return;
	if (reader->status != -pte_nomap)
		lacks->error = lacks->error ?: pt_errstr(pt_errcode(reader->status));
	else if (reader->thread || is_kernel_address(reader->unreadable.address))
		lack_code(lacks, &reader->unreadable);
	else
		lacks->thread = true;
	lose_trace(reader);
}

static void decode_until_pause(struct pt_reader *reader)
{
	find_thread(reader);
	while (reader->status >= 0) {
		if (!(reader->status & pts_event_pending))
			take_instruction(reader);
		else if (take_event(reader))
			return;
	}
	note_error(reader);
	synchronize(reader);
}

/* From "GenuineIntel,6,78,3", for libipt's workarounds. */
static void configure_cpu(struct pt_config *config, const char *cpuid)
{
	unsigned long numbers[3];
	char *at = cpuid ? strchr(cpuid, ',') : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (!at || *at != ',')
			return;
		numbers[i] = strtoul(at + 1, &at, 10);
	}
	config->cpu = (struct pt_cpu){ pcv_intel, numbers[0], numbers[1], numbers[2] };
	pt_cpu_errata(&config->errata, &config->cpu);
}

static void configure(struct pt_config *config, const struct aux_trace *aux)
{
	pt_config_init(config);
	configure_cpu(config, perfdata_summary(aux->data)->cpuid);
	config->cpuid_0x15_ebx = aux->info[AUX_INFO_TSC_CTC_N];
	config->cpuid_0x15_eax = aux->info[AUX_INFO_TSC_CTC_D];
	config->nom_freq = aux->info[AUX_INFO_NOMINAL_RATIO];
	config->mtc_freq = aux_attr(aux).config >> PT_MTC_PERIOD_SHIFT & PT_MTC_PERIOD_MASK;
}

static struct pt_reader *oldest_reader(struct pt_reader *readers, size_t nr)
{
	struct pt_reader *oldest = NULL;

	for (size_t i = 0; i < nr; i++)
		if (readers[i].decoder && (!oldest || readers[i].time < oldest->time))
			oldest = &readers[i];
	return oldest;
}

static int report_lacks(const struct pt_run *run)
{
	const char *name = perfdata_summary(run->aux->data)->name;
	char *lacks = describe_lacks(&run->lacks);
	int result = 0;

	if (lacks && run->aux->threads->nr_branches)
		pr_warn("parts of the Intel PT trace in %s were skipped, for lack of: %s", name,
			lacks);
	else if (lacks)
		result = pr_err("cannot decode the Intel PT trace in %s, for lack of: %s", name,
				lacks);
	free(lacks);
	return result;
}

int aux_decode_pt(struct aux_trace *aux)
{
	struct pt_reader *readers = xcalloc(aux->nr_buffers, sizeof(*readers)), *reader;
	struct pt_run run = { .aux = aux };

	configure(&run.config, aux);
	for (size_t i = 0; i < aux->nr_buffers; i++) {
		readers[i] = (struct pt_reader){ .run = &run, .buffer = &aux->buffers[i] };
		synchronize(&readers[i]);
	}
	while ((reader = oldest_reader(readers, aux->nr_buffers)))
		decode_until_pause(reader);
	free(readers);
	return report_lacks(&run);
}
