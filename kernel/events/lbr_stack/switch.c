// SPDX-License-Identifier: GPL-2.0
/*
 * Who has a CPU's hardware. A record is attached to the CPU while its task runs
 * there, and the hardware is loaded for it whenever the task may take a user branch.
 *
 * A capture collects from the hardware and, for a call stack, walks the user stack.
 * The scheduler takes it before it locks the run queue.
 */

#include <linux/cpuhotplug.h>
#include <linux/smp.h>
#include <linux/syscore_ops.h>
#include <linux/timekeeping.h>

#include "internal.h"
#include "recorder.h"

/* Used by its own CPU, with interrupts off. Only @stats is read from others. */
struct lbr_stack_cpu {
	struct lbr_stack_record	*attached;
	const void		*last;		/* collected for last; may be freed */
	u64			busy_since;
	u8			recorder;	/* has claimed the hardware */
	bool			loaded;		/* for @attached; a collect is due */
	bool			unwalked;	/* @attached's calls are older than the collect */
	bool			busy;		/* it is loaded, but perf has the hardware */
	bool			enabled;
	bool			slept;
	bool			kernel;		/* as @attached was loaded */
	bool			in_use;		/* against NMIs and probes in here */
	u64			stats[LBR_STACK_NR_STATS];
};

static DEFINE_PER_CPU(struct lbr_stack_cpu, lbr_stack_cpu);

static __always_inline struct lbr_stack_cpu *enter_cpu(void)
{
	struct lbr_stack_cpu *cpu = this_cpu_ptr(&lbr_stack_cpu);

	cpu->in_use = true;
	barrier();
	return cpu;
}

static __always_inline void leave_cpu(struct lbr_stack_cpu *cpu)
{
	barrier();
	cpu->in_use = false;
}

static void lbr_stack_disable(struct lbr_stack_cpu *cpu)
{
	if (!cpu->enabled)
		return;

	/* First, or a debug exception in between would switch it on again. */
	WRITE_ONCE(cpu->enabled, false);
	call_recorder(cpu->recorder, disable);
}

static void lbr_stack_release(struct lbr_stack_cpu *cpu)
{
	if (cpu->recorder == RECORDER_NONE)
		return;

	lbr_stack_disable(cpu);
	recorder_of(cpu->recorder)->release();
	cpu->recorder = RECORDER_NONE;
}

static void lbr_stack_go_busy(struct lbr_stack_cpu *cpu)
{
	lbr_stack_release(cpu);
	cpu->loaded = true;
	cpu->busy = true;
	cpu->busy_since = ktime_get_mono_fast_ns();
}

static __always_inline bool load_recorder(struct lbr_stack_cpu *cpu, struct lbr_stack_record *rec)
{
	struct lbr_stack_load task = {
		.depth	= rec->flags || cpu->unwalked ? UINT_MAX : rec->nr,
		.same	= cpu->last == rec && rec->hw_cpu == smp_processor_id(),
		.slept	= cpu->slept,
		.kernel	= IS_ENABLED(CONFIG_LBR_STACK_BTS_KERNEL) &&
			  rec->mode == LBR_STACK_MODE_BTS && READ_ONCE(lbr_stack_config.bts_kernel),
	};

	cpu->slept = false;
	cpu->kernel = task.kernel;
	return call_recorder(cpu->recorder, load, &task);
}

/* A frozen record is not attached, so it stays stale while its task goes on. */
static noinline void lbr_stack_let_go(struct lbr_stack_cpu *cpu)
{
	__this_cpu_write(lbr_stack_news.pending, false);
	cpu->unwalked = false;
	cpu->attached = NULL;
	lbr_stack_disable(cpu);
}

static void lbr_stack_load(struct lbr_stack_cpu *cpu)
{
	struct lbr_stack_record *rec = cpu->attached;
	int recorder = rec->mode;

	if (unlikely(READ_ONCE(rec->frozen))) {
		lbr_stack_let_go(cpu);
		return;
	}

	if (recorder == LBR_STACK_MODE_CALL_STACK && READ_ONCE(lbr_stack_config.fast_path))
		recorder = RECORDER_FAST;

	if (unlikely(call_recorder(recorder, busy))) {
		lbr_stack_go_busy(cpu);
		return;
	}

	if (unlikely(cpu->recorder != recorder)) {
		lbr_stack_disable(cpu);
		recorder_of(recorder)->claim();
		cpu->recorder = recorder;
	}

	cpu->stats[load_recorder(cpu, rec) ? LBR_STACK_STAT_RESTORES :
					     LBR_STACK_STAT_SKIPPED_RESTORES]++;
	cpu->loaded = true;

	if (!cpu->enabled) {
		WRITE_ONCE(cpu->enabled, true);
		call_recorder(recorder, enable);
	}
}

