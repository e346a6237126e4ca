// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "symbols/internal.h"
#include "util/alloc.h"

char *frame_label(const struct frame *frame)
{
	const struct symbol *symbol = frame_symbol(frame);
	const char *name = symbol ? symbol->name : frame_name_of(frame->name)->function;

	if (name)
		return xstrdup(name);
	if (!frame->dso || frame->dso->is_jit)
		return xasprintf("0x%" PRIx64, frame->address);
	return xasprintf("%s+0x%" PRIx64, basename(dso_path(frame->dso)), frame->offset);
}

/* Makes a frame for @address, if that lies in the same segment of code as @near. */
static bool locate_near(const struct frame *near, u64 address, struct frame *frame)
{
	const GElf_Phdr *segment = dso_code_segment(near->dso, near->offset);

	*frame = (struct frame){
		.address = address,
		.offset = near->offset + (address - near->address),
		.dso = near->dso,
		.kind = FRAME_IP,
		.origin = near->origin,
	};
	return segment && frame->offset - segment->p_offset < segment->p_filesz;
}

static bool is_thunk(const struct symtab_entry *entry)
{
	return entry->symbol.is_plt || strstr(entry->raw_name, "indirect_thunk") ||
	       strstr(entry->raw_name, "retpoline");
}

bool frame_tail_call(const struct frame *caller, const struct frame *callee, struct frame *left)
{
	const struct symtab_entry *called, *running;

	if (!caller->target || (!locate_near(caller, caller->target, left) &&
				!locate_near(callee, caller->target, left)))
		return false;
	left->origin = caller->origin;
	/* Both need symbols: without them, a function's cold part looks like another function. */
	called = symtab_find(left->dso, left->offset);
	running = symtab_find(callee->dso, frame_lookup_offset(callee));
	return called && running && called != running && !is_thunk(called) &&
	       called->symbol.start == left->offset && !strstr(running->raw_name, ".cold");
}
