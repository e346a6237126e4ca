// SPDX-License-Identifier: GPL-2.0
/*
 * Two searches through a function's code. One goes from a place onward to a return.
 * The other goes from an entry to the place, or to any block that the first has seen.
 *
 * Both pass over calls, although a call may never return and be followed by another
 * function. So neither alone is a proof; prove.c puts them together.
 */

#include <linux/limits.h>
#include <linux/math.h>
#include <linux/minmax.h>
#include <linux/sizes.h>

#include "steps.h"

#define MAX_ONWARD_BLOCKS	(LBR_MAX_BLOCKS / 3)
#define MAX_CALLS_IN_A_ROW	40	/* with no branch between, as where cold parts end */
#define MAX_ENTERED_OPS		3000
#define MAX_CHECKING_OPS	300	/* for a contradiction, once a guess reaches the place */
#define COLD_DISTANCE		SZ_32K
#define MAX_DOUBT		12
#define MAX_THUNK_SIZE		16
#define BLOCKS_PER_OP		128

/* Adds a block at @ip, unless the search that began at @first has one. */
static void add_block(struct lbr_prover *prover, unsigned int first, unsigned int limit,
		      const struct lbr_block *path, unsigned long ip)
{
	struct lbr_block *block;

	for (block = prover->blocks + first; block < prover->blocks + prover->nr_blocks; block++) {
		if (block->ip != ip)
			continue;
		if (!block->done && block->swept && !path->swept)
			break;
		return;
	}

	if (block == prover->blocks + limit)
		return;
	if (block == prover->blocks + prover->nr_blocks)
		prover->nr_blocks++;
	*block = *path;
	block->ip = ip;
	block->done = false;
}

/*
 * A retpoline calls ahead, replaces or drops the return address, and returns. The whole
 * stands for an indirect jump, or for a return.
 */
static void see_through_thunk(struct lbr_prover *prover, struct lbr_op *call)
{
	struct lbr_op first, second;

	if (!lbr_decode(prover, call->target, &first) || first.base != X86_SP ||
	    !lbr_decode(prover, call->target + first.length, &second) || second.kind != OP_RETURN)
		return;

	if (first.kind == OP_STORE && !first.value)
		call->kind = OP_JUMP_INDIRECT;
	else if (first.kind == OP_ADDRESS && first.reg == X86_SP)
		call->kind = OP_RETURN;
}

/* Code calls the next instruction to learn its own address. That is only a push. */
static __always_inline bool decode_on_path(struct lbr_prover *prover, unsigned long ip,
					   struct lbr_op *op)
{
	if (!lbr_decode(prover, ip, op))
		return false;

	if (op->kind != OP_CALL)
		return true;

	if (op->target == ip + op->length)
		op->kind = OP_PUSH;
	else if (lbr_is_pc_thunk(prover, op))
		op->kind = OP_OTHER;
	else if (op->target - ip <= MAX_THUNK_SIZE)
		see_through_thunk(prover, op);
	return true;
}

/* A direct call of such a thunk is an indirect call. */
bool lbr_is_indirect_thunk(struct lbr_prover *prover, unsigned long ip)
{
	struct lbr_op op;

	return decode_on_path(prover, ip, &op) && op.kind == OP_JUMP_INDIRECT;
}

static __always_inline bool is_next_function(struct lbr_block *path, const struct lbr_op *op)
{
	if (path->may_be_next && lbr_is_prologue_op(op))
		return true;

	path->may_be_next &= op->kind == OP_PADDING;
	return false;
}

/* How far has sp risen since the last call? Returns false if the two cannot be compared. */
static bool risen_since_call(const struct lbr_frame_state *state, int *bytes)
{
	*bytes = state->sp.offset - state->call_sp.offset;
	return state->sp.origin == state->call_sp.origin && state->sp.origin != FROM_NOWHERE;
}

static bool is_way_out(const struct lbr_prover *prover, const struct lbr_frame_state *state,
		       const struct lbr_op *op)
{
	bool may_be_local = op->kind == OP_JUMP || op->kind == OP_JUMP_INDIRECT;
	int risen;

	/* After a call that never returns, the next function's return finds sp where it was. */
	if (risen_since_call(state, &risen))
		return may_be_local ? lbr_is_frame_size(risen, prover->query->word_size) :
				      risen > 0;

	/* A jump is a tail call if the frame is gone. */
	return !may_be_local || (state->sp.origin == FROM_BP && state->bp.origin == STORED_FROM_BP);
}

