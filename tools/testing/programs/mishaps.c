// SPDX-License-Identifier: GPL-2.0
/* mishaps NAME: ends, or survives, in the way that NAME says. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf recovery;

/* The compiler must not know the value, or it would put a trap in place of the fault. */
static void *opaque(unsigned long address)
{
	asm volatile("" : "+r"(address));
	return (void *)address;
}

static void store_badly(void)
{
	*(int *)opaque(0x10) = 1;
}

static void call_null(void)
{
	((void (*)(void))opaque(0))();
}

static void give_up(void)
{
	abort();
}

static void spin(void)
{
	for (;;)
		opaque(0);
}

static void *worker(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

static void in_thread(void (*function)(void))
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, worker, function))
		pthread_join(thread, NULL);
}

static void crash_in_thread(void)
{
	in_thread(store_badly);
}

static void spin_in_thread(void)
{
	in_thread(spin);
}

static void dead_inner(void)
{
	siglongjmp(recovery, 1);
}

static void dead_outer(void)
{
	dead_inner();
}

static void crash_after_longjmp(void)
{
	if (!sigsetjmp(recovery, 0))
		dead_outer();
	store_badly();
}

static void recover(int signal)
{
	siglongjmp(recovery, signal);
}

static void survive(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = recover }, NULL);
	if (!sigsetjmp(recovery, 1))
		store_badly();
	puts("survived");
}

/* The child's SIGCHLD is ignored, and so must not end the wait. */
static void wait_through_sigchld(void)
{
	struct epoll_event event;

	if (!fork()) {
		usleep(200000);
		_exit(0);
	}
	printf("epoll_wait %d\n", epoll_wait(epoll_create1(0), &event, 1, 1000));
}

static void count_children(void)
{
	printf("waitpid %d\n", waitpid(-1, NULL, WNOHANG | __WALL));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} mishaps[] = {
		{ "call-null", call_null }, { "abort", give_up }, { "thread", crash_in_thread },
		{ "longjmp", crash_after_longjmp }, { "survive", survive },
		{ "spin-in-thread", spin_in_thread }, { "sigchld", wait_through_sigchld },
		{ "children", count_children },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(mishaps) / sizeof(*mishaps); i++) {
		if (!strcmp(argv[1], mishaps[i].name)) {
			mishaps[i].run();
			return 0;
		}
	}
	return 2;
}
