// SPDX-License-Identifier: GPL-2.0
#include "arch/layout.h"
#include "symbols/code.h"
#include "symbols/internal.h"
#include "util/alloc.h"

const struct arch *dso_arch(struct dso *dso, const struct arch *otherwise)
{
	return dso_open(dso) && dso->code.arch ? dso->code.arch : otherwise;
}

bool dso_decode_branch(struct dso *dso, u64 offset, struct instruction *insn)
{
	*insn = (struct instruction){ };
	return dso_arch(dso, NULL) && dso->code.arch->decode_branch(&dso->code, offset, insn);
}

bool dso_is_sigreturn(struct dso *dso, u64 offset)
{
	return dso_arch(dso, NULL) && dso->code.arch->is_sigreturn(&dso->code, offset);
}

const struct return_site *dso_return_site(struct dso *dso, u64 offset)
{
	struct hashmap_entry *cached;
	struct return_site site = { };
	u64 start;

	if (!dso_arch(dso, NULL))
		return NULL;
	cached = hashmap_insert(&dso->return_sites, &offset, sizeof(offset));
	if (cached->value)
		return cached->value;
	if (!dso->code.arch->decode_call_before(&dso->code, offset, &site.call)) {
		site.call.kind = BRANCH_UNKNOWN;
		/* A goroutine returns to the second instruction of an outermost function. */
		site.is_trampoline = dso_function_start(dso, offset, &start) &&
				     (start == offset ||
				      (start + dso->code.arch->instruction_alignment == offset &&
				       dso_is_outermost(dso, start)));
	}
	site.is_trampoline |= dso_is_sigreturn(dso, offset);
	cached->value = xmemdup(&site, sizeof(site));
	return cached->value;
}

const struct frame_layout *dso_frame_layout(struct dso *dso, u64 entry, u64 offset)
{
	static const struct frame_layout unknown = { .may_be_reached = true };
	u64 key[] = { entry, offset }, start = 0, size;
	struct hashmap_entry *cached;
	struct frame_layout layout;

	if (!dso_arch(dso, NULL))
		return &unknown;
	cached = hashmap_insert(&dso->layouts, key, sizeof(key));
	if (cached->value)
		return cached->value;
	/* A size of 1 stands for a symbol without one. */
	if (!dso_function_range(dso, entry, &start, &size) || size == 1)
		size = 0;
	layout = layout_find(&dso->code, start, size, entry, offset);
	cached->value = xmemdup(&layout, sizeof(layout));
	return cached->value;
}

u64 frame_return_address(const struct frame *frame)
{
	struct instruction call;

	if (frame->kind == FRAME_CALL && dso_decode_branch(frame->dso, frame->offset, &call))
		return frame->address + call.length;
	return frame->kind == FRAME_RETURN ? frame->address : 0;
}

bool frame_may_follow_call(const struct frame *place)
{
	const struct return_site *site = dso_return_site(place->dso, place->offset);

	return place->dso && (!site || site->call.kind != BRANCH_UNKNOWN);
}

enum branch_kind branch_classify(const struct branch *branch)
{
	struct instruction insn;

	if (branch->kind != BRANCH_UNKNOWN)
		return branch->kind;
	if (!dso_decode_branch(branch->from.dso, branch->from.offset, &insn))
		return BRANCH_UNKNOWN;
	/* A branch into the kernel from here is an interrupt, before the instruction ran. */
	if (insn.kind != BRANCH_SYSCALL && is_kernel_address(branch->to.address))
		return BRANCH_UNKNOWN;
	return insn.kind;
}
