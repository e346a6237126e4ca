// SPDX-License-Identifier: GPL-2.0
/* branch-loop N: takes N branches, prints a line, and waits for the end of its input. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1)
		errx(2, "usage: branch-loop N");
	asm volatile("1: dec %0; jnz 1b" : "+r"(count));
	puts("done");
	fflush(stdout);
	getchar();
	return 0;
}
