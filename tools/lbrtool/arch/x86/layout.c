// SPDX-License-Identifier: GPL-2.0
/*
 * Works out the size of a stack frame from the code, by following every path
 * and tracking sp and bp. What the paths disagree on, or what depends on a value
 * known only at run time (alloca, a realigned stack), is unknown.
 */

#include "arch/layout.h"
#include "arch/x86/decode.h"
#include "symbols/internal.h"
#include "util/alloc.h"

#define MAX_STEPS 100000

struct analysis {
	struct dso *dso;
	s64 word;
	u64 start, size;		/* of the function; size is 0 if unknown */
	struct hashmap states;		/* offset -> struct frame_layout, before it runs */
	u64 *pending;
	size_t nr_pending;
	struct frame_layout at_switch;	/* merged over the jumps through a table */
	bool jumps_indirectly;
	size_t steps;
};

static void merge(struct frame_layout *into, const struct frame_layout *other, bool *changed)
{
	struct frame_layout old = *into;

	if (!into->reached)
		*into = *other;
	if (into->sp_depth != other->sp_depth)
		into->sp_depth = LAYOUT_UNKNOWN;
	if (into->saved_bp_depth != other->saved_bp_depth)
		into->saved_bp_depth = LAYOUT_UNKNOWN;
	if (into->bp_use != other->bp_use || into->bp_depth != other->bp_depth) {
		into->bp_use = BP_OTHER;
		into->bp_depth = LAYOUT_UNKNOWN;
	}
	*changed = !old.reached || old.sp_depth != into->sp_depth || old.bp_use != into->bp_use ||
		   old.saved_bp_depth != into->saved_bp_depth;
}

static void reach(struct analysis *analysis, u64 offset, const struct frame_layout *state)
{
	struct hashmap_entry *entry = hashmap_insert(&analysis->states, &offset, sizeof(offset));
	bool changed;

	if (!entry->value)
		entry->value = xcalloc(1, sizeof(*state));
	merge(entry->value, state, &changed);
	if (!changed)
		return;
	analysis->pending = array_grow(analysis->pending, analysis->nr_pending, sizeof(offset));
	analysis->pending[analysis->nr_pending++] = offset;
}

static bool is_register(ZydisRegister reg, ZydisRegister full)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) == full;
}

static bool operand_is(const ZydisDecodedOperand *operand, ZydisRegister full)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       is_register(operand->reg.value, full);
}

