// SPDX-License-Identifier: GPL-2.0
/* The names at the end of a recording, and which files and JIT maps a report may believe. */
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>

#include "perfdata/callchain.h"
#include "perfdata/names_writer.h"
#include "tests/report_fixture.h"
#include "tests/switch_file.h"
#include "util/duration.h"

NAMED_FUNCTION(serve)
NAMED_FUNCTION(read_disk)

#define READ_LINE	"app;_start;serve;read_disk 1000\n"
#define JIT_CODE	0x70000000
/* No process has such a pid, and no other run of this test has this one. */
#define ENDED_PID	(getpid() + 5000000)

static char program[32] = "/tmp/lbrtool-kept-XXXXXX";
static struct recording_sink recording;
static struct address_space space;
static int fd;

static void begin_recording(bool pipe_mode)
{
	fd = new_file();
	recording_sink_open(&recording, fd, pipe_mode);
	recording.sink.begin(&recording.sink, 1000 * MS);
	space = (struct address_space){ .pid = ENDED_PID };
}

static void add_mapping(struct mapping mapping)
{
	space_map(&space, &mapping);
	recording.sink.task(&recording.sink, &(struct task_event){
		TASK_MAP, space.pid, space.pid, .mapping = mapping,
	});
}

static struct block block_in(const u64 *addresses, size_t count, u64 start_ms, u64 end_ms)
{
	static struct packed_stack *stack;

	callchain_pack(&stack, (struct callchain){ .user = addresses, .nr_user = count }, NULL,
		       ORIGIN_UNWIND, 0);
	return (struct block){
		space.pid, space.pid, "app", 'S', .end_ns = end_ms * MS,
		.length_ns = (end_ms - start_ms) * MS, .count = 1, .stack = stack, .space = &space,
	};
}

static void end_recording(void)
{
	recording.sink.end(&recording.sink, 9000 * MS, false);
	ck_assert_int_eq(recording_sink_close(&recording), 0);
	space_clear(&space);
	dso_free_all();
}

/* Records one block of a copy of this program, and deletes the copy. */
static void record_lost_program(bool pipe_mode)
{
	const u64 addresses[] = { AT(read_disk) + INSIDE, AT(serve) + INSIDE, AT(_start) + INSIDE };
	int own = open("/proc/self/exe", O_RDONLY), copy = mkstemp(program);
	struct address_space mapped = own_space();
	struct mapping code = *space_find(&mapped, AT(serve));
	struct block block;

	ck_assert_int_gt(sendfile(copy, own, NULL, INT32_MAX), 0);
	begin_recording(pipe_mode);
	code.dso = dso_get(&(struct dso_id){ .path = program });
	add_mapping(code);
	unlink(program);
	block = block_in(addresses, ARRAY_SIZE(addresses), 1000, 1001);
	recording.sink.block(&recording.sink, &block);
	end_recording();
}

static void assert_report(int file, const char *out, const char *warning)
{
	const struct outcome *outcome = report(file, "folded");

	ck_assert_str_eq(outcome->out, out);
	if (warning)
		assert_has(outcome->err, warning);
	else
		ck_assert_str_eq(outcome->err, "");
	dso_free_all();
}

TEST(a_report_needs_no_file)
{
	record_lost_program(false);
	assert_report(fd, READ_LINE, NULL);
}

TEST(nor_does_one_that_reads_a_pipe)
{
	int ends[2];
	size_t size;
	char *bytes;

	record_lost_program(true);
	assert_report(fd, READ_LINE, NULL);
	bytes = contents_of(fd, &size);
	ck_assert_int_eq(pipe(ends), 0);
	ck_assert_int_eq(write(ends[1], bytes, size), size);
	close(ends[1]);
	/* A seed would be read from the pipe, and empty it. */
	unsetenv("LBRTOOL_SEEDS");
	assert_report(ends[0], READ_LINE, NULL);
}

TEST(a_recording_without_its_end_keeps_its_blocks)
{
	const struct outcome *outcome;

	record_lost_program(true);
	ck_assert_int_eq(ftruncate(fd, lseek(fd, 0, SEEK_END) - NAMES_END_SIZE), 0);
	outcome = report(fd, "folded");
	assert_has(outcome->out, "app;lbrtool-kept-");
	assert_has(outcome->err, "was not found");
}

