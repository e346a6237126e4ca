// SPDX-License-Identifier: GPL-2.0
/* Events are made here from this process's own stack, so no BPF is loaded. */
#include <alloca.h>
#include <string.h>
#include <ucontext.h>
#include <sys/auxv.h>

#include "host/bpf.h"
#include "source/collect/bpf/copy.h"
#include "tests/own_space.h"
#include "tests/unit.h"
#include "util/alloc.h"

#define NR_PATHS	200
#define PATH_DEPTH	3
#define own_frame	__attribute_noinline__
#define no_tail_call()	({ asm volatile("" : : : "memory"); })

static struct address_space space;
static struct stack_event *taken;
static enum recognition recognition;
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
	regs->fp = context.uc_mcontext.gregs[REG_RBP];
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

static bool same_frames(const struct packed_stack *a, const struct packed_stack *b)
{
	return a->nr_frames == b->nr_frames &&
	       !memcmp(a->frames, b->frames, a->nr_frames * sizeof(*a->frames));
}

TEST(pattern_holds_for_its_own_stack_alone)
{
	static struct stack_event *events[NR_PATHS];
	static struct packed_stack *stacks[NR_PATHS];
	static unsigned int paths[NR_PATHS];
	unsigned int seed = 1, lookalikes = 0, repeats = 0;
	struct pattern pattern;

	space = own_space();
	for (int i = 0; i < NR_PATHS; i++) {
		paths[i] = rand_r(&seed) % (1 << 2 * PATH_DEPTH);
		follow(paths[i], PATH_DEPTH);
		events[i] = taken;
		stacks[i] = copy_resolve(taken, &space, &recognition);
		ck_assert_uint_eq(stacks[i]->flags & STACK_FLAGS_FLAWED, 0);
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

TEST(a_short_copy_gives_the_inner_frames_and_says_so)
{
	struct packed_stack *whole, *cut;
	u32 size;

	space = own_space();
	follow(0x1b, PATH_DEPTH);
	whole = copy_resolve(taken, &space, &recognition);
	size = taken->copy_size;
	for (taken->copy_size = 0; taken->copy_size < size; taken->copy_size += sizeof(u64)) {
		cut = copy_resolve(taken, &space, &recognition);
		ck_assert_uint_le(cut->nr_frames, whole->nr_frames);
		ck_assert_mem_eq(cut->frames, whole->frames, cut->nr_frames * sizeof(*cut->frames));
		ck_assert_uint_eq(cut->flags & STACK_FLAGS_FLAWED,
				  same_frames(cut, whole) ? 0 : LBR_STACK_FLAG_TRUNCATED);
		free(cut);
	}
	free(whole);
}

TEST(a_hole_is_never_read)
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

TEST(unknown_mappings_give_the_ip_alone)
{
	struct packed_stack *stack;

	follow(0, 1);
	stack = copy_resolve(taken, NULL, &recognition);
	ck_assert_uint_eq(stack->nr_frames, 1);
	ck_assert_uint_eq(stack->flags & STACK_FLAGS_FLAWED, LBR_STACK_FLAG_TRUNCATED);
	free(stack);
}

TEST(the_off_switch_is_an_obstacle)
{
	setenv("LBRTOOL_NO_BPF", "1", true);
	ck_assert_pstr_eq(loader_obstacle(), "LBRTOOL_NO_BPF forbids BPF: unset it");
}
