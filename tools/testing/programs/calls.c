// SPDX-License-Identifier: GPL-2.0
/*
 * main() calls round_of_work() 20 times, and that calls produce() and consume() 30 times
 * each. Then the program prints "done".
 */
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
