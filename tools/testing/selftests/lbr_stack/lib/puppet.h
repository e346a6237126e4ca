/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A task that follows a script and knows its true stack:
 *
 *	struct puppet *puppet = puppet_start("call-stack");
 *
 *	puppet_go_to(puppet, 12);
 *	EXPECT_TRUE(puppet_shows_whole_stack(puppet));
 *
 * Operations queue up until puppet_run(). Between runs the puppet is blocked.
 */
#ifndef LBR_SELFTEST_PUPPET_H
#define LBR_SELFTEST_PUPPET_H

#include "../puppet/script.h"
#include "capture.h"

struct puppet {
	struct stage *stage;
	struct capture capture;
	int depth;		/* after the queued operations */
	int idle_depth;		/* of the stack that it will not be on then */
	bool on_second;
	bool in_handler[2][MAX_DEPTH];	/* the call at that depth is a signal */
	int nr_ops;
	bool spinning;
	uint64_t started_ns;	/* when its last script began */
	pid_t leader;		/* of the process group that it shares with its offspring */
	struct puppet *first;	/* of that group */
	int nr_puppets;		/* in the first: how many the group has */
};

/* The puppet is armed with @mode before its exec. NULL leaves it as inherited. */
struct puppet *puppet_start(const char *mode);
/* @prepare, which may be NULL, runs in the child before it is armed. */
struct puppet *puppet_start_program(const char *path, const char *mode, void (*prepare)(void));
/* In call-stack mode, @depth deep, having blocked often enough on the way. */
struct puppet *puppet_start_at(int depth);
struct puppet *puppet_start_thread(struct puppet *parent);
bool puppet32_runs(void);
/* Kills and frees its whole group. */
void puppet_stop(struct puppet *puppet);

void puppet_queue(struct puppet *puppet, enum opcode code, unsigned int argument);
/* Queues random calls, or returns, until the stack is @depth deep. */
void puppet_go_to(struct puppet *puppet, int depth);
/* The frames that a task may add or drop between two blocks, and not lap the ring. */
int safe_stride(void);
/* Like puppet_go_to(), but it blocks after every @stride of them. */
void puppet_step_to(struct puppet *puppet, int depth, int stride);
/* Starts the script, which ends with @last. */
void puppet_release(struct puppet *puppet, enum opcode last);
void puppet_wait(struct puppet *puppet);
/* Waits until a spinning puppet has been on a CPU, at some time after this call began. */
void puppet_wait_for_spin(const struct puppet *puppet);
void puppet_run(struct puppet *puppet);
/* Runs what is queued, if anything is, and reads puppet->capture. */
const struct capture *puppet_capture(struct puppet *puppet);

static inline pid_t puppet_tid(const struct puppet *puppet)
{
	return puppet->stage->tid;
}

/* The true frame that a capture's entry @index should be. */
static inline const struct lbr_stack_entry *puppet_frame(const struct puppet *puppet, int index)
{
	return &puppet->stage->frames[puppet->stage->depth - 1 - index];
}

static inline bool is_frame(const struct lbr_stack_entry *frame, uint64_t from, uint64_t to)
{
	return from == frame->from && (to == frame->to || (!to && frame->flags & FRAME_INDIRECT));
}

#endif