static bool follow_onward(struct lbr_prover *prover, struct lbr_block path, struct lbr_step *step,
			  bool *in_doubt)
{
	struct lbr_frame_state *state = &path.state;
	struct lbr_op op;

	for (; decode_on_path(prover, path.ip, &op); path.ip += op.length) {
		if (is_next_function(&path, &op))
			return false;

		switch (op.kind) {
		case OP_CALL:
		case OP_CALL_INDIRECT:
			state->call_sp = state->sp.origin == FROM_NOWHERE ?
					 (struct lbr_value){ STORED_FROM_SP } : state->sp;
			path.may_be_next = true;
			if (path.doubt++ < MAX_CALLS_IN_A_ROW)
				add_block(prover, 0, MAX_ONWARD_BLOCKS, &path, path.ip + op.length);
			return false;
		case OP_BRANCH:
			path.doubt = 0;
			add_block(prover, 0, MAX_ONWARD_BLOCKS, &path, path.ip + op.length);
			add_block(prover, 0, MAX_ONWARD_BLOCKS, &path, op.target);
			return false;
		case OP_JUMP:
			add_block(prover, 0, MAX_ONWARD_BLOCKS, &path, op.target);
			fallthrough;
		case OP_JUMP_SLOT:
		case OP_JUMP_INDIRECT:
		case OP_RETURN:
			*in_doubt = state->call_sp.origin != FROM_NOWHERE || path.swept;
			if (is_way_out(prover, state, &op) && lbr_step_at_return(state, step)) {
				prover->way_out = path.ip;
				return true;
			}

			/* After a jump through a table there is most often another case. */
			path.swept = true;
			path.may_be_next = true;
			if (op.kind == OP_JUMP_INDIRECT)
				add_block(prover, 0, MAX_ONWARD_BLOCKS, &path, path.ip + op.length);
			return false;
		case OP_STOP:
			return false;
		default:
			lbr_frame_apply(state, &op, prover->query->word_size);
		}
	}

	return false;
}

void lbr_start_onward(struct lbr_prover *prover)
{
	const struct lbr_place *place = &prover->query->place;
	struct lbr_block *block = prover->blocks;

	*block = (struct lbr_block){ .ip = place->ip, .may_be_next = place->in_call };
	lbr_frame_start(&block->state);
	if (place->in_call)
		block->state.call_sp = block->state.sp;

	prover->way_out = place->ip;
	prover->nr_onward = 1;
}

/* The oldest block, but one far below the place, where cold parts lie, only as a last resort. */
static struct lbr_block *next_onward(struct lbr_prover *prover)
{
	struct lbr_block *block, *cold = NULL;

	for (block = prover->blocks; block < prover->blocks + prover->nr_blocks; block++) {
		if (block->done)
			continue;
		if (block->ip + COLD_DISTANCE > prover->query->place.ip)
			return block;
		cold = cold ?: block;
	}

	return cold;
}

/* Finds the next return. *@in_doubt says whether the path may have left the function. */
bool lbr_search_return(struct lbr_prover *prover, struct lbr_step *step, bool *in_doubt)
{
	struct lbr_block *block;
	bool found = false;

	prover->nr_blocks = prover->nr_onward;
	while (!found && (block = next_onward(prover))) {
		block->done = true;
		found = follow_onward(prover, *block, step, in_doubt);
	}

	prover->nr_onward = prover->nr_blocks;
	return found;
}

/**
 * struct walk - a search from an entry, under way
 * @prover: the working memory
 * @search: the request, and the result
 * @body: a block whose state is that between two statements; its entry is 0 if none is known
 * @reach: the verdict so far
 * @refuted: a path came to the place, and its step does not lead to the slot
 */
struct walk {
	struct lbr_prover	*prover;
	struct lbr_entry_search	*search;
	struct lbr_block	body;
	enum lbr_reach		reach;
	bool			refuted;
};

static void add_entered(struct walk *walk, const struct lbr_block *path, unsigned long ip)
{
	add_block(walk->prover, walk->prover->nr_onward, LBR_MAX_BLOCKS, path, ip);
}

static void raise_to(struct walk *walk, enum lbr_reach reach)
{
	walk->reach = max(walk->reach, reach);
}

static bool has_frame(const struct lbr_frame_state *state)
{
	return state->sp.origin != FROM_SP || state->sp.offset || state->realigned;
}

/* Linkers gather the seldom used parts of all functions in one place. */
static bool is_cold(const struct lbr_block *path)
{
	return path->ip - path->entry >= LBR_MAX_FUNCTION;
}

