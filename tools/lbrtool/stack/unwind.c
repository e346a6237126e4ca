// SPDX-License-Identifier: GPL-2.0
/* Walks up a stack one certain step at a time. */
#include <string.h>

#include "stack/cursor.h"
#include "symbols/cfi.h"

void cursor_move(struct cursor *cursor, const struct registers *regs, enum frame_kind kind)
{
	struct frame *frame = &cursor->frame;
	const struct return_site *site;

	cursor->regs = *regs;
	*frame = (struct frame){
		.address = regs->value[REGISTER_IP],
		.kind = kind,
		.origin = ORIGIN_UNWIND,
	};
	space_resolve(cursor->capture->space, frame);
	site = kind == FRAME_RETURN ? dso_return_site(frame->dso, frame->offset) : NULL;
	if (site && site->is_trampoline)
		frame->kind = FRAME_IP;
}

void cursor_init(struct cursor *cursor, const struct capture *capture)
{
	cursor->capture = capture;
	cursor_move(cursor, &capture->registers, FRAME_IP);
	cursor->arch = dso_arch(cursor->frame.dso, capture->arch ?: arch_host());
}

bool cursor_read_word(const struct cursor *cursor, u64 address, u64 *value)
{
	*value = 0;
	return cursor->capture->read(cursor->capture->context, address, value,
				     cursor->arch->word_size);
}

bool cursor_at_trampoline(const struct cursor *cursor)
{
	return cursor->frame.kind == FRAME_IP &&
	       cursor->regs.value[REGISTER_SP] != cursor->capture->registers.value[REGISTER_SP];
}

/* Moves to a caller. Fails if its return address does not follow a call, or is unmapped. */
static bool return_to(struct cursor *cursor, const struct registers *regs)
{
	struct cursor caller = *cursor;
	struct frame *frame = &caller.frame;
	/* sp must rise, except from the innermost frame: vfork() keeps nothing on the stack. */
	u64 lowest_sp = cursor->regs.value[REGISTER_SP] + (cursor->frame.kind == FRAME_RETURN);

	if (regs->value[REGISTER_SP] < lowest_sp)
		return false;
	cursor_move(&caller, regs, FRAME_RETURN);
	if (frame->kind == FRAME_RETURN && dso_arch(frame->dso, NULL)) {
		const struct instruction *call = &dso_return_site(frame->dso, frame->offset)->call;

		if (call->kind == BRANCH_UNKNOWN)
			return false;
		if (call->kind == BRANCH_CALL)
			frame->target = frame->address + call->displacement;
	} else if (!frame->dso && !space_find(cursor->capture->space, frame->address)) {
		return false;
	}
	*cursor = caller;
	return true;
}

/* For C libraries whose sigreturn trampoline has no CFI. */
static bool step_out_of_signal(struct cursor *cursor)
{
	const struct capture *capture = cursor->capture;
	const struct arch *arch = cursor->arch;
	u64 address = cursor->regs.value[REGISTER_SP] + arch->signal_frame_offset;
	size_t size = arch->signal_frame.count * arch->word_size;
	struct registers regs = { };
	u64 saved[2 * MAX_REGISTERS];

	if (!size || !capture->read(capture->context, address, saved, size))
		return false;
	arch_load_registers(arch, &arch->signal_frame, saved, &regs);
	cursor_move(cursor, &regs, FRAME_SIGNAL);
	return true;
}

/*
 * A function with a frame pointer is unwound from that register, which /proc
 * does not give. If the frame has a fixed size here, it follows from sp.
 */
static void recover_frame_pointer(struct cursor *cursor, const struct cfi_row *row)
{
	const struct frame *frame = &cursor->frame;
	const struct frame_layout *layout;
	s64 fp_depth;
	u64 entry;

	if ((cursor->regs.known & BIT(REGISTER_FP)) ||
	    !cfi_uses_frame_pointer(cursor, row, &fp_depth) ||
	    !dso_function_start(frame->dso, frame_lookup_offset(frame), &entry))
		return;
	layout = dso_frame_layout(frame->dso, entry, frame_lookup_offset(frame));
	if (layout->reached && layout->fp_use == FP_FRAME && layout->fp_depth == fp_depth &&
	    layout->sp_depth >= fp_depth)
		registers_set(&cursor->regs, REGISTER_FP,
			      cursor->regs.value[REGISTER_SP] + layout->sp_depth - fp_depth);
}

/* The other way round, where a frame record gave only the least that sp can be. */
static void recover_stack_pointer(struct cursor *cursor)
{
	const struct frame *frame = &cursor->frame;
	const struct frame_layout *layout;
	u64 entry;

	if ((cursor->regs.known & (BIT(REGISTER_SP) | BIT(REGISTER_FP))) != BIT(REGISTER_FP) ||
	    !dso_function_start(frame->dso, frame_lookup_offset(frame), &entry))
		return;
	layout = dso_frame_layout(frame->dso, entry, frame_lookup_offset(frame));
	if (layout->reached && layout->fp_use == FP_FRAME && layout->sp_depth >= layout->fp_depth)
		registers_set(&cursor->regs, REGISTER_SP, cursor->regs.value[REGISTER_FP] +
			      layout->fp_depth - layout->sp_depth);
}

/*
 * glibc ends the CFI of clone() just before its system call, since the child's stack is new.
 * The parent's is as it was, and it waits there in posix_spawn().
 */
