// SPDX-License-Identifier: GPL-2.0
#include "disturb.h"
#include "improvise.h"
#include "random.h"
#include "tasks.h"

static bool sometimes(const struct actor *actor, enum disturbance kind, unsigned int chances)
{
	return actor->kinds & kind && one_in(chances);
}

static enum opcode pick_call(struct actor *actor)
{
	if (sometimes(actor, DISTURB_SIGNALS, 30))
		return OP_SIGNAL;
	if (!actor->child_depth && sometimes(actor, DISTURB_FORK, 600)) {
		actor->child_depth = actor->puppet->depth + 1;
		return one_in(2) ? OP_CALL_FORKED : OP_CALL_VFORKED;
	}
	return one_in(3) ? OP_CALL_INDIRECT : OP_CALL;
}

static void move_to(struct actor *actor, int depth)
{
	struct puppet *puppet = actor->puppet;
	/* Recursion makes equal entries, which only their number tells apart. */
	bool recurse = one_in(4);

	while (puppet->depth > depth)
		puppet_queue(puppet, OP_RETURN, 0);
	if (puppet->depth < actor->child_depth)
		actor->child_depth = 0;
	while (puppet->depth < depth) {
		if (recurse)
			puppet_queue(puppet, OP_CALL, 0);
		else
			puppet_queue(puppet, pick_call(actor), random_below(NR_SITES * NR_SITES));
	}
}

static void move_by_at_most(struct actor *actor, int reach)
{
	int depth = actor->puppet->depth;
	int least = depth - reach < 1 ? 1 : depth - reach;
	int most = depth + reach > actor->max_depth ? actor->max_depth : depth + reach;

	move_to(actor, random_between(least, most));
}

static void disturb_scheduling(struct actor *actor)
{
	struct puppet *puppet = actor->puppet;

	if (sometimes(actor, DISTURB_SWITCHES, 10))
		puppet_queue(puppet, one_in(2) ? OP_NAP : OP_YIELD, random_between(1, 200));
	if (sometimes(actor, DISTURB_PREEMPTION, 10))
		puppet_queue(puppet, OP_BURN, random_below(30000));
	if (sometimes(actor, DISTURB_MIGRATION, 20))
		puppet_queue(puppet, OP_MIGRATE, test_cpu(random_below(nr_test_cpus())));
}

/* A child must return to where it was forked, so it makes no such moves. */
static void break_pairing(struct actor *actor)
{
	struct puppet *puppet = actor->puppet;

	if (sometimes(actor, DISTURB_JUMPS, 8))
		puppet_queue(puppet, one_in(2) ? OP_STRAY_RETURN : OP_ZERO_LENGTH_CALL, 0);
	if (actor->child_depth)
		return;

	if (puppet->depth && sometimes(actor, DISTURB_JUMPS, 4)) {
		int depth = (int)random_below(puppet->depth);

		if (!puppet->in_handler[puppet->on_second][depth])
			puppet_queue(puppet, OP_JUMP, depth);
	}
	if (sometimes(actor, DISTURB_COROUTINES, puppet->on_second ? 3 : 20))
		puppet_queue(puppet, OP_SWITCH, 0);
}

static void change_process(struct actor *actor)
{
	if (actor->child_depth)
		return;
	actor->execs = sometimes(actor, DISTURB_EXEC, 60);
	/* An exec would kill the other threads. */
	if ((actor->execs && !actor->alone) || sometimes(actor, DISTURB_FORK, 100)) {
		puppet_queue(actor->puppet, OP_FORK, 0);
		actor->alone = true;
	}
	if (actor->execs)
		puppet_queue(actor->puppet, OP_EXEC, 0);
}

void improvise(struct actor *actor)
{
	struct puppet *puppet = actor->puppet;
	bool busy = one_in(2);
	int moves = busy ? random_between(1, 10) : random_between(0, 2);

	actor->execs = false;
	change_process(actor);
	while (moves--) {
		move_by_at_most(actor, busy ? actor->max_depth : 3);
		break_pairing(actor);
		disturb_scheduling(actor);
	}
	if (!puppet->depth)
		move_to(actor, 1);

	if (!sometimes(actor, DISTURB_PREEMPTION, 25)) {
		puppet_release(puppet, OP_BLOCK);
		return;
	}
	/* Where the test runs, so that it is off the CPU whenever it is read. */
	puppet_queue(puppet, OP_MIGRATE, test_cpu(0));
	move_to(actor, random_between(puppet->depth, actor->max_depth));
	puppet_release(puppet, OP_SPIN);
}
