// SPDX-License-Identifier: GPL-2.0
/*
 * When a step counts as proven. The surest proof has two sides: the slot holds the
 * return address of a call, and the code from that call's target to the place moves
 * sp by just the distance between them.
 */

#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include <asm/page_types.h>

#include "steps.h"

/* How far up the stack to look for a caller, and how many to try. */
#define NEAR_SCAN		SZ_8K
#define FAR_SCAN		SZ_16K
#define MAX_FAMILIAR		2
#define MAX_STRANGERS		8

#define MAX_RETURNS		4
#define MIN_BUDGET_TO_SHARE	4096
#define MAX_FIRST_FRAME		SZ_4K
#define MAX_POPPED		64	/* by a new thread, of what its parent put there */
#define FUNCTION_ALIGNMENT	16
#define MAX_ENTRY_GUESSES	4

const size_t arch_lbr_stack_scratch_size = sizeof(struct lbr_prover);

/* The call whose return address a slot holds. @target is 0 if it is not known. */
struct caller {
	unsigned long	slot;
	unsigned long	ret;
	unsigned long	target;
	bool		direct;		/* otherwise @target may be that of another time */
	bool		seen;		/* by the hardware */
	bool		unreadable;	/* the slot points to code that is not in memory */
};

static bool find_caller_at(struct lbr_prover *prover, unsigned long slot, struct caller *caller)
{
	unsigned long word, missing = prover->query->missing;
	struct lbr_op call = { };
	bool found;

	*caller = (struct caller){ slot };
	prover->query->budget--;
	if (!lbr_stack_peek_slot(prover->query, slot, &word) || abs_diff(word, slot) < SZ_4K)
		return false;

	prover->query->missing = 0;
	found = lbr_is_restorer(prover, word) || lbr_decode_call_before(prover, word, &call);
	caller->unreadable = prover->query->missing;
	prover->query->missing = missing ?: prover->query->missing;
	if (!found)
		return false;

	caller->ret = word;
	caller->target = lbr_stack_seen_target(word);
	caller->seen = caller->target;
	caller->direct = call.kind == OP_CALL;
	if (caller->direct)
		caller->target = call.target;
	else if (call.target && !caller->target)
		lbr_read_pointer(prover, call.target, &caller->target);
	return true;
}

static bool find_caller(struct lbr_prover *prover, struct lbr_step step, struct caller *caller)
{
	unsigned long slot;

	return lbr_stack_find_slot(prover->query, step, &slot) &&
	       find_caller_at(prover, slot, caller);
}

/* Optimising compilers align functions, which makes them much quicker to look for. */
static const struct entry_hunt {
	unsigned int	alignment;
	unsigned long	reach;
} entry_hunts[] = { { FUNCTION_ALIGNMENT, LBR_MAX_FUNCTION }, { 1, SZ_8K } };

/* The next guess below @ip, for a function that holds @inside. */
static unsigned long entry_before(struct lbr_prover *prover, const struct entry_hunt *hunt,
				  unsigned long inside, unsigned long ip)
{
	unsigned long limit = max(inside, hunt->reach + PAGE_SIZE) - hunt->reach;

	return lbr_entry_before(prover, ip, limit, hunt->alignment);
}

/* Is @caller the function's, by the code that it calls? */
static enum lbr_reach confirm(struct lbr_prover *prover, const struct caller *caller,
			      struct lbr_entry_search *search)
{
	enum lbr_reach reach = NOT_REACHED;

	*search = (struct lbr_entry_search){ .entry = caller->target, .slot = caller->slot };
	if (caller->target)
		reach = lbr_search_from_entry(prover, search);
	return reach == NOT_REACHED && !caller->direct ? MAY_REACH : reach;
}

/* The best proof so far. Only one with no doubt ends the work. */
struct proof {
	struct lbr_step	step;
	unsigned long	slot;
	unsigned int	doubt;
};

/* Doubts beside those of a path. */
#define UNALIGNED	2
#define GUESSED		1000
#define UNPROVEN	UINT_MAX

static void offer(struct proof *proof, struct lbr_step step, unsigned long slot, unsigned int doubt)
{
	if (doubt < proof->doubt)
		*proof = (struct proof){ step, slot, doubt };
	else if (doubt == proof->doubt && slot != proof->slot)
		proof->step.kind = LBR_STEP_UNKNOWN;
}