static __always_inline void attach_current(struct lbr_stack_cpu *cpu)
{
	struct lbr_stack_record *rec = lbr_stack_owned(current);

	if (rec) {
		WRITE_ONCE(rec->stale, true);
		cpu->attached = rec;
		lbr_stack_load(cpu);
	} else if (is_user_task(current)) {
		lbr_stack_disable(cpu);
	} else {
		/* It takes no user branches, so the hardware can stay as it is. */
		cpu->slept = true;
	}
}

/* The record now holds for this moment. */
static __always_inline void stamp_capture(struct lbr_stack_record *rec)
{
	struct pt_regs *regs = task_pt_regs(current);

	rec->status = LBR_STACK_STATUS_OK;
	rec->cpu = smp_processor_id();
	rec->captures++;
	rec->time_ns = ktime_get_mono_fast_ns();
	rec->ip = instruction_pointer(regs);
	rec->sp = user_stack_pointer(regs);
}

/* A program's first record comes while the registers are still those of the one before. */
static __always_inline bool awaits_exec(struct lbr_stack_record *rec)
{
	return unlikely(rec->status != LBR_STACK_STATUS_OK) && current->in_execve;
}

static noinline void lbr_stack_end_busy(struct lbr_stack_cpu *cpu, struct lbr_stack_record *rec)
{
	raw_write_seqcount_begin(&rec->seq);
	lbr_stack_restart(rec);
	rec->status = LBR_STACK_STATUS_BUSY;
	raw_write_seqcount_end(&rec->seq);

	cpu->stats[LBR_STACK_STAT_BUSY_NS] += ktime_get_mono_fast_ns() - cpu->busy_since;
	cpu->busy = false;
	cpu->unwalked = false;
	__this_cpu_write(lbr_stack_news.pending, false);
}

static noinline bool lbr_stack_collect_branches(struct lbr_stack_cpu *cpu,
						struct lbr_stack_record *rec)
{
	struct lbr_stack_delta delta = { };

	call_recorder(cpu->recorder, collect, &delta);
	if (awaits_exec(rec))
		return false;

	raw_write_seqcount_begin(&rec->seq);
	lbr_stack_add_branches(rec, &delta, cpu->kernel);
	stamp_capture(rec);
	raw_write_seqcount_end(&rec->seq);
	return delta.lost;
}

static __always_inline bool collect_calls(struct lbr_stack_cpu *cpu)
{
	struct lbr_news *news = this_cpu_ptr(&lbr_stack_news);
	struct lbr_stack_delta delta = { };

	cpu->unwalked = true;
	news->proven_sp = 0;
	if (unlikely(cpu->attached->calls.has_saved_news))
		lbr_stack_restore_news(&cpu->attached->calls, news);
	if (likely(!news->pending)) {
		news->pending = true;
		news->delta = delta;
		call_recorder(cpu->recorder, collect, &news->delta);
		return news->delta.lost;
	}

	lbr_stack_hold_news(news);
	call_recorder(cpu->recorder, collect, &delta);
	lbr_stack_add_news(news, &delta);
	return delta.lost;
}

/* Reads no user memory. */
static void lbr_stack_collect(struct lbr_stack_cpu *cpu)
{
	struct lbr_stack_record *rec = cpu->attached;

	cpu->loaded = false;
	if (unlikely(cpu->busy)) {
		lbr_stack_end_busy(cpu, rec);
		return;
	}

	if (lbr_stack_has_calls(rec) ? collect_calls(cpu) : lbr_stack_collect_branches(cpu, rec))
		cpu->stats[LBR_STACK_STAT_LAPS]++;
	cpu->stats[LBR_STACK_STAT_CAPTURES]++;
	cpu->last = rec;
	rec->hw_cpu = smp_processor_id();
}

