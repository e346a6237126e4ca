/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of lbrtool top share. */
#ifndef LBRTOOL_CMD_TOP_H
#define LBRTOOL_CMD_TOP_H

#include "cmd/follow.h"
#include "source/collect/window.h"
#include "view/top.h"

struct top {
	struct follow_request follow;
	u64 interval_ns;
	u64 nr_rounds;		/* or 0 for no limit */
	struct top_view view;

	struct child child;
	struct recorder *recorder;
	struct window *window;
	struct activity *activity;
	u64 round_start_ns, round_due_ns;
	u64 rounds_done;
	bool target_is_gone;
};

/* top_rounds.c. Those that return an int give 0, or -1 after a message. */
int top_start(struct top *top);
/* Collects for a moment. Returns 1 if that has ended a round. */
int top_collect(struct top *top);
/* Begins the next round. With @show, the view gets the one that has ended. */
void top_end_round(struct top *top, bool show);
/* Makes the view's rows anew. */
void top_regroup(struct top *top);
bool top_is_over(const struct top *top);
void top_stop(struct top *top);

/* top_keys.c */
int top_run_interactive(struct top *top);

#endif /* LBRTOOL_CMD_TOP_H */
