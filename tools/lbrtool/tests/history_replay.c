// SPDX-License-Identifier: GPL-2.0
/* Call trees, open calls and histograms, from the true branches of known functions. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "analysis/hot.h"
#include "analysis/tree.h"
#include "source/file/branches/threads.h"
#include "tests/stepper.h"
#include "view/parts.h"

#define SNAPSHOT_OF(of) (&(struct snapshot){ &(struct thread){ .record = (of) }, .nr_threads = 1 })

static unsigned int seed = 1;
static jmp_buf escape;

static TRACED void leaf(void)
{
	asm volatile("" : : : "memory");
}

static TRACED void other(void)
{
	asm volatile("" : : : "memory");
}

static TRACED void pair(void)
{
	for (int i = 0; i < 50; i++) {
		leaf();
		other();
	}
}

static TRACED void loops(void)
{
	for (int i = 0; i < 7; i++)
		pair();
	leaf();
}

static TRACED void thrower(void)
{
	_longjmp(escape, 1);
}

static TRACED void middle(void)
{
	thrower();
}

static TRACED void catcher(void)
{
	if (!_setjmp(escape))
		middle();
	leaf();
}

static TRACED void handler(int signal __maybe_unused)
{
	other();
}

static TRACED void signalled(void)
{
	kill(getpid(), SIGUSR1);
	leaf();
}

static TRACED void wander(int depth);

static TRACED void detour(int depth)
{
	wander(depth);
}

static TRACED void wander(int depth)
{
	static void (* const ways[])(int) = { wander, detour };

	for (int i = 0; depth && i < 2; i++) {
		seed = seed * 1103515245 + 12345;
		ways[seed >> 16 & 1](depth - 1);
	}
}

static TRACED void wanderer(void)
{
	wander(6);
}

static TRACED void dive(int depth)
{
	if (depth)
		dive(depth - 1);
}

static TRACED void diver(void)
{
	dive(3000);
}

/* The taken branches among steps @first to @end - 1. */
static void fill_record(struct record *record, const struct walk *walk, size_t first, size_t end)
{
	while (end-- > first) {
		const struct step *step = &walk->steps[end];
		struct branch *branch;

		if (!step->taken)
			continue;
		branch = array_add(record->branches, record->nr_branches);
		branch->from.address = step->from;
		branch->to.address = step->to;
		space_resolve(&walk->space, &branch->from);
		space_resolve(&walk->space, &branch->to);
	}
	stack_add(&record->calls, record->branches ? record->branches->to : (struct frame){});
}

/* All but its own return. */
static void record_function(struct record *record, void (*function)(void))
{
	struct walk walk;

	walk_function(&walk, function);
	fill_record(record, &walk, 0, walk.nr_steps - 1);
	walk_clear(&walk);
}

/* Functions of other files differ between C libraries: they are "?", without their calls. */
static void print_calls(FILE *out, const struct tree_node *parent, const struct dso *own)
{
	for (size_t i = 0; i < parent->nr_children; i++) {
		const struct tree_node *node = &parent->children[i];
		bool foreign = node->function && node->function->dso != own;

		fprintf(out, "%s%s", i ? " " : "",
			foreign ? "?" : node->function ? node->function->name : "");
		if (node->nr_children && !foreign) {
			fputc('(', out);
			print_calls(out, node, own);
			fputc(')', out);
		}
		if (node->repeat > 1)
			fprintf(out, "x%zu", node->repeat);
	}
}

static void expect_tree(const struct record *record, const char *wanted)
{
	struct call_tree tree;
	size_t size, branches = 0;
	char *text;
	FILE *out = open_memstream(&text, &size);

	tree_build(&tree, record);
	print_calls(out, &tree.root, record->branches[record->nr_branches - 1].from.dso);
	fclose(out);
	ck_assert_str_eq(text, wanted);
	for (size_t i = 0; i < tree.root.nr_children; i++)
		branches += tree.root.children[i].branches;
	ck_assert_uint_eq(branches, record->nr_branches);
	free(text);
	tree_clear(&tree);
}

static char *folded(struct record *record)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	history_folded_view.print(&(struct report){ out, .snapshot = SNAPSHOT_OF(*record) });
	fclose(out);
	return text;
}

TEST(loops_are_folded)
{
	struct record record = {};

	record_function(&record, loops);
	expect_tree(&record, "loops(pair((leaf other)x50)x7 leaf)");
	record_clear(&record);
}

TEST(a_gap_forgets_the_callers)
{
	struct record record = {};

	record_function(&record, catcher);
	/* The return from leaf(). */
	record.branches[0].after_gap = true;
	expect_tree(&record, "catcher(? middle(thrower(?)) leaf) catcher(leaf)");
	record_clear(&record);
}

