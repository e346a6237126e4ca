// SPDX-License-Identifier: GPL-2.0
/*
 * perf.data with BTS and Intel PT. A function is single-stepped, its path is
 * written as the hardware would write it, and the report must give it back.
 */
#include <intel-pt.h>

#include "perfdata/writer.h"
#include "source/file/branches/auxtrace.h"
#include "tests/report_fixture.h"
#include "tests/stepper.h"

#define PMU_TYPE	8
#define PROCESS		100
#define OTHER_THREAD	101
#define ANY_CPU		(-1)

static struct walk walk;
static struct perfdata_writer *writer;
static int data_fd;
static u8 trace[1 << 20];
static struct pt_encoder *encoder;
static char *output, *messages;

static TRACED int compare(const void *a, const void *b)
{
	return *(const u8 *)a - *(const u8 *)b;
}

/* Calls through the PLT, calls back, and branches on data. */
static TRACED void sorter(void)
{
	u8 items[] = "the quick brown fox jumps";

	qsort(items, sizeof(items), 1, compare);
}

static void end_record(pid_t tid, s32 cpu, u64 time)
{
	writer_put_pair(writer, PROCESS, tid);
	writer_put_u64(writer, time);
	writer_put_pair(writer, cpu, 0);
	writer_end(writer);
}