/* Arguments are seldom on the stack across a branch, so a branch shows the body's state. */
static void note_body(struct walk *walk, const struct lbr_block *path, bool is_call)
{
	if (path->swept || path->doubt || !has_frame(&path->state) ||
	    (is_call && walk->body.entry == path->entry))
		return;

	walk->body = (struct lbr_block){
		.entry		= path->entry,
		.state		= path->state,
		.swept		= true,
		.may_be_next	= true,
	};
	walk->body.state.call_sp = path->state.sp;
}

/*
 * No branch that we can follow leads to the cases of a switch, or to the code that
 * runs when an exception passes. They lie between the other blocks, or just after.
 */
static void sweep_on(struct walk *walk, const struct lbr_block *path, unsigned long ip)
{
	struct lbr_block swept = walk->body;

	swept.doubt = path->doubt + is_cold(path);
	if (swept.entry == path->entry && swept.doubt <= MAX_DOUBT && !walk->search->guessed)
		add_entered(walk, &swept, ip);
}

static bool gives_step(struct walk *walk, const struct lbr_block *path,
		       const struct lbr_block *onward)
{
	const struct lbr_query *query = walk->prover->query;
	struct lbr_entry_search *search = walk->search;
	bool at_place = onward == walk->prover->blocks;
	unsigned long slot;

	if (!lbr_step_from_entry(&path->state, &onward->state, query->word_size, &search->step)) {
		if (path->state.sp.origin == FROM_NOWHERE && !path->swept && !path->doubt)
			raise_to(walk, FITS);
		return false;
	}

	if (!lbr_stack_find_slot(query, search->step, &slot))
		return false;

	if (search->slot && slot != search->slot) {
		walk->refuted |= at_place && !path->swept && !path->doubt;
		return false;
	}

	/* With no frame between them, the onward path has run into the next function. */
	search->doubt = path->doubt;
	return at_place || (onward->state.call_sp.origin == FROM_NOWHERE && !onward->swept) ||
	       (has_frame(&path->state) && search->step.offset) ||
	       (search->slot && search->step.offset > onward->state.call_sp.offset);
}

static bool meets_onward(struct walk *walk, const struct lbr_block *path)
{
	struct lbr_prover *prover = walk->prover;

	for (unsigned int i = 0; i < (walk->search->direct ? 1 : prover->nr_onward); i++) {
		if (prover->blocks[i].ip == path->ip)
			return gives_step(walk, path, &prover->blocks[i]);
	}

	return false;
}

static void jump(struct walk *walk, const struct lbr_block *path, unsigned long target)
{
	struct lbr_block next = *path;

	note_body(walk, path, false);
	if (!has_frame(&path->state) && target - path->entry >= LBR_MAX_FUNCTION) {
		/* A guess is that of the place's own function, so tail calls do not count. */
		if (walk->search->guessed)
			return;
		next.entry = target;
	}
	add_entered(walk, &next, target);
}

static void end_path(struct walk *walk, const struct lbr_block *path, const struct lbr_op *op)
{
	bool in_frame = has_frame(&path->state);
	unsigned long target;

	switch (op->kind) {
	case OP_JUMP_SLOT:
		if (lbr_read_pointer(walk->prover, op->target, &target))
			jump(walk, path, target);
		else
			raise_to(walk, MAY_REACH);
		break;
	case OP_JUMP:
		jump(walk, path, op->target);
		break;
	case OP_JUMP_INDIRECT:
		note_body(walk, path, false);
		if (!in_frame || path->state.sp.origin == FROM_NOWHERE)
			raise_to(walk, MAY_REACH);
		break;
	case OP_RETURN:
		if (in_frame && path->state.sp.origin == FROM_SP) {
			/* It has popped more than it pushed, so it began in mid-function. */
			walk->refuted |= walk->search->guessed && path->state.sp.offset > 0;
			return;
		}
		break;
	}

	sweep_on(walk, path, path->ip + op->length);
}

/* Once its frame is built, a function lowers sp only by multiples of 16 bytes. */
static bool has_strayed(const struct lbr_frame_state *state, const struct lbr_op *op, int word)
{
	int risen;

	return risen_since_call(state, &risen) && risen < 0 && lbr_is_frame_size(-risen, word) &&
	       (word == 8 || op->kind == OP_CALL);
}

