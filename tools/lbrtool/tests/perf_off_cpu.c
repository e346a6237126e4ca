// SPDX-License-Identifier: GPL-2.0
/* perf's other ways to record blocks, and the advice for each file. */
#include <ucontext.h>

#include "perfdata/internal.h"
#include "tests/report_fixture.h"
#include "tests/switch_file.h"

NAMED_FUNCTION(read_disk)
NAMED_FUNCTION(take_lock)

#define COMMON_SAMPLE	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
			 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define CHAIN(function)	{ 3, PERF_CONTEXT_USER, AT(function) + INSIDE, AT(_start) + INSIDE }
#define DOUBTED		"app;[unverified];"

static const u64 reading[] = CHAIN(read_disk), locking[] = CHAIN(take_lock);
static struct switch_file file;
static int fd;

static void begin(struct perf_event_attr attr, const char *name, const char *arch)
{
	file.writer = writer_new(fd = new_file(), true);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.sample_period = attr.sample_period ?: 1;
	attr.sample_type |= COMMON_SAMPLE;
	attr.sample_id_all = 1;
	writer_add_event(file.writer, &attr, ID_SWITCH, name);
	if (arch)
		writer_add_text_feature(file.writer, PERFDATA_FEATURE_ARCH, arch);
	put_process(&file, 10);
	put_process(&file, 20);
}

static void begin_switches(u64 period, u64 fields)
{
	begin((struct perf_event_attr){
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES, .sample_period = period,
		.sample_type = fields,
	}, "context-switches", NULL);
}