static void put_mapping(const struct mapping *mapping, const char *path)
{
	writer_begin(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
	writer_put(writer, &(struct perfdata_mmap_body){
		PROCESS, PROCESS, mapping->start, mapping->end - mapping->start, mapping->offset,
	}, sizeof(struct perfdata_mmap_body));
	writer_put_string(writer, path);
	end_record(PROCESS, 0, 1);
}

/* Every file is said to be @path, if that is given. */
static void begin_event(struct perf_event_attr attr, const char *name, const char *path)
{
	attr.sample_id_all = 1;
	attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	walk_function(&walk, sorter);
	data_fd = new_file();
	writer = writer_new(data_fd, false);
	writer_add_event(writer, &attr, 1, name);
	writer_add_text_feature(writer, PERFDATA_FEATURE_CPUID, "GenuineIntel,6,143,8");
	for (size_t i = 0; i < walk.space.nr_mappings; i++)
		if (walk.space.mappings[i].dso)
			put_mapping(&walk.space.mappings[i],
				    path ?: dso_path(walk.space.mappings[i].dso));
}

static void begin_file(enum aux_type type, bool per_cpu, const char *path)
{
	u64 info[AUX_INFO_WORDS] = {
		[AUX_INFO_PMU_TYPE] = PMU_TYPE, [AUX_INFO_TIME_SHIFT] = 1, [AUX_INFO_TIME_MULT] = 4,
		[AUX_INFO_TIME_ZERO] = 1000, [AUX_INFO_PER_CPU] = per_cpu,
	};

	begin_event((struct perf_event_attr){ .type = PMU_TYPE },
		    type == AUX_INTEL_PT ? "intel_pt//u" : "intel_bts//u", path);
	writer_begin(writer, PERFDATA_RECORD_AUXTRACE_INFO, 0);
	writer_put_pair(writer, type, 0);
	writer_put(writer, info, sizeof(info));
	writer_end(writer);
}

/* Padded to 8 bytes, as perf does it. */
static void put_piece(s32 cpu, u64 from, u64 to)
{
	struct perfdata_auxtrace_body piece = {
		.size = (to - from + 7) / 8 * 8, .offset = from, .tid = PROCESS, .cpu = cpu,
	};

	writer_begin(writer, PERFDATA_RECORD_AUXTRACE, 0);
	writer_put(writer, &piece, sizeof(piece));
	writer_end(writer);
	writer_copy(writer, trace + from, to - from);
	writer_copy(writer, "\0\0\0\0\0\0\0", piece.size - (to - from));
}

static int finish(void)
{
	const struct outcome *outcome;

	ck_assert_int_eq(writer_close(writer), 0);
	outcome = report(data_fd, "branches");
	output = outcome->out;
	messages = outcome->err;
	return outcome->result;
}

/* The next line of the output must be the taken branches among steps @first to @end - 1. */
static void expect_line(const char **at, size_t first, size_t end)
{
	char wanted[64];

	while (end-- > first) {
		const struct step *step = &walk.steps[end];
		int length = snprintf(wanted, sizeof(wanted), "%#lx/%#lx", step->from, step->to);

		if (!step->taken)
			continue;
		ck_assert_msg(!strncmp(*at, wanted, length), "step %zu: %s, not %.40s; %s", end,
			      wanted, *at, messages);
		*at += length + 1;
	}
	ck_assert_int_eq((*at)[-1], '\n');
}

/* The output is the whole walk, or with @split its two parts, the newer first. */
static void expect_walk(size_t split)
{
	const char *at;

	ck_assert_msg(!finish(), "%s", messages);
	at = output;
	expect_line(&at, split, walk.nr_steps);
	if (split)
		expect_line(&at, 0, split);
	ck_assert_str_eq(at, "");
}

static size_t put_bts(size_t at, size_t first, size_t end)
{
	for (const struct step *step = walk.steps + first; step < walk.steps + end; step++) {
		u64 record[] = { step->from, step->to, 0 };

		if (step->taken) {
			memcpy(trace + at, record, sizeof(record));
			at += sizeof(record);
		}
	}
	return at;
}

TEST(bts_survives_padding_and_a_record_split_between_pieces)
{
	size_t size;

	begin_file(AUX_INTEL_BTS, false, NULL);
	size = put_bts(put_bts(0, 0, 100) + 16, 100, walk.nr_steps);
	put_piece(ANY_CPU, 0, 248);
	put_piece(ANY_CPU, 248, size);
	expect_walk(0);
	ck_assert_str_eq(messages, "");
}

TEST(a_full_bts_buffer_is_a_gap)
{
	size_t full;

	begin_file(AUX_INTEL_BTS, false, NULL);
	full = put_bts(0, 0, 100);
	writer_begin(writer, PERF_RECORD_AUX, 0);
	writer_put(writer, (u64[]){ 0, full, PERF_AUX_FLAG_TRUNCATED }, 3 * sizeof(u64));
	end_record(PROCESS, 0, 2);
	put_piece(ANY_CPU, 0, put_bts(full, 100, walk.nr_steps));
	expect_walk(100);
	ck_assert_ptr_nonnull(strstr(messages, "its buffer was full"));
}

static void emit(struct pt_packet packet)
{
	ck_assert_int_gt(pt_enc_next(encoder, &packet), 0);
}

static void emit_ip(enum pt_packet_type type, u64 ip)
{
	emit((struct pt_packet){
		.type = type, .payload.ip = { ip ? pt_ipc_sext_48 : pt_ipc_suppressed, ip },
	});
}

static void begin_pt(void)
{
	struct pt_config config = {
		.size = sizeof(config), .begin = trace, .end = trace + sizeof(trace),
	};

	encoder = pt_alloc_encoder(&config);
	emit((struct pt_packet){ .type = ppt_psb });
	emit((struct pt_packet){ .type = ppt_psbend });
}

static u64 end_pt(void)
{
	u64 size = 0;

	ck_assert_int_eq(pt_enc_get_offset(encoder, &size), 0);
	pt_free_encoder(encoder);
	return size;
}

static void emit_start(u64 tsc, u64 ip)
{
	emit((struct pt_packet){ .type = ppt_tsc, .payload.tsc.tsc = tsc });
	emit((struct pt_packet){
		.type = ppt_mode, .payload.mode = { .leaf = pt_mol_exec, .bits.exec.csl = 1 },
	});
	emit_ip(ppt_tip_pge, ip);
}

/* An interrupt, before the instruction at @ip. */
static void emit_stop(u64 ip)
{
	emit_ip(ppt_fup, ip);
	emit_ip(ppt_tip_pgd, 0);
}

static void emit_decision(bool taken)
{
	emit((struct pt_packet){ .type = ppt_tnt_8, .payload.tnt = { 1, taken } });
}

/* One turn on a CPU. A return to a call of the same turn is compressed to a bit. */
static void emit_turn(u64 tsc, size_t first, size_t end)
{
	size_t open_calls = 0;

	emit_start(tsc, first ? walk.steps[first - 1].to : walk.start);
	for (const struct step *step = walk.steps + first; step < walk.steps + end; step++) {
		open_calls += step->kind == BRANCH_CALL || step->kind == BRANCH_INDIRECT_CALL;
		if (step->kind == BRANCH_CONDITIONAL) {
			emit_decision(step->taken);
		} else if (step->kind == BRANCH_RETURN && open_calls) {
			open_calls--;
			emit_decision(true);
		} else if (step->kind == BRANCH_SYSCALL) {
			emit_ip(ppt_tip_pgd, 0);
			emit_ip(ppt_tip_pge, step->to);
		} else if (step->kind != BRANCH_CALL && step->kind != BRANCH_JUMP) {
			emit_ip(ppt_tip, step->to);
		}
	}
	emit_stop(walk.steps[end - 1].to);
}

/* The first step after @from that follows a return: no direct branch is then in doubt. */
static size_t split_after(size_t from)
{
	while (walk.steps[from - 1].kind != BRANCH_RETURN)
		from++;
	return from;
}

TEST(pt_of_one_thread)
{
	begin_file(AUX_INTEL_PT, false, NULL);
	begin_pt();
	emit_turn(1, 0, split_after(100));
	emit_turn(2, split_after(100), walk.nr_steps);
	put_piece(ANY_CPU, 0, 101);
	put_piece(ANY_CPU, 101, end_pt());
	expect_walk(0);
	ck_assert_str_eq(messages, "");
}

TEST(a_pt_overflow_is_a_gap)
{
	begin_file(AUX_INTEL_PT, false, NULL);
	begin_pt();
	emit_turn(1, 0, split_after(100));
	emit((struct pt_packet){ .type = ppt_ovf });
	emit_turn(2, split_after(100), walk.nr_steps);
	put_piece(ANY_CPU, 0, end_pt());
	expect_walk(split_after(100));
	ck_assert_ptr_nonnull(strstr(messages, "packets that the CPU dropped"));
}

static void put_switch_in(pid_t tid, s32 cpu, u64 tsc)
{
	writer_begin(writer, PERF_RECORD_SWITCH, 0);
	end_record(tid, cpu, 1000 + 2 * tsc - 1);
}

TEST(pt_follows_a_thread_across_cpus)
{
	size_t first, second;
	const char *at;

	begin_file(AUX_INTEL_PT, true, NULL);
	first = split_after(100);
	second = split_after(300);
	put_switch_in(PROCESS, 1, 10);
	put_switch_in(PROCESS, 0, 20);
	put_switch_in(OTHER_THREAD, 1, 25);
	put_switch_in(PROCESS, 1, 30);
	begin_pt();
	emit_turn(20, first, second);
	put_piece(0, 0, end_pt());
	begin_pt();
	emit_turn(10, 0, first);
	emit_turn(25, 0, first);
	emit_turn(30, second, walk.nr_steps);
	put_piece(1, 0, end_pt());

	ck_assert_msg(!finish(), "%s", messages);
	at = output;
	expect_line(&at, 0, walk.nr_steps);
	expect_line(&at, 0, first);
	ck_assert_str_eq(at, "");
}

static void expect_pt_failure(const char *words)
{
	begin_pt();
	emit_turn(1, 0, walk.nr_steps);
	put_piece(ANY_CPU, 0, end_pt());
	ck_assert_int_eq(finish(), -1);
	ck_assert_msg(strstr(messages, words), "%s", messages);
	ck_assert_str_eq(output, "");
}

TEST(pt_names_the_file_that_it_lacks)
{
	begin_file(AUX_INTEL_PT, false, "/nowhere/app");
	expect_pt_failure("for lack of: the recorded build of /nowhere/app");
}

TEST(an_address_that_meant_two_files_is_not_decoded)
{
	begin_file(AUX_INTEL_PT, false, NULL);
	put_mapping(space_find(&walk.space, walk.start), "/bin/sh");
	expect_pt_failure("code that no one file holds");
}

static __noreturn TRACED void spin(void)
{
	for (;;)
		;
}

TEST(a_loop_without_packets_ends)
{
	begin_file(AUX_INTEL_PT, false, NULL);
	begin_pt();
	emit_start(1, (uintptr_t)spin);
	emit_decision(true);
	put_piece(ANY_CPU, 0, end_pt());
	finish();
	assert_has(messages, "a trace that fits the code");
	ck_assert_uint_lt(strlen(output), 5000 * sizeof("0x555555555555/0x555555555555"));
}

TEST(bts_samples_without_targets_get_them_from_the_code)
{
	const char *at;

	begin_event((struct perf_event_attr){
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .sample_period = 1,
		.sample_type = PERF_SAMPLE_IP,
	}, "branches:u", NULL);
	for (size_t i = 0; i < 100; i++) {
		if (!walk.steps[i].taken)
			continue;
		writer_begin(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
		writer_put_u64(writer, walk.steps[i].from);
		end_record(PROCESS, 0, 2 + i);
	}
	ck_assert_int_eq(finish(), 0);
	assert_has(messages, "targets are estimates");
	/* The oldest is the direct call of the PLT entry. */
	at = strrchr(output, ' ') + 1;
	expect_line(&at, 0, 1);
}

TEST(each_lbr_sample_is_a_stretch_of_its_own)
{
	begin_event((struct perf_event_attr){
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY,
	}, "cycles:u", NULL);
	for (u64 time = 2; time < 4; time++) {
		writer_begin(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
		writer_put_pair(writer, PROCESS, PROCESS);
		writer_put(writer, (u64[]){ time, 0, 1, walk.steps->from, walk.steps->to, 0 },
			   6 * sizeof(u64));
		writer_end(writer);
	}
	ck_assert_int_eq(finish(), 0);
	assert_has(report(data_fd, "text")->out, "\n    (gap)\n    call ");
}