/* Returns false if the walk needs the step at @miss. */
static __always_inline bool walk_attached(struct lbr_stack_cpu *cpu, struct lbr_place *miss)
{
	struct lbr_stack_record *rec = cpu->attached;
	bool finished;

	cpu->unwalked = false;
	if (awaits_exec(rec))
		return true;

	raw_write_seqcount_begin(&rec->seq);
	finished = lbr_stack_walk(rec, miss);
	stamp_capture(rec);
	raw_write_seqcount_end(&rec->seq);
	return finished;
}

/* Takes a capture of current, and leaves the hardware unloaded. Returns false if it was so. */
static bool lbr_stack_capture(enum lbr_effort effort)
{
	struct lbr_place miss, last_miss = { };
	int budget = lbr_stack_budget(effort);
	bool collected = false, again = false;

	do {
		struct lbr_stack_record *rec;
		struct lbr_stack_cpu *cpu;
		unsigned long flags;

		local_irq_save(flags);
		cpu = enter_cpu();
		rec = cpu->attached;
		if (again && __this_cpu_read(lbr_stack_news.pending))
			cpu->unwalked = true;
		if (cpu->loaded) {
			lbr_stack_collect(cpu);
			collected = true;
		}

		again = cpu->unwalked && !walk_attached(cpu, &miss);
		leave_cpu(cpu);
		if (likely(!again)) {
			local_irq_restore(flags);
			break;
		}

		/* That also keeps the record, which is freed by RCU. */
		preempt_disable();
		local_irq_restore(flags);
		again = (miss.ip != last_miss.ip || miss.sp != last_miss.sp) &&
			lbr_stack_learn(rec, &miss, effort, &budget);
		last_miss = miss;
		preempt_enable();
	} while (again);

	return collected;
}

/* The same with no walk. The record stays as it was, unless the task has not moved. */
static void lbr_stack_capture_blind(struct lbr_stack_cpu *cpu)
{
	struct lbr_stack_record *rec = cpu->attached;

	if (cpu->loaded)
		lbr_stack_collect(cpu);
	if (!cpu->unwalked || !lbr_stack_calls_unchanged(rec))
		return;

	raw_write_seqcount_begin(&rec->seq);
	stamp_capture(rec);
	raw_write_seqcount_end(&rec->seq);
	cpu->unwalked = false;
}

static noinline void lbr_stack_detach_unwalked(struct lbr_stack_cpu *cpu)
{
	struct lbr_stack_record *rec = cpu->attached;

	lbr_stack_capture_blind(cpu);
	if (cpu->unwalked && !awaits_exec(rec)) {
		raw_write_seqcount_begin(&rec->seq);
		lbr_stack_show_no_calls(rec);
		stamp_capture(rec);
		raw_write_seqcount_end(&rec->seq);
	}

	if (__this_cpu_read(lbr_stack_news.pending) && !awaits_exec(rec))
		lbr_stack_save_news(rec, this_cpu_ptr(&lbr_stack_news));
	__this_cpu_write(lbr_stack_news.pending, false);
	cpu->unwalked = false;
}

static __always_inline void detach_current(struct lbr_stack_cpu *cpu)
{
	if (unlikely(cpu->loaded || __this_cpu_read(lbr_stack_news.pending)))
		lbr_stack_detach_unwalked(cpu);
	cpu->attached = NULL;
}

static __always_inline bool capture_is_due(void)
{
	return this_cpu_read(lbr_stack_cpu.loaded) || this_cpu_read(lbr_stack_cpu.unwalked);
}

void __lbr_stack_before_block(void)
{
	if (capture_is_due())
		lbr_stack_capture(LBR_EFFORT_FULL);
}

void __lbr_stack_before_switch(void)
{
	if (capture_is_due())
		lbr_stack_capture(LBR_EFFORT_BRIEF);
}

void __lbr_stack_sched_out(void)
{
	struct lbr_stack_record *rec = __this_cpu_read(lbr_stack_cpu.attached);
	struct lbr_stack_cpu *cpu;

	if (!rec)
		return;

	cpu = enter_cpu();
	detach_current(cpu);
	/* After the capture, or a reader would take the one before for this one. */
	smp_store_release(&rec->stale, false);
	leave_cpu(cpu);

	lbr_stack_trace_switch(rec);
}

