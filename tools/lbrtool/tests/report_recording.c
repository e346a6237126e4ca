// SPDX-License-Identifier: GPL-2.0
/* Our own recordings: what is stored comes back, and is summed and judged rightly. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "analysis/timeline.h"
#include "perfdata/callchain.h"
#include "perfdata/recording.h"
#include "tests/report_fixture.h"
#include "tests/switch_file.h"

NAMED_FUNCTION(serve)
NAMED_FUNCTION(handle)
NAMED_FUNCTION(jump_out)
NAMED_FUNCTION(wait_here)

#define PID 10

static struct perfdata_writer *writer;
static u64 now;
static int fd;
/* Of the blocks that add() writes. */
static u32 stack_flags;
static const u64 *kernel_frame;

static void begin(void)
{
	fd = new_file();
	now = MS;
	writer = writer_new(fd, false);
	recording_add_event(writer);
	record_own_mappings(writer, PID);
	recording_put_loss(writer, 0, now);
}

static const char *finish(const char *format)
{
	const struct outcome *outcome;

	recording_put_loss(writer, 0, now);
	ck_assert_int_eq(writer_close(writer), 0);
	outcome = report(fd, format);
	ck_assert_str_eq(outcome->err, "");
	return outcome->out;
}

static void add_stack(struct block block, const struct packed_stack *stack)
{
	block.stack = stack;
	block.pid = PID;
	block.tid = block.tid ?: PID;
	block.state = block.state ?: 'S';
	block.count = block.count ?: 1;
	now += block.length_ns;
	block.end_ns = now;
	snprintf(block.comm, sizeof(block.comm), "app");
	recording_put_block(writer, &block);
}

/* @callees, if given, says where each call went; else to the function before it. */
static void add(struct block block, const u64 *functions, const u64 *callees)
{
	u64 user[16], targets[16] = {};
	struct callchain chain = { kernel_frame, user, .nr_kernel = !!kernel_frame };
	struct packed_stack *stack = NULL;

	for (size_t i = 0; functions[i]; i++) {
		user[chain.nr_user++] = functions[i] + INSIDE;
		if (i)
			targets[i] = (callees ?: functions)[i - 1];
	}
	callchain_pack(&stack, chain, block.flags & BLOCK_BASE_STACK ? NULL : targets, ORIGIN_LBR,
		       0);
	stack->flags = stack_flags;
	add_stack(block, stack);
	free(stack);
}

#define WAITING STACK(AT(wait_here), AT(serve), AT(_start))

static u64 number_after(const char *json, const char *key)
{
	assert_has(json, key);
	return strtoull(strstr(json, key) + strlen(key), NULL, 10);
}

static int by_value(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

TEST(percentiles_are_within_a_thirty_second)
{
	static u64 lengths[5000];
	unsigned short seed[3] = { 1, 2, 3 };
	const char *json;

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		lengths[i] = 1000 + (nrand48(seed) >> nrand48(seed) % 20);
		add((struct block){ .length_ns = lengths[i] }, WAITING, NULL);
	}
	json = finish("json");
	qsort(lengths, ARRAY_SIZE(lengths), sizeof(*lengths), by_value);
	ck_assert_double_eq_tol(number_after(json, "\"median_ns\":") / (double)lengths[2499], 1,
				1 / 32.0);
	ck_assert_double_eq_tol(number_after(json, "\"p99_ns\":") / (double)lengths[4949], 1,
				1 / 32.0);
	ck_assert_uint_eq(number_after(json, "\"max_ns\":"), lengths[4999]);
	ck_assert_uint_eq(number_after(json, "\"count\":"), ARRAY_SIZE(lengths));
}

TEST(a_sum_keeps_its_count_and_its_longest_block)
{
	const char *json;

	begin();
	add((struct block){ .length_ns = 19 * MS, .count = 10, .max_ns = 10 * MS }, WAITING, NULL);
	json = finish("json");
	assert_has(json,
		   "\"count\":10,\"median_ns\":1000000,\"p99_ns\":10000000,\"max_ns\":10000000");
	assert_has(json, "\"flags\":[\"summed\"]");
}

TEST(a_tail_call_is_shown)
{
	begin();
	add((struct block){ .length_ns = MS }, WAITING, STACK(AT(handle), AT(serve)));
	ck_assert_str_eq(finish("folded"), "app;_start;serve;handle;wait_here 1000\n");
	assert_has(report(fd, "text")->out, "(tail call)");
	assert_has(report(fd, "json")->out, "\"tail_call\":true");
}

