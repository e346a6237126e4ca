// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>

#include "branch.h"
#include "callchain.h"
#include "dso.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "lbr-callchain.h"
#include "map.h"
#include "map_symbol.h"
#include "symbol.h"
#include "thread.h"

/* --stitch-lbr joins the samples of such an event, by their index into the hardware's ring. */
static bool can_be_stitched(struct evsel *evsel)
{
	return evsel->core.attr.type != PERF_TYPE_TRACEPOINT && evsel->core.attr.sample_period &&
	       evsel__has_br_stack(evsel) && evsel__has_branch_hw_idx(evsel);
}

/*
 * The kernel cuts a tracepoint's call stack to the size of the ring if the event asks for
 * the index, so do not ask for it. But once --stitch-lbr has seen an index in a thread, it
 * has room for only that many entries in each sample of the thread, of whatever event.
 */
void lbr_callchain__config(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (can_be_stitched(evsel))
			return;
	}

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__has_callchain(evsel) && evsel__has_branch_callstack(evsel))
			evsel->core.attr.branch_sample_type &= ~PERF_SAMPLE_BRANCH_HW_INDEX;
	}
}

/*
 * The address in the innermost user function. The target of the newest call is only a
 * fallback: it can be a PLT stub, or a function that has since left by a tail call.
 */
u64 lbr_callchain__leaf(struct perf_sample *sample)
{
	const struct ip_callchain *chain = sample->callchain;

	for (u64 i = 0; i + 1 < chain->nr; i++) {
		if (chain->ips[i] == PERF_CONTEXT_USER)
			return chain->ips[i + 1];
	}

	return perf_sample__branch_entries(sample)[0].to;
}

/* A tracepoint's sample has entries that are no calls: for an empty stack, and for a short one. */
bool lbr_callchain__is_mark(const struct branch_entry *entry)
{
	return !entry->from || entry->from == entry->to;
}

/* A function in a file of its own, for a stack that lacks its outer frames to start from. */
static struct map_symbol *missing_callers(void)
{
	static struct map_symbol missing;
	struct dso *dso;

	if (missing.map)
		return &missing;

	dso = dso__new("[lbr]");
	missing.sym = symbol__new(0, 1, STB_GLOBAL, STT_FUNC, "[truncated]");
	if (dso && missing.sym) {
		dso__insert_symbol(dso, missing.sym);
		dso__set_loaded(dso);
		missing.map = map__new2(0, dso);
	}

	dso__put(dso);
	return missing.map ? &missing : NULL;
}

int lbr_callchain__add_mark(struct thread *thread, struct callchain_cursor *cursor,
			    const struct branch_entry *entry)
{
	struct map_symbol *missing, ms;

	if (entry->from)
		return 0;

	missing = missing_callers();
	if (!missing)
		return -ENOMEM;

	/* fill_callchain_info() finds the machine through the thread of a frame with a symbol. */
	ms = *missing;
	ms.thread = thread;
	return callchain_cursor_append(cursor, 0, &ms, false, NULL, 0, 0, 0, NULL);
}
