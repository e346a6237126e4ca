// SPDX-License-Identifier: GPL-2.0
/*
 * Who is at the other end of the pipes and sockets that a thread waits on, and whether
 * the thread needs anything of them. The manual's page on lbrtool why has the rules.
 */
#include <signal.h>
#include <string.h>

#include "host/openers.h"
#include "source/live/process.h"
#include "util/alloc.h"
#include "util/file.h"

#define NO_TIE (-1)

/* One wait, and what its descriptors have in common. */
struct scene {
	struct live_thread *thread;
	struct wait *wait;
	const struct descriptor_set *set;
	bool is_epoll;
	bool alone;		/* there is one descriptor */
	bool listens;
	bool client_waits;	/* an accepted connection may be waiting for an answer */
	bool sole_connection;	/* there is one connection, and no listener or terminal */
	const struct descriptor *terminal;
};

static bool is_terminal(const struct descriptor *file)
{
	return descriptor_is(file, "/dev/tty") || descriptor_is(file, "/dev/pts/") ||
	       descriptor_is(file, "/dev/console") || descriptor_is(file, "/dev/hvc");
}

/* The kernel makes the events of these. */
static bool is_event_source(const struct descriptor *file)
{
	return !descriptor_is(file, "/") || descriptor_is(file, "/proc/") ||
	       descriptor_is(file, "/sys/") ||
	       (descriptor_is(file, "/dev/") && !descriptor_is(file, "/dev/shm/"));
}

static bool polls(const struct scene *scene)
{
	return strstr(scene->wait->syscall, "poll") || strstr(scene->wait->syscall, "select");
}

static bool is_pipe(const struct scene *scene, const struct descriptor *file)
{
	if (file->kind != DESCRIPTOR_FILE || is_event_source(file))
		return descriptor_is(file, "pipe:[");
	/* A regular file is always ready, so a path that a poll waits on is a FIFO. */
	return polls(scene) || thread_is_in_kernel(scene->thread->result, "pipe");
}

static void survey(struct scene *scene)
{
	size_t nr_connections = 0;

	for (size_t i = 0; i < scene->set->count; i++) {
		const struct descriptor *descriptor = scene->set->all[i].descriptor;
		const struct socket_state *socket = &descriptor->socket;

		scene->listens |= socket->role == SOCKET_LISTENING;
		scene->client_waits |= socket->role == SOCKET_ACCEPTED &&
				       socket->spoke_last != SPOKE_HERE;
		nr_connections += socket->role == SOCKET_CLIENT || socket->role == SOCKET_ACCEPTED;
		if (is_terminal(descriptor))
			scene->terminal = descriptor;
	}
	scene->alone = scene->set->count == 1;
	scene->sole_connection = nr_connections == 1 && !scene->listens && !scene->terminal;
}

static int tie_of_client(const struct scene *scene, const struct watch *watch)
{
	const struct socket_state *socket = &watch->descriptor->socket;

	if (socket->connecting || socket->unaccepted || socket->peer_receive_queue ||
	    (watch->for_writing && socket->send_queue))
		return TIE_OWED;
	if (socket->spoke_last == SPOKE_HERE)
		return !scene->listens || scene->client_waits ? TIE_OWED : TIE_UNWATCHED;
	if (socket->spoke_last == SPOKE_UNKNOWN)
		return scene->alone && !scene->is_epoll ? TIE_OWED : TIE_UNWATCHED;
	return scene->sole_connection ? TIE_UNWATCHED : NO_TIE;
}

