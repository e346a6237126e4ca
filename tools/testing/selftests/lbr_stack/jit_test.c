// SPDX-License-Identifier: GPL-2.0
/*
 * A JIT compiler replaces a function by one with a larger frame, at the same address. What
 * the kernel has proven about the old function must not give the new one a false caller.
 *
 *	first:	run() -> outer -> middle -> subject (small frame) -> leaf
 *	then:	run() -> subject (large frame) -> leaf
 *
 * The large frame lies just over the old ones of middle and outer, as when a compiler
 * inlines them, and it still holds their return addresses.
 */
#include <fcntl.h>
#include <pthread.h>

#include "lib/harness.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define FUNCTION_SIZE	256
#define BREAKPOINT	0xcc
#define SMALL_FRAME	24
#define SLOT		8
#define NR_INLINED	2
/* Keeps the test's other calls away from the generated frames. */
#define STACK_GAP	65536

enum function { PADDING, OUTER, MIDDLE, SUBJECT, LEAF, NR_FUNCTIONS };

FIXTURE(jit) {
	unsigned char (*code)[FUNCTION_SIZE];
	struct capture captures[2];
};

FIXTURE_VARIANT(jit) {
	int padding;		/* between the call and the instructions that have the size */
	bool is_leaf;		/* the subject makes the system call itself */
	bool blocks_between;	/* so that the record no longer has the old frames */
};

FIXTURE_VARIANT_ADD(jit, caller) { 0, false, false };
FIXTURE_VARIANT_ADD(jit, caller_after_a_block) { 0, false, true };
FIXTURE_VARIANT_ADD(jit, leaf) { 0, true, false };
FIXTURE_VARIANT_ADD(jit, leaf_after_a_block) { 0, true, true };
FIXTURE_VARIANT_ADD(jit, long_caller) { 40, false, false };
FIXTURE_VARIANT_ADD(jit, long_caller_after_a_block) { 40, false, true };
FIXTURE_VARIANT_ADD(jit, long_leaf) { 40, true, false };
FIXTURE_VARIANT_ADD(jit, long_leaf_after_a_block) { 40, true, true };

FIXTURE_SETUP(jit)
{
	test_begin(_metadata);
	require_mode("call-stack");
	self->code = mmap(NULL, NR_FUNCTIONS * sizeof(*self->code),
			  PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(self->code != MAP_FAILED, "cannot map writable code");
	/* As a compiler pads them, so that their entries can be found. */
	memset(self->code, BREAKPOINT, NR_FUNCTIONS * sizeof(*self->code));
}

FIXTURE_TEARDOWN(jit)
{
	cleanup_run();
}

#define EMIT(at, ...) \
	mempcpy(at, (unsigned char[]){ __VA_ARGS__ }, sizeof((unsigned char[]){ __VA_ARGS__ }))

static unsigned char *emit_padding(unsigned char *at, int bytes)
{
	for (; bytes > 0; bytes -= 2)
		at = EMIT(at, 0xff, 0xc0);		/* inc %eax */
	return at;
}

/* A function that calls @callee, or read() with its own arguments if that is NULL. */
static void compile(unsigned char *at, unsigned char frame, int padding, unsigned char *callee)
{
	at = EMIT(at, 0x48, 0x83, 0xec, frame);		/* sub $frame, %rsp */
	at = emit_padding(at, padding);
	if (callee) {
		int32_t distance = (int32_t)(callee - (at + 5));

		at = EMIT(at, 0xe8);			/* call */
		at = mempcpy(at, &distance, sizeof(distance));
	} else {
		at = EMIT(at, 0x31, 0xc0, 0x0f, 0x05);	/* xor %eax, %eax; syscall */
	}
	at = emit_padding(at, padding);
	EMIT(at, 0x48, 0x83, 0xc4, frame, 0xc3);	/* add $frame, %rsp; ret */
}

static noinline void run(void *function, int fd, char *content, size_t size)
{
	char gap[STACK_GAP];

	asm volatile("" : : "r"(gap) : "memory");
	((void (*)(int fd, char *content, size_t size))function)(fd, content, size);
	asm volatile("" : : "r"(gap) : "memory");
}

struct experiment {
	unsigned char (*code)[FUNCTION_SIZE];
	const void *variant;
	char contents[2][8192];
};

/* In a thread of its own, so that the harness's frames are not in the stacks. */
static void *run_both_versions(void *arg)
{
	static const enum function entries[] = { OUTER, SUBJECT };
	struct experiment *experiment = arg;
	const struct _fixture_variant_jit *variant = experiment->variant;
	unsigned char (*code)[FUNCTION_SIZE] = experiment->code;
	int fds[2];

	for (int i = 0; i < 2; i++)
		fds[i] = open("/proc/thread-self/lbr_stack", O_RDONLY);

	for (int round = 0; round < 2; round++) {
		/* With no unrolling and no choice by round, both runs have one call site. */
		asm volatile("" : "+r"(round));
		compile(code[SUBJECT], SMALL_FRAME + round * NR_INLINED * (SMALL_FRAME + SLOT),
			variant->padding, variant->is_leaf ? NULL : code[LEAF]);
		if (variant->blocks_between)
			usleep(10000);
		run(code[entries[round]], fds[round], experiment->contents[round],
		    sizeof(experiment->contents[0]) - 1);
	}
	return NULL;
}

TEST_F(jit, replaced_function_gets_no_false_caller)
{
	const struct capture *first = &self->captures[0], *then = &self->captures[1];
	struct experiment experiment = { .code = self->code, .variant = variant };
	unsigned char (*code)[FUNCTION_SIZE] = self->code;
	int inner = !variant->is_leaf;
	pthread_t thread;

	compile(code[OUTER], SMALL_FRAME, 0, code[MIDDLE]);
	compile(code[MIDDLE], SMALL_FRAME, 0, code[SUBJECT]);
	compile(code[LEAF], SMALL_FRAME, 0, NULL);
	arm_process(getpid(), "call-stack");
	ASSERT_EQ(0, pthread_create(&thread, NULL, run_both_versions, &experiment));
	pthread_join(thread, NULL);
	for (int i = 0; i < 2; i++)
		capture_parse(&self->captures[i], experiment.contents[i]);

	/* The first stack is the truth for the second, but for two calls. */
	ASSERT_STREQ("-", first->flag_names) capture_print(first);
	ASSERT_GT(first->nr, inner + NR_INLINED);
	ASSERT_EQ((uintptr_t)code[SUBJECT], first->entries[inner].to);
	ASSERT_EQ((uintptr_t)code[MIDDLE], first->entries[inner + 1].to);
	ASSERT_LE(then->nr, first->nr - NR_INLINED) capture_print(then);
	for (int i = 0; i < then->nr; i++)
		ASSERT_EQ(first->entries[i < inner ? i : i + NR_INLINED].from,
			  then->entries[i].from);
	EXPECT_TRUE(then->nr == first->nr - NR_INLINED || then->flags & FLAGS_INCOMPLETE);
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
