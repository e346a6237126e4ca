/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a record's branches from the oldest on, to learn which calls were open when. */
#ifndef LBRTOOL_STACK_REPLAY_H
#define LBRTOOL_STACK_REPLAY_H

#include "model/record.h"
#include "symbols/functions.h"

#define NO_SPAN SIZE_MAX

enum span_entry {
	ENTRY_UNSEEN,	/* it was running already */
	ENTRY_CALL,
	ENTRY_JUMP,	/* a tail call, or a wild branch */
	ENTRY_ASYNC,	/* by no branch: a signal, an interrupt, or falling through */
};

/* One run of a function, with all that it called. */
struct span {
	const struct function *function;
	enum span_entry entry;
	const struct branch *site;	/* the call or jump that began it */
	size_t start, end;		/* it holds these branches, counted from the oldest */
	size_t parent, first_child, last_child, next;
	size_t depth;
	bool open;			/* at the end of the history */
};

/*
 * Where branches are missing, or one cannot be understood, all open calls are
 * forgotten and a new tree begins: a caller is never guessed.
 */
struct replay {
	struct span *spans;
	size_t nr_spans;
	size_t first_root;	/* the others follow by next */
	size_t innermost;	/* of the open spans */
	struct functions functions;
};

void replay_record(struct replay *replay, const struct record *record);
void replay_clear(struct replay *replay);
/* Parents before their children, in the order of time. NO_SPAN after the last. */
size_t replay_next(const struct replay *replay, size_t span);

const char *span_entry_name(enum span_entry entry);

/* To a stack that has only the ip, appends the calls that the branches show to be open. */
void replay_open_calls(const struct record *record, struct stack *stack);

#endif /* LBRTOOL_STACK_REPLAY_H */
