// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/killable.h"
#include "source/live/probe.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"

#define MAX_BATCHES		4
#define BATCH_THREADS		64
#define BATCH_BYTES		(2UL << 20)
#define LBR_TEXT_MAX		(1024UL * 1024)
/* A probe that begins within BATCH_BYTES ends within this. */
#define BATCH_ROOM		(BATCH_BYTES + LBR_TEXT_MAX + (64UL * 1024))
#define KERNEL_STACK_MAX	8192
#define MAPS_MAX		(KILLABLE_BUFFER_SIZE - (1024UL * 1024))
#define PAGE_SIZE		4096UL
#define STACK_AT_LEAST		1024
#define ATTEMPTS		4
#define COMMAND_MAX		4096
#define PF_EXITING		0x00000004
#define PF_KTHREAD		0x00200000

/* Fields of a stat file, counted from the state. */
#define STAT_FLAGS		6
#define STAT_START_STACK	25
#define STAT_PROCESSOR		36

struct batch {
	pid_t pid;
	pid_t tids[BATCH_THREADS];
	size_t nr_tids;
	unsigned int parts;

	/* The child writes these; they stay good if it is killed. */
	unsigned int waiting_for;
	size_t nr_done;
	size_t size_done;
	u64 probes[];
};

/* The child's state while it probes one thread. */
struct prober {
	struct batch *batch;
	struct probe *probe;
	int tasks_fd;
	int dir_fd;
	int schedstat_fd;
	int mem_fd;
};

/* Reads a small /proc file. The first read() gives all of it. */
static ssize_t read_at(int dir_fd, const char *name, char *text, size_t room)
{
	int fd = openat(dir_fd, name, O_RDONLY);
	ssize_t size;

	text[0] = '\0';
	if (fd < 0)
		return -errno;
	size = read(fd, text, room - 1);
	if (size < 0)
		size = -errno;
	else
		text[size] = '\0';
	close(fd);
	return size;
}

static ssize_t read_to_end(int fd, char *text, size_t room)
{
	ssize_t size = 0, count;

	if (fd < 0)
		return -errno;
	while ((count = read(fd, text + size, room - 1 - size)) > 0) {
		size += count;
		killable_progress();
	}
	text[size] = '\0';
	if (count < 0)
		size = -errno;
	close(fd);
	return size == (ssize_t)room - 1 ? -EFBIG : size;
}

static char *free_space(const struct probe *probe)
{
	return (char *)probe + probe->total_size;
}

/* Returns a blob for the @size bytes that were just put after the probe, and keeps them. */
static struct probe_blob claim(struct probe *probe, ssize_t size)
{
	struct probe_blob blob = { probe->total_size, (s32)size };

	if (size >= 0)
		probe->total_size += (size + sizeof(u64)) & -sizeof(u64);
	return blob;
}

static void set_comm(struct probe *probe, const char *name, size_t length)
{
	snprintf(probe->comm, sizeof(probe->comm), "%.*s", (int)length, name);
}

/* "TID (COMM) STATE ...", where COMM may hold anything. */
static void read_stat(const struct prober *prober)
{
	struct probe *probe = prober->probe;
	char text[1024], *open, *close;

	read_at(prober->dir_fd, "stat", text, sizeof(text));
	open = strchr(text, '(');
	close = strrchr(text, ')');
	probe->gone = !open || !close || !close[1];
	if (probe->gone)
		return;
	set_comm(probe, open + 1, close - open - 1);
	probe->state = close[2];
	probe->is_kernel_thread = stat_field(close, STAT_FLAGS) & PF_KTHREAD;
	probe->is_exiting = stat_field(close, STAT_FLAGS) & PF_EXITING;
	probe->is_32bit = stat_field(close, STAT_START_STACK) <= UINT32_MAX;
	probe->cpu = stat_field(close, STAT_PROCESSOR);
}

/* Reads the name and state, which is all that /proc gives while the task is stuck in exec. */
static void read_status(const struct prober *prober)
{
	struct probe *probe = prober->probe;
	char text[PAGE_SIZE];
	ssize_t size = read_at(prober->dir_fd, "comm", text, sizeof(text));

	set_comm(probe, text, size > 0 ? size - 1 : 0);
	probe->gone = read_at(prober->dir_fd, "status", text, sizeof(text)) <= 0;
	probe->state = *status_field(text, "State");
}

/* "running", "-1 SP IP" or "NR ARG... SP IP" */
static int read_registers(const struct prober *prober)
{
	struct probe *probe = prober->probe;
	char text[256], *at;
	ssize_t size = read_at(prober->dir_fd, "syscall", text, sizeof(text));

	if (size < 0)
		return (int)size;
	probe->syscall = strtol(text, &at, 10);
	if (at == text)
		return -EBUSY;
	for (size_t i = 0; probe->syscall >= 0 && i < SYSCALL_NR_ARGS; i++)
		probe->args[i] = strtoull(at, &at, 16);
	probe->sp = strtoull(at, &at, 16);
	probe->ip = strtoull(at, &at, 16);
	probe->is_32bit &= probe->sp <= UINT32_MAX && probe->ip <= UINT32_MAX;
	return probe->ip || probe->sp ? 0 : -ENODATA;
}

