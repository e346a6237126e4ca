// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "symbols/dso.h"
#include "symbols/sites.h"
#include "util/alloc.h"

struct site_list {
	const struct site **sites;
	size_t count;
};

/* Takes over the label. */
static const struct site *intern_site(struct stack_table *table, struct site site)
{
	char *key = xasprintf("%016lx%p %d %u %s\n%s",
			      site.frame.dso ? site.frame.offset : site.frame.address,
			      (void *)site.frame.dso, site.kind, site.line, site.source_file ?: "",
			      site.label);
	const char *names = key + 2 * sizeof(u64);
	struct hashmap_entry *entry = hashmap_insert(&table->sites_by_key, key, strlen(key));
	struct hashmap_entry *namesake;

	if (entry->value) {
		free(site.label);
	} else {
		entry->value = xmalloc(sizeof(site));
		namesake = hashmap_insert(&table->sites_by_name, names, strlen(names));
		namesake->value = namesake->value ?: entry->value;
		site.namesake = namesake->value;
		site.id = table->nr_sites;
		table->sites = array_grow(table->sites, table->nr_sites, sizeof(struct site *));
		table->sites[table->nr_sites++] = memcpy(entry->value, &site, sizeof(site));
	}
	free(key);
	return entry->value;
}

static void append(struct site_list *list, const struct site *site)
{
	list->sites = array_grow(list->sites, list->count, sizeof(struct site *));
	list->sites[list->count++] = site;
}

/* Uses up the list. */
static const struct stack *intern_stack(struct stack_table *table, struct site_list *list,
					u32 flags, enum wait_kind kind)
{
	size_t *key = xcalloc(list->count + 1, sizeof(*key));
	struct hashmap_entry *entry;

	key[list->count] = (u64)kind << 32 | flags;
	for (size_t i = 0; i < list->count; i++)
		key[i] = list->sites[i]->namesake->id;
	entry = hashmap_insert(&table->stacks, key, (list->count + 1) * sizeof(*key));
	if (!entry->value) {
		struct stack *stack = xmalloc(sizeof(*stack) + list->count * sizeof(struct site *));

		stack->flags = flags;
		stack->depth = list->count;
		for (size_t i = 0; i < list->count; i++)
			stack->sites[i] = list->sites[i];
		entry->value = stack;
	}
	free(key);
	free(list->sites);
	return entry->value;
}

static void append_frame(struct stack_table *table, struct site_list *list,
			 const struct frame *frame, enum site_kind kind, bool with_lines)
{
	struct site site = { .kind = kind, .frame = *frame, .named = frame_symbol(frame) };
	const struct source_line *lines = NULL;
	size_t nr_lines = 0;

	if (with_lines)
		nr_lines = dso_source_lines(frame->dso, frame_lookup_offset(frame), &lines);
	for (; nr_lines > 1; nr_lines--, lines++) {
		struct site inlined = {
			.kind = SITE_INLINED, .named = true, .frame = *frame,
			.source_file = lines->file, .line = lines->line,
		};

		if (!lines->function)
			continue;
		inlined.label = xstrdup(lines->function);
		append(list, intern_site(table, inlined));
	}
	if (nr_lines) {
		site.source_file = lines->file;
		site.line = lines->line;
	}
	site.label = frame_label(frame);
	append(list, intern_site(table, site));
}

const struct stack *stacks_user(struct stack_table *table, const struct record *record,
				enum wait_kind kind)
{
	bool leaf_line = kind != WAIT_RUNQUEUE;
	struct site_list list = {};

	for (size_t i = 0; i < record->nr_frames; i++) {
		struct frame frame = record->frames[i], left;

		/* Where frames may be dead, a call that went elsewhere proves no tail call. */
		if (i && !(record->flags & RECORD_FLAG_UNVERIFIED) &&
		    frame_tail_call(&frame, &record->frames[i - 1], &left))
			append_frame(table, &list, &left, SITE_TAIL_CALLER, false);
		if (!i && !leaf_line && dso_function_start(frame.dso, frame.offset, &frame.offset))
			frame.address -= record->frames[0].offset - frame.offset;
		append_frame(table, &list, &frame, SITE_FUNCTION,
			     table->source_lines && (i || leaf_line));
	}
	return intern_stack(table, &list, record->flags, kind);
}

static bool has_prefix(const char *name, const char * const *prefixes)
{
	for (; name && *prefixes; prefixes++)
		if (!strncmp(name, *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

const struct stack *stacks_kernel(struct stack_table *table, const u64 *addresses,
				  const char * const *names, size_t depth, bool interrupt)
{
	static const char * const tracer[] = {
		"perf_trace_", "__traceiter_", "bpf_prog_", "bpf_trace_run", "__bpf_trace_",
		"bpf_trampoline_", "trace_sched_", NULL
	};
	static const char * const interrupt_entry[] = { "asm_", NULL };
	struct site_list list = {};

	for (size_t i = 0; i < depth; i++) {
		struct site site = {
			.kind = SITE_KERNEL, .named = names[i], .frame.address = addresses[i],
		};

		if (!list.count && has_prefix(names[i], tracer))
			continue;
		site.label = names[i] ? xstrdup(names[i]) : xasprintf("0x%lx", addresses[i]);
		append(&list, intern_site(table, site));
		if (interrupt && has_prefix(names[i], interrupt_entry))
			break;
	}
	return intern_stack(table, &list, 0, NR_WAIT_KINDS);
}

const struct site *stacks_mark(struct stack_table *table, const char *word)
{
	return intern_site(table, (struct site){ .kind = SITE_MARK,
						 .label = xasprintf("[%s]", word) });
}

void stacks_free(struct stack_table *table)
{
	for (size_t i = 0; i < table->nr_sites; i++)
		free(table->sites[i]->label);
	free(table->sites);
	hashmap_clear(&table->sites_by_key, free);
	hashmap_clear(&table->sites_by_name, NULL);
	hashmap_clear(&table->stacks, free);
}

const struct site *stack_wait_channel(const struct stack *kernel)
{
	static const char * const scheduler[] = {
		"schedule", "__schedule", "io_schedule", "preempt_schedule", "finish_task_switch",
		"try_to_wake_up", "default_wake_function", "wake_up_", "__wake_up",
		"autoremove_wake_function", NULL
	};

	for (size_t i = 0; i < kernel->depth; i++)
		if (kernel->sites[i]->named && !has_prefix(kernel->sites[i]->label, scheduler))
			return kernel->sites[i];
	return NULL;
}
