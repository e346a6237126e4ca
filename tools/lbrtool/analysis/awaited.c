// SPDX-License-Identifier: GPL-2.0
/* What a stack waits for, by the name of its system call or of libc's wrapper for it. */
#include <string.h>

#include "analysis/idle.h"
#include "symbols/sites.h"

/* A wrapper, and the lock or join that called it, are among this many innermost sites. */
#define WRAPPER_SITES 6
/* Java's lock() is among this many innermost frames of the runtime. */
#define JAVA_LOCK_FRAMES 8

static const char * const *calls[] = {
	[AWAITED_INPUT] = (const char * const []){
		"poll", "ppoll", "select", "pselect", "pselect6", "read", "readv", "recv",
		"recvfrom", "recvmsg", "recvmmsg", "msgrcv", "mq_timedreceive", "io_getevents",
		"io_pgetevents", "io_uring_enter", "futex", "futex_time32", "futex_waitv",
		"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait",
		"sem_wait", "sem_timedwait", NULL
	},
	[AWAITED_EVENT] = (const char * const []){
		"accept", "accept4", "epoll_wait", "epoll_pwait", "epoll_pwait2", "pause",
		"sigsuspend", "rt_sigsuspend", "sigtimedwait", "rt_sigtimedwait", NULL
	},
	[AWAITED_TIME] = (const char * const []){
		"nanosleep", "nanosleep_time32", "clock_nanosleep", "clock_nanosleep_time32", NULL
	},
	[AWAITED_CHILD] = (const char * const []){
		"wait4", "waitid", "waitpid", NULL
	},
};

static bool is_among(const char *name, const char * const *names)
{
	for (; *names; names++)
		if (!strcmp(*names, name))
			return true;
	return false;
}

static enum awaited awaited_by_call(const char *name)
{
	for (size_t awaited = AWAITED_INPUT; awaited < ARRAY_SIZE(calls); awaited++)
		if (is_among(name, calls[awaited]))
			return awaited;
	return AWAITED_OTHER;
}

static bool has_inner_site(const struct site_list *user, const char * const *parts)
{
	for (; *parts; parts++)
		for (size_t i = 0; i < min_u64(user->depth, WRAPPER_SITES); i++)
			if (strstr(user->sites[i]->function ?: "", *parts))
				return true;
	return false;
}

/* The function of the runtime's frame at @depth, counted from the inside; or "". */
static const char *runtime_function(const struct site_list *user, size_t depth)
{
	for (size_t i = 0; i < user->depth; i++)
		if (user->sites[i]->kind == SITE_RUNTIME && !depth--)
			return user->sites[i]->function ?: "";
	return "";
}

/* Python builds its queues, events and joins on its lock. Their functions tell them apart. */
static bool takes_python_lock(const struct site_list *user)
{
	static const char * const natives[] = {
		"PyThread_acquire_lock", "_PyParkingLot_Park", NULL
	};
	static const char * const waits[] = {
		"wait", "get", "_worker", "join", "_wait_for_tstate_lock", "_shutdown", NULL
	};
	const char *function = runtime_function(user, 0);

	return *function && has_inner_site(user, natives) && !is_among(function, waits);
}

static bool takes_java_lock(const struct site_list *user)
{
	for (size_t depth = 0; depth < JAVA_LOCK_FRAMES; depth++)
		if (strstr(runtime_function(user, depth), "Lock.lock"))
			return true;
	return false;
}

enum awaited awaited_by(const struct site_list *user, const struct site_list *kernel)
{
	/* A futex serves locks and joins as well as conditions. Its callers tell which. */
	static const char * const locks[] = {
		"mutex_lock", "mutex_timedlock", "mutex_clocklock", "rwlock_", "lll_lock",
		"lock_contended", "Mutex::Lock", "barrier_wait", "take_gil", "PyEval_RestoreThread",
		"ObjectMonitor::Enter", "ObjectMonitor::enter", "ObjectMonitor::Reenter",
		"ObjectMonitor::reenter", NULL
	};
	static const char * const joins[] = { "pthread_join", "pthread_clockjoin", NULL };
	enum awaited awaited = AWAITED_OTHER;

	if (has_inner_site(user, locks) || takes_python_lock(user) || takes_java_lock(user))
		return AWAITED_OTHER;
	if (has_inner_site(user, joins))
		return AWAITED_CHILD;
	for (size_t i = 0; !awaited && i < kernel->depth; i++) {
		const char *call = strstr(kernel->sites[i]->label, "sys_");

		if (call)
			awaited = awaited_by_call(call + strlen("sys_"));
		else if (!strcmp(kernel->sites[i]->label, "kthread"))
			awaited = AWAITED_INPUT;
	}
	for (size_t i = 0; !awaited && i < min_u64(user->depth, WRAPPER_SITES); i++) {
		const char *name = user->sites[i]->function ?: "";

		awaited = awaited_by_call(name + strspn(name, "_"));
	}
	return awaited;
}