/* Copies the top of the stack, to the end of a page. Each more page costs a page-table walk. */
static void read_user_stack(struct prober *prober)
{
	struct probe *probe = prober->probe;
	u64 end = (probe->sp + STACK_AT_LEAST + PAGE_SIZE - 1) & -PAGE_SIZE;

	__atomic_store_n(&prober->batch->waiting_for, PROBE_MEMORY, __ATOMIC_RELEASE);
	probe->stack = claim(probe, memory_pread(&prober->mem_fd, probe->tid, free_space(probe),
						 end - probe->sp, probe->sp));
}

static void read_kernel_stack(const struct prober *prober)
{
	struct probe *probe = prober->probe;

	if (prober->batch->parts & PROBE_STATE)
		probe->kernel_stack = claim(probe, read_at(prober->dir_fd, "stack",
							   free_space(probe), KERNEL_STACK_MAX));
	if (probe->kernel_stack.size <= 0)
		probe->wchan = claim(probe, read_at(prober->dir_fd, "wchan", free_space(probe),
						    KERNEL_STACK_MAX));
}

/* As thread_runs(), without opening the file each time. */
static u64 count_runs(const struct prober *prober, pid_t tid)
{
	char text[80] = "";

	if (pread(prober->schedstat_fd, text, sizeof(text) - 1, 0) < 0)
		text[0] = '\0';
	return schedstat_runs(text) ?: thread_runs(prober->batch->pid, tid);
}

static void read_thread(struct prober *prober, pid_t tid)
{
	static const struct probe_blob unread = { .size = -ETIMEDOUT };
	struct probe *probe = prober->probe;
	struct batch *batch = prober->batch;

	*probe = (struct probe){
		.total_size = sizeof(*probe),
		.tid = tid,
		.time_ns = monotonic_ns(),
		.runs = count_runs(prober, tid),
		.registers_error = -ETIMEDOUT,
		.lbr = unread, .kernel_stack = unread, .wchan = unread, .stack = unread,
	};
	__atomic_store_n(&batch->waiting_for, PROBE_STATE, __ATOMIC_RELEASE);
	if (batch->parts & PROBE_STATE) {
		read_stat(prober);
		probe->registers_error = read_registers(prober);
	} else {
		read_status(prober);
	}
	if (batch->parts & PROBE_LBR)
		probe->lbr = claim(probe, read_to_end(openat(prober->dir_fd, "lbr_stack", O_RDONLY),
						      free_space(probe), LBR_TEXT_MAX));
	if (probe->state != 'R')
		read_kernel_stack(prober);
	if (!probe->registers_error && (batch->parts & PROBE_MEMORY))
		read_user_stack(prober);
	if (!probe->registers_error &&
	    (probe->state == 'R' || count_runs(prober, tid) != probe->runs))
		probe->registers_error = -EBUSY;
	/* A read that failed may have met the end of the thread. */
	if ((batch->parts & PROBE_STATE) && probe->registers_error != -EBUSY &&
	    (probe->registers_error || probe->stack.size <= 0)) {
		bool is_32bit = probe->is_32bit;

		read_stat(prober);
		probe->is_32bit = is_32bit;
	}
}

static bool has_switch_time(const struct probe *probe)
{
	const char *text = probe_data(probe, probe->lbr);

	return *status_field(text, "time_ns") && !strstr(text, "stale") && !strstr(text, "frozen");
}

static void read_idle_time(const struct prober *prober)
{
	char text[PAGE_SIZE];

	__atomic_store_n(&prober->batch->waiting_for, PROBE_CLOCK, __ATOMIC_RELEASE);
	if (read_at(prober->dir_fd, "sched", text, sizeof(text)) > 0)
		prober->probe->idle_ns = thread_idle_ns(text, prober->probe->cpu);
}

static void probe_thread(struct prober *prober, pid_t tid)
{
	struct probe *probe = prober->probe;
	char name[16];

	snprintf(name, sizeof(name), "%d", tid);
	prober->dir_fd = openat(prober->tasks_fd, name, O_PATH | O_DIRECTORY);
	prober->schedstat_fd = openat(prober->dir_fd, "schedstat", O_RDONLY);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		killable_progress();
		read_thread(prober, tid);
		if (probe->registers_error != -EBUSY)
			break;
	}
	if (probe->registers_error == -EBUSY)
		probe->state = 'R';
	else if ((prober->batch->parts & PROBE_CLOCK) && !has_switch_time(probe))
		read_idle_time(prober);
	close(prober->schedstat_fd);
	close(prober->dir_fd);
}

