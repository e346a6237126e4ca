// SPDX-License-Identifier: GPL-2.0
/* Ordinary C, with the C library's own threads and jumps. The truth is the unwinder's. */
#include <elf.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "lib/events.h"
#include "lib/harness.h"

#define MAX_FRAMES	64
#define LONGEST_CALL	7
#define JUMPS		1000

#define LONG_NOP	".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0"
#define LONG_NOP_SIZE	10
#define BREAKPOINT	0xcc
#define SYSCALL_UPROBE	336

/* Return addresses, innermost first. */
static struct {
	void *frames[MAX_FRAMES];
	int nr;
} truth;

static char content[65536];
static sigjmp_buf target;

/* Inline, so that the function that asks is the innermost. */
static __always_inline long raw_syscall(long nr, long a, long b, long c)
{
	asm volatile("syscall" : "+a"(nr) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
	return nr;
}

/* A thread that reads its own file sees the calls open at that moment. */
static noinline void look(void)
{
	long fd = raw_syscall(SYS_open, (long)"/proc/thread-self/lbr_stack", O_RDONLY, 0);
	long room = sizeof(content) - 1, len = 0, got;

	while ((got = raw_syscall(SYS_read, fd, (long)content + len, room - len)) > 0)
		len += got;
	content[len] = '\0';
	raw_syscall(SYS_close, fd, 0, 0);
	truth.nr = backtrace(truth.frames, MAX_FRAMES);
}

static __always_inline long blocks_so_far(void)
{
	static struct rusage usage;

	raw_syscall(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0);
	return usage.ru_nvcsw;
}

/* A short timer may expire before the thread has left its CPU. */
static noinline void nap(void)
{
	struct timespec duration = {};
	long before = blocks_so_far();

	while (blocks_so_far() == before) {
		duration.tv_nsec += 50000;
		raw_syscall(SYS_nanosleep, (long)&duration, 0, 0);
	}
}

static noinline void descend(int depth, void (*bottom)(void))
{
	if (depth)
		descend(depth - 1, bottom);
	else
		bottom();
	/* No tail call. */
	asm volatile("");
}

/* How many true frames the capture has, in order. The first is inside look(). */
static int frames_found(const struct capture *capture)
{
	int found = 1;

	for (int i = 0; i < capture->nr && found < truth.nr; i++) {
		uint64_t length = (uint64_t)truth.frames[found] - capture->entries[i].from;

		found += length >= 2 && length <= LONGEST_CALL;
	}
	return found - 1;
}

static bool thread_shows(struct capture *capture, void *(*body)(void *))
{
	pthread_t thread;

	/* The first call loads the unwinder. */
	backtrace(truth.frames, MAX_FRAMES);
	arm_process(getpid(), "call-stack");
	if (pthread_create(&thread, NULL, body, NULL) || pthread_join(thread, NULL))
		die("cannot run a thread");
	capture_parse(capture, content);
	if (frames_found(capture) == truth.nr - 1 && capture->nr == truth.nr - 1 && !capture->flags)
		return true;

	note("found %d of these return addresses:", frames_found(capture));
	for (int i = 1; i < truth.nr; i++)
		note("%4d %p", i - 1, truth.frames[i]);
	capture_print(capture);
	return false;
}

static void *just_look(void *unused)
{
	descend(3, look);
	return NULL;
}

TEST_F(calls, thread_sees_its_own_stack)
{
	EXPECT_TRUE(thread_shows(&self->capture, just_look));
}

static noinline void vfork_and_look(void)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
	pid_t pid = vfork();

	if (!pid)
		_exit(0);
	waitpid(pid, NULL, 0);
	look();
	asm volatile("");
}

static void *use_vfork(void *unused)
{
	descend(2, vfork_and_look);
	return NULL;
}

TEST_F(calls, vfork_returns_twice)
{
	EXPECT_TRUE(thread_shows(&self->capture, use_vfork));
}

static void (*in_probed)(void);

/* Returns the address of a long no-op on its way out. A short one follows that. */
static noinline const uint8_t *call_and_pass_nop(void)
{
	const uint8_t *nop;

	in_probed();
	asm volatile(".balign 16; 1: " LONG_NOP "; nop; lea 1b(%%rip), %0" : "=r"(nop));
	return nop;
}

static void do_nothing(void)
{
}

static const uint8_t *probed_nop;
static bool probe_is_call;

static void *look_under_probe(void *unused)
{
	struct perf_event_attr attr = user_event(file_number(UPROBE_PMU), 0);
	const uint8_t *first_byte = (const uint8_t *)getauxval(AT_PHDR) - sizeof(Elf64_Ehdr);

	attr.uprobe_path = (uintptr_t)"/proc/self/exe";
	attr.probe_offset = probed_nop - first_byte;
	event_open(&attr, 0, -1, -1);
	call_and_pass_nop();
	probe_is_call = *probed_nop != BREAKPOINT;
	in_probed = look;
	call_and_pass_nop();
	return NULL;
}

/* With the uprobe system call, a first hit turns the no-op into code that moves sp and calls. */
TEST_F(calls, uprobe_on_a_long_nop)
{
	bool has_trampolines = syscall(SYSCALL_UPROBE) < 0 && errno == EPROTO;

	require_file(UPROBE_PMU, "CONFIG_UPROBE_EVENTS");
	in_probed = do_nothing;
	/* An older kernel refuses to probe the long no-op, so it gets the short one. */
	probed_nop = call_and_pass_nop() + (has_trampolines ? 0 : LONG_NOP_SIZE);
	EXPECT_TRUE(thread_shows(&self->capture, look_under_probe));
	EXPECT_EQ(has_trampolines, probe_is_call);
}

static void (*thrower)(void);

static noinline void catch_and_look(void)
{
	static int jumps;

	sigsetjmp(target, 1);
	if (jumps++ < JUMPS)
		descend(jumps % 5, thrower);
	descend(1, look);
	asm volatile("");
}

static void *jump_about(void *unused)
{
	descend(4, catch_and_look);
	return NULL;
}

static void jump_back(int signal)
{
	/* Lets a switch see the frames that are about to die. */
	nap();
	siglongjmp(target, 1);
}

static void throw_directly(void)
{
	jump_back(0);
}

static void throw_from_handler(void)
{
	raise(SIGUSR1);
}

TEST_F(calls, longjmp_leaves_no_dead_frames)
{
	thrower = throw_directly;
	EXPECT_TRUE(thread_shows(&self->capture, jump_about));
}

TEST_F(calls, siglongjmp_leaves_no_dead_frames)
{
	struct sigaction action = { .sa_handler = jump_back };

	sigaction(SIGUSR1, &action, NULL);
	thrower = throw_from_handler;
	EXPECT_TRUE(thread_shows(&self->capture, jump_about));
}

TEST_HARNESS_MAIN
