// SPDX-License-Identifier: GPL-2.0
#include "files.h"
#include "random.h"
#include "tasks.h"
#include "verdict.h"

static bool same_frame(const struct puppet *puppet, int frame_index, int entry_index)
{
	const struct lbr_stack_entry *frame = puppet_frame(puppet, frame_index);
	const struct capture_entry *entry = &puppet->capture.entries[entry_index];

	return is_frame(frame, entry->from, entry->to) && frame->kind == entry->kind;
}

static const char *header_fault(const struct puppet *puppet)
{
	const struct capture *capture = &puppet->capture;

	if (!capture_ok(capture))
		return "the status is not ok";
	if (capture->time_ns < puppet->started_ns || capture->time_ns > now_ns())
		return text("time_ns is %lu, but the task woke at %lu",
			    capture->time_ns, puppet->started_ns);
	if (capture->sp != puppet->stage->sp)
		return "sp is wrong";
	if (puppet->spinning)
		return capture->state == 'R' ? NULL : "the state is not R";
	if (capture->ip != puppet->stage->ip)
		return "ip is wrong";
	if (capture->flags & LBR_STACK_FLAG_STALE)
		return "a blocked task is stale";
	return capture->state == 'S' ? NULL : "the state is not S";
}

const char *puppet_fault(const struct puppet *puppet)
{
	const struct capture *capture = &puppet->capture;
	const char *fault = header_fault(puppet);
	int depth = puppet->stage->depth;

	if (fault)
		return fault;
	for (int i = 0; i < capture->nr; i++)
		if (i >= depth || !same_frame(puppet, i, i))
			return text("entry %d is wrong", i);
	if (capture->proven != capture->nr)
		return "not all entries are proven";
	if ((capture->nr != depth || puppet->stage->on_second) &&
	    !(capture->flags & FLAGS_INCOMPLETE))
		return "frames are missing, and no flag says so";
	return NULL;
}

static const char *describe(uint64_t from, uint64_t to, enum lbr_stack_kind kind)
{
	return text("%12lx -> %12lx %s", from, to, kind_name(kind));
}

bool puppet_complain(const struct puppet *puppet, const char *fault)
{
	const struct capture *capture = &puppet->capture;
	int depth = puppet->stage->depth;

	note("task %d, LBR_TEST_SEED=%ld: %s", puppet_tid(puppet), random_seed(), fault);
	capture_print_header(capture);
	note("true depth %d, ip %#llx, sp %#llx", depth, puppet->stage->ip, puppet->stage->sp);
	note("     %-37s  %s", "true stack", "capture");
	for (int i = 0; i < depth || i < capture->nr; i++) {
		const char *truth = "", *seen = "";

		if (i < depth) {
			const struct lbr_stack_entry *frame = puppet_frame(puppet, i);

			truth = describe(frame->from, frame->to, frame->kind);
		}
		if (i < capture->nr) {
			const struct capture_entry *entry = &capture->entries[i];

			seen = describe(entry->from, entry->to, entry->kind);
		}
		note("%4d %-36s %c %s", i, truth,
		     i < depth && i < capture->nr && same_frame(puppet, i, i) ? ' ' : '!', seen);
	}
	return false;
}

bool puppet_shows_true_stack(struct puppet *puppet)
{
	const char *fault;

	puppet_capture(puppet);
	fault = puppet_fault(puppet);
	return !fault || puppet_complain(puppet, fault);
}

bool puppet_shows_whole_stack(struct puppet *puppet)
{
	if (!puppet_shows_true_stack(puppet))
		return false;
	return !puppet->capture.flags || puppet_complain(puppet, "it should have no flag");
}

bool puppet_stays_whole(struct puppet *puppet)
{
	while (puppet_shows_whole_stack(puppet)) {
		if (!puppet->depth)
			return true;
		puppet_queue(puppet, OP_RETURN, 0);
	}
	return false;
}

bool puppet_shows_flagged_stack(struct puppet *puppet, unsigned int flags, int frames)
{
	if (!puppet_shows_true_stack(puppet))
		return false;
	if (!(puppet->capture.flags & flags))
		return puppet_complain(puppet, text("it should have one of the flags %#x", flags));
	return puppet->capture.nr >= frames ||
	       puppet_complain(puppet, text("it should have %d entries", frames));
}
