// SPDX-License-Identifier: GPL-2.0

#include "stack/replay.h"
#include "symbols/code.h"
#include "util/alloc.h"

/* How far out a branch is matched against the open calls. It keeps the replay linear. */
#define MAX_SEARCH_DEPTH	1024

struct player {
	struct replay *replay;
	size_t top;		/* the innermost open span, or NO_SPAN */
	size_t last_root;	/* of the finished trees */
	size_t now;		/* branches taken so far */
	bool is_last;		/* the branch at hand is the newest */
	bool in_sigreturn;	/* the top span is where a signal handler returned to */
};

static const struct arch *arch_at(const struct branch *branch)
{
	return dso_arch(branch->from.dso, arch_host());
}

static struct span *span_at(const struct player *player, size_t index)
{
	return &player->replay->spans[index];
}

static size_t new_span(struct player *player, const struct function *function)
{
	struct replay *replay = player->replay;

	*array_add(replay->spans, replay->nr_spans) = (struct span){
		.function = function, .start = player->now, .parent = NO_SPAN,
		.first_child = NO_SPAN, .last_child = NO_SPAN, .next = NO_SPAN,
	};
	return replay->nr_spans - 1;
}

static void adopt(struct player *player, size_t parent_index, size_t child)
{
	struct span *parent = span_at(player, parent_index);

	if (parent->last_child == NO_SPAN)
		parent->first_child = child;
	else
		span_at(player, parent->last_child)->next = child;
	parent->last_child = child;
	span_at(player, child)->parent = parent_index;
}

static void enter(struct player *player, const struct function *function, enum span_entry entry,
		  const struct branch *site)
{
	size_t index = new_span(player, function);

	span_at(player, index)->entry = entry;
	span_at(player, index)->site = site;
	if (player->top != NO_SPAN)
		adopt(player, player->top, index);
	player->top = index;
}

/* Ends the spans inside @outer, or all of them. Returns the last one ended. */
static size_t leave_to(struct player *player, size_t outer)
{
	size_t left = NO_SPAN;

	while (player->top != outer) {
		left = player->top;
		span_at(player, left)->end = player->now;
		player->top = span_at(player, left)->parent;
	}
	return left;
}

static void finish_tree(struct player *player)
{
	size_t root = leave_to(player, NO_SPAN);

	player->in_sigreturn = false;
	if (root == NO_SPAN)
		return;
	if (player->last_root == NO_SPAN)
		player->replay->first_root = root;
	else
		span_at(player, player->last_root)->next = root;
	player->last_root = root;
}

/*
 * For a branch that fits no open call. If it is the last branch, the open calls still explain it,
 * and are kept. Otherwise they are dropped, and a new tree begins.
 */
static void lose_track(struct player *player, const struct function *to,
		       const struct branch *branch)
{
	if (player->is_last) {
		enter(player, to, ENTRY_JUMP, branch);
		return;
	}
	finish_tree(player);
	enter(player, to, ENTRY_UNSEEN, NULL);
}

static bool is_entry_point(const struct function *function, const struct frame *place)
{
	return function->is_plt || (!function->lumped && function->start == place->offset);
}

/* The span that began a chain of tail calls to the top span. One return ends them all. */
static size_t tail_chain_start(const struct player *player, bool across_async)
{
	size_t index = player->top;

	for (int depth = 0; depth < MAX_SEARCH_DEPTH; depth++) {
		const struct span *span = span_at(player, index);

		if (span->entry != ENTRY_JUMP && !(across_async && span->entry == ENTRY_ASYNC))
			break;
		index = span->parent;
	}
	return index;
}

static bool return_to_open_call(struct player *player, u64 address)
{
	size_t index = player->top;

	for (int depth = 0; index != NO_SPAN && depth < MAX_SEARCH_DEPTH; depth++) {
		const struct span *span = span_at(player, index);

		if (span->entry == ENTRY_CALL &&
		    address - span->site->from.address - 1 <
		    arch_at(span->site)->max_instruction_length) {
			leave_to(player, span->parent);
			return true;
		}
		index = span->parent;
	}
	return false;
}