TEST(a_path_has_its_own_call_sites)
{
	char address[48];

	begin();
	add((struct block){ .length_ns = 2 * MS }, WAITING, NULL);
	add((struct block){ .length_ns = MS }, STACK(AT(handle), AT(serve) + 1, AT(_start)),
	    STACK(AT(handle), AT(serve)));
	snprintf(address, sizeof(address), "\"serve\",\"address\":\"0x%lx", AT(serve) + 1 + INSIDE);
	assert_has(strstr(finish("json"), "\"handle\""), address);
}

TEST(a_sleep_has_its_own_address_after_a_preemption_in_the_same_function)
{
	char address[64];

	begin();
	add((struct block){ .length_ns = MS, .state = 'R' }, WAITING, NULL);
	add((struct block){ .length_ns = 2 * MS }, WAITING, NULL);
	snprintf(address, sizeof(address), "\"wait_here\",\"address\":\"0x%lx",
		 AT(wait_here) + INSIDE);
	assert_has(finish("json"), address);
}

TEST(frames_left_by_longjmp_make_a_stack_unverified)
{
	/* serve called handle, which called jump_out; back in serve, it called wait_here. */
	begin();
	add((struct block){ .length_ns = MS },
	    STACK(AT(wait_here), AT(serve), AT(handle), AT(serve), AT(_start)),
	    STACK(AT(wait_here), AT(jump_out), AT(handle), AT(serve)));
	/* The same functions, by honest recursion. */
	add((struct block){ .length_ns = 2 * MS },
	    STACK(AT(wait_here), AT(serve), AT(handle), AT(serve), AT(_start)), NULL);
	/* The first again, with the outer serve lost. */
	stack_flags = LBR_STACK_FLAG_TRUNCATED;
	add((struct block){ .length_ns = MS / 2 },
	    STACK(AT(wait_here), AT(serve), AT(handle)), STACK(AT(wait_here), AT(qsort)));
	ck_assert_str_eq(finish("folded"),
			 "app;_start;serve;handle;serve;wait_here 2000\n"
			 "app;[unverified];_start;serve;handle;serve;wait_here 1000\n"
			 "app;[truncated];[unverified];handle;serve;wait_here 500\n");
}

TEST(a_partial_stack_is_completed_only_where_that_is_certain)
{
	struct block partial = { };

	begin();
	add((struct block){ .flags = BLOCK_BASE_STACK },
	    STACK(AT(handle), AT(handle), AT(serve), AT(_start)), NULL);
	stack_flags = LBR_STACK_FLAG_PARTIAL;
	partial.length_ns = 4 * MS;
	add(partial, STACK(AT(wait_here), AT(serve)), NULL);
	/* In the base twice. */
	partial.length_ns = 3 * MS;
	add(partial, STACK(AT(wait_here), AT(handle)), NULL);
	/* Another thread. */
	partial.length_ns = 2 * MS;
	partial.tid = PID + 1;
	add(partial, STACK(AT(wait_here), AT(serve)), NULL);
	/* Its outermost frame need not be the one that was running at the start. */
	partial.length_ns = MS;
	partial.tid = PID;
	stack_flags |= LBR_STACK_FLAG_TRUNCATED;
	add(partial, STACK(AT(wait_here), AT(serve)), NULL);
	ck_assert_str_eq(finish("folded"),
			 "app;_start;serve;wait_here 4000\n"
			 "app;[partial];handle;wait_here 3000\n"
			 "app;[partial];serve;wait_here 2000\n"
			 "app;[truncated];[partial];serve;wait_here 1000\n");
}

TEST(wakers_and_kernel_names_are_stored)
{
	const u64 kernel[] = { 0xffffffff81000010 }, user[] = { AT(handle) + INSIDE };
	struct waker waker = { .pid = PID, .tid = PID + 1 };
	struct packed_stack *waking = NULL;
	const char *text;

	begin();
	callchain_pack(&waking, (struct callchain){ .user = user, .nr_user = 1 }, NULL, ORIGIN_LBR,
		       0);
	waker.stack = waking;
	kernel_frame = kernel;
	recording_put_task(writer,
			   &(struct task_event){ TASK_RENAME, PID, PID + 1, .comm = "helper" });
	recording_put_kernel_symbol(writer, 0xffffffff81000000, 0x20, "pipe_read");
	add((struct block){ .length_ns = 5 * MS, .runqueue_ns = MS, .waker = &waker }, WAITING,
	    NULL);
	free(waking);
	text = finish("text");
	assert_has(text, "; 1.00 ms in the run queue\n    thread 10, waiting in pipe_read\n");
	assert_has(text, "woken 1 time (100% of the wait) by helper\n          handle ");
}