void __lbr_stack_sched_in(void)
{
	struct lbr_stack_cpu *cpu = enter_cpu();

	attach_current(cpu);
	leave_cpu(cpu);
}

void __lbr_stack_resume(void)
{
	struct lbr_stack_cpu *cpu;

	guard(irqsave)();
	cpu = enter_cpu();
	if (cpu->attached && !cpu->loaded)
		lbr_stack_load(cpu);
	leave_cpu(cpu);
}
EXPORT_SYMBOL_GPL(__lbr_stack_resume);

/* Not every CPU stops its LBR for a guest. The first entry of a run does the work. */
void __lbr_stack_pause(void)
{
	struct lbr_stack_cpu *cpu = enter_cpu();

	if (cpu->loaded)
		lbr_stack_collect(cpu);
	lbr_stack_disable(cpu);
	leave_cpu(cpu);
}
EXPORT_SYMBOL_GPL(__lbr_stack_pause);

/* Brings current's record up to date, as far as @effort allows. */
void lbr_stack_refresh(enum lbr_effort effort)
{
	struct lbr_stack_cpu *cpu;

	if (in_nmi() || this_cpu_read(lbr_stack_cpu.in_use) || !capture_is_due())
		return;

	if (effort != LBR_EFFORT_NONE) {
		if (lbr_stack_capture(effort))
			__lbr_stack_resume();
		return;
	}

	guard(irqsave)();
	cpu = enter_cpu();
	if (cpu->loaded) {
		lbr_stack_capture_blind(cpu);
		lbr_stack_load(cpu);
	}
	leave_cpu(cpu);
}

/* After lbr_stack_refresh(): current's record, if it holds for now. Interrupts must be off. */
struct lbr_stack_record *lbr_stack_live(void)
{
	struct lbr_stack_record *rec = lbr_stack_owned(current);

	if (!rec || in_nmi() || __this_cpu_read(lbr_stack_cpu.in_use) ||
	    __this_cpu_read(lbr_stack_cpu.unwalked))
		return NULL;

	return rec->status == LBR_STACK_STATUS_OK && !READ_ONCE(rec->frozen) ? rec : NULL;
}

/* The totals do not count this, or anyone could read off how many branches a task takes. */
void lbr_stack_drain(void)
{
	struct lbr_stack_cpu *cpu;

	lockdep_assert_irqs_disabled();
	if (__this_cpu_read(lbr_stack_cpu.in_use))
		return;

	cpu = enter_cpu();
	if (cpu->loaded && cpu->recorder == LBR_STACK_MODE_BTS) {
		lbr_stack_collect_branches(cpu, cpu->attached);
		/* A frozen trace stops, but stays loaded: the next capture lets go of it. */
		if (!READ_ONCE(cpu->attached->frozen))
			load_recorder(cpu, cpu->attached);
	}
	leave_cpu(cpu);
}

void __lbr_stack_signal_frame(unsigned long interrupted, unsigned long handler)
{
	struct lbr_news *news;
	struct lbr_stack_cpu *cpu;

	guard(irqsave)();
	cpu = enter_cpu();
	if (cpu->loaded && !cpu->busy && lbr_stack_has_calls(cpu->attached)) {
		lbr_stack_collect(cpu);
		news = this_cpu_ptr(&lbr_stack_news);
		lbr_stack_hold_news(news);
		lbr_stack_add_news(news, &(struct lbr_stack_delta){
			.branches	= &(struct lbr_stack_branch){ interrupted, handler },
			.nr		= 1,
		});
		/* The hardware does not have this call, so its ring is no guide to the next. */
		cpu->last = NULL;
		lbr_stack_load(cpu);
	}
	leave_cpu(cpu);
}

struct lbr_stack_edit {
	struct task_struct	*task;
	lbr_stack_edit_fn	fn;
	void			*arg;
	bool			done;
};

static void lbr_stack_apply_edit(struct lbr_stack_edit *edit)
{
	struct lbr_stack_record *rec = lbr_stack_owned(edit->task);

	if (rec)
		raw_write_seqcount_begin(&rec->seq);
	edit->fn(edit->task, rec, edit->arg);
	if (rec) {
		rec->hw_cpu = -1;
		raw_write_seqcount_end(&rec->seq);
	}
	edit->done = true;
}