static bool pass_call(struct walk *walk, struct lbr_block *path, const struct lbr_op *op)
{
	note_body(walk, path, true);
	if (has_frame(&path->state)) {
		path->state.call_sp = path->state.sp;
		path->may_be_next = true;
	}

	path->ip += op->length;
	if (meets_onward(walk, path))
		return true;

	path->doubt += is_cold(path);
	if (path->doubt <= (walk->search->guessed ? 0 : MAX_DOUBT))
		add_entered(walk, path, path->ip);
	return false;
}

static bool follow_entered(struct walk *walk, struct lbr_block path)
{
	struct lbr_prover *prover = walk->prover;
	int word = prover->query->word_size;
	struct lbr_op op;

	if (meets_onward(walk, &path))
		return true;

	for (;;) {
		if (!decode_on_path(prover, path.ip, &op)) {
			raise_to(walk, MAY_REACH);
			return false;
		}
		if (is_next_function(&path, &op) ||
		    (op.kind >= OP_CALL && has_strayed(&path.state, &op, word)))
			return false;

		if (op.kind == OP_CALL || op.kind == OP_CALL_INDIRECT)
			return pass_call(walk, &path, &op);

		if (op.kind == OP_BRANCH) {
			jump(walk, &path, op.target);
			add_entered(walk, &path, path.ip + op.length);
			return false;
		}

		if (op.kind > OP_BRANCH) {
			end_path(walk, &path, &op);
			return false;
		}

		lbr_frame_apply(&path.state, &op, word);
		path.ip += op.length;
		if (path.ip == prover->query->place.ip)
			return meets_onward(walk, &path);
	}
}

/* Code mostly runs upward. */
static unsigned long distance(unsigned long ip, unsigned long goal)
{
	unsigned long bytes = min_t(unsigned long, abs_diff(ip, goal), SZ_16M);

	return ip > goal ? 2 * bytes : bytes;
}

/* The surest block, and among those the one that is nearest to the place or to its way out. */
static struct lbr_block *next_entered(struct lbr_prover *prover)
{
	unsigned long goal = prover->query->place.ip, least = ULONG_MAX;
	struct lbr_block *block, *best = NULL;

	/* Looking through the blocks takes time too, here and as each branch is added. */
	prover->query->budget -= prover->nr_blocks / BLOCKS_PER_OP;

	for (block = prover->blocks + prover->nr_onward;
	     block < prover->blocks + prover->nr_blocks; block++) {
		unsigned long cost;

		if (block->done)
			continue;

		cost = min(distance(block->ip, goal), distance(block->ip, prover->way_out));
		if (block->swept || block->doubt)
			cost += block->doubt && goal - block->ip >= SZ_512 ? SZ_128M : SZ_64M;
		if (cost < least) {
			least = cost;
			best = block;
		}
	}

	return best;
}

/* For a function that is too large to search: it is near, and its frame has the size. */
static bool body_fits(struct walk *walk)
{
	struct lbr_prover *prover = walk->prover;
	unsigned long entry = walk->body.entry;

	return entry && !walk->search->direct &&
	       prover->query->place.ip - entry < LBR_MAX_FUNCTION &&
	       prover->way_out - entry < LBR_MAX_FUNCTION &&
	       gives_step(walk, &walk->body, prover->blocks);
}

enum lbr_reach lbr_search_from_entry(struct lbr_prover *prover, struct lbr_entry_search *search)
{
	struct lbr_block *block = prover->blocks + prover->nr_onward;
	int give_up = max(prover->query->budget - MAX_ENTERED_OPS, 0);
	struct walk walk = { .prover = prover, .search = search };
	struct lbr_step first_step;

	*block = (struct lbr_block){ .ip = search->entry, .entry = search->entry };
	lbr_frame_start(&block->state);
	prover->nr_blocks = prover->nr_onward + 1;

	while ((block = next_entered(prover)) && prover->query->budget > give_up) {
		block->done = true;
		if (follow_entered(&walk, *block) && walk.reach != REACHED) {
			walk.reach = REACHED;
			first_step = search->step;
			if (!search->guessed)
				break;
			give_up = max(give_up, prover->query->budget - MAX_CHECKING_OPS);
		}
		if (walk.refuted)
			return NOT_REACHED;
	}

	if (walk.reach == REACHED) {
		search->step = first_step;
		return REACHED;
	}

	if (block || prover->nr_blocks == LBR_MAX_BLOCKS)
		raise_to(&walk, body_fits(&walk) ? FITS : MAY_REACH);
	return walk.reach;
}
