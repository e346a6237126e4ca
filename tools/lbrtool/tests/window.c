// SPDX-License-Identifier: GPL-2.0
/* The window of top and of the flight recorder, and the watch for stalls, on made-up blocks. */
#include <malloc.h>

#include "analysis/stalls.h"
#include "source/collect/window.h"
#include "tests/unit.h"
#include "util/alloc.h"
#include "util/duration.h"

#define TICK_NS		(100 * NSEC_PER_MSEC)
#define LENGTH_NS	(2 * NSEC_PER_SEC)

static const struct address_space no_files;
static const struct packed_stack no_frames;

/* Adds up what a replay gives. */
static struct {
	struct block_sink sink;
	u64 time_ns, count, nr_blocks, earliest_ns, nr_maps;
} seen;

static void see_block(struct block_sink *sink __maybe_unused, const struct block *block)
{
	seen.time_ns += block->length_ns;
	seen.count += block->count;
	seen.nr_blocks++;
	seen.earliest_ns = min_u64(seen.earliest_ns, block_start_ns(block));
}

static void see_task(struct block_sink *sink __maybe_unused, const struct task_event *event)
{
	seen.nr_maps += event->kind == TASK_MAP;
}

static void replay(const struct window *window, u64 end_ns)
{
	seen = (typeof(seen)) {
		{ .block = see_block, .task = see_task }, .earliest_ns = UINT64_MAX,
	};
	window_replay(window, window_start(window, end_ns), &seen.sink);
}

static struct block block_of(pid_t tid, u64 end_ns, u64 length_ns)
{
	return (struct block){
		tid, tid, "app", 'S', .end_ns = end_ns, .length_ns = length_ns, .count = 1,
		.stack = &no_frames, .space = &no_files,
	};
}

static void add_block(struct window *window, pid_t tid, u64 end_ns, u64 length_ns)
{
	struct block block = block_of(tid, end_ns, length_ns);

	window->sink.block(&window->sink, &block);
}

static void add_task(struct window *window, struct task_event event, u64 time_ns)
{
	event.time_ns = time_ns;
	event.tid = event.pid;
	window->sink.task(&window->sink, &event);
}

static struct window *begin(void)
{
	struct window *window = window_new(LENGTH_NS);

	window->sink.begin(&window->sink, NSEC_PER_SEC);
	return window;
}

TEST(a_replay_has_the_last_stretch_and_the_mappings_from_before_it)
{
	struct window *window = begin();
	u64 now = NSEC_PER_SEC;

	add_task(window, (struct task_event){
		TASK_MAP, 7, .mapping = { .start = 4096, .end = 8192 },
	}, now);
	for (int tick = 0; tick < 100; tick++) {
		now += TICK_NS;
		add_block(window, 7, now, TICK_NS);
		window->sink.drained(&window->sink, now);
	}
	replay(window, now + TICK_NS / 2);
	ck_assert_uint_eq(seen.earliest_ns, now + TICK_NS / 2 - LENGTH_NS);
	ck_assert_uint_eq(seen.time_ns, LENGTH_NS - TICK_NS / 2);
	ck_assert_uint_eq(seen.nr_maps, 1);
	window_free(window);
}

TEST(a_flood_of_blocks_is_summed_and_keeps_its_totals)
{
	struct window *window = begin();
	u64 total = 0, nr = 500000;

	for (u64 i = 0; i < nr; i++) {
		add_block(window, 7 + (pid_t)(i % 4), NSEC_PER_SEC + 5000 + i, 1 + i % 5000);
		total += 1 + i % 5000;
	}
	replay(window, NSEC_PER_SEC + TICK_NS);
	ck_assert_uint_eq(seen.count, nr);
	ck_assert_uint_eq(seen.time_ns, total);
	ck_assert_uint_lt(seen.nr_blocks, nr / 50);
	window_free(window);
}

TEST(long_blocks_that_do_not_fit_shorten_the_window)
{
	struct window *window = begin();

	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < 10000; i++)
			add_block(window, 7 + i, 2 * NSEC_PER_SEC, NSEC_PER_SEC);
		window->sink.drained(&window->sink, NSEC_PER_SEC + round);
		ck_assert_uint_le(window->bytes, WINDOW_MAX_BYTES + WINDOW_MAX_BYTES / 8);
	}
	ck_assert(window->was_full);
	window_free(window);
}

TEST(memory_stays_flat_while_processes_come_and_go)
{
	struct window *window = begin();
	u64 now = NSEC_PER_SEC;
	size_t at_half = 0;

	for (pid_t pid = 2; pid < 200000; pid++) {
		add_task(window, (struct task_event){ TASK_FORK, pid, .parent_pid = 1 }, now);
		add_task(window, (struct task_event){
			TASK_MAP, pid, .mapping = { .start = 1, .end = 2 },
		}, now);
		add_block(window, pid, now, 1000);
		add_task(window, (struct task_event){ TASK_EXIT, pid, .parent_pid = 1 }, now);
		now += NSEC_PER_MSEC;
		window->sink.drained(&window->sink, now);
		if (pid == 100000)
			at_half = mallinfo2().uordblks;
	}
	ck_assert_uint_le(mallinfo2().uordblks, at_half + at_half / 5);
	window_free(window);
}

TEST(a_long_block_is_a_suspect_once_however_often_it_is_seen)
{
	struct stall_watch watch = { .min_ns = 100 };
	const struct block blocks[] = {
		block_of(7, 1099, 99), block_of(7, 1100, 100), block_of(7, 1500, 500),
		block_of(7, 2200, 200), block_of(7, 3200, 200),
	};

	for (int i = 0; i < 4; i++)
		stall_watch_add(&watch, &blocks[i]);
	ck_assert_uint_eq(watch.suspects.count, 2);
	stall_watch_acquit(&watch, &watch.suspects);
	stall_watch_add(&watch, &blocks[4]);
	ck_assert_uint_eq(watch.suspects.count, 2);
	stall_watch_free(&watch);
}
