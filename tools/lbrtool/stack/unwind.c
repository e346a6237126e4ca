// SPDX-License-Identifier: GPL-2.0
/* Walks up a stack one certain step at a time. */
#include <sys/ucontext.h>

#include "arch/layout.h"
#include "arch/x86/decode.h"
#include "stack/cursor.h"
#include "symbols/cfi.h"
#include "symbols/internal.h"

void cursor_move(struct cursor *cursor, const struct unwind_regs *regs, enum frame_kind kind)
{
	struct frame *frame = &cursor->frame;

	cursor->regs = *regs;
	*frame = (struct frame){
		.address = regs->value[UNWIND_IP],
		.kind = kind,
		.origin = ORIGIN_UNWIND,
	};
	space_resolve(cursor->target->space, frame);
	if (kind == FRAME_RETURN && dso_open(frame->dso) &&
	    dso_return_site(frame->dso, frame->offset)->is_trampoline)
		frame->kind = FRAME_IP;
}

void cursor_init(struct cursor *cursor, const struct unwind_target *target)
{
	cursor->target = target;
	cursor_move(cursor, &target->regs, FRAME_IP);
	cursor->word = dso_open(cursor->frame.dso) && cursor->frame.dso->is_32bit ? 4 : 8;
}

bool cursor_read_word(const struct cursor *cursor, u64 address, u64 *value)
{
	*value = 0;
	return cursor->target->read(cursor->target->context, address, value, cursor->word);
}

bool cursor_at_trampoline(const struct cursor *cursor)
{
	return cursor->frame.kind == FRAME_IP &&
	       cursor->regs.value[UNWIND_SP] != cursor->target->regs.value[UNWIND_SP];
}

/* Moves to a caller, unless what we took for its return address cannot be one. */
static bool return_to(struct cursor *cursor, const struct unwind_regs *regs)
{
	struct cursor caller = *cursor;
	struct frame *frame = &caller.frame;
	/* The innermost frame may be empty: vfork() holds its return address in a register. */
	u64 lowest_sp = cursor->regs.value[UNWIND_SP] + (cursor->frame.kind == FRAME_RETURN);

	if (regs->value[UNWIND_SP] < lowest_sp)
		return false;
	cursor_move(&caller, regs, FRAME_RETURN);
	if (frame->kind == FRAME_RETURN && dso_open(frame->dso)) {
		const struct instruction *call = &dso_return_site(frame->dso, frame->offset)->call;

		if (call->kind == BRANCH_UNKNOWN)
			return false;
		if (call->kind == BRANCH_CALL)
			frame->target = frame->address + call->displacement;
	} else if (!frame->dso && !space_find(cursor->target->space, frame->address)) {
		return false;
	}
	*cursor = caller;
	return true;
}

/* For C libraries whose trampoline has no CFI. sp points at a ucontext. */
static bool step_out_of_signal(struct cursor *cursor)
{
	static const u8 places[UNWIND_NR_REGS] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	u64 address = cursor->regs.value[UNWIND_SP] + offsetof(ucontext_t, uc_mcontext.gregs);
	struct unwind_regs regs = { };
	gregset_t saved;

	if (cursor->word != sizeof(u64) ||
	    !cursor->target->read(cursor->target->context, address, saved, sizeof(saved)))
		return false;
	for (int reg = 0; reg < UNWIND_NR_REGS; reg++)
		unwind_set_reg(&regs, reg, saved[places[reg]]);
	cursor_move(cursor, &regs, FRAME_SIGNAL);
	return true;
}

/*
 * A function with a frame pointer is unwound from bp, which /proc does not
 * give. If the frame has a fixed size at this instruction, sp tells it.
 */