static int tie_of(const struct scene *scene, const struct watch *watch)
{
	const struct socket_state *socket = &watch->descriptor->socket;
	bool is_full = watch->for_writing && (socket->send_queue || !scene->is_epoll);

	if (socket->role == SOCKET_CLIENT)
		return tie_of_client(scene, watch);
	if (socket->role == SOCKET_ACCEPTED)
		return !scene->sole_connection ? NO_TIE : is_full ? TIE_OWED : TIE_SERVING;
	if (socket->role == SOCKET_PAIR || is_pipe(scene, watch->descriptor) ||
	    descriptor_is(watch->descriptor, "anon_inode:[pidfd]") ||
	    descriptor_is(watch->descriptor, "pidfd:"))
		return is_full ? TIE_OWED : scene->listens ? TIE_SERVING : TIE_INPUT;
	return NO_TIE;
}

static bool is_self_or_ancestor(struct live_process *process, pid_t pid)
{
	if (!process->ancestors.count)
		for (pid_t at = process->pid; at; at = proc_parent(at))
			*array_add(process->ancestors.pids, process->ancestors.count) = at;
	for (size_t i = 0; i < process->ancestors.count; i++)
		if (process->ancestors.pids[i] == pid)
			return true;
	return false;
}

static const struct openers *find_other_end(const struct scene *scene, const struct watch *watch)
{
	const struct descriptor *own = watch->descriptor;
	pid_t tid = scene->thread->probe->tid;
	struct file_id id;
	char *info;

	if (own->kind == DESCRIPTOR_SOCKET)
		return openers_of_socket(own->socket.peer_inode);
	if (!descriptor_is(own, "/"))
		return openers_that_may(openers_of(own->target), !watch->for_writing);
	info = file_read(NULL, "/proc/%d/fdinfo/%d", tid, own->fd);
	id = file_id_of(tid, info);
	free(info);
	return openers_that_may(openers_of_file(own->target, id), !watch->for_writing);
}

/*
 * An event loop keeps a pipe to wake itself by, as make does for its job slots. Among other
 * descriptors, it may also keep one to learn that its parent has died.
 */
static bool is_lifeline(const struct scene *scene, const struct openers *others)
{
	struct live_process *process = scene->thread->process;

	for (size_t i = 0; polls(scene) && i < others->count && i < MAX_HOLDERS; i++)
		if (scene->alone ? others->all[i].pid == process->pid :
				   is_self_or_ancestor(process, others->all[i].pid))
			return true;
	return false;
}

/*
 * Whether a process's own end of a pipe is there on purpose: to wait for any writer of a FIFO,
 * or for a signal handler to use. Many runtimes catch SIGINT and faults, so those do not count.
 */
static bool keeps_both_ends(const struct scene *scene, const struct watch *watch)
{
	u64 telling = BIT(SIGHUP - 1) | BIT(SIGTERM - 1) | BIT(SIGCHLD - 1) | BIT(SIGALRM - 1) |
		      BIT(SIGUSR1 - 1) | BIT(SIGUSR2 - 1) | BIT(SIGIO - 1);

	return descriptor_is(watch->descriptor, "/") ||
	       (!watch->for_writing && (proc_caught_signals(scene->thread->probe->tid) & telling));
}

/* Returns whether it found the other end. */
static bool add_other_end(const struct scene *scene, const struct watch *watch, enum tie tie)
{
	const struct descriptor *own = watch->descriptor;
	struct holder holder = { .tie = tie, .via = own, .likely = !scene->alone };
	struct live_process *process = scene->thread->process;
	const struct openers *others;
	bool found = false;

	if (strstr(own->target, "pidfd") && !descriptor_is(own, "/")) {
		holder.id = pidfd_process(scene->thread->probe->tid, own->fd);
		holder.role = HOLDER_CHILD;
		return holder.id && wait_add_process(scene->wait, holder);
	}
	if (own->kind == DESCRIPTOR_SOCKET)
		holder.role = own->socket.unaccepted ? HOLDER_LISTENER : HOLDER_PEER;
	else
		holder.role = watch->for_writing ? HOLDER_READER : HOLDER_WRITER;
	others = find_other_end(scene, watch);
	if (own->socket.role != SOCKET_CLIENT && tie != TIE_OWED && is_lifeline(scene, others))
		return false;
	for (size_t i = 0; i < others->count; i++) {
		holder.id = others->all[i].pid;
		if (holder.id == process->pid && keeps_both_ends(scene, watch))
			scene->wait->has_other_wakers = true;
		else if (wait_add_process(scene->wait, holder))
			found = true;
		else
			break;
	}
	return found;
}