/* The outermost function has returned, so its caller is now known, and becomes the root. */
static void return_to_new_root(struct player *player, const struct function *caller)
{
	size_t old_root = leave_to(player, NO_SPAN);

	enter(player, caller, ENTRY_UNSEEN, NULL);
	span_at(player, player->top)->start = span_at(player, old_root)->start;
	adopt(player, player->top, old_root);
}

static void play_return(struct player *player, const struct function *to,
			const struct branch *branch)
{
	const struct span *returning = span_at(player, tail_chain_start(player, false));

	if (return_to_open_call(player, branch->to.address))
		return;
	if (span_at(player, tail_chain_start(player, true))->entry == ENTRY_UNSEEN &&
	    frame_may_follow_call(&branch->to)) {
		return_to_new_root(player, to);
	} else if (returning->entry == ENTRY_ASYNC && to->dso) {
		leave_to(player, returning->parent);
		enter(player, to, ENTRY_ASYNC, NULL);
		player->in_sigreturn = true;
	} else if (is_entry_point(to, &branch->to)) {
		/* A return to the start of a function is a retpoline: an indirect jump. */
		enter(player, to, ENTRY_JUMP, branch);
	} else {
		lose_track(player, to, branch);
	}
}

/* The innermost open span of @function, no further out than @limit. */
static size_t find_open(const struct player *player, size_t from, size_t limit,
			const struct function *function)
{
	for (int depth = 0; from != NO_SPAN && depth < MAX_SEARCH_DEPTH; depth++) {
		if (span_at(player, from)->function == function)
			return from;
		if (from == limit)
			break;
		from = span_at(player, from)->parent;
	}
	return NO_SPAN;
}

/* A jump as by longjmp() or an exception. It is followed only to a function that is open once. */
static void play_far_jump(struct player *player, const struct function *to,
			  const struct branch *branch)
{
	size_t found = to->lumped ? NO_SPAN : find_open(player, player->top, NO_SPAN, to);

	if (found != NO_SPAN &&
	    find_open(player, span_at(player, found)->parent, NO_SPAN, to) == NO_SPAN)
		leave_to(player, found);
	else
		lose_track(player, to, branch);
}

/* Whether the jump leaves a PLT entry. One without a name is known by its first instruction. */
static bool is_stub(const struct player *player, const struct branch *jump, bool indirect)
{
	const struct span *top = span_at(player, player->top);

	return top->function->is_plt ||
	       (indirect && top->site && top->start + 1 == player->now &&
		jump->from.address - top->site->to.address <= arch_at(jump)->landing_pad_length &&
		!frame_symbol(&jump->from));
}

static void play_jump(struct player *player, const struct function *to,
		      const struct branch *branch, bool indirect)
{
	struct span *top = span_at(player, player->top);
	size_t back = find_open(player, player->top, tail_chain_start(player, false), to);
	bool stub = is_stub(player, branch, indirect);

	if (back != NO_SPAN)
		leave_to(player, back);
	else if (stub && is_entry_point(to, &branch->to))
		top->function = to;
	else if (!indirect || stub || is_entry_point(to, &branch->to))
		enter(player, to, ENTRY_JUMP, branch);
	else
		play_far_jump(player, to, branch);
}

/* Whether the top span is of @function. Code past a symbol without a size is lumped, and counts. */
static bool runs_in(const struct player *player, const struct function *function)
{
	const struct function *top = span_at(player, player->top)->function;

	return top == function || (function->lumped && function->dso && function->dso == top->dso);
}

/* The thread is seen in @function. If no branch led there, a signal or an interrupt did. */
static void arrive_in(struct player *player, const struct function *function)
{
	if (player->top == NO_SPAN) {
		enter(player, function, ENTRY_UNSEEN, NULL);
		return;
	}
	if (runs_in(player, function))
		return;
	if (player->in_sigreturn)
		leave_to(player, span_at(player, player->top)->parent);
	player->in_sigreturn = false;
	if (!runs_in(player, function))
		enter(player, function, ENTRY_ASYNC, NULL);
}

