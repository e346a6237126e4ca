// SPDX-License-Identifier: GPL-2.0
/* Which paths are idle, and who caused a wait, on blocks that are made up. */
#include <stdio.h>
#include <string.h>

#include "analysis/fold.h"
#include "tests/unit.h"
#include "util/alloc.h"

#define RECORDED_NS 1000

static struct profile *profile;
static const struct address_space no_files;
static struct filter filter;

/* "inner outer ...", where a kernel function begins with "k:" and a runtime's with "r:". */
static struct packed_stack *make_stack(const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *word;
	struct stack stack = { };
	struct packed_stack *packed;

	while ((word = strsep(&rest, " "))) {
		bool kernel = !strncmp(word, "k:", 2), runtime = !strncmp(word, "r:", 2);
		u32 name = kernel_name_id(kernel || runtime ? word + 2 : word);

		if (!strcmp(word, "..."))
			stack.flags = LBR_STACK_FLAG_TRUNCATED;
		else
			stack_add(&stack, (struct frame){
				.address = name, .name = name, .kind = FRAME_RETURN,
				.domain = kernel ? FRAME_KERNEL :
					  runtime ? FRAME_RUNTIME : FRAME_USER,
			});
	}
	packed = stack_pack(&stack);
	stack_clear(&stack);
	free(copy);
	return packed;
}

struct made_wait {
	pid_t tid;		/* of process 1, or from 100 on, a process of its own */
	const char *stack;
	u64 start_ns, end_ns;
	pid_t waker;
	const char *waker_stack;
	bool interrupt;
	char state;		/* S by default */
	u32 flags;
};

static void add_wait(const struct made_wait *wait)
{
	struct packed_stack *stack = make_stack(wait->stack);
	struct packed_stack *waking = make_stack(wait->waker_stack ?: "wake");
	struct waker waker = { 1, wait->waker, "", wait->interrupt, waking, &no_files };
	struct block block = {
		wait->tid < 100 ? 1 : wait->tid, wait->tid, "app", wait->state ?: 'S', wait->flags,
		.end_ns = wait->end_ns,
		.length_ns = wait->end_ns - wait->start_ns, .count = 1, .stack = stack,
		.space = &no_files, .waker = wait->waker ? &waker : NULL,
	};

	if (!profile) {
		profile = profile_new(&(struct profile_options){
			ALL_WAIT_KINDS, .filter = filter,
		});
		profile->sink.begin(&profile->sink, 1);
		profile->sink.end(&profile->sink, RECORDED_NS, false);
	}
	snprintf(waker.comm, sizeof(waker.comm), "t%d", wait->waker);
	profile->sink.block(&profile->sink, &block);
	free(stack);
	free(waking);
}

#define WAIT(...) add_wait(&(struct made_wait){ __VA_ARGS__, .flags = 0 })

static void waits_often(pid_t tid, const char *stack)
{
	WAIT(tid, stack, 10, 20);
	WAIT(tid, stack, 30, 40);
}

static void waits_throughout(pid_t tid, const char *stack)
{
	add_wait(&(struct made_wait){ tid, stack, 1, RECORDED_NS, .flags = BLOCK_PAST_END });
}

static void exits(pid_t tid)
{
	profile->sink.task(&profile->sink, &(struct task_event){ TASK_EXIT, 1, .tid = tid });
}

static void execs(pid_t tid)
{
	profile->sink.task(&profile->sink, &(struct task_event){ TASK_EXEC, tid, .tid = tid });
}

/* The path that has a function. */
static const struct path *path_with(const char *function)
{
	profile_rank(profile);
	for (size_t i = 0; i < profile->nr_paths; i++)
		for (size_t j = 0; j < profile->paths[i]->outline_depth; j++)
			if (!strcmp(profile->paths[i]->outline[j]->label, function))
				return profile->paths[i];
	ck_abort_msg("no path has %s", function);
}

#define assert_idle(function)	ck_assert(path_with(function)->idle)
#define assert_work(function)	ck_assert(!path_with(function)->idle)

TEST(the_outermost_wait_of_a_loop_is_idle_though_the_call_is_the_same)
{
	waits_often(2, "epoll_wait next_request loop");
	waits_often(2, "epoll_wait row_lock update loop");
	assert_idle("next_request");
	assert_work("row_lock");
}

