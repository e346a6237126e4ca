// SPDX-License-Identifier: GPL-2.0
/* Events are made here from this process's own stack, so no BPF is loaded. */
#include <alloca.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>
#include <sys/auxv.h>

#include "host/bpf.h"
#include "source/collect/bpf/copy.h"
#include "tests/unit.h"
#include "util/alloc.h"
#include "util/file.h"

#define NR_PATHS	200
#define PATH_DEPTH	3
#define own_frame	__attribute_noinline__
#define no_tail_call()	({ asm volatile("" : : : "memory"); })

static struct address_space space;
static struct stack_event *taken;
static u64 noise;

static own_frame void take(void)
{
	struct user_regs *regs;
	ucontext_t context;

	taken = xcalloc(1, sizeof(*taken));
	regs = &taken->regs;
	getcontext(&context);
	regs->ip = context.uc_mcontext.gregs[REG_RIP];
	regs->sp = context.uc_mcontext.gregs[REG_RSP];
	regs->bp = context.uc_mcontext.gregs[REG_RBP];
	taken->copy_start = regs->sp;
	/* Those bytes lie on the stack, above every frame. */
	taken->copy_size = min_u64(getauxval(AT_RANDOM) - regs->sp,
				   (COPY_MAX_PAGES - 1) * COPY_PAGE_SIZE);
	memcpy(taken->data, (void *)regs->sp, taken->copy_size);
}

static void follow(unsigned int path, int depth);

/* The two have frames of one size, so that different paths end at the same sp. */
static own_frame void plain(unsigned int path, int depth)
{
	follow(path, depth);
	no_tail_call();
}

static own_frame void twin(unsigned int path, int depth)
{
	follow(path, depth);
	asm volatile("nop" : : : "memory");
}

/* Leaves the return addresses of earlier paths lying in its frame. */
static own_frame void varying(unsigned int path, int depth, size_t size)
{
	u64 *room = alloca(size);

	room[0] = noise++;
	follow(path, depth);
	asm volatile("" : : "r"(room) : "memory");
}

static own_frame void follow(unsigned int path, int depth)
{
	if (!depth)
		take();
	else if (path % 4 == 0)
		plain(path / 4, depth - 1);
	else if (path % 4 == 1)
		twin(path / 4, depth - 1);
	else
		varying(path / 4, depth - 1, 32 * (path % 4));
	no_tail_call();
}

static void map_ourselves(void)
{
	char *maps = file_read(NULL, "/proc/self/maps");

	ck_assert_ptr_nonnull(maps);
	space_parse_maps(&space, getpid(), maps);
	free(maps);
}

static bool same_frames(const struct owned_stack *a, const struct owned_stack *b)
{
	return a->raw.nr_user == b->raw.nr_user &&
	       !memcmp(a->raw.user, b->raw.user, a->raw.nr_user * sizeof(u64));
}

START_TEST(pattern_holds_for_its_own_stack_alone)
{
	static struct stack_event *events[NR_PATHS];
	static struct owned_stack *stacks[NR_PATHS];
	static unsigned int paths[NR_PATHS];
	unsigned int seed = 1, lookalikes = 0, repeats = 0;
	struct pattern pattern;

	map_ourselves();
	for (int i = 0; i < NR_PATHS; i++) {
		paths[i] = rand_r(&seed) % (1 << 2 * PATH_DEPTH);
		follow(paths[i], PATH_DEPTH);
		events[i] = taken;
		stacks[i] = copy_resolve(taken, &space);
		ck_assert_uint_eq(stacks[i]->raw.flags, 0);
	}
	for (int i = 0; i < NR_PATHS; i++) {
		ck_assert(pattern_learn(&pattern, events[i], &space));
		for (int j = 0; j < NR_PATHS; j++) {
			bool holds = pattern_holds(&pattern, events[j]);

			if (i == j || events[i]->regs.sp != events[j]->regs.sp)
				continue;
			if (paths[i] == paths[j]) {
				ck_assert_msg(holds, "path %u is not known again", paths[i]);
				repeats++;
			} else if (!same_frames(stacks[i], stacks[j])) {
				ck_assert_msg(!holds, "path %u passes for %u", paths[j], paths[i]);
				lookalikes++;
			}
		}
	}
	ck_assert_uint_gt(repeats, 100);
	ck_assert_uint_gt(lookalikes, 100);
}

START_TEST(a_short_copy_gives_the_inner_frames_and_says_so)
{
	struct owned_stack *whole, *cut;
	u32 size;

	map_ourselves();
	follow(0x1b, PATH_DEPTH);
	whole = copy_resolve(taken, &space);
	size = taken->copy_size;
	for (taken->copy_size = 0; taken->copy_size < size; taken->copy_size += sizeof(u64)) {
		cut = copy_resolve(taken, &space);
		ck_assert_uint_le(cut->raw.nr_user, whole->raw.nr_user);
		ck_assert_mem_eq(cut->raw.user, whole->raw.user, cut->raw.nr_user * sizeof(u64));
		ck_assert_uint_eq(cut->raw.flags,
				  same_frames(cut, whole) ? 0 : LBR_STACK_FLAG_TRUNCATED);
		free(cut);
	}
	free(whole);
}

START_TEST(a_hole_is_never_read)
{
	static struct stack_event event = {
		.copy_start = 0x10ff0,
		.copy_size = 0x1020,
		.copy_holes = BIT(1),
	};
	u64 word;

	ck_assert(copy_read(&event, 0x10ff8, &word, sizeof(word)));
	ck_assert(!copy_read(&event, 0x10ffc, &word, sizeof(word)));
	ck_assert(!copy_read(&event, 0x11ffc, &word, sizeof(word)));
	ck_assert(copy_read(&event, 0x12008, &word, sizeof(word)));
	ck_assert(!copy_read(&event, 0x1200c, &word, sizeof(word)));
	ck_assert(!copy_read(&event, 0x10fe8, &word, sizeof(word)));
}

START_TEST(unknown_mappings_give_the_ip_alone)
{
	struct owned_stack *stack;

	follow(0, 1);
	stack = copy_resolve(taken, NULL);
	ck_assert_uint_eq(stack->raw.nr_user, 1);
	ck_assert_uint_eq(stack->raw.flags, LBR_STACK_FLAG_TRUNCATED);
	free(stack);
}

START_TEST(the_off_switch_is_an_obstacle)
{
	char *why;

	setenv("LBRTOOL_NO_BPF", "1", true);
	why = loader_obstacle();
	ck_assert_pstr_eq(why, "LBRTOOL_NO_BPF forbids BPF: unset it");
	free(why);
}

int main(void)
{
	const TTest *tests[] = {
		pattern_holds_for_its_own_stack_alone,
		a_short_copy_gives_the_inner_frames_and_says_so,
		a_hole_is_never_read,
		unknown_mappings_give_the_ip_alone,
		the_off_switch_is_an_obstacle,
	};

	return run_tests("bpf_copy", tests, ARRAY_SIZE(tests));
}