static const struct cfi_row *row_before_system_call(const struct cursor *cursor)
{
	const struct frame *frame = &cursor->frame;
	u64 call_offset = frame->offset - cursor->arch->syscall_length;
	struct instruction call;

	if (frame->kind == FRAME_RETURN || !dso_decode_branch(frame->dso, call_offset, &call) ||
	    call.kind != BRANCH_SYSCALL)
		return NULL;
	return dso_cfi_row(frame->dso, call_offset - 1);
}

enum step_result cursor_step(struct cursor *cursor)
{
	const struct frame *frame = &cursor->frame;
	bool is_sigreturn = frame->kind == FRAME_IP && dso_is_sigreturn(frame->dso, frame->offset);
	const struct cfi_row *row = dso_cfi_row(frame->dso, frame_lookup_offset(frame));
	struct registers caller;

	if (is_sigreturn && !(row && row->is_signal_frame))
		return step_out_of_signal(cursor) ? STEP_DONE : STEP_FAILED;
	if (cursor_at_trampoline(cursor) && !is_sigreturn)
		return STEP_OUTERMOST;
	row = row ?: row_before_system_call(cursor);
	if (!row)
		return STEP_FAILED;
	if (row->is_outermost)
		return STEP_OUTERMOST;

	recover_frame_pointer(cursor, row);
	recover_stack_pointer(cursor);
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
	const struct registers *regs = &cursor->regs;
	struct registers caller = { };
	u64 cfa, value;

	layout = dso_frame_layout(cursor->frame.dso, entry, frame_lookup_offset(&cursor->frame));
	if (!layout->reached || layout->return_depth == LAYOUT_UNKNOWN)
		return false;
	if (layout->sp_depth != LAYOUT_UNKNOWN)
		cfa = regs->value[REGISTER_SP] + layout->sp_depth;
	else if (layout->fp_use == FP_FRAME && (regs->known & BIT(REGISTER_FP)))
		cfa = regs->value[REGISTER_FP] + layout->fp_depth;
	else
		return false;

	if (layout->fp_use == FP_UNTOUCHED && (regs->known & BIT(REGISTER_FP)))
		registers_set(&caller, REGISTER_FP, regs->value[REGISTER_FP]);
	else if (layout->saved_fp_depth != LAYOUT_UNKNOWN &&
		 cursor_read_word(cursor, cfa - layout->saved_fp_depth, &value))
		registers_set(&caller, REGISTER_FP, value);
	if (!cursor_read_word(cursor, cfa - layout->return_depth, &value))
		return false;
	registers_set(&caller, REGISTER_IP, value);
	registers_set(&caller, REGISTER_SP, cfa);
	return return_to(cursor, &caller);
}

/* V8 generates its built-in functions too, but at build time, so they are in its file. */
static bool is_in_generated_code(const struct cursor *cursor)
{
	static const char v8_builtin[] = "Builtins_";
	const struct frame *frame = &cursor->frame;
	const struct mapping *mapping = space_find(cursor->capture->space, frame->address);
	const struct symbol *symbol;

	if (!mapping || mapping_may_be_generated(mapping))
		return mapping;
	symbol = frame_symbol(frame);
	return symbol && !strncmp(symbol->name, v8_builtin, strlen(v8_builtin));
}

struct registers frame_record_caller(const struct arch *arch, u64 fp, u64 saved_fp, u64 saved_ip)
{
	struct registers caller = { };

	registers_set(&caller, REGISTER_FP, saved_fp);
	registers_set(&caller, REGISTER_IP, saved_ip & ~arch->return_signature);
	registers_set(&caller, REGISTER_SP, fp + 2UL * arch->word_size);
	/* With a link register, a function may put the record anywhere in its frame. */
	if (arch->link_register)
		caller.known &= ~BIT(REGISTER_SP);
	return caller;
}

/* Generated code has no CFI. Most of it has frame pointers, but nothing proves that. */
static bool step_by_frame_pointer(struct cursor *cursor)
{
	u64 fp = cursor->regs.value[REGISTER_FP], word = cursor->arch->word_size, saved_fp, ip;
	struct registers caller;

	if (!(cursor->regs.known & BIT(REGISTER_FP)) || fp % word ||
	    fp < cursor->regs.value[REGISTER_SP] || !cursor_read_word(cursor, fp, &saved_fp) ||
	    !cursor_read_word(cursor, fp + word, &ip))
		return false;
	caller = frame_record_caller(cursor->arch, fp, saved_fp, ip);
	return return_to(cursor, &caller);
}

bool unwind_stack(const struct capture *capture, struct stack *stack)
{
	enum step_result result;
	struct cursor cursor;

	stack->source = ORIGIN_UNWIND;
	cursor_init(&cursor, capture);
	do {
		stack_add(stack, cursor.frame);
		result = cursor_step(&cursor);
		if (result == STEP_FAILED && is_in_generated_code(&cursor) &&
		    step_by_frame_pointer(&cursor)) {
			stack->flags |= STACK_FLAG_UNVERIFIED;
			result = STEP_DONE;
		}
	} while (result == STEP_DONE && stack->nr_frames < UNWIND_MAX_FRAMES);
	if (result != STEP_OUTERMOST)
		stack->flags |= LBR_STACK_FLAG_TRUNCATED;
	return result == STEP_FAILED && !(cursor.regs.known & BIT(REGISTER_FP)) &&
	       (dso_cfi_row(cursor.frame.dso, frame_lookup_offset(&cursor.frame)) ||
		is_in_generated_code(&cursor));
}
