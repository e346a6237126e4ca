// SPDX-License-Identifier: GPL-2.0
#include "perfdata/jit_keeper.h"
#include "perfdata/name_keeper.h"
#include "perfdata/names_writer.h"
#include "symbols/kept.h"
#include "util/alloc.h"

/* An index of recent addresses, since most blocks have the same few stacks. */
#define NR_RECENT 4096

enum place_use {
	PLACE_IS_TARGET = BIT(0),	/* a call went there; only its function matters */
	PLACE_IS_FRAME = BIT(1),
};

struct name_keeper {
	struct hashmap files;	/* dso -> a hashmap, from offset to enum place_use */
	struct jit_keeper jits;
	struct recent_address {
		u64 address, generation;
		enum place_use use;
	} recent[NR_RECENT];
};

struct name_keeper *name_keeper_new(void)
{
	return xcalloc(1, sizeof(struct name_keeper));
}

static void add_place(struct name_keeper *keeper, const struct address_space *space, u64 address,
		      enum place_use use)
{
	struct recent_address *recent = &keeper->recent[(address ^ address >> 12) % NR_RECENT];
	const struct mapping *mapping;
	struct hashmap_entry *place;
	struct hashmap *places;
	u64 offset;

	if (recent->address == address && recent->generation == space->generation &&
	    recent->use >= use)
		return;
	*recent = (struct recent_address){ address, space->generation, use };
	mapping = space_find(space, address);
	if (use == PLACE_IS_FRAME && (!mapping || mapping_may_be_generated(mapping)))
		jit_keeper_add_address(&keeper->jits, space->pid, address);
	if (!mapping || !mapping->dso)
		return;
	offset = address - mapping->start + mapping->offset;
	places = hashmap_get_or_new(&keeper->files, &mapping->dso, sizeof(void *), sizeof(*places));
	place = hashmap_insert(places, &offset, sizeof(offset));
	place->value = (void *)((uintptr_t)place->value | use);
}

static void add_stack(struct name_keeper *keeper, const struct packed_stack *stack,
		      const struct address_space *space)
{
	for (size_t i = 0; i < stack->nr_frames; i++) {
		const struct packed_frame *frame = &stack->frames[i];

		if (frame->domain != FRAME_USER)
			continue;
		add_place(keeper, space, frame->address - (frame->kind == FRAME_RETURN),
			  PLACE_IS_FRAME);
		if (frame->target)
			add_place(keeper, space, frame->target, PLACE_IS_TARGET);
	}
}

void name_keeper_add_block(struct name_keeper *keeper, const struct block *block)
{
	add_stack(keeper, block->stack, block->space);
	if (block->waker)
		add_stack(keeper, block->waker->stack, block->waker->space);
}

void name_keeper_add_task(struct name_keeper *keeper, const struct task_event *event)
{
	if (event->kind == TASK_MAP)
		dso_hold(event->mapping.dso);
	jit_keeper_add_task(&keeper->jits, event);
}

void name_keeper_poll(struct name_keeper *keeper)
{
	jit_keeper_poll(&keeper->jits);
}

/* @written is the set of the starts of the functions that are in the file already. */
static void put_function(struct perfdata_writer *writer, struct dso *dso, u64 offset,
			 struct hashmap *written)
{
	struct symbol symbol;
	const char *raw_name;

	if (!dso_describe_function(dso, offset, &symbol, &raw_name) ||
	    hashmap_get(written, &symbol.start, sizeof(symbol.start)))
		return;
	hashmap_insert(written, &symbol.start, sizeof(symbol.start))->value = dso;
	names_put(writer, NAMES_FUNCTION, (u64[3]) { symbol.start, symbol.size, symbol.is_plt },
		  symbol.name, raw_name);
}

static void put_frame(struct perfdata_writer *writer, struct dso *dso, u64 offset)
{
	const struct source_line *lines;
	size_t nr_lines = dso_source_lines(dso, offset, &lines);

	if (dso_is_outermost(dso, offset))
		names_put(writer, NAMES_OUTERMOST, (u64[3]) { offset }, NULL, NULL);
	for (size_t i = 0; i < nr_lines; i++)
		names_put(writer, NAMES_LINE, (u64[3]) { offset, i, lines[i].line },
			  lines[i].function, lines[i].file);
}

static void put_file(struct perfdata_writer *writer, struct dso *dso, const struct hashmap *places)
{
	struct hashmap functions = { };
	struct hashmap_entry *place;
	u64 segment[3] = { };

	if (!dso_can_be_kept(dso))
		return;
	names_put(writer, NAMES_FILE, (u64[3]) { dso_stamp(dso) }, dso_path(dso),
		  dso_build_id(dso));
	for (size_t i = 0; dso_describe_code_segment(dso, i, &segment[0], &segment[1]); i++)
		names_put(writer, NAMES_CODE_SEGMENT, segment, NULL, NULL);
	for (size_t at = 0; (place = hashmap_next(places, &at));) {
		u64 offset = load_number(place->key, sizeof(offset));

		put_function(writer, dso, offset, &functions);
		if ((uintptr_t)place->value & PLACE_IS_FRAME)
			put_frame(writer, dso, offset);
	}
	hashmap_clear(&functions, NULL);
}

static void free_places(void *places)
{
	hashmap_clear(places, NULL);
	free(places);
}

void name_keeper_finish(struct name_keeper *keeper, struct perfdata_writer *writer)
{
	/* The blocks go out first, so that they are safe even if the naming is killed. */
	int error = writer_flush(writer);
	u64 start = writer_size(writer);
	struct hashmap_entry *file;

	/* A download could take minutes. report can still make it. */
	debug_data_stay_offline();
	jit_keeper_finish(&keeper->jits, writer);
	for (size_t at = 0; !error && (file = hashmap_next(&keeper->files, &at));)
		put_file(writer, *(struct dso **)file->key, file->value);
	if (writer_size(writer) > start)
		names_put(writer, NAMES_END, (u64[3]) { writer_size(writer) - start }, NULL, NULL);
	hashmap_clear(&keeper->files, free_places);
	free(keeper);
}
