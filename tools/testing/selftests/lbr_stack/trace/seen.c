// SPDX-License-Identifier: GPL-2.0
#include "../lib/cleanup.h"
#include "seen.h"

void seen_add(struct seen *seen, uint64_t from, uint64_t to)
{
	if (seen->nr == MAX_SEEN)
		die("more than %d entries", MAX_SEEN);
	seen->from[seen->nr] = from;
	seen->to[seen->nr++] = to;
}

static bool same_entries(const struct seen *seen, const struct seen *truth)
{
	if (seen->nr != truth->nr) {
		note("%d entries, not %d", seen->nr, truth->nr);
		return false;
	}
	for (int i = 0; i < seen->nr; i++) {
		if (seen->from[i] == truth->from[i] && seen->to[i] == truth->to[i])
			continue;
		note("entry %d is %#lx -> %#lx, not %#lx -> %#lx", i, seen->from[i], seen->to[i],
		     truth->from[i], truth->to[i]);
		return false;
	}
	return true;
}

bool seen_is_innermost(const struct seen *seen, const struct puppet *puppet, int nr)
{
	struct seen truth = {};

	for (int i = 0; i < nr; i++) {
		const struct lbr_stack_entry *frame = puppet_frame(puppet, i);
		/* A sample has the user IP for an innermost target that is not known. */
		bool lacks_target = i < seen->nr && frame->flags & FRAME_INDIRECT &&
				    (!seen->to[i] || (!i && seen->to[i] == puppet->stage->ip));

		seen_add(&truth, frame->from, lacks_target ? seen->to[i] : frame->to);
	}
	return same_entries(seen, &truth);
}

bool seen_is_whole_stack(const struct seen *seen, const struct puppet *puppet)
{
	if (seen->lacks)
		note("the sample says that it is short: %#lx", seen->lacks);
	return seen_is_innermost(seen, puppet, (int)puppet->stage->depth) && !seen->lacks;
}

bool seen_is_capture(const struct seen *seen, const struct capture *capture)
{
	struct seen truth = {};

	for (int i = 0; i < capture->nr; i++)
		seen_add(&truth, capture->entries[i].from, capture->entries[i].to);
	return same_entries(seen, &truth);
}
