/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells waiting for work (idle) from waiting in the middle of work.
 *
 * A thread that serves requests runs a loop. It waits for work near the top of that loop,
 * and whatever it waits for while it works lies deeper in its stack. So the rule compares
 * the waits of each thread by their depth. report.rst states it in full. In doubt a wait
 * is not idle, because an idle wait may be hidden.
 */
#ifndef LBRTOOL_ANALYSIS_IDLE_H
#define LBRTOOL_ANALYSIS_IDLE_H

#include "model/block.h"
#include "util/hashmap.h"

struct place;
struct site_list;

/* What a sleeping thread has asked the kernel to wait for. */
enum awaited {
	AWAITED_OTHER,	/* a lock, room to write, or something unknown: never idle */
	AWAITED_INPUT,	/* data, a condition or a semaphore */
	AWAITED_EVENT,	/* input of a kind that marks a server: a connection, epoll or a signal */
	AWAITED_TIME,
	AWAITED_CHILD,	/* the end of a process or a thread */
};

enum awaited awaited_by(const struct site_list *user, const struct site_list *kernel);

/* Kept by the caller beside each distinct stack, so that most blocks need no look-up. */
struct idle_memo {
	struct verdict *verdict;
	struct thread_wait *wait;	/* of @tid; valid until some thread ends */
	u64 nr_ended;
	pid_t tid;
	enum awaited awaited;
};

/* All zeroes is a judge that has seen nothing. */
struct idle_judge {
	struct hashmap threads;		/* tid -> the waits of a living thread */
	struct hashmap verdicts;	/* place -> what the threads made of it */
	struct hashmap awaited;		/* by the two halves of a stack */
	u64 nr_ended;			/* threads */
};

/* Takes each block of kind WAIT_SLEEPING. */
void idle_add_block(struct idle_judge *judge, const struct block *block,
		    const struct place *place, const struct site_list *kernel,
		    struct idle_memo *memo);
/* Takes each exit and exec, which came @elapsed_ns into the recording. */
void idle_end_thread(struct idle_judge *judge, const struct task_event *event, u64 elapsed_ns);
/* Brings the verdicts up to date with the living threads. More blocks may follow. */
void idle_decide(struct idle_judge *judge, u64 elapsed_ns);
bool idle_is_idle(const struct idle_judge *judge, const struct place *place);
void idle_free(struct idle_judge *judge);

#endif /* LBRTOOL_ANALYSIS_IDLE_H */
