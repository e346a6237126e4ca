// SPDX-License-Identifier: GPL-2.0
#include "host/proc.h"
#include "host/target.h"
#include "perfdata/jit_keeper.h"
#include "perfdata/names_writer.h"
#include "symbols/dso.h"
#include "symbols/jit_map.h"
#include "util/alloc.h"
#include "util/duration.h"

#define POLL_NS		(50 * NSEC_PER_MSEC)
/* A process's last blocks may come this long after its exit. */
#define LATE_BLOCKS_NS	(5 * NSEC_PER_SEC)

/* One program that one pid ran. */
struct jit_process {
	pid_t pid;
	u64 from_ns;
	u64 until_ns;		/* 0 while it runs */
	u64 leader_exit_ns;	/* other threads may run on */
	struct jit_map map;
	struct hashmap addresses;	/* a set */
};

struct used_address {
	u64 address;
};

static struct jit_process *follow(struct jit_keeper *keeper, pid_t pid)
{
	struct jit_process *process = hashmap_get_or_new(&keeper->current, &pid, sizeof(pid),
							 sizeof(*process));

	if (process->pid)
		return process;
	process->pid = pid;
	for (size_t i = 0; i < keeper->nr_former; i++)
		if (keeper->former[i]->pid == pid)
			process->from_ns = keeper->former[i]->until_ns;
	jit_map_init(&process->map, pid);
	jit_map_poll(&process->map);
	return process;
}

static void free_process(struct jit_process *process)
{
	jit_map_free(&process->map);
	hashmap_clear(&process->addresses, NULL);
	free(process);
}

/* A compiler may write its map as it exits, so that is read once more. */
static void stop_following(struct jit_process *process, u64 time_ns)
{
	jit_map_poll(&process->map);
	jit_map_stop(&process->map);
	process->until_ns = process->until_ns ?: time_ns;
}

static void retire(struct jit_keeper *keeper, pid_t pid, u64 time_ns)
{
	struct jit_process *process = hashmap_remove(&keeper->current, &pid, sizeof(pid));

	if (!process)
		return;
	stop_following(process, time_ns);
	if (process->addresses.count)
		*array_add(keeper->former, keeper->nr_former) = process;
	else
		free_process(process);
}

void jit_keeper_add_task(struct jit_keeper *keeper, const struct task_event *event)
{
	struct jit_process *process = hashmap_get(&keeper->current, &event->pid, sizeof(pid_t));
	bool of_leader = event->pid == event->tid;

	if (event->pid <= 0)
		return;
	/* Every process has a page of the kernel's, the vsyscall page, that is in no file. */
	if (event->kind == TASK_MAP && !is_kernel_address(event->mapping.start) &&
	    mapping_may_be_generated(&event->mapping))
		follow(keeper, event->pid);
	else if (event->kind == TASK_EXEC ||
		 (event->kind == TASK_FORK && of_leader && !event->predates))
		retire(keeper, event->pid, event->time_ns);
	else if (event->kind == TASK_EXIT && of_leader && process)
		process->leader_exit_ns = event->time_ns;
}

void jit_keeper_add_address(struct jit_keeper *keeper, pid_t pid, u64 address)
{
	if (pid > 0)
		hashmap_insert(&follow(keeper, pid)->addresses, &address, sizeof(address));
}

static void poll_process(struct jit_process *process)
{
	if (process->leader_exit_ns && !process->until_ns && !proc_pid_of(process->pid))
		stop_following(process, monotonic_ns());
	jit_map_poll(&process->map);
}

void jit_keeper_poll(struct jit_keeper *keeper)
{
	u64 now = monotonic_ns();
	struct pid_list ended = { };
	struct hashmap_entry *entry;

	if (now - keeper->polled_ns < POLL_NS)
		return;
	keeper->polled_ns = now;
	for (size_t at = 0; (entry = hashmap_next(&keeper->current, &at));) {
		struct jit_process *process = entry->value;

		poll_process(process);
		if (process->until_ns && process->until_ns + LATE_BLOCKS_NS < now)
			pid_list_add(&ended, process->pid);
	}
	for (size_t i = 0; i < ended.count; i++)
		retire(keeper, ended.pids[i], now);
	free(ended.pids);
}

static int compare_addresses(const void *left, const void *right)
{
	return compare_u64(((const struct used_address *)left)->address,
			   ((const struct used_address *)right)->address);
}

/* Writes the line once for each address that it covers, and returns whether there is one. */
static bool put_line(struct perfdata_writer *writer, const struct jit_line *line,
		     const struct used_address *used, size_t nr_used)
{
	size_t first = line->start ? count_up_to(used, nr_used, address, line->start - 1) : 0, at;

	for (at = first; at < nr_used && used[at].address - line->start < line->size; at++)
		if (writer)
			names_put(writer, NAMES_JIT_FUNCTION,
				  (u64[3]) { used[at].address, line->after_ns, line->seen_ns },
				  line->name, NULL);
	return at > first;
}

static void put_process(struct perfdata_writer *writer, const struct jit_process *process)
{
	struct used_address *used = NULL;
	const struct jit_map *map = &process->map;
	struct hashmap_entry *entry;
	size_t nr_used = 0;
	char *stump = NULL;

	for (size_t at = 0; (entry = hashmap_next(&process->addresses, &at));)
		array_add(used, nr_used)->address = load_number(entry->key, sizeof(u64));
	if (!nr_used)
		return;
	qsort(used, nr_used, sizeof(*used), compare_addresses);
	if (put_line(NULL, &map->stump, used, nr_used))
		stump = xasprintf("the JIT map of process %d " JIT_MAP_STUMP, process->pid);
	names_put(writer, NAMES_JIT_PROCESS,
		  (u64[3]) { process->pid, process->from_ns, process->until_ns },
		  map->problem ?: stump, NULL);
	for (size_t i = 0; i < map->nr_lines; i++)
		put_line(writer, &map->lines[i], used, nr_used);
	free(stump);
	free(used);
}

void jit_keeper_finish(struct jit_keeper *keeper, struct perfdata_writer *writer)
{
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&keeper->current, &at));) {
		poll_process(entry->value);
		*array_add(keeper->former, keeper->nr_former) = entry->value;
	}
	for (size_t i = 0; i < keeper->nr_former; i++) {
		put_process(writer, keeper->former[i]);
		free_process(keeper->former[i]);
	}
	hashmap_clear(&keeper->current, NULL);
	free(keeper->former);
}
