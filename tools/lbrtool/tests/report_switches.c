// SPDX-License-Identifier: GPL-2.0
/* From perf's sched_switch samples to blocked time. */
#include <limits.h>

#include "perfdata/internal.h"
#include "tests/report_fixture.h"
#include "tests/switch_file.h"

NAMED_FUNCTION(serve)
NAMED_FUNCTION(read_disk)
NAMED_FUNCTION(take_lock)

#define READING	STACK(AT(read_disk), AT(serve), AT(_start))
#define LOCKING	STACK(AT(take_lock), AT(serve), AT(_start))
#define READ_LINE "app;_start;serve;read_disk"
#define LOCK_LINE "app;_start;serve;take_lock"

static struct switch_file file;
static int fd;

static void begin(bool pipe_mode, bool counters)
{
	fd = new_file();
	file = switch_file_new(fd, pipe_mode, counters);
	put_process(&file, 10);
	put_process(&file, 20);
}

static const struct outcome *finish(const char *format)
{
	const struct outcome *outcome;

	ck_assert_int_eq(writer_close(file.writer), 0);
	outcome = report(fd, format);
	ck_assert_msg(!outcome->result, "%s", outcome->err);
	return outcome;
}

#define PUT(id, ...) put_sample(&file, id, &(struct switch_sample){ __VA_ARGS__ })

static void leave(pid_t tid, u64 ms, u64 state, const u64 *stack, pid_t next)
{
	PUT(ID_SWITCH, .tid = tid, .time = ms * MS, .state = state, .functions = stack,
	    .other = next);
}

TEST(switch_records_end_blocks_in_both_modes)
{
	for (int pipe_mode = 0; pipe_mode < 2; pipe_mode++) {
		const struct outcome *outcome;

		begin(pipe_mode, false);
		leave(10, 100, STATE_SLEEPING, READING, 0);
		put_switch_in(&file, 10, 400 * MS);
		leave(10, 600, STATE_SLEEPING, LOCKING, 0);
		put_switch_in(&file, 10, 700 * MS);
		outcome = finish("folded");
		ck_assert_str_eq(outcome->out, READ_LINE " 300000\n" LOCK_LINE " 100000\n");
		ck_assert_str_eq(outcome->err, "");
	}
}

TEST(the_next_pid_ends_a_block_and_the_last_one_runs_to_the_end)
{
	begin(false, false);
	leave(10, 100, STATE_SLEEPING, READING, 20);
	leave(20, 130, STATE_SLEEPING, LOCKING, 10);
	put_task(&file, PERF_RECORD_EXIT, 10, 1, 200 * MS);
	ck_assert_str_eq(finish("folded")->out, LOCK_LINE " 70000\n" READ_LINE " 30000\n");
	assert_has(report(fd, "json")->out, "\"flags\":[\"blocked-at-end\"]");
}

TEST(a_block_with_no_recorded_end_is_marked_as_a_guess)
{
	begin(false, false);
	leave(10, 100, STATE_SLEEPING, READING, 0);
	put_task(&file, PERF_RECORD_EXIT, 10, 1, 500 * MS);
	ck_assert_str_eq(finish("folded")->out, "app;[estimated];_start;serve;read_disk 400000\n");
	assert_has(report(fd, "text")->err, "record with --switch-events");
}

TEST(a_block_across_lost_records_is_marked_as_a_guess)
{
	begin(false, false);
	leave(10, 100, STATE_SLEEPING, READING, 0);
	put_lost(&file, 7, 150 * MS);
	put_switch_in(&file, 10, 200 * MS);
	leave(10, 300, STATE_SLEEPING, READING, 0);
	put_switch_in(&file, 10, 310 * MS);
	ck_assert_str_eq(finish("folded")->out,
			 "app;[estimated];_start;serve;read_disk 100000\n" READ_LINE " 10000\n");
	assert_has(report(fd, "json")->out, "\"lost\":7");
	assert_has(report(fd, "json")->err, "7 records were lost");
}

TEST(injected_samples_bear_their_own_length)
{
	begin(false, false);
	put_switch_in(&file, 10, 400 * MS);
	PUT(ID_SWITCH, .tid = 10, .time = 400 * MS, .period = 300 * MS, .state = STATE_SLEEPING,
	    .functions = READING);
	put_switch_in(&file, 10, 900 * MS);
	ck_assert_str_eq(finish("folded")->out, READ_LINE " 300000\n");
}