/* A function that is not aligned may lie among cold parts, and run on into them. */
static void offer_confirmed(struct proof *proof, const struct lbr_entry_search *search)
{
	offer(proof, search->step, search->slot,
	      search->doubt + (search->entry % FUNCTION_ALIGNMENT ? UNALIGNED : 0));
}

static void try_caller(struct lbr_prover *prover, const struct caller *caller, struct proof *proof)
{
	struct lbr_entry_search search;

	if (confirm(prover, caller, &search) == REACHED)
		offer_confirmed(proof, &search);
}

/* Tries the call that @slot returns to, if it is of the wanted kind. Returns whether it is. */
static bool try_slot(struct lbr_prover *prover, unsigned long slot, bool familiar,
		     struct proof *proof)
{
	unsigned long target, inside;
	struct caller caller;

	if (slot == proof->slot || !find_caller_at(prover, slot, &caller))
		return false;

	inside = lbr_stack_seen_inside(slot, caller.ret);
	if (familiar != (caller.seen || inside))
		return false;

	try_caller(prover, &caller, proof);
	if (!proof->doubt || caller.direct || !inside)
		return true;

	/* An earlier walk was in this very call, and a prologue lies before that place. */
	target = entry_before(prover, &entry_hunts[0], inside, inside) ?:
		 entry_before(prover, &entry_hunts[1], inside, inside);
	if (target && target != caller.target) {
		caller.target = target;
		try_caller(prover, &caller, proof);
	}
	return true;
}

/* Looks up the stack for the caller. A @familiar call was seen by the hardware or by a walk. */
static void prove_by_scan(struct lbr_prover *prover, bool familiar, struct proof *proof)
{
	struct lbr_query *query = prover->query;
	unsigned long slot = query->place.sp, end = slot + (familiar ? NEAR_SCAN : FAR_SCAN);
	int left = familiar ? MAX_FAMILIAR : MAX_STRANGERS;

	if (proof->doubt && query->place.fp - slot < SZ_8M)
		try_slot(prover, query->place.fp + query->word_size, familiar, proof);

	for (; proof->doubt && left && slot < end && query->budget > 0; slot += query->word_size)
		left -= try_slot(prover, slot, familiar, proof);
}

/*
 * Does a prologue before @inside give a step that leads to @slot? @inside is the place,
 * or else its way out, in case the place is in a cold part.
 */
static bool prologue_agrees(struct lbr_prover *prover, const struct entry_hunt *hunt,
			    unsigned long inside, unsigned long slot)
{
	struct lbr_entry_search search = {
		.entry	= inside,
		.slot	= slot,
		.direct	= inside != prover->query->place.ip,
	};

	for (int i = 0; i < MAX_ENTRY_GUESSES; i++) {
		search.entry = entry_before(prover, hunt, inside, search.entry);
		if (!search.entry)
			break;
		if (lbr_search_from_entry(prover, &search) >= FITS)
			return true;
	}

	return false;
}

static bool any_prologue_agrees(struct lbr_prover *prover, unsigned long slot)
{
	unsigned long place = prover->query->place.ip, out = prover->way_out;
	bool far = abs_diff(out, place) >= LBR_MAX_FUNCTION;

	return (far && prologue_agrees(prover, &entry_hunts[0], out, slot)) ||
	       prologue_agrees(prover, &entry_hunts[0], place, slot) ||
	       (!far && prologue_agrees(prover, &entry_hunts[0], out, slot)) ||
	       prologue_agrees(prover, &entry_hunts[1], place, slot);
}

/* Bytes within a function can look like a prologue, so the farthest that fits wins. */
static unsigned long guess_entry(struct lbr_prover *prover, const struct entry_hunt *hunt,
				 struct lbr_step *step)
{
	struct lbr_query *query = prover->query;
	struct lbr_entry_search search = { .entry = query->place.ip, .guessed = true };
	int tries = MAX_ENTRY_GUESSES;
	unsigned long found = 0;

	while (tries--) {
		search.entry = entry_before(prover, hunt, query->place.ip, search.entry);
		if (!search.entry)
			break;

		if (lbr_search_from_entry(prover, &search) != REACHED) {
			if (found)
				break;
		} else if (search.step.kind != LBR_STEP_SP || !query->place.in_call ||
			   lbr_is_frame_size(search.step.offset, query->word_size)) {
			*step = search.step;
			found = search.entry;
			tries = MAX_ENTRY_GUESSES;
		}
	}

	return query->budget > 0 ? found : 0;
}

