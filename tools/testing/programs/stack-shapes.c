// SPDX-License-Identifier: GPL-2.0
/*
 * stack-shapes SHAPE: blocks for ever in read(), vfork() or posix_spawn(), at the
 * end of a call chain of the given shape. It prints "ready" just before.
 */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute_noinline__
/* Put this after a call, so that the compiler does not turn the call into a jump. */
#define keep_frame() ({ asm volatile("" ::: "memory"); })

static int never_written[2];
static char other_stack[1 << 17];

static void announce(void)
{
	puts("ready");
	fflush(stdout);
}

static FUNCTION void leaf(void)
{
	char byte;

	announce();
	exit((int)read(never_written[0], &byte, 1));
}

/* Hides from the compiler that leaf() never returns. */
static void (*opaque(void (*function)(void)))(void)
{
	asm volatile("" : "+r"(function));
	return function;
}

static FUNCTION void middle(void)
{
	char padding[200];

	asm volatile("" : : "r"(padding) : "memory");
	opaque(leaf)();
	keep_frame();
}

static FUNCTION void plain(void)
{
	middle();
	keep_frame();
}

static FUNCTION void remains(int depth)
{
	if (depth)
		remains(depth - 1);
	keep_frame();
}

/* The array covers old return addresses, which a scan of the stack would take for callers. */
static FUNCTION void with_array(size_t size)
{
	char array[size];

	exit((int)read(never_written[0], array, 1));
}

static FUNCTION void array(void)
{
	size_t size = 1000;

	asm volatile("" : "+r"(size));
	announce();
	remains(200);
	with_array(size);
}

static FUNCTION void in_vfork(void)
{
	/* NOLINTBEGIN: a parent that waits in vfork() is the point */
	if (!vfork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (write(STDOUT_FILENO, "ready\n", 6) > 0)
			pause();
		_exit(0);
	}
	/* NOLINTEND */
	keep_frame();
}

/* The child opens ./fifo before its exec, so the parent waits until that has a writer. */
static FUNCTION void in_spawn(void)
{
	static char * const command[] = { "true", NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "fifo", O_RDONLY, 0);
	announce();
	posix_spawnp(&child, *command, &actions, NULL, command, environ);
	keep_frame();
}

static FUNCTION void handler(int number)
{
	(void)number;
	middle();
	keep_frame();
}

static FUNCTION void interrupted(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	keep_frame();
}

static FUNCTION void on_signal_stack(void)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	interrupted();
	keep_frame();
}

static ucontext_t main_context, coroutine_context;

static FUNCTION void coroutine(void)
{
	swapcontext(&coroutine_context, &main_context);
	middle();
	keep_frame();
}

static FUNCTION void swapped(void)
{
	getcontext(&coroutine_context);
	coroutine_context.uc_stack = (stack_t){ other_stack, 0, sizeof(other_stack) };
	makecontext(&coroutine_context, coroutine, 0);
	swapcontext(&main_context, &coroutine_context);
	swapcontext(&main_context, &coroutine_context);
	keep_frame();
}

/* Blocks in one case of a jump table, with arguments on the stack. */
static FUNCTION void with_switch(int which)
{
	char byte;

	switch (which) {
	case 0:
		putchar(getpid());
		break;
	case 1:
		printf("%d %d %d %d %d %d %d", which, 1, 2, 3, 4, 5, 6);
		break;
	case 2:
		announce();
		exit((int)syscall(which + (sizeof(long) == 4 ? 1 : -2), never_written[0], &byte, 1,
				  0, 0, 0, 0));
	case 3:
		putchar(getppid());
		break;
	case 4:
		putchar((int)getuid());
		break;
	default:
		break;
	}
	keep_frame();
}

static FUNCTION void cases(void)
{
	int which = 2;

	asm volatile("" : "+r"(which));
	with_switch(which);
	keep_frame();
}

static FUNCTION void jumper(void)
{
	middle();
}

static __always_inline void folded_in(void)
{
	jumper();
	keep_frame();
}

static FUNCTION void optimized(void)
{
	folded_in();
}

static FUNCTION void zero_length(void)
{
#ifndef __aarch64__
	long address;

	asm volatile("call 1f; 1: pop %0" : "=r"(address));
#endif
	middle();
	keep_frame();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*enter)(void);
	} shapes[] = {
		{ "plain", plain }, { "array", array }, { "vfork", in_vfork },
		{ "signal", interrupted }, { "sigaltstack", on_signal_stack },
		{ "context", swapped }, { "switch", cases }, { "optimized", optimized },
		{ "zero-length", zero_length }, { "spawn", in_spawn },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(shapes) / sizeof(*shapes); i++)
		if (!strcmp(argv[1], shapes[i].name) && !pipe(never_written))
			shapes[i].enter();
	fputs("usage: stack-shapes SHAPE\n", stderr);
	return 2;
}