static void leave_kernel(struct player *player)
{
	size_t interrupted = span_at(player, player->top)->parent;

	if (interrupted == NO_SPAN)
		finish_tree(player);
	else
		leave_to(player, interrupted);
}

static void play(struct player *player, const struct branch *branch)
{
	const struct function *from = functions_find(&player->replay->functions, &branch->from);
	const struct function *to = functions_find(&player->replay->functions, &branch->to);
	u64 distance = branch->to.address - branch->from.address;
	enum branch_kind kind = branch_classify(branch);

	if (branch->after_gap)
		finish_tree(player);
	arrive_in(player, from);
	player->now++;
	if (to->is_kernel)
		return;
	player->in_sigreturn = false;
	if (from->is_kernel) {
		leave_kernel(player);
		return;
	}
	switch (kind) {
	case BRANCH_CALL:
	case BRANCH_INDIRECT_CALL:
		/* A call of the next instruction only reads the ip. */
		if (distance != arch_at(branch)->direct_call_length ||
		    is_entry_point(to, &branch->to))
			enter(player, to, ENTRY_CALL, branch);
		break;
	case BRANCH_RETURN:
		play_return(player, to, branch);
		break;
	case BRANCH_JUMP:
	case BRANCH_CONDITIONAL:
	case BRANCH_INDIRECT_JUMP:
		if (to != from)
			play_jump(player, to, branch, kind == BRANCH_INDIRECT_JUMP);
		break;
	default:
		if (to != from)
			lose_track(player, to, branch);
	}
}

void replay_record(struct replay *replay, const struct record *record)
{
	struct player player = { .replay = replay, .top = NO_SPAN, .last_root = NO_SPAN };

	*replay = (struct replay){ .first_root = NO_SPAN };
	for (size_t i = record->nr_branches; i--;) {
		/* A branch counts as the last even if the fault at its target follows it. */
		player.is_last = !i || (i == 1 && is_kernel_address(record->branches->to.address));
		play(&player, &record->branches[i]);
	}
	replay->innermost = player.top;
	for (size_t i = player.top; i != NO_SPAN; i = replay->spans[i].parent)
		replay->spans[i].open = true;
	finish_tree(&player);

	for (size_t i = replay->first_root; i != NO_SPAN; i = replay_next(replay, i))
		if (replay->spans[i].parent != NO_SPAN)
			replay->spans[i].depth = replay->spans[replay->spans[i].parent].depth + 1;
}

void replay_clear(struct replay *replay)
{
	free(replay->spans);
	functions_clear(&replay->functions);
}

size_t replay_next(const struct replay *replay, size_t span)
{
	if (replay->spans[span].first_child != NO_SPAN)
		return replay->spans[span].first_child;
	while (span != NO_SPAN && replay->spans[span].next == NO_SPAN)
		span = replay->spans[span].parent;
	return span == NO_SPAN ? NO_SPAN : replay->spans[span].next;
}

const char *span_entry_name(enum span_entry entry)
{
	static const char * const names[] = {
		[ENTRY_UNSEEN] = "unseen", [ENTRY_CALL] = "call", [ENTRY_JUMP] = "jump",
		[ENTRY_ASYNC] = "async",
	};

	return names[entry];
}

void replay_open_calls(const struct record *record, struct stack *stack)
{
	const struct span *span = NULL;
	struct replay replay;

	replay_record(&replay, record);
	if (replay.innermost != NO_SPAN)
		span = &replay.spans[replay.innermost];
	/* The thread has moved on without a branch, so the open calls may not be its callers. */
	if (span && span->function != functions_find(&replay.functions, stack->frames))
		span = NULL;
	for (; span && span->site; span = &replay.spans[span->parent]) {
		struct frame caller = span->site->from;

		caller.kind = FRAME_CALL;
		caller.origin = ORIGIN_LBR;
		stack_add(stack, caller);
		/* The dynamic linker jumps to _start, but has not called it. */
		if (dso_is_outermost(caller.dso, caller.offset))
			break;
	}
	replay_clear(&replay);
}