static int lbr_stack_edit_off_cpu(struct task_struct *task, void *edit)
{
	if (!task_curr(task))
		lbr_stack_apply_edit(edit);
	return 0;
}

static void lbr_stack_edit_on_cpu(void *info)
{
	struct lbr_stack_edit *edit = info;
	struct lbr_stack_cpu *cpu;

	if (edit->task != current)
		return;

	/* At exec and exit the record is about to go. */
	if (!current->in_execve && !(current->flags & PF_EXITING))
		__lbr_stack_before_switch();

	cpu = enter_cpu();
	if (cpu->attached)
		detach_current(cpu);
	lbr_stack_apply_edit(edit);
	attach_current(cpu);
	leave_cpu(cpu);
}

/* Calls @fn as the one writer of @task's record, which is up to date by then. */
void lbr_stack_edit(struct task_struct *task, lbr_stack_edit_fn fn, void *arg)
{
	struct lbr_stack_edit edit = { .task = task, .fn = fn, .arg = arg };

	if (task == current) {
		guard(irqsave)();
		lbr_stack_edit_on_cpu(&edit);
		return;
	}

	while (!edit.done) {
		task_call_func(task, lbr_stack_edit_off_cpu, &edit);
		if (!edit.done)
			smp_call_function_single(task_cpu(task), lbr_stack_edit_on_cpu, &edit,
						 true);
	}
}

void __lbr_stack_yield(void)
{
	struct lbr_stack_cpu *cpu = enter_cpu();

	if (!cpu->loaded) {
		lbr_stack_release(cpu);
	} else if (!cpu->busy) {
		lbr_stack_collect(cpu);
		lbr_stack_go_busy(cpu);
	}
	leave_cpu(cpu);
}

static void lbr_stack_yield_if_busy(void *unused)
{
	int recorder = __this_cpu_read(lbr_stack_cpu.recorder);

	if (recorder != RECORDER_NONE && call_recorder(recorder, busy))
		__lbr_stack_yield();
}

void __lbr_stack_yield_where_busy(void)
{
	on_each_cpu(lbr_stack_yield_if_busy, NULL, true);
}

void __lbr_stack_reenable(void)
{
	struct lbr_stack_cpu *cpu = this_cpu_ptr(&lbr_stack_cpu);

	if (READ_ONCE(cpu->enabled))
		call_recorder(cpu->recorder, enable);
}

/* The CPU stays in use, so that a late NMI does not start the trace again. */
void __lbr_stack_emergency_stop(void)
{
	lbr_stack_release(enter_cpu());
}

static void lbr_stack_release_this_cpu(void *unused)
{
	struct lbr_stack_cpu *cpu = enter_cpu();

	if (cpu->attached)
		detach_current(cpu);
	lbr_stack_release(cpu);
	leave_cpu(cpu);
}

/* No task may be armed. */
void lbr_stack_release_all(void)
{
	on_each_cpu(lbr_stack_release_this_cpu, NULL, true);
}

u64 lbr_stack_stat(enum lbr_stack_stat stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(lbr_stack_cpu, cpu).stats[stat]);
	return sum;
}

/* Whatever the CPU held before it went offline is gone. */
static int lbr_stack_cpu_online(unsigned int cpu)
{
	guard(irqsave)();
	lbr_stack_release_this_cpu(NULL);
	return 0;
}

static int lbr_stack_suspend(void *unused)
{
	lbr_stack_release_this_cpu(NULL);
	return 0;
}

static void lbr_stack_wake_up(void *unused)
{
	lbr_stack_sched_in();
}

/* Or after kexec a trace would go on, into memory that is no longer ours. */
static void lbr_stack_shutdown(void *unused)
{
	guard(irqsave)();
	lbr_stack_release_this_cpu(NULL);
}

static const struct syscore_ops lbr_stack_syscore_ops = {
	.suspend	= lbr_stack_suspend,
	.resume		= lbr_stack_wake_up,
	.shutdown	= lbr_stack_shutdown,
};

static struct syscore lbr_stack_syscore = { .ops = &lbr_stack_syscore_ops };

/* Once the hardware is known. */
int __init lbr_stack_switch_init(void)
{
	int ret = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "lbr_stack:online",
					    lbr_stack_cpu_online, NULL);

	if (ret < 0)
		return ret;

	bind_recorders();
	register_syscore(&lbr_stack_syscore);
	return 0;
}
