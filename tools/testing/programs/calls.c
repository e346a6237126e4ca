// SPDX-License-Identifier: GPL-2.0
/* main > 20 x round_of_work > 30 x (produce, consume), and then prints "done". */
#include <stdio.h>

static void produce(void)
{
	asm volatile("" : : : "memory");
}

static void consume(void)
{
	asm volatile("" : : : "memory");
}

static void round_of_work(void)
{
	for (int i = 0; i < 30; i++) {
		produce();
		consume();
	}
}

int main(void)
{
	for (int i = 0; i < 20; i++)
		round_of_work();
	puts("done");
	return 0;
}
