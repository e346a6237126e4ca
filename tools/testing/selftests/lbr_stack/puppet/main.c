// SPDX-License-Identifier: GPL-2.0
/*
 * A program that calls, returns and blocks as a script tells it to, and writes
 * down its own stack. It has no C library, so the script's frames are all there
 * are: each function is an interpreter of the script, and calls nothing else.
 */
#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/signal.h>

#include "machine.h"
#include "script.h"

#define STACK_WORDS	(256 * 1024)
#define CALL_LENGTH	5
#define SHORT_CALL	2
#define MAX_CPUS	8192
#define BITS_PER_LONG	(8 * sizeof(long))
#define THREAD_FLAGS	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)

static struct stage *stages;
static long stacks[MAX_PUPPETS][STACK_WORDS] __aligned(16);
static unsigned long cpu_masks[MAX_PUPPETS][MAX_CPUS / BITS_PER_LONG];
static int watched;
static struct call calls[MAX_PUPPETS][2][MAX_DEPTH + 1];

/* The stack that a puppet is not running on. */
static struct idle_stack {
	unsigned long sp;
	__u32 depth;
	struct lbr_stack_entry frames[MAX_DEPTH];
	long words[STACK_WORDS] __aligned(16);
} idle_stacks[MAX_PUPPETS];

static __always_inline void exit_thread(void)
{
	for (;;)
		sys(__NR_exit, 0, 0, 0, 0);
}

static __always_inline void take_over(struct stage *stage)
{
	stage->tid = sys(__NR_gettid, 0, 0, 0, 0);
}

static __always_inline struct lbr_stack_entry *push(struct stage *stage, const char *to,
						    enum lbr_stack_kind kind, __u32 flags)
{
	struct lbr_stack_entry *frame = &stage->frames[stage->depth++];

	frame->from = 0;
	frame->to = (unsigned long)to;
	frame->kind = kind;
	frame->flags = flags;
	return frame;
}

/* The call that is made at @depth. */
static __always_inline struct call *call_at(struct stage *stage, __u32 depth)
{
	return &calls[stage - stages][stage->on_second][depth];
}

static __always_inline void call(struct stage *stage, struct op op)
{
	unsigned int site = op.argument % NR_SITES * SITE_SIZE;
	const char *target = functions + op.argument / NR_SITES % NR_SITES * SITE_SIZE;
	struct call *call = call_at(stage, stage->depth);
	const char *to = functions + site;

	call->site = DIRECT_SITES + site;
	if (op.code == OP_CALL_INDIRECT) {
		call->site = INDIRECT_SITES + site;
		to = target;
	} else if (op.code == OP_CALL_RETPOLINE) {
		call->site = RETPOLINE_SITE;
		to = retpoline;
	}
	call->target = (unsigned long)target;
	call->from = &push(stage, to, LBR_STACK_KIND_CALL,
			   op.code == OP_CALL_INDIRECT ? FRAME_INDIRECT : 0)->from;
	make_call(call, stage);
	stage->depth--;
}

static __always_inline void call_perhaps_in_child(struct stage *stage, struct op op)
{
	long flags = op.code == OP_CALL_VFORKED ? CLONE_VM | CLONE_VFORK : 0;
	int forks = op.code == OP_CALL_FORKED || op.code == OP_CALL_VFORKED;
	long child = forks ? sys(__NR_clone, flags | SIGCHLD, 0, 0, 0) : 0;

	if (child) {
		sys(__NR_wait4, child, 0, 0, 0);
		take_over(stage);
		return;
	}

	if (forks)
		take_over(stage);
	call(stage, op);
	if (forks)
		exit_thread();
}

static __always_inline void jump(struct stage *stage, __u32 depth)
{
	stage->depth = depth + 1;
	jump_to(call_at(stage, depth));
}

static __always_inline void switch_context(struct stage *stage)
{
	struct idle_stack *idle = &idle_stacks[stage - stages];
	__u32 depth = stage->depth;

	if (!idle->sp) {
		long *words = &idle->words[STACK_WORDS - 4];

		words[1] = (long)coroutine_start;
		words[2] = (long)stage;
		idle->sp = (unsigned long)words;
	}

	for (__u32 i = 0; i < depth || i < idle->depth; i++) {
		struct lbr_stack_entry frame = stage->frames[i];

		stage->frames[i] = idle->frames[i];
		idle->frames[i] = frame;
	}
	stage->depth = idle->depth;
	idle->depth = depth;
	stage->on_second = !stage->on_second;
	swap_stacks(&idle->sp);
}

