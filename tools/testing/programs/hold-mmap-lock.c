// SPDX-License-Identifier: GPL-2.0
/*
 * hold-mmap-lock: the first thread blocks in read() while another holds mmap_lock
 * for writing, for ever. It prints "ready" then. It takes over CPU 1 with
 * real-time threads, so it is for a virtual machine only.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define REGION_SIZE (1024UL << 20)

static sem_t start_spinning, start_mapping;
static atomic_bool spinning, spun, mapped;

static void run_on_cpu_1(int priority)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }))
		abort();
}

/* This thread holds mmap_lock for nearly all of the time that it runs. */
static void *holder(void *region)
{
	run_on_cpu_1(1);
	for (int i = 0;; i++)
		mprotect(region, REGION_SIZE, i % 2 ? PROT_READ : PROT_NONE);
	return NULL;
}

/* Keeps the holder off its CPU. */
static void *spinner(void *unused)
{
	run_on_cpu_1(2);
	while (!sem_wait(&start_spinning))
		while (spinning)
			spun = true;
	return unused;
}

/* This thread gets stuck if the holder lost its CPU while it held the lock. */
static void *witness(void *unused)
{
	run_on_cpu_1(3);
	while (!sem_wait(&start_mapping)) {
		munmap(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
		mapped = true;
	}
	return unused;
}

static __attribute_noinline__ int block(int fd)
{
	char byte;

	return write(STDOUT_FILENO, "ready\n", 6) < 0 || read(fd, &byte, 1) < 0;
}

int main(void)
{
	void *region = mmap(NULL, REGION_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int never_written[2];
	pthread_t thread;

	/* A page fault would wait for the lock too. */
	if (pipe(never_written) || madvise(region, REGION_SIZE, MADV_POPULATE_READ) ||
	    mlockall(MCL_CURRENT) || sem_init(&start_spinning, 0, 0) ||
	    sem_init(&start_mapping, 0, 0))
		abort();
	run_on_cpu_1(4);
	pthread_create(&thread, NULL, witness, NULL);
	pthread_create(&thread, NULL, spinner, NULL);
	pthread_create(&thread, NULL, holder, region);
	do {
		spinning = false;
		usleep(50000);
		spinning = true;
		mapped = false;
		sem_post(&start_spinning);
		sem_post(&start_mapping);
		/* The spinner runs only once the witness is done, or is stuck. */
		for (spun = false; !spun;)
			usleep(10000);
	} while (mapped);
	return block(never_written[0]) + 1;
}