static void *probe_batch(void *argument)
{
	struct prober prober = { .batch = argument, .mem_fd = -1 };
	struct batch *batch = argument;

	prober.tasks_fd = file_open(O_PATH | O_DIRECTORY, "/proc/%d/task", batch->pid);
	while (batch->nr_done < batch->nr_tids && batch->size_done < BATCH_BYTES) {
		prober.probe = (struct probe *)((char *)batch->probes + batch->size_done);
		probe_thread(&prober, batch->tids[batch->nr_done]);
		batch->size_done += prober.probe->total_size;
		batch->nr_done++;
	}
	close(prober.mem_fd);
	close(prober.tasks_fd);
	return NULL;
}

static struct batch *batch_at(size_t index)
{
	return (struct batch *)((char *)killable_buffer() + index * BATCH_ROOM);
}

/* Probes the batches in parallel, since most of the time is the kernel's, formatting files. */
static int probe_job(void *buffer __maybe_unused)
{
	pthread_t workers[MAX_BATCHES];
	size_t nr = 1;

	while (nr < MAX_BATCHES && batch_at(nr)->nr_tids &&
	       !pthread_create(&workers[nr], NULL, probe_batch, batch_at(nr)))
		nr++;
	probe_batch(batch_at(0));
	while (--nr)
		pthread_join(workers[nr], NULL);
	return 0;
}

static void fill_batches(pid_t pid, const pid_t *tids, size_t nr_tids, unsigned int parts)
{
	for (size_t i = 0; i < MAX_BATCHES; i++) {
		size_t nr = min_u64(nr_tids, BATCH_THREADS);

		*batch_at(i) = (struct batch){ .pid = pid, .nr_tids = nr, .parts = parts };
		memcpy(batch_at(i)->tids, tids, nr * sizeof(*tids));
		tids += nr;
		nr_tids -= nr;
	}
}

/* Copies the probes up to the first missing one. Sets @waiting_for to the part that held it up. */
static size_t take_probes(struct probe **probes, unsigned int *waiting_for)
{
	size_t nr = 0, size = 0;

	for (size_t i = 0; i < MAX_BATCHES && batch_at(i)->nr_tids; i++) {
		const struct batch *batch = batch_at(i);

		*probes = xrealloc(*probes, size + batch->size_done);
		memcpy((char *)*probes + size, batch->probes, batch->size_done);
		size += batch->size_done;
		nr += batch->nr_done;
		*waiting_for = batch->waiting_for;
		if (batch->nr_done < batch->nr_tids)
			break;
	}
	return nr;
}

size_t probe_threads(pid_t pid, const pid_t *tids, size_t nr_tids, unsigned int *parts,
		     struct probe **probes)
{
	unsigned int waiting_for = 0;
	size_t nr;

	*probes = NULL;
	do {
		int error;

		fill_batches(pid, tids, nr_tids, *parts);
		error = killable_run(probe_job);
		nr = take_probes(probes, &waiting_for);
		if (error && !nr && (error != -ETIMEDOUT || !(*parts & waiting_for)))
			die("cannot read /proc/%d from a child process: %s", pid, strerror(-error));
		/* The memory and the clock depend on the state, so they are dropped with it. */
		if (error == -ETIMEDOUT)
			*parts &= waiting_for == PROBE_STATE ? PROBE_LBR : ~waiting_for;
	} while (!nr);
	return nr;
}

static int maps_job(void *buffer)
{
	return (int)read_to_end(open(buffer, O_RDONLY), buffer, MAPS_MAX);
}

char *probe_maps(pid_t tid)
{
	char *buffer = killable_buffer();
	int size;

	snprintf(buffer, PAGE_SIZE, "/proc/%d/maps", tid);
	size = killable_run(maps_job);
	if (size >= 0)
		return xstrndup(buffer, size);
	errno = -size;
	return NULL;
}

static int command_job(void *buffer)
{
	return (int)read_at(AT_FDCWD, (char *)buffer + COMMAND_MAX, buffer, COMMAND_MAX);
}

char *probe_command(pid_t tid)
{
	char *buffer = killable_buffer();
	int size;

	snprintf(buffer + COMMAND_MAX, PAGE_SIZE, "/proc/%d/cmdline", tid);
	size = killable_run(command_job);
	/* A program that rewrites its arguments pads them. */
	while (size > 0 && (!buffer[size - 1] || buffer[size - 1] == ' '))
		size--;
	for (int i = 0; i < size; i++)
		buffer[i] = buffer[i] ?: ' ';
	errno = size < 0 ? -size : ENODATA;
	return size > 0 ? xstrndup(buffer, size) : NULL;
}