TEST(a_lock_of_a_runtime_is_work_and_its_queue_is_idle)
{
	waits_often(2, "sem_wait PyThread_acquire_lock_timed r:checkout");
	waits_often(3, "sem_wait _PySemaphore_Wait _PyParkingLot_Park r:refund");
	waits_often(4, "sem_wait PyThread_acquire_lock_timed r:wait r:get r:consume");
	waits_often(5, "pthread_cond_wait ObjectMonitor::EnterI r:Bank.transfer");
	waits_often(6, "pthread_cond_wait r:Unsafe.park r:ReentrantLock.lock r:Bank.audit");
	waits_often(7, "pthread_cond_wait r:Unsafe.park r:ConditionObject.await r:Pool.take");
	assert_work("checkout");
	assert_work("refund");
	assert_idle("consume");
	assert_work("Bank.transfer");
	assert_work("Bank.audit");
	assert_idle("Pool.take");
}

TEST(the_kernel_names_the_call_if_libc_does_not)
{
	waits_often(2, "k:schedule k:__x64_sys_recvfrom stub receive");
	waits_often(3, "k:schedule k:__x64_sys_flock stub take");
	waits_often(4, "k:schedule k:ksys_write stub send_reply");
	assert_idle("receive");
	assert_work("take");
	assert_work("send_reply");
}

TEST(locks_disks_stops_and_preemptions_are_never_idle)
{
	waits_throughout(2, "k:__x64_sys_futex pthread_mutex_lock stuck");
	WAIT(3, "read load", 1, RECORDED_NS, .state = 'D');
	WAIT(4, "read preempted", 1, RECORDED_NS, .state = 'R');
	waits_often(5, "poll stopped");
	WAIT(5, "poll stopped", 50, 60, .state = 'T');
	assert_work("stuck");
	assert_work("load");
	assert_work("preempted");
	assert_work("stopped");
}

TEST(two_waits_at_one_depth_are_both_shown)
{
	waits_often(2, "read from_client loop");
	waits_often(2, "read from_database loop");
	assert_work("from_client");
	assert_work("from_database");
}

TEST(a_wait_at_start_up_is_not_the_loop)
{
	WAIT(2, "read handshake main", 1, 5);
	waits_often(2, "read next_request loop main");
	assert_work("handshake");
	assert_idle("next_request");
}

TEST(a_thread_for_each_request_has_no_idle_wait)
{
	for (pid_t tid = 2; tid < 20; tid++) {
		WAIT(tid, "read backend request", 10, 20);
		exits(tid);
	}
	add_wait(&(struct made_wait){
		20, "read backend request", 990, 1000, .flags = BLOCK_PAST_END,
	});
	assert_work("backend");
}

TEST(a_worker_that_is_stuck_throughout_is_judged_by_the_others)
{
	waits_often(2, "poll next_request loop");
	waits_often(2, "poll near update loop");
	waits_throughout(3, "poll near update loop");
	waits_throughout(4, "poll far a b c d e loop");
	waits_throughout(5, "poll other_kind a b c d e other_root");
	assert_work("near");
	assert_work("far");
	assert_idle("other_kind");
}

TEST(a_master_is_no_measure_for_its_workers)
{
	waits_often(100, "select serve main");
	waits_throughout(101, "poll wait_latch take_query backend serve main");
	waits_throughout(102, "poll wait_latch helper a b c serve main");
	waits_throughout(103, "poll wait_latch row_lock a b c d backend serve main");
	waits_throughout(104, "poll wait_latch table_lock a b c d e backend serve main");
	assert_idle("take_query");
	assert_idle("helper");
	assert_work("row_lock");
	assert_work("table_lock");
}

TEST(one_thread_that_greets_twice_is_outvoted)
{
	for (pid_t tid = 2; tid < 5; tid++) {
		waits_often(tid, "poll take_query loop");
		waits_often(tid, "poll row_lock update loop");
	}
	waits_often(2, "poll greet");
	assert_idle("take_query");
	assert_work("row_lock");
}

TEST(a_sleep_is_idle_only_in_a_thread_that_does_nothing_else)
{
	waits_often(2, "nanosleep tick");
	waits_often(3, "nanosleep back_off");
	waits_often(3, "read deep down loop");
	waits_often(1, "nanosleep job");
	exits(1);
	exits(2);
	assert_idle("tick");
	assert_work("back_off");
	assert_work("job");
}

TEST(a_wait_for_a_child_is_idle_unless_it_holds_up_a_loop)
{
	WAIT(1, "k:__x64_sys_futex pthread_join main", 10, 20);
	waits_often(2, "accept loop");
	waits_often(2, "wait4 run_command loop");
	assert_idle("main");
	assert_work("run_command");
}

TEST(a_program_that_begins_and_ends_waits_as_a_part_of_its_job)
{
	waits_often(2, "recv forked_worker");
	for (pid_t tid = 3; tid <= 6; tid++)
		execs(tid);
	waits_often(3, "poll client");
	waits_often(4, "accept server");
	waits_often(5, "wait4 shell");
	waits_often(6, "poll lives_on");
	for (pid_t tid = 2; tid <= 5; tid++)
		exits(tid);
	assert_work("client");
	assert_idle("forked_worker");
	assert_idle("server");
	assert_idle("shell");
	assert_idle("lives_on");
}