TEST(three_kinds_of_time_and_two_kinds_of_waker)
{
	const char *out;

	begin(false, false);
	leave(10, 100, STATE_SLEEPING, LOCKING, 0);
	PUT(ID_WAKING, .tid = 20, .other = 10, .time = 150 * MS, .functions = READING);
	put_switch_in(&file, 10, 153 * MS);
	leave(10, 200, STATE_UNINTERRUPTIBLE, READING, 0);
	PUT(ID_WAKING, .tid = 20, .other = 10, .time = 220 * MS, .functions = LOCKING,
	    .in_interrupt = true);
	put_switch_in(&file, 10, 221 * MS);
	leave(10, 300, STATE_PREEMPTED, READING, 0);
	put_switch_in(&file, 10, 305 * MS);

	assert_has(finish("json")->out, "\"total_ns\":79000000,\"sleeping_ns\":50000000,");
	assert_has(report(fd, "json")->out,
		   "\"uninterruptible_ns\":20000000,\"runqueue_ns\":9000000,\"count\":3");
	assert_has(report(fd, "folded")->out, READ_LINE ";[preempted] 5000\n");
	out = report(fd, "text")->out;
	assert_has(out, "by app\n          read_disk ");
	/* The task that an interrupt cuts into has no part in the wake-up. */
	assert_has(out, "by an interrupt\n          0xffffffff81000100 ");
	ck_assert_ptr_null(strstr(strstr(out, "an interrupt"), "take_lock"));
}

TEST(counters_are_those_of_the_stretch_before_the_block)
{
	begin(false, true);
	PUT(ID_SWITCH, .tid = 10, .time = MS, .state = STATE_SLEEPING, .functions = READING,
	    .other = 20, .cycles = 1000, .instructions = 500);
	PUT(ID_SWITCH, .tid = 20, .time = 3 * MS, .state = STATE_SLEEPING, .functions = LOCKING,
	    .other = 10, .cycles = 1070, .instructions = 530);
	put_switch_in(&file, 20, 4 * MS);
	assert_has(finish("json")->out, "\"cycles\":1000,\"instructions\":500,\"tids\":[10]");
	assert_has(report(fd, "json")->out, "\"cycles\":70,\"instructions\":30,\"tids\":[20]");
	assert_has(report(fd, "text")->out, "70 cycles, 30 instructions");
}

TEST(rings_are_merged_in_time_order_across_rounds)
{
	begin(false, false);
	put_switch_in(&file, 10, 400 * MS);
	writer_end_round(file.writer);
	leave(10, 100, STATE_SLEEPING, READING, 0);
	writer_end_round(file.writer);
	ck_assert_str_eq(finish("folded")->out, READ_LINE " 300000\n");
}

TEST(fork_inherits_mappings_and_exec_drops_them)
{
	const char *out;

	begin(false, false);
	put_task(&file, PERF_RECORD_FORK, 30, 10, MS);
	leave(30, 2, STATE_SLEEPING, READING, 0);
	put_switch_in(&file, 30, 12 * MS);
	put_comm(&file, 30, 13 * MS, "other", true);
	leave(30, 14, STATE_SLEEPING, READING, 0);
	put_switch_in(&file, 30, 15 * MS);
	out = finish("folded")->out;
	assert_has(out, READ_LINE " 10000\napp;[unverified];0x");
}

TEST(a_block_with_no_recorded_end_keeps_its_names_across_exec)
{
	begin(false, false);
	leave(10, 100, STATE_SLEEPING, READING, 0);
	put_comm(&file, 10, 200 * MS, "other", true);
	put_task(&file, PERF_RECORD_EXIT, 10, 1, 500 * MS);
	ck_assert_str_eq(finish("folded")->out, "app;[estimated];_start;serve;read_disk 100000\n");
}

TEST(a_setuid_program_keeps_its_names_though_perf_reported_its_exit)
{
	struct tasks tasks = { };

	tasks_apply(&tasks, &(struct task_event){ TASK_EXEC, 10, 10, .comm = "su" });
	tasks_apply(&tasks, &(struct task_event){ TASK_EXIT, 10, .tid = 10 });
	tasks_apply(&tasks, &(struct task_event){
		TASK_MAP, 10, 10, .mapping = { .start = 4096, .end = 8192 },
	});
	for (pid_t pid = 100; pid <= 100 + TASKS_KEPT_AFTER_EXIT; pid++)
		tasks_apply(&tasks, &(struct task_event){ TASK_EXIT, pid, .tid = pid });
	ck_assert_str_eq(tasks_get(&tasks, 10, 10)->comm, "su");
	ck_assert_uint_eq(tasks_get(&tasks, 10, 10)->process->space.nr_mappings, 1);
	tasks_free(&tasks);
}

TEST(a_reused_tid_starts_afresh)
{
	begin(false, false);
	leave(10, 100, STATE_ZOMBIE, READING, 0);
	put_task(&file, PERF_RECORD_FORK, 10, 20, 500 * MS);
	put_switch_in(&file, 10, 501 * MS);
	leave(10, 600, STATE_SLEEPING, LOCKING, 0);
	put_switch_in(&file, 10, 610 * MS);
	ck_assert_str_eq(finish("folded")->out, LOCK_LINE " 10000\n");
}

static pid_t pid_for_own_file(pid_t recorded)
{
	struct perfdata_mmap_body map = { recorded, recorded, 0x1000, 0x1000, 0 };
	struct dso_id id = { .path = realpath("/proc/self/exe", NULL) };
	struct tasks tasks = { };

	tasks_identify(&tasks, &map, &id);
	free((char *)id.path);
	return id.pid;
}

