// SPDX-License-Identifier: GPL-2.0
#include "perfdata/callchain.h"
#include "perfdata/format.h"
#include "util/alloc.h"

struct callchain callchain_of(const struct perfdata_sample *sample)
{
	const u64 *words = sample->callchain;
	struct callchain chain = { };

	for (size_t end = sample->nr_callchain, at = end; at--;) {
		if (words[at] < (u64)PERF_CONTEXT_MAX)
			continue;
		if (words[at] == (u64)PERF_CONTEXT_KERNEL) {
			chain.kernel = words + at + 1;
			chain.nr_kernel = end - at - 1;
		} else if (words[at] == (u64)PERF_CONTEXT_USER) {
			chain.user = words + at + 1;
			chain.nr_user = end - at - 1;
		} else if (words[at] == PERFDATA_CONTEXT_USER_DEFERRED && at + 1 < end) {
			chain.cookie = words + at + 1;
		}
		end = at;
	}
	return chain;
}

void callchain_pack(struct packed_stack **stack, struct callchain chain, const u64 *targets,
		    enum origin source, size_t extra)
{
	size_t nr_kernel = min_u64(chain.nr_kernel, BLOCK_MAX_FRAMES + 1);
	size_t nr_user = min_u64(chain.nr_user, BLOCK_MAX_FRAMES + 1);
	struct packed_frame *frame;

	*stack = xrealloc(*stack, packed_size(nr_kernel + nr_user + extra));
	**stack = (struct packed_stack){ .source = source, .nr_frames = nr_kernel + nr_user };
	frame = (*stack)->frames;
	for (size_t i = 0; i < nr_kernel; i++)
		*frame++ = (struct packed_frame){
			chain.kernel[i], .domain = FRAME_KERNEL, .kind = i ? FRAME_RETURN :
						   FRAME_IP,
		};
	for (size_t i = 0; i < nr_user; i++)
		*frame++ = (struct packed_frame){
			chain.user[i], i && targets ? targets[i] : 0, .origin = source,
			.kind = !i ? FRAME_IP : targets ? FRAME_CALL : FRAME_RETURN,
		};
}

void callchain_pack_by_frame_pointers(struct packed_stack **stack, struct callchain chain)
{
	if (chain.cookie) {
		chain.user = chain.cookie;
		chain.nr_user = 1;
	}
	callchain_pack(stack, chain, NULL, chain.nr_user ? ORIGIN_UNWIND : ORIGIN_NONE, 0);
	/* Code without frame pointers drops out of such a chain, and leaves no sign. */
	(*stack)->flags = STACK_FLAG_END_UNKNOWN | (chain.nr_user ? STACK_FLAG_UNVERIFIED : 0) |
			  (chain.cookie ? STACK_FLAG_DEFERRED : 0);
}

/* Release 1.0 gave neither branch types nor the last entry that marks a short stack. */
static bool has_proven_calls(const struct perfdata_sample *sample)
{
	const struct perf_branch_entry *calls = sample->branches;
	size_t nr = sample->nr_branches;

	return sample->event->attr.type == PERF_TYPE_TRACEPOINT && nr &&
	       (calls[0].type != PERF_BR_UNKNOWN ||
		(!calls[nr - 1].from && calls[nr - 1].to & STACK_FLAGS_SHORT));
}

static void pack_calls(const struct perfdata_sample *sample, struct packed_stack **stack)
{
	size_t nr_calls = min_u64(sample->nr_branches, BLOCK_MAX_FRAMES);
	const struct perf_branch_entry *calls = sample->branches;
	struct callchain chain = callchain_of(sample);
	u64 newest_target = nr_calls ? calls[0].to : 0;
	bool proven = has_proven_calls(sample);
	u32 flags = proven ? STACK_FLAG_CHECKED : STACK_FLAG_END_UNKNOWN;
	struct packed_frame *frame;

	/* The newest target is often a PLT entry, so the call chain's first address is better. */
	chain.user = chain.nr_user ? chain.user : &newest_target;
	chain.nr_user = chain.nr_user || nr_calls;
	if (proven && !calls[nr_calls - 1].from)
		flags |= calls[--nr_calls].to & STACK_FLAGS_SHORT ?: LBR_STACK_FLAG_TRUNCATED;
	/* One entry from an address to itself is the kernel's way to say that it has no calls. */
	if (nr_calls == 1 && calls[0].from == calls[0].to && calls[0].type == PERF_BR_UNKNOWN)
		nr_calls = 0;
	callchain_pack(stack, chain, NULL, chain.nr_user ? ORIGIN_LBR : ORIGIN_NONE, nr_calls);
	frame = (*stack)->frames + (*stack)->nr_frames;
	for (size_t i = 0; i < nr_calls; i++)
		frame[i] = (struct packed_frame){
			calls[i].from, calls[i].to, .origin = ORIGIN_LBR,
			.kind = proven && calls[i].type == PERF_BR_IRQ ? FRAME_SIGNAL : FRAME_CALL,
		};
	(*stack)->nr_frames += nr_calls;
	(*stack)->flags = flags;
}

static void pack_unwound(const struct perfdata_sample *sample, struct packed_stack **stack)
{
	const struct packed_stack *user = sample->unwound;
	struct callchain chain = callchain_of(sample);

	chain.nr_user = 0;
	callchain_pack(stack, chain, NULL, user->source, user->nr_frames);
	memcpy((*stack)->frames + (*stack)->nr_frames, user->frames,
	       user->nr_frames * sizeof(*user->frames));
	(*stack)->nr_frames += user->nr_frames;
	(*stack)->flags = user->flags;
}

void callchain_pack_sample(const struct perfdata_sample *sample, struct packed_stack **stack)
{
	const struct perf_event_attr *attr = &sample->event->attr;

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
		pack_calls(sample, stack);
	} else if (sample->unwound) {
		pack_unwound(sample, stack);
	} else {
		callchain_pack_by_frame_pointers(stack, callchain_of(sample));
	}
}