TEST(a_short_stack_is_idle_only_as_a_part_of_the_idle_one)
{
	waits_often(2, "read take loop start");
	waits_often(2, "read take ...");
	waits_often(2, "read query ...");
	assert_work("query");
	profile_hide_idle(profile);
	ck_assert_uint_eq(profile->nr_hidden, 2);
	ck_assert_uint_eq(profile->total_ns, 20);
}

TEST(a_filter_does_not_change_what_is_idle)
{
	regex_t pattern;

	ck_assert_int_eq(regcomp(&pattern, "^row_", REG_EXTENDED), 0);
	filter.function = &pattern;
	waits_often(2, "poll next_request loop");
	waits_often(2, "poll row_lock update loop");
	assert_work("row_lock");
	ck_assert_uint_eq(profile->nr_paths, 1);
	regfree(&pattern);
}

TEST(a_diff_hides_only_what_is_idle_on_both_sides)
{
	struct profile *old;

	waits_often(2, "read query handle loop");
	waits_often(3, "poll spare");
	assert_idle("query");
	old = profile;
	profile = NULL;
	waits_often(2, "read query handle loop");
	waits_often(2, "read loop");
	waits_often(3, "poll spare");
	profile_rank(profile);
	folds_agree_on_idle(profile, old);
	profile_hide_idle(old);
	ck_assert_uint_eq(old->nr_paths, 1);
	ck_assert_str_eq(old->paths[0]->place->user->sites[1]->label, "query");
	profile_free(old);
}

/* "t3 <disk irq": each waker, with where the one before it slept. */
static void assert_chain(const char *function, const char *wanted)
{
	char *text = NULL;

	for (const struct waker_step *step = path_with(function)->wakers[0]; step;
	     step = step->heaviest) {
		if (step->waited)
			text_append(&text, " <%s ", step->waited->user->sites[0]->label);
		text_append(&text, "%s", !step->place ? "?" : step->place->interrupt ? "irq" :
					 step->place->comm);
	}
	ck_assert_str_eq(text, wanted);
	free(text);
}

TEST(a_chain_passes_through_sleepers_and_ends_at_the_cause)
{
	filter.ids = (struct pid_list){ &(pid_t){ 2 }, 1 };
	WAIT(4, "disk", 10, 90, .waker = 9, .interrupt = true);
	WAIT(3, "journal", 5, 95, .waker = 4);
	exits(3);
	WAIT(2, "client", 20, 100, .waker = 3);
	assert_chain("client", "t3 <journal t4 <disk irq");
}

TEST(a_waker_that_was_at_work_ends_the_chain)
{
	WAIT(3, "earlier", 1, 30, .waker = 4);
	/* This sleep comes after the wake-up, while the woken thread waits for a CPU. */
	WAIT(3, "later", 101, 500, .waker = 4);
	WAIT(2, "client", 20, 100, .waker = 3);
	assert_chain("client", "t3");
}

TEST(many_short_sleeps_of_a_waker_add_up)
{
	for (u64 time = 100; time < 200; time += 10)
		WAIT(3, "disk", time, time + 8, .waker = 9, .interrupt = true);
	WAIT(2, "client", 100, 200, .waker = 3);
	assert_chain("client", "t3 <disk irq");
}

TEST(threads_that_take_turns_do_not_blame_each_other_for_ever)
{
	for (u64 time = 100; time < 900; time += 100) {
		WAIT(3, "server", time - 45, time + 5, .waker = 2);
		WAIT(2, "client", time, time + 50, .waker = 3);
	}
	assert_chain("client", "t3");
}

TEST(only_a_packet_that_a_task_delivers_itself_names_that_task)
{
	WAIT(2, "local", 1, 9, 3, "k:process_backlog k:__dev_queue_xmit send", true);
	WAIT(2, "cut_in", 1, 9, 3, "k:process_backlog k:asm_irq k:__dev_queue_xmit send", true);
	WAIT(2, "timer", 1, 9, 3, "k:run_timers k:__dev_queue_xmit send", true);
	WAIT(2, "deferred", 1, 9, 3, "k:process_backlog k:run_ksoftirqd", true);
	assert_chain("local", "t3");
	assert_chain("cut_in", "irq");
	assert_chain("timer", "irq");
	assert_chain("deferred", "irq");
	ck_assert_uint_eq(path_with("local")->wakers[0]->place->user->depth, 1);
	ck_assert_uint_eq(path_with("cut_in")->wakers[0]->place->user->depth, 0);
}
