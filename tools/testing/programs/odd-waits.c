// SPDX-License-Identifier: GPL-2.0
/*
 * Blocks in ways that a tracer may get wrong. Usage: odd-waits SCENE
 *
 * twins  left() blocks three times for each time that right() does. Both have
 *        the same ip and sp, below a frame whose size varies.
 * crowd  16 stacks with the same ip and sp, again and again
 * heavy  400 blocks with 56 KiB of stack in use, once a line is on stdin
 * vfork  300 ms in state D
 * deep   under 200 frames of descend()
 * sized  for ever, below a frame whose size varies
 * moves  naps in linger(): under before() until SIGUSR1, then under after()
 * stuck  a second thread, in stuck(), never wakes; the first naps for ever
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "nap.h"

#define noinline __attribute_noinline__

static noinline void nap_below(size_t size)
{
	char *room = alloca(size);

	memset(room, 1, size);
	nap(5000);
	asm volatile("" : : "r"(room) : "memory");
}

static noinline void left(void)
{
	nap_below(100);
}

static noinline void right(void)
{
	nap_below(100);
}

static noinline void twins(void)
{
	for (int round = 0; round < 50; round++) {
		left();
		left();
		right();
		left();
	}
}

static noinline void fork_in_road(unsigned int turns, int depth)
{
	if (!depth) {
		nap(5000);
	} else if (turns & 1) {
		fork_in_road(turns >> 1, depth - 1);
		asm volatile("nop");
	} else {
		fork_in_road(turns >> 1, depth - 1);
		asm volatile("nop; nop");
	}
}

static noinline void crowd(void)
{
	for (unsigned int turns = 0; turns < 16 * 8; turns++)
		fork_in_road(turns, 4);
}

static noinline void heavy(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
	for (int round = 0; round < 400; round++)
		nap_below(56 << 10);
	puts("done");
}

static noinline void wait_for_vfork(void)
{
	/* NOLINTBEGIN(clang-analyzer-*): the parent's wait is the point */
	if (!vfork()) {
		nap(300000);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-*) */
}

static noinline void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		nap(100000);
	asm volatile("");
}

static noinline void deep(void)
{
	descend(199);
}

static noinline void pause_below(size_t size)
{
	char *room = alloca(size);

	puts("ready");
	fflush(stdout);
	pause();
	asm volatile("" : : "r"(room) : "memory");
}

static noinline void sized(void)
{
	pause_below(100);
}

static sig_atomic_t nr_signals;

static void count_signal(int number)
{
	nr_signals += number == SIGUSR1;
}

static noinline void linger(int until_signals)
{
	while (__atomic_load_n(&nr_signals, __ATOMIC_RELAXED) < until_signals)
		nap(10000);
}

static noinline void before(void)
{
	linger(1);
}

static noinline void after(void)
{
	linger(2);
}

static noinline void moves(void)
{
	signal(SIGUSR1, count_signal);
	puts("ready");
	fflush(stdout);
	before();
	after();
}

static noinline void *stuck(void *unused)
{
	puts("ready");
	fflush(stdout);
	pause();
	return unused;
}

static noinline void nap_for_ever(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, stuck, NULL))
		return;
	for (;;)
		nap(20000);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "twins", twins }, { "crowd", crowd }, { "heavy", heavy },
		{ "vfork", wait_for_vfork }, { "deep", deep }, { "sized", sized },
		{ "moves", moves }, { "stuck", nap_for_ever },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	fputs("usage: odd-waits twins|crowd|heavy|vfork|deep|sized|moves|stuck\n", stderr);
	return 2;
}