static void prove_by_return(struct lbr_prover *prover, struct proof *proof)
{
	struct lbr_entry_search search;
	unsigned long tried = 0;
	enum lbr_reach reach;
	struct caller caller;
	struct lbr_step step;
	bool in_doubt;

	lbr_start_onward(prover);
	for (int i = 0; i < MAX_RETURNS && proof->doubt == UNPROVEN; i++) {
		if (!lbr_search_return(prover, &step, &in_doubt))
			return;

		if (!in_doubt) {
			offer(proof, step, 0, 0);
			return;
		}

		if (!find_caller(prover, step, &caller) || caller.slot == tried)
			continue;

		tried = caller.slot;
		reach = confirm(prover, &caller, &search);
		if (reach == REACHED)
			offer(proof, search.step, tried, search.doubt);
		else if (reach == FITS ||
			 (reach == MAY_REACH && any_prologue_agrees(prover, tried)))
			offer(proof, step, tried, 0);
	}
}

/* One stray byte makes a push, so a frame of one word tells little about a place far from it. */
static bool is_telling(struct lbr_prover *prover, struct lbr_step step, unsigned long entry)
{
	return step.kind != LBR_STEP_SP || step.offset >= FUNCTION_ALIGNMENT ||
	       prover->query->place.ip - entry < SZ_512;
}

static void prove_by_prologue(struct lbr_prover *prover, struct proof *proof)
{
	struct lbr_entry_search search;
	struct caller caller;
	struct lbr_step step;
	unsigned long entry;
	size_t hunt = 0;

	while (!(entry = guess_entry(prover, &entry_hunts[hunt], &step))) {
		if (++hunt == ARRAY_SIZE(entry_hunts))
			return;
	}

	if (!find_caller(prover, step, &caller))
		return;

	switch (confirm(prover, &caller, &search)) {
	case REACHED:
		offer_confirmed(proof, &search);
		break;
	case MAY_REACH:
		/* A 32-bit PLT jumps through a register, so it hides the target too. */
		if ((!caller.direct || prover->query->word_size == 4 ||
		     lbr_is_indirect_thunk(prover, caller.target)) &&
		    is_telling(prover, step, entry))
			offer(proof, step, caller.slot, GUESSED);
		break;
	default:
		break;
	}
}

/* Between the thread's first function and the top of its stack, there is no return address. */
static bool is_outermost(struct lbr_prover *prover, struct lbr_step *step)
{
	struct lbr_query *query = prover->query;
	long distance = query->top - query->place.sp;
	struct caller caller;

	if (distance < -MAX_POPPED || distance > MAX_FIRST_FRAME)
		return false;

	for (unsigned long slot = query->place.sp; slot < query->top; slot += query->word_size) {
		if (query->budget <= 0 || find_caller_at(prover, slot, &caller) ||
		    caller.unreadable)
			return false;
	}

	*step = (struct lbr_step){ .kind = LBR_STEP_OUTERMOST, .offset = distance };
	return query->budget > 0;
}

static struct lbr_step prove_step(struct lbr_prover *prover)
{
	struct proof proof = { .step.kind = LBR_STEP_UNKNOWN, .doubt = UNPROVEN };
	int saved = prover->query->budget > MIN_BUDGET_TO_SHARE ? prover->query->budget / 2 : 0;
	struct lbr_step step;

	if (lbr_is_vfork_return(prover, &step) || is_outermost(prover, &step))
		return step;

	/* The first two can lose their way in cold code, where the scans do better. */
	prover->query->budget -= saved;
	prove_by_return(prover, &proof);
	if (proof.doubt == UNPROVEN)
		prove_by_prologue(prover, &proof);
	prover->query->budget += saved;

	prove_by_scan(prover, true, &proof);
	prove_by_scan(prover, false, &proof);
	return proof.step;
}

void arch_lbr_stack_prove(struct lbr_query *query, void *scratch)
{
	struct lbr_prover *prover = scratch;
	struct lbr_op call;

	prover->query = query;
	prover->window_size = 0;

	if (!query->place.in_call) {
		query->step = prove_step(prover);
	} else if (lbr_is_signal_return(prover, &query->step)) {
		return;
	} else if (lbr_decode_call_before(prover, query->place.ip, &call) &&
		   !lbr_follows_probe_call(prover, query->place.ip)) {
		query->step = prove_step(prover);
		query->step.call_length = call.length;
		query->step.direct = call.kind == OP_CALL;
		query->target = query->step.direct ? call.target : 0;
	} else {
		query->step = (struct lbr_step){ .kind = LBR_STEP_NO_CALL };
	}
}
