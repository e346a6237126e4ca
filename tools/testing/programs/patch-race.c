// SPDX-License-Identifier: GPL-2.0
/*
 * Patch a function while another CPU runs it, as Linux does for a static key,
 * and print how often the old code ran although the patch was complete.
 */
#include <cpuid.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define ROUNDS		500
#define CODE_SIZE	256
#define OPERAND		4
#define NOP		0x90
#define MOV_TO_EAX	0xb8
#define RET		0xc3

static unsigned char *code;
static atomic_int patched, checked;
static int stale;

static void pin(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot run on CPU %d", cpu);
}

static void *run_code(void *unused)
{
	pin(1);
	while (checked < ROUNDS) {
		unsigned int eax, ebx, ecx, edx;
		int round = patched;

		/* CPUID serialises, as the manuals demand before patched code runs. */
		__cpuid(0, eax, ebx, ecx, edx);
		if (((int (*)(void))code)() < 2 * round && round > checked)
			stale++;
		checked = round;
		__builtin_ia32_pause();
	}
	return unused;
}

static void make_return(int value)
{
	atomic_int *operand = (atomic_int *)(code + OPERAND);

	atomic_store_explicit(operand, value, memory_order_relaxed);
}

int main(void)
{
	pthread_t runner;
	int round, i;

	code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		err(1, "cannot map the code");
	/* The NOPs make it slow to translate. */
	memset(code, NOP, CODE_SIZE);
	code[OPERAND - 1] = MOV_TO_EAX;
	code[CODE_SIZE - 1] = RET;
	make_return(0);

	pin(0);
	if (pthread_create(&runner, NULL, run_code, NULL))
		errx(1, "cannot start a thread");
	for (round = 1; round <= ROUNDS; round++) {
		/* The first store starts a translation, and the second falls into it. */
		make_return(2 * round - 1);
		for (i = 0; i < round % 100; i++)
			__builtin_ia32_pause();
		make_return(2 * round);
		patched = round;
		while (checked < round)
			__builtin_ia32_pause();
	}
	pthread_join(runner, NULL);
	printf("%d stale of %d\n", stale, ROUNDS);
	return 0;
}