TEST(a_stranger_with_the_recorded_pid_is_not_asked_for_files)
{
	ck_assert_int_eq(pid_for_own_file(getpid()), getpid());
	ck_assert_int_eq(pid_for_own_file(1), 0);
}

static pid_t pid_for_vdso(u64 address, bool of_running_kernel)
{
	struct perfdata_mmap_body map = { 1, 1, address, 0x1000, 0 };
	struct tasks tasks = { .of_running_kernel = of_running_kernel };
	struct dso_id id = { .path = "[vdso]" };

	tasks_identify(&tasks, &map, &id);
	tasks_free(&tasks);
	return id.pid;
}

TEST(a_vdso_comes_from_no_stranger_and_no_other_kernel)
{
	ck_assert_int_eq(pid_for_vdso(BIT(40), true), 1);
	ck_assert_int_eq(pid_for_vdso(BIT(40), false), 0);
	ck_assert_int_eq(pid_for_vdso(BIT(30), true), 0);
}

TEST(a_stack_that_stops_short_says_so_in_each_view)
{
	static const char * const marks[][2] = {
		{ "text", "app [truncated]" }, { "json", "[\"truncated\"]" },
		{ "trace", "app;[truncated];" }, { "html", "\"name\":\"[truncated]\"" },
	};

	begin(false, false);
	leave(10, 100, STATE_SLEEPING, STACK(AT(read_disk), AT(serve)), 0);
	put_switch_in(&file, 10, 200 * MS);
	ck_assert_str_eq(finish("folded")->out, "app;[truncated];serve;read_disk 100000\n");
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		assert_has(report(fd, marks[i][0])->out, marks[i][1]);
}

TEST(the_event_before_a_switch_says_that_its_stack_has_a_gap)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT, .config = ID_STACK_FLAGS, .sample_id_all = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_RAW,
	};

	fd = new_file();
	file = switch_file_new(fd, true, false);
	writer_add_event(file.writer, &attr, ID_STACK_FLAGS, "sched:sched_switch_lbr");
	add_tracing_data(file.writer, (const char *[]){
		"name: sched_switch_lbr\nID: 5\n" FIELD("pid_t pid", 0, 4) FIELD("u16 flags", 0, 2)
		FIELD("u16 status", 2, 2), NULL });
	put_process(&file, 10);
	writer_begin(file.writer, PERF_RECORD_SAMPLE, 0);
	writer_put_u64(file.writer, ID_STACK_FLAGS);
	writer_put_pair(file.writer, 10, 10);
	writer_put(file.writer, (u64[]){ 100 * MS, 0 }, 2 * sizeof(u64));
	writer_put_pair(file.writer, sizeof(u32), LBR_STACK_FLAG_GAP);
	writer_end(file.writer);
	leave(10, 100, STATE_SLEEPING, READING, 0);
	put_switch_in(&file, 10, 200 * MS);
	leave(10, 300, STATE_SLEEPING, READING, 0);
	put_switch_in(&file, 10, 310 * MS);
	ck_assert_str_eq(finish("folded")->out,
			 "app;[truncated];_start;serve;read_disk 100000\n" READ_LINE " 10000\n");
}

TEST(a_listed_build_id_keeps_another_build_from_giving_names)
{
	struct {
		struct perf_event_header header;
		struct perfdata_build_id_body body;
		char path[PATH_MAX];
	} entry = { .body.build_id = "another" };

	ck_assert_ptr_nonnull(realpath("/proc/self/exe", entry.path));
	entry.header.size = (sizeof(entry) - sizeof(entry.path) + strlen(entry.path) + 8) & ~7;
	fd = new_file();
	file = switch_file_new(fd, true, false);
	writer_add_feature(file.writer, PERFDATA_FEATURE_BUILD_ID, &entry, entry.header.size);
	put_process(&file, 10);
	leave(10, 100, STATE_SLEEPING, READING, 0);
	put_switch_in(&file, 10, 200 * MS);
	assert_has(finish("folded")->err, "is not the build that ran");
	assert_has(report(fd, "folded")->out, "app;[unverified];report_switches+0x");
}

TEST(a_stack_past_the_limit_keeps_its_inner_frames)
{
	static u64 deep[BLOCK_MAX_FRAMES + 100];
	size_t depth = 0;
	const char *out;

	for (size_t i = 0; i + 1 < ARRAY_SIZE(deep); i++)
		deep[i] = i ? AT(serve) : AT(read_disk);
	begin(false, false);
	leave(10, 100, STATE_SLEEPING, deep, 0);
	put_switch_in(&file, 10, 200 * MS);
	out = finish("folded")->out;
	assert_has(out, "app;[truncated];serve;");
	assert_has(out, ";read_disk 100000\n");
	for (; (out = strchr(out, ';')); out++)
		depth++;
	ck_assert_uint_eq(depth, BLOCK_MAX_FRAMES + 1);
}