/* Fills a buffer with the return addresses of open calls, and of some that have closed. */
static __always_inline void litter(struct stage *stage, unsigned long *buffer, __u32 words)
{
	__u32 choices = stage->depth < MAX_DEPTH - 8 ? stage->depth + 8 : MAX_DEPTH;
	__u32 stride = stage->next_op % 3;

	for (__u32 i = 0; i < words; i++) {
		const struct lbr_stack_entry *frame =
			&stage->frames[(stage->depth - 1 + choices * words - i * stride) % choices];

		buffer[i] = frame->from + (frame->flags ? SHORT_CALL : CALL_LENGTH);
	}
	asm volatile("" : : "r"(buffer) : "memory");
}

static __always_inline void raise_signal(struct stage *stage)
{
	struct lbr_stack_entry *frame = push(stage, scripted_handler, LBR_STACK_KIND_SIGNAL,
					     FRAME_INDIRECT);

	traced_syscall(__NR_tkill, stage->tid, SIGUSR1, 0, (long)stage, &frame->from, &stage->sp);
	stage->depth--;
}

static __always_inline void park(struct stage *stage, int spin)
{
	struct baton *baton = &stage->baton;
	__u32 turn = baton->turn;

	stage->sp = stack_pointer();
	__atomic_store_n(&baton->parked, turn + 1, __ATOMIC_RELEASE);
	if (!spin)
		sys(__NR_futex, (long)&baton->parked, FUTEX_WAKE, 1, 0);
	while (__atomic_load_n(&baton->turn, __ATOMIC_ACQUIRE) == turn) {
		if (spin)
			__atomic_store_n(&stage->spins, stage->spins + 1, __ATOMIC_RELAXED);
		else
			traced_syscall(__NR_futex, (long)&baton->turn, FUTEX_WAIT, turn, 0,
				       &stage->ip, &stage->sp);
	}
}

static __always_inline void nap(long microseconds)
{
	long duration[2] = { 0, microseconds * 1000 };

	sys(__NR_nanosleep, (long)duration, 0, 0, 0);
}

static __always_inline void burn(int loops)
{
	while (loops--)
		asm volatile("");
}

static __always_inline void migrate(struct stage *stage, unsigned int cpu)
{
	unsigned long *mask = cpu_masks[stage - stages];

	mask[cpu / BITS_PER_LONG] = 1UL << cpu % BITS_PER_LONG;
	/* It fails for a CPU that is offline, and the puppet stays where it is. */
	sys(__NR_sched_setaffinity, 0, sizeof(cpu_masks[0]), (long)mask, 0);
	mask[cpu / BITS_PER_LONG] = 0;
}

static __always_inline void enter(struct stage *stage, void *top)
{
	take_over(stage);
	stage->depth = 0;
	stage->on_second = 0;
	stage->futex_nr = __NR_futex;
	stage->watched = (unsigned long)&watched;
	enter_base(stage, top);
}

static ONE_REGISTER_ARGUMENT void thread_main(struct stage *stage)
{
	enter(stage, &stacks[stage - stages][STACK_WORDS - 4]);
}

static __always_inline void start_thread(unsigned int index)
{
	long *stack = &stacks[index][STACK_WORDS - 4];

	stack[0] = (long)&stages[index];
	stack[1] = (long)thread_main;
	clone_thread(THREAD_FLAGS, stack);
}

static __always_inline void fork_and_leave(struct stage *stage)
{
	if (sys(__NR_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0))
		exit_thread();
	sys(__NR_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0);
	take_over(stage);
}

static __always_inline void exec_again(struct stage *stage)
{
	char index[2] = { 'a' + (stage - stages) };
	long argv[] = { (long)"puppet", (long)index, 0 };

	sys(__NR_execve, (long)"/proc/thread-self/exe", (long)argv, 0, 0);
	__builtin_trap();
}