static void recover_frame_pointer(struct cursor *cursor, const struct cfi_row *row)
{
	const struct frame *frame = &cursor->frame;
	const struct frame_layout *layout;
	s64 bp_depth;
	u64 entry;

	if ((cursor->regs.known & BIT(UNWIND_BP)) ||
	    !cfi_uses_frame_pointer(cursor, row, &bp_depth) ||
	    !dso_function_start(frame->dso, frame_lookup_offset(frame), &entry))
		return;
	layout = dso_frame_layout(frame->dso, entry, frame_lookup_offset(frame));
	if (layout->reached && layout->bp_use == BP_FRAME && layout->bp_depth == bp_depth &&
	    layout->sp_depth >= bp_depth)
		unwind_set_reg(&cursor->regs, UNWIND_BP,
			       cursor->regs.value[UNWIND_SP] + layout->sp_depth - bp_depth);
}

enum step_result cursor_step(struct cursor *cursor)
{
	const struct frame *frame = &cursor->frame;
	bool is_sigreturn = frame->kind == FRAME_IP && dso_is_sigreturn(frame->dso, frame->offset);
	const struct cfi_row *row = dso_cfi_row(frame->dso, frame_lookup_offset(frame));
	struct unwind_regs caller;

	if (is_sigreturn && !(row && row->is_signal_frame))
		return step_out_of_signal(cursor) ? STEP_DONE : STEP_FAILED;
	if (cursor_at_trampoline(cursor) && !is_sigreturn)
		return STEP_OUTERMOST;
	if (!row)
		return STEP_FAILED;
	if (row->rules[row->return_column].kind == CFI_UNDEFINED)
		return STEP_OUTERMOST;

	recover_frame_pointer(cursor, row);
	if (!cfi_apply(cursor, row, &caller))
		return STEP_FAILED;
	if (!row->is_signal_frame)
		return return_to(cursor, &caller) ? STEP_DONE : STEP_FAILED;
	cursor_move(cursor, &caller, FRAME_SIGNAL);
	return STEP_DONE;
}

bool cursor_step_by_code(struct cursor *cursor, u64 entry)
{
	const struct frame_layout *layout;
	const struct unwind_regs *regs = &cursor->regs;
	struct unwind_regs caller = { };
	u64 cfa, value;

	layout = dso_frame_layout(cursor->frame.dso, entry, frame_lookup_offset(&cursor->frame));
	if (!layout->reached)
		return false;
	if (layout->sp_depth != LAYOUT_UNKNOWN)
		cfa = regs->value[UNWIND_SP] + layout->sp_depth;
	else if (layout->bp_use == BP_FRAME && (regs->known & BIT(UNWIND_BP)))
		cfa = regs->value[UNWIND_BP] + layout->bp_depth;
	else
		return false;

	if (layout->bp_use == BP_UNTOUCHED && (regs->known & BIT(UNWIND_BP)))
		unwind_set_reg(&caller, UNWIND_BP, regs->value[UNWIND_BP]);
	else if (layout->saved_bp_depth != LAYOUT_UNKNOWN &&
		 cursor_read_word(cursor, cfa - layout->saved_bp_depth, &value))
		unwind_set_reg(&caller, UNWIND_BP, value);
	if (!cursor_read_word(cursor, cfa - cursor->word, &value))
		return false;
	unwind_set_reg(&caller, UNWIND_IP, value);
	unwind_set_reg(&caller, UNWIND_SP, cfa);
	return return_to(cursor, &caller);
}

bool unwind_stack(const struct unwind_target *target, struct record *record)
{
	enum step_result result;
	struct cursor cursor;

	cursor_init(&cursor, target);
	do {
		*record_add_frame(record) = cursor.frame;
		result = cursor_step(&cursor);
	} while (result == STEP_DONE && record->nr_frames < UNWIND_MAX_FRAMES);
	if (result != STEP_OUTERMOST)
		record->flags |= LBR_STACK_FLAG_TRUNCATED;
	return result == STEP_FAILED && !(cursor.regs.known & BIT(UNWIND_BP)) &&
	       dso_cfi_row(cursor.frame.dso, frame_lookup_offset(&cursor.frame));
}
