// SPDX-License-Identifier: GPL-2.0
/* Waits as JSON. What many threads share is printed once, and not in each of them. */
#include <stdlib.h>

#include "view/threads.h"

/* Each member of a deadlock lists no more of the cycle than this. */
#define DEADLOCK_IDS_LISTED 32

static void print_fds(struct json *json, const char *key, const struct descriptor_set *set)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < set->count; i++)
		json_int(json, NULL, set->all[i].descriptor->fd);
	json_end_array(json);
}

static void print_timeout(struct json *json, const struct wait *wait)
{
	static const char * const kinds[] = {
		[TIMEOUT_LENGTH] = "length", [TIMEOUT_DEADLINE] = "deadline",
		[TIMEOUT_CPU_TIME] = "cpu_time",
	};

	json_uint(json, "timeout_ns", wait->timeout_ns);
	json_string(json, "timeout_kind", kinds[wait->timeout_kind]);
	if (wait->timeout_kind == TIMEOUT_DEADLINE)
		json_int(json, "deadline_in_ns", wait->deadline_in_ns);
}

static void print_holders(struct json *json, const struct wait *wait)
{
	const struct holder *first = wait->holders;

	if (first->role == HOLDER_OWNER || first->role == HOLDER_JOINED ||
	    (wait->resource.kind == RESOURCE_CHILD && wait->resource.id))
		json_int(json, "owner", first->id);
	json_begin_array(json, "holders");
	for (const struct holder *holder = first; holder < first + wait->nr_holders; holder++) {
		json_begin_object(json, NULL);
		json_int(json, holder->is_process ? "pid" : "tid", holder->id);
		json_string(json, "role", holder_role_name(holder->role));
		json_bool(json, "certain", !holder->likely);
		if (holder->via)
			json_int(json, "fd", holder->via->fd);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_deadlock(struct json *json, const struct wait *wait)
{
	const struct deadlock *deadlock = wait->deadlock;

	json_begin_array(json, "deadlock");
	for (size_t i = 0; i < deadlock->length && i < DEADLOCK_IDS_LISTED; i++)
		json_int(json, NULL,
			 deadlock->tids[(wait->deadlock_position + i) % deadlock->length]);
	json_end_array(json);
	json_uint(json, "deadlock_length", deadlock->length);
}

void view_wait_json(struct json *json, const struct wait *wait)
{
	char *object = wait_resource_in_words(wait);

	json_begin_object(json, "wait");
	json_string(json, "syscall", wait->syscall);
	if (wait->syscall) {
		json_begin_array(json, "args");
		for (size_t i = 0; i < SYSCALL_NR_ARGS; i++)
			json_hex(json, NULL, wait->args[i]);
		json_end_array(json);
	}
	if (object)
		json_string(json, "object", object);
	free(object);
	if (wait->resource.variable)
		json_string(json, "variable", wait->resource.variable);
	if (wait->resource.descriptors.count)
		print_fds(json, "fds", &wait->resource.descriptors);
	if (wait->has_timeout)
		print_timeout(json, wait);
	if (wait->nr_holders)
		print_holders(json, wait);
	if (wait->purpose == AWAITS_THAW)
		json_bool(json, "frozen", true);
	if (wait->wakeups_per_second)
		json_uint(json, "wakeups_per_second", wait->wakeups_per_second);
	if (wait->same_place_ns)
		json_uint(json, "same_place_ns", wait->same_place_ns);
	if (wait->deadlock)
		print_deadlock(json, wait);
	json_end_object(json);
}

static void print_socket(struct json *json, const struct descriptor *descriptor)
{
	static const char * const roles[] = {
		[SOCKET_UNCONNECTED] = NULL, [SOCKET_LISTENING] = "listening",
		[SOCKET_CLIENT] = "client", [SOCKET_ACCEPTED] = "accepted", [SOCKET_PAIR] = "pair",
	};
	const struct socket_state *socket = &descriptor->socket;

	json_string(json, "protocol", descriptor->protocol);
	json_string(json, "role", roles[socket->role]);
	json_string(json, "local", descriptor->local);
	json_string(json, "remote", descriptor->remote);
	if (socket->has_queues) {
		json_uint(json, "receive_queue", socket->receive_queue);
		json_uint(json, "send_queue", socket->send_queue);
	}
	if (socket->has_totals)
		json_uint(json, "bytes_received", socket->bytes_received);
	if (socket->peer_inode && !socket->unaccepted)
		json_uint(json, "peer_receive_queue", socket->peer_receive_queue);
}

void view_descriptor_json(struct json *json, const char *key, const struct descriptor *descriptor)
{
	json_begin_object(json, key);
	json_int(json, "pid", descriptor->pid);
	json_int(json, "fd", descriptor->fd);
	json_string(json, "target", descriptor->target);
	if (descriptor->kind == DESCRIPTOR_SOCKET)
		print_socket(json, descriptor);
	if (descriptor->kind == DESCRIPTOR_EPOLL)
		print_fds(json, "watches", &descriptor->watched);
	json_end_object(json);
}

void view_process_json(struct json *json, const struct process *process)
{
	if (process->command)
		json_string(json, "command", process->command);
	if (process->cgroup)
		json_string(json, "cgroup", process->cgroup);
	if (process->inner_pid != process->pid)
		json_int(json, "container_pid", process->inner_pid);
}

/* A descriptor may have been read more than once. The last reading is printed. */
static void print_descriptors(struct json *json, const struct snapshot *snapshot)
{
	struct hashmap last = { };

	json_begin_array(json, "descriptors");
	for (int printing = 0; printing <= 1; printing++) {
		for (size_t i = 0; i < snapshot->nr_descriptors; i++) {
			struct descriptor *descriptor = snapshot->descriptors[i];
			int key[] = { descriptor->pid, descriptor->fd };

			if (!printing)
				hashmap_insert(&last, key, sizeof(key))->value = descriptor;
			else if (hashmap_get(&last, key, sizeof(key)) == descriptor)
				view_descriptor_json(json, NULL, descriptor);
		}
	}
	json_end_array(json);
	hashmap_clear(&last, NULL);
}

void view_waits_json(struct json *json, const struct snapshot *snapshot)
{
	json_begin_array(json, "processes");
	for (size_t i = 0; i < snapshot->nr_processes; i++) {
		json_begin_object(json, NULL);
		json_int(json, "pid", snapshot->processes[i].pid);
		view_process_json(json, &snapshot->processes[i]);
		json_end_object(json);
	}
	json_end_array(json);
	print_descriptors(json, snapshot);
	json_begin_array(json, "deadlocks");
	for (size_t i = 0; i < snapshot->nr_deadlocks; i++) {
		json_begin_array(json, NULL);
		for (size_t k = 0; k < snapshot->deadlocks[i]->length; k++)
			json_int(json, NULL, snapshot->deadlocks[i]->tids[k]);
		json_end_array(json);
	}
	json_end_array(json);
}