static bool awaits_another_machine(const struct scene *scene, const struct watch *watch, int tie)
{
	const struct descriptor *own = watch->descriptor;

	return own->remote && !own->socket.peer_is_local &&
	       (tie == TIE_OWED ||
		(tie == TIE_UNWATCHED && scene->sole_connection && !scene->is_epoll));
}

/* Returns whether something is owed on one of the descriptors. */
static bool find_purpose(const struct scene *scene)
{
	const struct descriptor *first = scene->set->count ? scene->set->all->descriptor : NULL;
	struct wait *wait = scene->wait;
	bool owed = false;

	wait->purpose = scene->listens ? AWAITS_CLIENTS : AWAITS_WORK;
	if (scene->terminal && !scene->listens) {
		wait->purpose = AWAITS_TERMINAL;
		wait->subject = scene->terminal;
	} else if (first && scene->alone && tie_of(scene, scene->set->all) == TIE_INPUT) {
		wait->purpose = AWAITS_INPUT;
		wait->subject = first;
	} else if (first && scene->alone && !is_event_source(first)) {
		wait->purpose = AWAITS_UNKNOWN;
	}
	for (const struct watch *watch = scene->set->all;
	     watch < scene->set->all + scene->set->count; watch++) {
		int tie = tie_of(scene, watch);
		bool remote = awaits_another_machine(scene, watch, tie);

		if (!remote && tie != TIE_OWED)
			continue;
		wait->purpose = remote ? AWAITS_REMOTE : AWAITS_UNKNOWN;
		wait->subject = watch->descriptor;
		owed = true;
	}
	return owed;
}

static void describe_scene(struct scene *scene)
{
	bool owed;

	survey(scene);
	owed = find_purpose(scene);
	if (!scene->thread->process->options->follow_waits)
		return;
	for (size_t i = 0; i < scene->set->count; i++) {
		int tie = tie_of(scene, &scene->set->all[i]);

		if (tie == NO_TIE || (owed && tie != TIE_OWED && tie != TIE_UNWATCHED) ||
		    !add_other_end(scene, &scene->set->all[i], tie))
			scene->wait->has_other_wakers = true;
	}
}

static void copy_findings(struct wait *to, const struct wait *from)
{
	to->purpose = from->purpose;
	to->subject = from->subject;
	to->has_other_wakers = from->has_other_wakers;
	for (size_t i = 0; i < from->nr_holders; i++) {
		struct holder holder = from->holders[i];

		holder.comm = holder.comm ? xstrdup(holder.comm) : NULL;
		wait_add_holder(to, holder);
	}
}

void describe_other_ends(struct live_thread *thread, struct wait *wait)
{
	struct scene scene = { thread, wait, .set = &wait->resource.descriptors };
	struct hashmap_entry *known;
	u64 key[2];

	if (scene.set->count != 1) {
		describe_scene(&scene);
		return;
	}
	/* Many threads may wait on one descriptor, and an epoll may hold many more. */
	key[0] = (uintptr_t)scene.set->all->descriptor;
	key[1] = thread->probe->syscall << 1 | scene.set->all->for_writing;
	known = hashmap_insert(&thread->process->other_ends, key, sizeof(key));
	if (!known->value) {
		scene.wait = xcalloc(1, sizeof(*wait));
		scene.wait->syscall = xstrdup(wait->syscall);
		scene.is_epoll = scene.set->all->descriptor->kind == DESCRIPTOR_EPOLL;
		if (scene.is_epoll)
			scene.set = &scene.set->all->descriptor->watched;
		describe_scene(&scene);
		known->value = scene.wait;
	}
	copy_findings(wait, known->value);
}