TEST(frames_beyond_a_gap_are_kept)
{
	struct frame frames[] = {
		{ AT(wait_here) + INSIDE, .kind = FRAME_IP },
		/* A return address here would be looked up in the function before. */
		{ AT(handle), .kind = FRAME_SIGNAL },
		{ AT(serve) + INSIDE, .kind = FRAME_CALL, .gap_follows = true },
		{ AT(_start) + INSIDE, .kind = FRAME_RETURN },
	};
	struct packed_stack *stack = stack_pack(&(struct stack){
		frames, ARRAY_SIZE(frames), LBR_STACK_FLAG_GAP, ORIGIN_LBR,
	});
	struct waker waker = { PID, .stack = stack };

	begin();
	add_stack((struct block){ .length_ns = MS, .waker = &waker }, stack);
	ck_assert_str_eq(finish("folded"), "app;_start;[gap];serve;handle;wait_here 1000\n");
	assert_has(strstr(report(fd, "text")->out, "woken"), "... frames may be missing here\n");
	assert_has(report(fd, "json")->out, "\"gap_follows\":true},{\"function\":\"_start\"");
	free(stack);
}

TEST(a_diff_ranks_by_change)
{
	int old;

	begin();
	add((struct block){ .length_ns = 100 * MS }, WAITING, NULL);
	add((struct block){ .length_ns = 5 * MS }, STACK(AT(jump_out), AT(_start)), NULL);
	finish("folded");
	old = fd;
	begin();
	add((struct block){ .length_ns = 101 * MS }, WAITING, NULL);
	add((struct block){ .length_ns = 9 * MS }, STACK(AT(handle), AT(_start)), NULL);
	finish("folded");

	ck_assert_str_eq(report_diff(old, fd, "folded")->out,
			 "app;_start;handle 0 9000\napp;_start;jump_out 5000 0\n"
			 "app;_start;serve;wait_here 100000 101000\n");
	assert_has(report_diff(old, fd, "text")->out, "\n-5.00 ms  gone  sleeping  app\n");
	assert_has(report_diff(old, fd, "json")->out,
		   "{\"change_ns\":-5000000,\"old_ns\":5000000,");
	assert_has(report_diff(fd, fd, "text")->out, "no path has changed");
	assert_has(report_diff(old, fd, "html")->err, "--diff compares");
}

TEST(a_later_version_is_refused)
{
	struct perf_event_attr attr = recording_attr();

	fd = new_file();
	writer = writer_new(fd, false);
	attr.config2++;
	writer_add_event(writer, &attr, 1, "blocked-ns");
	ck_assert_int_eq(writer_close(writer), 0);
	assert_refused(fd, "recording of version 2");
}

TEST(a_write_that_fails_leaves_a_file_that_opens)
{
	struct rlimit limit, small;

	begin();
	getrlimit(RLIMIT_FSIZE, &limit);
	small = (struct rlimit){ 1000000, limit.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &small);
	for (int i = 0; i < 20000; i++)
		add((struct block){ .length_ns = MS }, WAITING, NULL);
	ck_assert_int_eq(writer_close(writer), EFBIG);
	setrlimit(RLIMIT_FSIZE, &limit);
	/* Only the record that did not fit is dropped. */
	ck_assert_int_gt(lseek(fd, 0, SEEK_END), small.rlim_cur - 256);
	assert_has(report(fd, "json")->err, "was cut off");
	ck_assert_uint_gt(number_after(report(fd, "json")->out, "\"count\":"), 4000);
}

TEST(the_timeline_stays_small_and_loses_no_time)
{
	struct block block = { .count = 1, .length_ns = 1000 };
	struct timeline timeline = {};
	struct hashmap_entry *entry;
	struct path path = {};
	u64 time = 0;

	for (int i = 0; i < 10 * TIMELINE_SPANS; i++) {
		block.tid = i % 7;
		block.end_ns += MS;
		timeline_add(&timeline, &block, &path, NULL);
	}
	ck_assert_uint_le(timeline.spans.count, TIMELINE_SPANS);
	ck_assert_uint_gt(timeline.spans.count, TIMELINE_SPANS / 4);
	for (size_t at = 0; (entry = hashmap_next(&timeline.spans, &at));)
		time += ((struct timeline_span *)entry->value)->time_ns;
	ck_assert_uint_eq(time, 10000ULL * TIMELINE_SPANS);
	timeline_free(&timeline);
}
