// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/space.h"
#include "util/alloc.h"

static u64 last_generation;

/* The index of the first mapping that ends after @address. */
static size_t first_after(const struct address_space *space, u64 address)
{
	return count_up_to(space->mappings, space->nr_mappings, end, address);
}

void space_map(struct address_space *space, const struct mapping *mapping)
{
	size_t first = first_after(space, mapping->start), last = first, nr = 0, total;
	struct mapping pieces[3];

	if (mapping->start >= mapping->end)
		return;
	while (last < space->nr_mappings && space->mappings[last].start < mapping->end)
		last++;

	/* [first, last) gives way to the new mapping and what sticks out on each side. */
	if (first < last && space->mappings[first].start < mapping->start) {
		pieces[nr] = space->mappings[first];
		pieces[nr++].end = mapping->start;
	}
	pieces[nr++] = *mapping;
	if (first < last && space->mappings[last - 1].end > mapping->end) {
		pieces[nr] = space->mappings[last - 1];
		pieces[nr].offset += mapping->end - pieces[nr].start;
		pieces[nr++].start = mapping->end;
	}

	total = space->nr_mappings - (last - first) + nr;
	if (total > space->nr_mappings)
		space->mappings = xreallocarray(space->mappings, total, sizeof(*mapping));
	memmove(space->mappings + first + nr, space->mappings + last,
		(space->nr_mappings - last) * sizeof(*mapping));
	memcpy(space->mappings + first, pieces, nr * sizeof(*mapping));
	space->nr_mappings = total;
	space->generation = ++last_generation;
}

void space_copy(struct address_space *copy, const struct address_space *space)
{
	copy->nr_mappings = space->nr_mappings;
	copy->mappings = xmemdup(space->mappings, space->nr_mappings * sizeof(*space->mappings));
	copy->generation = ++last_generation;
}

void space_clear(struct address_space *space)
{
	free(space->mappings);
	space->mappings = NULL;
	space->nr_mappings = 0;
	space->generation = ++last_generation;
}

const struct mapping *space_find(const struct address_space *space, u64 address)
{
	size_t index = first_after(space, address);

	if (index == space->nr_mappings || space->mappings[index].start > address)
		return NULL;
	return &space->mappings[index];
}