TEST(damaged_names_lose_no_time)
{
	struct names_entry last;
	unsigned int seed = 1;
	off_t end;

	record_lost_program(true);
	end = lseek(fd, 0, SEEK_END);
	ck_assert(pread(fd, &last, sizeof(last), end - (off_t)sizeof(last) - 8) > 0);
	for (int round = 0; round < 200; round++) {
		off_t at = end - 1 - rand_r(&seed) % (off_t)(last.values[0] + NAMES_END_SIZE);
		u8 old, new = rand_r(&seed);
		const struct outcome *outcome;

		ck_assert(pread(fd, &old, 1, at) == 1 && pwrite(fd, &new, 1, at) == 1);
		outcome = report(fd, "folded");
		assert_has(outcome->result ? outcome->err : outcome->out,
			   outcome->result ? "damaged" : " 1000\n");
		dso_free_all();
		ck_assert_int_eq(pwrite(fd, &old, 1, at), 1);
	}
}

TEST(a_block_that_comes_after_a_later_exec_has_the_old_program)
{
	struct perfdata *live = perfdata_open_live(&(struct perfdata_handlers){ }, NULL);
	struct block block = { 10, 10, .end_ns = 100 * MS };
	struct waker waker;

	perfdata_apply(live, &(struct task_event){
		TASK_MAP, 10, 10, .mapping = { .start = 4096, .end = 8192 },
	});
	perfdata_apply(live, &(struct task_event){
		TASK_EXEC, 10, 10, .time_ns = 200 * MS, .comm = "next",
	});
	perfdata_locate_block(live, &block, &waker);
	ck_assert_ptr_nonnull(space_find(block.space, 4096));
	block.end_ns = 300 * MS;
	perfdata_locate_block(live, &block, &waker);
	ck_assert_ptr_null(space_find(block.space, 4096));
	perfdata_close(live);
}

/*
 * A recording with one block, or a sum of @count, at JIT_CODE. "old" was written there before
 * the recording, "first" too, and "second" between 5.0 and 5.1 s.
 */
static void assert_jit_name(u64 start_ms, u64 end_ms, u64 count, const char *name)
{
	struct perfdata_writer *writer = writer_new(fd = new_file(), false);
	struct block block;
	char *line;
	u64 start;

	space.pid = ENDED_PID;
	block = block_in((u64[]){ JIT_CODE }, 1, start_ms, end_ms);
	block.count = count;
	recording_add_event(writer);
	recording_put_loss(writer, 0, 1000 * MS);
	recording_put_block(writer, &block);
	recording_put_loss(writer, 0, 9000 * MS);
	start = writer_size(writer);
	names_put(writer, NAMES_JIT_PROCESS, (u64[3]) { space.pid, 0, 9000 * MS }, NULL, NULL);
	names_put(writer, NAMES_JIT_FUNCTION, (u64[3]) { JIT_CODE, 0, 990 * MS }, "old", NULL);
	names_put(writer, NAMES_JIT_FUNCTION, (u64[3]) { JIT_CODE, 0, 990 * MS }, "first", NULL);
	names_put(writer, NAMES_JIT_FUNCTION + 100, (u64[3]) { }, "of a later version", NULL);
	names_put(writer, NAMES_JIT_FUNCTION, (u64[3]) { JIT_CODE, 5000 * MS, 5100 * MS }, "second",
		  NULL);
	names_put(writer, NAMES_END, (u64[3]) { writer_size(writer) - start }, NULL, NULL);
	ck_assert_int_eq(writer_close(writer), 0);
	line = xasprintf("app;%s %lu\n", name ?: "0x70000000", (end_ms - start_ms) * 1000);
	assert_report(fd, line, name ? NULL : "compiled other code");
	free(line);
}

TEST(a_block_gets_the_function_of_its_time)
{
	assert_jit_name(1000, 1200, 1, "first");
	assert_jit_name(4000, 5050, 1, "first");
	assert_jit_name(5050, 6000, 1, "second");
	assert_jit_name(7000, 7001, 1, "second");
}

TEST(a_block_between_two_looks_at_the_map_gets_none)
{
	assert_jit_name(5020, 5080, 1, NULL);
}

TEST(a_sum_gets_a_name_only_far_from_a_change)
{
	assert_jit_name(1100, 1900, 5, "first");
	assert_jit_name(5500, 5900, 5, NULL);
	assert_jit_name(8000, 8500, 5, "second");
}