static __always_inline void interpret(struct stage *stage)
{
	for (;;) {
		struct op op = stage->script[stage->next_op++];

		switch ((enum opcode)op.code) {
		case OP_CALL:
		case OP_CALL_INDIRECT:
		case OP_CALL_RETPOLINE:
		case OP_CALL_FORKED:
		case OP_CALL_VFORKED:
			call_perhaps_in_child(stage, op);
			break;
		case OP_SIGNAL:
			raise_signal(stage);
			break;
		case OP_RETURN:
			return;
		case OP_ZERO_LENGTH_CALL:
			zero_length_call();
			break;
		case OP_STRAY_RETURN:
			stray_return();
			break;
		case OP_JUMP:
			jump(stage, op.argument);
			break;
		case OP_SWITCH:
			switch_context(stage);
			break;
		case OP_BLOCK:
		case OP_SPIN:
			park(stage, op.code == OP_SPIN);
			break;
		case OP_NAP:
			nap(op.argument);
			break;
		case OP_YIELD:
			sys(__NR_sched_yield, 0, 0, 0, 0);
			break;
		case OP_BURN:
			burn(op.argument);
			break;
		case OP_MIGRATE:
			migrate(stage, op.argument);
			break;
		case OP_READ:
			sys(__NR_read, op.argument, (long)&watched, 1, 0);
			break;
		case OP_TOUCH:
			__atomic_store_n((int *)(unsigned long)stage->watched, op.argument,
					 __ATOMIC_RELAXED);
			break;
		case OP_THREAD:
			start_thread(op.argument);
			break;
		case OP_FORK:
			fork_and_leave(stage);
			break;
		case OP_EXEC:
			exec_again(stage);
			break;
		case OP_EXIT:
			exit_thread();
			break;
		case OP_CRASH:
			/* A fault: no proof reaches a trap that only a jump table leads to. */
			asm volatile("movb $0, 0");
			break;
		default:
			/* Never reached. With a call, the frame is aligned, as most are. */
			nothing();
		}
	}
}

/* Each shape has its own frame, which is what the kernel has to find its way through. */
#define SHAPE(name, buffer_declaration, words)						\
__attribute__((visibility("hidden"))) ONE_REGISTER_ARGUMENT void name(struct stage *stage)	\
{											\
	buffer_declaration;								\
											\
	litter(stage, buffer, words);							\
	interpret(stage);								\
	asm volatile("" : : "r"(buffer) : "memory");					\
}

#define SOME_WORDS	(1 + stage->next_op % 37)

SHAPE(base, unsigned long buffer[1], 0)
SHAPE(second_base, unsigned long buffer[1], 0)
SHAPE(shape_0, unsigned long buffer[1], 0)
SHAPE(shape_1, unsigned long buffer[3], 3)
SHAPE(shape_2, unsigned long buffer[24], 24)
SHAPE(shape_3, unsigned long buffer[40], 0)
SHAPE(shape_4, unsigned long *buffer = __builtin_alloca(SOME_WORDS * sizeof(long)), SOME_WORDS)
SHAPE(shape_5, unsigned long buffer[8] __aligned(64), 8)
SHAPE(shape_6, unsigned long buffer[SOME_WORDS] __aligned(32), SOME_WORDS)
SHAPE(shape_7, unsigned long buffer[150], 150)

static __always_inline void set_handler(int signal, const char *handler, long flags)
{
	/* The kernel's struct sigaction: handler, flags, restorer and a 64-bit mask. */
	long action[5] = {
		(long)handler, flags | SA_SIGINFO | SA_RESTART | SA_RESTORER, (long)restorer
	};

	sys(__NR_rt_sigaction, signal, (long)action, 0, sizeof(__u64));
}

/* argv[1] is a letter, 'a' for the first puppet. */
ONE_REGISTER_ARGUMENT void start(char **stack)
{
	if (!stack[2])
		exit_thread();
	stages = map_file(PUPPET_FD, MAX_PUPPETS * sizeof(*stages), PROT_READ | PROT_WRITE,
			  MAP_SHARED);
	set_handler(SIGUSR1, scripted_handler, SA_NODEFER);
	set_handler(SIGUSR2, brief_handler, 0);
	enter(&stages[stack[2][0] - 'a'], stack);
}