static void begin_sample(pid_t tid, u64 time, u64 period)
{
	writer_begin(file.writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	writer_put_u64(file.writer, ID_SWITCH);
	writer_put_pair(file.writer, tid, tid);
	writer_put(file.writer, (u64[]){ time, 0, period }, 3 * sizeof(u64));
}

static void put_chain_sample(pid_t tid, u64 time, u64 period, const u64 *chain)
{
	begin_sample(tid, time, period);
	writer_put(file.writer, chain, chain ? sizeof(reading) : 0);
	writer_end(file.writer);
}

/* What --switch-events writes for one block. */
static void put_absence(pid_t tid, u64 out_ms, u64 in_ms, u16 misc)
{
	writer_begin(file.writer, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT | misc);
	end_with_id(&file, tid, out_ms * MS);
	put_switch_in(&file, tid, in_ms * MS);
}

static const struct outcome *finish(const char *advice)
{
	const struct outcome *outcome;

	ck_assert_int_eq(writer_close(file.writer), 0);
	outcome = report(fd, "folded");
	if (advice)
		assert_has(outcome->err, advice);
	else
		ck_assert_str_eq(outcome->err, "");
	return outcome;
}

TEST(switch_records_end_the_blocks_of_context_switches)
{
	begin_switches(1, PERF_SAMPLE_CALLCHAIN);
	put_chain_sample(10, 100 * MS, 1, reading);
	put_absence(10, 100, 400, 0);
	put_chain_sample(10, 600 * MS, 1, locking);
	put_absence(10, 600, 700, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	assert_has(finish(NULL)->out, DOUBTED "_start;read_disk 300000\n");
	assert_has(report(fd, "json")->out, "\"runqueue_ns\":100000000");
}

TEST(so_does_the_next_switch_of_a_cpu_that_is_sampled_whole)
{
	begin_switches(1, PERF_SAMPLE_CALLCHAIN);
	put_chain_sample(10, 100 * MS, 1, reading);
	put_chain_sample(0, 400 * MS, 1, locking);
	put_task(&file, PERF_RECORD_EXIT, 10, 1, 900 * MS);
	ck_assert_str_eq(finish(NULL)->out, DOUBTED "_start;read_disk 300000\n");
}

TEST(without_either_the_time_is_estimated)
{
	begin_switches(1, PERF_SAMPLE_CALLCHAIN);
	put_chain_sample(10, 100 * MS, 1, reading);
	put_task(&file, PERF_RECORD_EXIT, 10, 1, 900 * MS);
	ck_assert_str_eq(finish("; add --switch-events\n")->out,
			 DOUBTED "[estimated];_start;read_disk 800000\n");
}

TEST(a_switch_without_a_sample_gets_no_other_stack)
{
	const struct outcome *outcome;

	begin_switches(2, PERF_SAMPLE_CALLCHAIN);
	put_chain_sample(10, 100 * MS, 2, reading);
	put_absence(10, 100, 400, 0);
	put_absence(10, 600, 700, 0);
	outcome = finish("record with -c 1");
	assert_has(outcome->out, "read_disk 300000\n");
	assert_has(outcome->out, "[no-user-stack] 100000\n");
}

TEST(a_file_without_stacks_says_how_to_get_them)
{
	begin_switches(1, 0);
	put_chain_sample(10, 100 * MS, 1, NULL);
	put_absence(10, 100, 400, 0);
	finish("has no stacks; record with --call-graph");
}

static void begin_off_cpu(u64 fields)
{
	begin((struct perf_event_attr){ .config = PERF_COUNT_SW_BPF_OUTPUT, .sample_type = fields },
	      "offcpu-time", NULL);
}

TEST(off_cpu_totals_outlive_their_tasks_and_do_not_stretch_the_recording)
{
	begin_off_cpu(PERF_SAMPLE_CALLCHAIN);
	put_comm(&file, 10, 100 * MS, "app", false);
	put_task(&file, PERF_RECORD_EXIT, 10, 1, 900 * MS);
	for (pid_t tid = 1000; tid <= 1000 + TASKS_KEPT_AFTER_EXIT; tid++)
		put_task(&file, PERF_RECORD_EXIT, tid, 1, 900 * MS);
	put_chain_sample(10, PERFDATA_OFF_CPU_TIME, 300 * MS, reading);
	ck_assert_str_eq(finish("only the total time")->out,
			 DOUBTED "[estimated];_start;read_disk 300000\n");
	assert_has(report(fd, "json")->out, "\"duration_ns\":800000000");
}

static void put_raw_sample(pid_t first, pid_t second, u64 time, const u64 *chain, size_t size)
{
	size_t start;

	begin_sample(0, time, 0);
	start = writer_begin_sized(file.writer);
	writer_put_pair(file.writer, first, second);
	writer_put_u64(file.writer, 200 * MS);
	writer_put(file.writer, chain, size);
	writer_put(file.writer, &(u32){ 0 }, sizeof(u32));
	writer_end_sized(file.writer, start);
	writer_end(file.writer);
}

TEST(off_cpu_blocks_in_raw_data_have_their_ids_in_either_order)
{
	begin_off_cpu(PERF_SAMPLE_RAW);
	writer_begin(file.writer, PERF_RECORD_FORK, 0);
	writer_put(file.writer, &(struct perfdata_task_body){ 10, 10, 11, 10, MS },
		   sizeof(struct perfdata_task_body));
	end_with_id(&file, 10, MS);
	put_raw_sample(10, 11, 400 * MS, reading, sizeof(reading));
	put_raw_sample(11, 10, 800 * MS, reading, sizeof(reading));
	ck_assert_str_eq(finish(NULL)->out, DOUBTED "_start;read_disk 400000\n");
}

TEST(a_chain_that_is_longer_than_its_raw_data_is_damage)
{
	begin_off_cpu(PERF_SAMPLE_RAW);
	put_raw_sample(10, 10, 400 * MS, reading, 2 * sizeof(u64));
	ck_assert_int_eq(writer_close(file.writer), 0);
	assert_refused(fd, "cut short");
}

/* perf's bits for bp, sp and ip on x86. */
#define COPIED_REGISTERS (BIT(6) | BIT(7) | BIT(8))

/* Writes a block whose sample has this very stack, as --call-graph dwarf,@size would. */
static __attribute_noinline__ void block_here(u32 size, const char *arch)
{
	ucontext_t here;
	const greg_t *regs = here.uc_mcontext.gregs;

	begin((struct perf_event_attr){
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES, .sample_regs_user = COPIED_REGISTERS,
		.sample_stack_user = size,
		.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
	}, "context-switches", arch);
	getcontext(&here);
	begin_sample(10, 100 * MS, 1);
	writer_put_u64(file.writer, 0);
	writer_put(file.writer, (u64[]){
		PERF_SAMPLE_REGS_ABI_64, regs[REG_RBP], regs[REG_RSP], regs[REG_RIP], size,
	}, 5 * sizeof(u64));
	writer_put(file.writer, (void *)regs[REG_RSP], size);
	writer_put_u64(file.writer, size);
	writer_end(file.writer);
	put_absence(10, 100, 400, 0);
}

/* Its array keeps the copy inside the stack, and makes the stack longer than the copy. */
static __attribute_noinline__ void block_below_array(u32 size, const char *arch)
{
	char array[8192];

	block_here(size, arch);
	asm volatile("" : : "r"(array) : "memory");
}

TEST(a_stack_copy_is_unwound_as_far_as_it_goes)
{
	const struct outcome *outcome;

	block_below_array(4096, NULL);
	outcome = finish("past the 4096 bytes that perf copied; record with --call-graph dwarf,");
	assert_has(outcome->out, "app;[truncated];block_below_array");
	assert_has(outcome->out, ";block_here");
}

TEST(but_not_with_the_registers_of_another_architecture)
{
	block_below_array(4096, "s390x");
	ck_assert_str_eq(finish("of another architecture")->out, "app;[no-user-stack] 300000\n");
}