TEST(longjmp_closes_the_calls_that_it_leaves)
{
	struct record record = {};

	record_function(&record, catcher);
	expect_tree(&record, "catcher(? middle(thrower(?)) leaf)");
	record_clear(&record);
}

TEST(a_signal_handler_nests_and_ends)
{
	struct record record = {};
	char *text;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	record_function(&record, signalled);
	expect_tree(&record, "signalled(? ? leaf)");
	text = folded(&record);
	ck_assert_ptr_nonnull(strstr(text, "kill;handler;other 1\n"));
	free(text);
	record_clear(&record);
}

TEST(histograms_count_every_branch)
{
	struct record record = {};
	struct hot hot;

	record_function(&record, loops);
	hot_count(&hot, SNAPSHOT_OF(record));
	ck_assert_uint_eq(hot.total, record.nr_branches);
	ck_assert_str_eq(hot.functions[0].function->name, "pair");
	ck_assert_uint_eq(hot.functions[0].calls, 7);
	ck_assert_str_eq(hot.functions[1].function->name, "leaf");
	ck_assert_uint_eq(hot.functions[1].branches, 351);
	ck_assert_uint_eq(hot.functions[1].calls, 351);
	ck_assert_uint_ge(hot.branches[0].count, 350);
	hot_clear(&hot);
	record_clear(&record);
}

/* The calls among steps @first to @end - 1 that have not returned, outermost first. */
static size_t true_open_calls(const struct walk *walk, size_t first, size_t end, u64 *calls)
{
	size_t depth = 0;

	for (const struct step *step = walk->steps + first; step < walk->steps + end; step++) {
		if (step->kind == BRANCH_CALL || step->kind == BRANCH_INDIRECT_CALL)
			calls[depth++] = step->from;
		else if (step->kind == BRANCH_RETURN && depth)
			depth--;
	}
	return depth;
}

TEST(any_window_gives_exactly_the_calls_opened_in_it)
{
	struct walk walk;
	u64 calls[32];

	walk_function(&walk, wanderer);
	ck_assert_uint_gt(walk.nr_steps, 300);
	for (size_t end = 1; end < walk.nr_steps; end++) {
		size_t first = end * 7919 % 97 % end, depth;
		struct record record = {};

		depth = true_open_calls(&walk, first, end, calls);
		fill_record(&record, &walk, first, end);
		replay_open_calls(&record, &record.calls);
		ck_assert_uint_eq(record.calls.nr_frames, depth + 1);
		for (size_t i = 1; i <= depth; i++)
			ck_assert_uint_eq(record.calls.frames[i].address, calls[depth - i]);
		record_clear(&record);
	}
	walk_clear(&walk);
}

TEST(a_wild_return_is_blamed_and_not_taken_for_a_caller)
{
	struct crash crash = { .signal = SIGSEGV, .has_address = true };
	struct record record = {};

	record_function(&record, loops);
	record.branches[0].to = (struct frame){};
	record.calls.frames[0] = (struct frame){};
	replay_open_calls(&record, &record.calls);
	ck_assert_ptr_eq(crash_wild_branch(&crash, &record), record.branches);
	ck_assert_uint_eq(record.calls.nr_frames, 3);
	ck_assert_str_eq(frame_symbol(&record.calls.frames[1])->name, "leaf");
	ck_assert_str_eq(frame_symbol(&record.calls.frames[2])->name, "loops");
	crash.address = 8;
	ck_assert_ptr_null(crash_wild_branch(&crash, &record));
	record_clear(&record);
}

TEST(deep_recursion_keeps_the_output_small)
{
	struct record record = {};
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	record_function(&record, diver);
	view_branches_text(out, &record, 0);
	fclose(out);
	ck_assert_ptr_nonnull(strstr(text, "dive (deeper calls not shown)"));
	ck_assert_ptr_nonnull(strstr(text, "loop x"));
	ck_assert_uint_lt(size, 16384);
	free(text);
	record_clear(&record);
}

TEST(missing_targets_are_inferred)
{
	struct record whole = {}, bare = {};
	struct walk walk;

	walk_function(&walk, wanderer);
	fill_record(&whole, &walk, 0, walk.nr_steps);
	fill_record(&bare, &walk, 0, walk.nr_steps);
	for (size_t i = 0; i < bare.nr_branches; i++)
		bare.branches[i].to = (struct frame){};
	ck_assert_uint_gt(targets_infer(&bare), 0);
	/* Nothing follows the last return to say where it went. */
	ck_assert_uint_eq(bare.nr_branches, whole.nr_branches - 1);
	for (size_t i = 0; i < bare.nr_branches; i++)
		ck_assert_uint_eq(bare.branches[i].to.address, whole.branches[i + 1].to.address);
	record_clear(&whole);
	record_clear(&bare);
	walk_clear(&walk);
}
