// SPDX-License-Identifier: GPL-2.0
/*
 * For each line of input: goes deeper than any ring, leaves by longjmp(), sleeps where
 * the dead frames lay, and prints a line. It waits for input a few calls deep.
 */
#include <alloca.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define noinline __attribute_noinline__

static jmp_buf landing;

static noinline void dive(int depth)
{
	if (depth) {
		dive(depth - 1);
		return;
	}
	if (random() % 2)
		usleep(1000);
	if (getpid())
		longjmp(landing, 1);
}

/* Its buffer is never written, so it keeps the return addresses of the dive. */
static noinline void rest_on_remains(int depth)
{
	char *buffer = alloca(64 + 48 * depth);

	asm volatile("" : : "r"(buffer) : "memory");
	if (depth)
		rest_on_remains(depth - 1);
	else
		usleep(1000);
}

static noinline void leap(int depth)
{
	if (!setjmp(landing))
		dive(depth);
	rest_on_remains(depth % 5);
}

static noinline int await_line(int depth)
{
	return depth ? await_line(depth - 1) : getchar();
}

static noinline _Noreturn void serve(void)
{
	for (;;) {
		leap(100);
		if (await_line(40) == EOF)
			exit(0);
		for (int depth = 0; depth < 100; depth += 2)
			leap(depth);
		puts("");
		fflush(stdout);
	}
}

int main(void)
{
	serve();
}