static char *write_jit_map(const char *text)
{
	char *path = xasprintf("/tmp/perf-%d.map", ENDED_PID);
	FILE *map = fopen(path, "wx");

	ck_assert_ptr_nonnull(map);
	fputs(text, map);
	fclose(map);
	return path;
}

/* The map is replaced after the recording, as by a later process with the same pid. */
static void assert_kept_from_map(const char *text, const char *out, const char *warning)
{
	const struct timespec later[2] = { [1].tv_sec = time(NULL) + 3600 };
	char *path = write_jit_map(text);
	struct block block;

	begin_recording(false);
	add_mapping((struct mapping){ .start = JIT_CODE, .end = JIT_CODE + 4096 });
	block = block_in((u64[]){ JIT_CODE + 4 }, 1, 0, 1);
	block.end_ns = monotonic_ns();
	recording.sink.block(&recording.sink, &block);
	end_recording();
	unlink(path);
	free(write_jit_map("70000000 8 of_a_later_process\n"));
	ck_assert_int_eq(utimensat(AT_FDCWD, path, later, 0), 0);
	assert_report(fd, out, warning);
	unlink(path);
	free(path);
}

TEST(a_recording_keeps_the_lines_of_a_jit_map)
{
	assert_kept_from_map("\357\273\2770x70000000 0x8 compiled\r\n", "app;compiled 1000\n",
			     NULL);
	assert_kept_from_map("60000000 8 elsewhere\n", "app;0x70000004 1000\n",
			     "was written after the recording");
}

/* A file of perf's with one block at @address, and a mapping there if @path is not NULL. */
static void write_perf_file(u64 address, const char *path, u64 inode)
{
	struct switch_file file = switch_file_new(fd = new_file(), false, false);
	struct address_space own = own_space();
	const struct mapping *code = space_find(&own, AT(serve));
	struct perfdata_mmap_body map = {
		ENDED_PID, ENDED_PID, code->start, code->end - code->start, code->offset,
	};

	put_comm(&file, ENDED_PID, 0, "app", false);
	if (path) {
		writer_begin(file.writer, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
		writer_put(file.writer, &map, sizeof(map));
		writer_put(file.writer, &(struct perfdata_mmap2_body){ .inode = inode },
			   sizeof(struct perfdata_mmap2_body));
		writer_put_string(file.writer, path);
		end_with_id(&file, ENDED_PID, 0);
	}
	put_sample(&file, ID_SWITCH, &(struct switch_sample){
		.tid = ENDED_PID, .time = 1 * MS, .state = STATE_SLEEPING,
		.functions = STACK(address),
	});
	put_switch_in(&file, ENDED_PID, 2 * MS);
	ck_assert_int_eq(writer_close(file.writer), 0);
	space_clear(&own);
}

static void assert_perf_name(const char *name, bool is_given, const char *warning)
{
	const struct outcome *outcome = report(fd, "folded");

	assert_has(outcome->out, " 1000\n");
	ck_assert_msg(!!strstr(outcome->out, name) == is_given, "%s", outcome->out);
	if (warning)
		assert_has(outcome->err, warning);
	else
		ck_assert_str_eq(outcome->err, "");
	dso_free_all();
}

static void date_recording_back(void)
{
	ck_assert_int_eq(futimens(fd, (struct timespec[2]) { [1].tv_sec = 1000 }), 0);
}

TEST(perfs_file_believes_only_a_jit_map_that_is_clear_and_not_newer)
{
	char *path = write_jit_map("70000000 40 one\n70001000 40 early\n70000ff0 80 late\n");

	write_perf_file(JIT_CODE, NULL, 0);
	assert_perf_name(";one", true, NULL);
	date_recording_back();
	assert_perf_name(";one", false, "written after the recording");
	write_perf_file(JIT_CODE + 0x1000, NULL, 0);
	assert_perf_name(";0x70001008", true, "several functions at one address");
	unlink(path);
	free(path);
}

TEST(perfs_file_without_build_ids_doubts_a_changed_or_copied_program)
{
	char *path = realpath("/proc/self/exe", NULL);
	struct stat file;

	ck_assert_int_eq(stat(path, &file), 0);
	write_perf_file(AT(serve), path, file.st_ino);
	assert_perf_name(";serve", true, NULL);
	date_recording_back();
	assert_perf_name(";serve", false, "may have changed");
	write_perf_file(AT(serve), path, file.st_ino + 1);
	assert_perf_name(";serve", true, "may be wrong");
	free(path);
}