static bool writes(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
		   ZydisRegister full)
{
	for (size_t i = 0; i < insn->operand_count; i++)
		if (operand_is(&operands[i], full) &&
		    (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			return true;
	return false;
}

static s64 deepen(s64 depth, s64 bytes)
{
	return depth == LAYOUT_UNKNOWN || depth + bytes < 0 ? LAYOUT_UNKNOWN : depth + bytes;
}

/* How deep a register points. */
static s64 depth_of(const struct frame_layout *state, ZydisRegister reg)
{
	if (is_register(reg, ZYDIS_REGISTER_RSP))
		return state->sp_depth;
	return is_register(reg, ZYDIS_REGISTER_RBP) ? state->bp_depth : LAYOUT_UNKNOWN;
}

/* How deep the register that an instruction writes points afterwards. */
static s64 depth_written(const struct frame_layout *state, const ZydisDecodedInstruction *insn,
			 const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *source = &operands[1];

	if (insn->mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return depth_of(state, source->reg.value);
	if (insn->mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE)
		return deepen(depth_of(state, source->mem.base), -source->mem.disp.value);
	if (insn->mnemonic == ZYDIS_MNEMONIC_SUB && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return deepen(depth_of(state, operands[0].reg.value), source->imm.value.s);
	if (insn->mnemonic == ZYDIS_MNEMONIC_ADD && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return deepen(depth_of(state, operands[0].reg.value), -source->imm.value.s);
	return LAYOUT_UNKNOWN;
}

static void pop(struct frame_layout *state, s64 bytes, bool into_bp)
{
	if (into_bp) {
		bool restores = state->sp_depth != LAYOUT_UNKNOWN &&
				state->sp_depth == state->saved_bp_depth;

		state->bp_use = restores ? BP_UNTOUCHED : BP_OTHER;
		state->bp_depth = LAYOUT_UNKNOWN;
		if (restores)
			state->saved_bp_depth = LAYOUT_UNKNOWN;
	}
	state->sp_depth = deepen(state->sp_depth, -bytes);
}

static void apply(struct frame_layout *state, const ZydisDecodedInstruction *insn,
		  const ZydisDecodedOperand *operands)
{
	s64 width = insn->operand_width / 8, depth;

	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH) {
		state->sp_depth = deepen(state->sp_depth, width);
		if (operand_is(operands, ZYDIS_REGISTER_RBP) && state->bp_use == BP_UNTOUCHED &&
		    state->saved_bp_depth == LAYOUT_UNKNOWN)
			state->saved_bp_depth = state->sp_depth;
		return;
	}
	if (insn->mnemonic == ZYDIS_MNEMONIC_POP && !operand_is(operands, ZYDIS_REGISTER_RSP)) {
		pop(state, width, operand_is(operands, ZYDIS_REGISTER_RBP));
		return;
	}
	if (insn->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		state->sp_depth = state->bp_depth;
		pop(state, width, true);
		return;
	}
	depth = depth_written(state, insn, operands);
	if (writes(insn, operands, ZYDIS_REGISTER_RSP))
		state->sp_depth = depth;
	if (writes(insn, operands, ZYDIS_REGISTER_RBP)) {
		state->bp_depth = depth;
		state->bp_use = depth == LAYOUT_UNKNOWN ? BP_OTHER : BP_FRAME;
	}
}

/* A retpoline is an indirect jump, made by a call that is followed by "pause; lfence". */
static bool is_retpoline_trap(struct dso *dso, u64 offset)
{
	ZydisDecodedInstruction insn;

	return dso_decode(dso, offset, &insn, NULL) && insn.mnemonic == ZYDIS_MNEMONIC_PAUSE &&
	       dso_decode(dso, offset + insn.length, &insn, NULL) &&
	       insn.mnemonic == ZYDIS_MNEMONIC_LFENCE;
}

static void visit(struct analysis *analysis, u64 offset)
{
	struct frame_layout state = *(struct frame_layout *)hashmap_get(&analysis->states, &offset,
									sizeof(offset));
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	bool changed;
	u64 next;

	if (!dso_decode(analysis->dso, offset, &insn, operands) ||
	    insn.mnemonic == ZYDIS_MNEMONIC_UD2 || insn.mnemonic == ZYDIS_MNEMONIC_HLT ||
	    insn.mnemonic == ZYDIS_MNEMONIC_INT3)
		return;
	next = offset + insn.length;
	switch (instruction_kind(&insn)) {
	case BRANCH_RETURN:
		return;
	case BRANCH_INDIRECT_JUMP:
		analysis->jumps_indirectly = true;
		/* With nothing on the stack it is a tail call. */
		if (state.sp_depth != analysis->word)
			merge(&analysis->at_switch, &state, &changed);
		return;
	case BRANCH_JUMP:
		reach(analysis, next + insn.raw.imm[0].value.s, &state);
		return;
	case BRANCH_CONDITIONAL:
		reach(analysis, next + insn.raw.imm[0].value.s, &state);
		break;
	case BRANCH_CALL:
		/* A call to the next instruction only pushes its address. */
		if (!insn.raw.imm[0].value.s)
			state.sp_depth = deepen(state.sp_depth, analysis->word);
		if (is_retpoline_trap(analysis->dso, next)) {
			analysis->jumps_indirectly = true;
			return;
		}
		break;
	case BRANCH_INDIRECT_CALL:
		break;
	default:
		apply(&state, &insn, operands);
	}
	/* The last call of a function does not return. */
	if (!analysis->size || next != analysis->start + analysis->size)
		reach(analysis, next, &state);
}

static void run(struct analysis *analysis)
{
	while (analysis->nr_pending && analysis->steps++ < MAX_STEPS)
		visit(analysis, analysis->pending[--analysis->nr_pending]);
}

/* Code that no direct branch leads to is taken for the cases of a switch. */
static void reach_switch_cases(struct analysis *analysis)
{
	ZydisDecodedInstruction insn;

	for (u64 offset = analysis->start;
	     offset - analysis->start < analysis->size && analysis->steps++ < MAX_STEPS &&
	     dso_decode(analysis->dso, offset, &insn, NULL); offset += insn.length) {
		if (insn.mnemonic == ZYDIS_MNEMONIC_NOP ||
		    hashmap_get(&analysis->states, &offset, sizeof(offset)))
			continue;
		reach(analysis, offset, &analysis->at_switch);
		run(analysis);
	}
}

/* The state at the instruction that holds @offset. */
static const struct frame_layout *state_at(const struct analysis *analysis, u64 offset)
{
	for (u64 start = offset; offset - start < ZYDIS_MAX_INSTRUCTION_LENGTH; start--) {
		const struct frame_layout *state = hashmap_get(&analysis->states, &start,
							       sizeof(start));
		ZydisDecodedInstruction insn;

		if (!state)
			continue;
		if (!dso_decode(analysis->dso, start, &insn, NULL) || offset - start >= insn.length)
			break;
		return state;
	}
	return NULL;
}

static void analyse(struct dso *dso, u64 entry, u64 offset, struct frame_layout *result)
{
	struct analysis analysis = { .dso = dso, .word = dso->is_32bit ? 4 : 8 };
	const struct frame_layout *found;
	struct frame_layout seeded;

	if (!dso_function_range(dso, entry, &analysis.start, &analysis.size) || analysis.size == 1)
		analysis.size = 0;
	reach(&analysis, entry, &(struct frame_layout){
		.reached = true,
		.sp_depth = analysis.word,
		.bp_depth = LAYOUT_UNKNOWN,
		.saved_bp_depth = LAYOUT_UNKNOWN,
	});
	run(&analysis);
	seeded = analysis.at_switch;
	if (seeded.reached)
		reach_switch_cases(&analysis);

	found = state_at(&analysis, offset);
	if (found && analysis.steps < MAX_STEPS)
		*result = *found;
	else
		result->may_be_reached = analysis.jumps_indirectly || analysis.steps >= MAX_STEPS;
	/* A case that moves sp and jumps through the table again could lead anywhere. */
	if (seeded.sp_depth != analysis.at_switch.sp_depth)
		result->sp_depth = LAYOUT_UNKNOWN;
	hashmap_clear(&analysis.states, free);
	free(analysis.pending);
}

const struct frame_layout *dso_frame_layout(struct dso *dso, u64 entry, u64 offset)
{
	u64 key[] = { entry, offset };
	struct hashmap_entry *cached = hashmap_insert(&dso->layouts, key, sizeof(key));

	if (!cached->value) {
		cached->value = xcalloc(1, sizeof(struct frame_layout));
		if (dso_open(dso))
			analyse(dso, entry, offset, cached->value);
	}
	return cached->value;
}
