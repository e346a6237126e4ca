// SPDX-License-Identifier: GPL-2.0
/* Freezing a record: on request, on a fatal signal, or when a counter overflows. */

#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>

#include "internal.h"

/* A running task proves what an interrupt had no time for, so wait for that a little. */
#define MAX_FREEZE_TRIES	16

struct request {
	bool	frozen;
	bool	patient;
	bool	done;
	bool	any_armed;
};

static void lbr_stack_edit_frozen(struct task_struct *task, struct lbr_stack_record *rec, void *arg)
{
	struct request *request = arg;

	request->done = !request->patient || task != current || !lbr_stack_has_calls(rec) ||
			rec->status != LBR_STACK_STATUS_OK || rec->frozen || rec->calls.finished;
	if (!rec || !request->done)
		return;

	/* If the task has not run meanwhile, the record is still true. */
	if (rec->frozen && !request->frozen && rec->stale) {
		lbr_stack_restart(rec);
		rec->status = LBR_STACK_STATUS_PENDING;
	}

	WRITE_ONCE(rec->frozen, request->frozen);
	request->any_armed = true;
}

static int lbr_stack_visit_frozen(struct task_struct *task, void *arg)
{
	struct request *request = arg;

	if (task == current)
		lbr_stack_refresh(LBR_EFFORT_FULL);

	for (int try = 1; ; try++) {
		request->patient = request->frozen && try < MAX_FREEZE_TRIES;
		lbr_stack_edit(task, lbr_stack_edit_frozen, request);
		if (request->done)
			return 0;
		/* Each try interrupts the proofs, and the task's CPU may be a slow virtual one. */
		fsleep(try * USEC_PER_MSEC);
	}
}

int lbr_stack_set_frozen(struct task_struct *task, enum pid_type scope, int frozen)
{
	struct request request = { .frozen = frozen };

	lbr_stack_visit_tasks(task, scope, lbr_stack_visit_frozen, &request);
	return request.any_armed ? 0 : -ENODATA;
}

int lbr_stack_frozen(struct task_struct *task)
{
	struct lbr_stack_record *rec;

	guard(rcu)();
	rec = rcu_dereference(task->lbr_stack);
	return rec && READ_ONCE(rec->frozen);
}

static void lbr_stack_freeze_dying(struct task_struct *task, struct lbr_stack_record *rec,
				   void *unused)
{
	if (!rec || rec->frozen)
		return;

	if (lbr_stack_has_calls(rec))
		lbr_stack_show_unproven(rec);
	WRITE_ONCE(rec->frozen, true);
}

void __lbr_stack_fatal_signal(int signal)
{
	/* Proofs are worth their time only if the record will be written out. */
	if (sig_kernel_coredump(signal) || READ_ONCE(current->signal->core_state))
		lbr_stack_refresh(LBR_EFFORT_FULL);
	lbr_stack_edit(current, lbr_stack_freeze_dying, NULL);
}

/* One for each CPU. @task is set by the overflow, and cleared by the work. */
struct overflow {
	struct irq_work		work;
	struct irq_work		signal_work;
	struct task_struct	*task;
	int			signal;
};

static void lbr_stack_signal_overflow(struct irq_work *work)
{
	struct overflow *overflow = container_of(work, struct overflow, signal_work);
	struct task_struct *task = overflow->task;

	if (overflow->signal)
		send_sig(overflow->signal, task, true);

	WRITE_ONCE(overflow->task, NULL);
	put_task_struct(task);
}

static void lbr_stack_finish_overflow(struct irq_work *work)
{
	struct overflow *overflow = container_of(work, struct overflow, work);
	struct task_struct *task = overflow->task;

	/* If the task was switched out first, that took its last capture. */
	if (task == current)
		lbr_stack_refresh(LBR_EFFORT_BRIEF);

	/* Sending a signal takes a lock that sleeps under PREEMPT_RT. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		irq_work_queue(&overflow->signal_work);
	else
		lbr_stack_signal_overflow(&overflow->signal_work);
}

static DEFINE_PER_CPU(struct overflow, overflow) = {
	.work		= IRQ_WORK_INIT_HARD(lbr_stack_finish_overflow),
	.signal_work	= IRQ_WORK_INIT(lbr_stack_signal_overflow),
};

/* In NMI. The interrupt that this raises comes before the task takes another branch. */
static void lbr_stack_overflow(struct perf_event *event, struct perf_sample_data *data,
			       struct pt_regs *regs)
{
	struct overflow *pending = this_cpu_ptr(&overflow);
	struct lbr_stack_record *rec;

	/* A tracepoint can be counted for one task while another runs. */
	if (READ_ONCE(event->ctx->task) != current)
		return;

	scoped_guard(rcu) {
		rec = rcu_dereference(current->lbr_stack);
		if (rec)
			WRITE_ONCE(rec->frozen, true);
	}

	perf_event_disable_inatomic(event->group_leader);

	if (cmpxchg_local(&pending->task, NULL, current))
		return;

	get_task_struct(current);
	pending->signal = (unsigned long)event->overflow_handler_context;
	irq_work_queue(&pending->work);
}

int lbr_stack_freeze_on_overflow(struct perf_event *event, unsigned long signal)
{
	struct task_struct *task = event->hw.target;

	if (!task || !is_sampling_event(event) || !valid_signal(signal))
		return -EINVAL;

	if (!ptrace_may_access(task, PTRACE_MODE_ATTACH_REALCREDS))
		return -EACCES;

	/* Copies that exist already would keep their handler. */
	guard(mutex)(&event->child_mutex);
	if (!list_empty(&event->child_list))
		return -EBUSY;

	event->overflow_handler_context = (void *)signal;
	/* The signal must be in place when an overflow finds the new handler. */
	smp_store_release(&event->overflow_handler, lbr_stack_overflow);
	return 0;
}
