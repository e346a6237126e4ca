// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture.h"
#include "chaos.h"
#include "events.h"
#include "files.h"
#include "mounts.h"
#include "random.h"
#include "tasks.h"

#define TRACE_EVENT "events/sched/sched_switch_lbr/enable"
#define PICK(...) pick((const char *[]){ __VA_ARGS__, NULL })

static const char *cgroup;
static const char *tracefs;
static const char *program;
static bool dumps_core;

static const char *pick(const char *const *words)
{
	unsigned int count = 0;

	while (words[count])
		count++;
	return words[random_below(count)];
}

static pid_t pick_victim(const struct chaos *chaos)
{
	return __atomic_load_n(&chaos->victims[random_below(NR_VICTIMS)], __ATOMIC_RELAXED);
}

static void read_every_task(const struct chaos *chaos)
{
	static struct capture capture;
	glob_t files;

	/* It fails if there is no match, or no memory. */
	if (glob("/proc/[0-9]*/task/*/lbr_stack", GLOB_NOSORT, NULL, &files))
		die("cannot list the tasks");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		int err = capture_read_path(&capture, files.gl_pathv[i]);

		if (err && err != -ENOENT && err != -ESRCH && err != -EAGAIN && err != -ENODATA)
			die("%s: %s", files.gl_pathv[i], strerror(-err));
	}
	globfree(&files);
	usleep(random_below(20000));
}

static const char *file_below(const char *directory, const char *name)
{
	return directory ? text("%s/%s", directory, name) : NULL;
}

/* Any of these may be refused: the task may be gone, the mode missing, or memory short. */
static void change_a_setting(const struct chaos *chaos)
{
	const char *mode = PICK("off", "call-stack", "call-stack", "branches", "bts", "default");
	const char *size = text("%u", one_in(4) ? 0 : random_below(5000));
	pid_t victim = pick_victim(chaos);
	const char *const changes[][2] = {
		{ process_file(victim, "lbr_mode"), mode },
		{ thread_file(victim, "lbr_mode"), mode },
		{ process_file(victim, "lbr_freeze"), PICK("0", "0", "1") },
		{ process_file(victim, "lbr_bts_entries"), size },
		{ LBR_SYSFS "mode", mode },
		{ LBR_SYSFS "override", one_in(8) ? "1" : "0" },
		{ LBR_SYSFS "bts_entries", size },
		{ LBR_SYSFS "max_frames", PICK("32", "128", "1024") },
		{ LBR_SYSFS "switch_path", PICK("fast", "full") },
		{ LBR_SYSFS "bts_kernel", PICK("0", "0", "0", "1") },
		{ file_below(cgroup, "perf_event.lbr_mode"), mode },
		{ file_below(cgroup, "cgroup.procs"), text("%d", victim) },
	};
	const char *const *change = changes[random_below(sizeof(changes) / sizeof(*changes))];

	if (!change[0])
		return;
	if (chaos->inject_faults && one_in(5))
		write_without_memory(change[0], change[1]);
	else
		file_write(change[0], change[1]);
	usleep(random_below(20000));
}

static void *do_nothing(void *unused)
{
	return NULL;
}

/* Makes the thread's @nth allocation from now fail; with 0, none. */
static void fail_nth(const struct chaos *chaos, unsigned int nth)
{
	if (chaos->inject_faults)
		file_write(thread_file(gettid(), "fail-nth"), text("%u", nth));
}

/* Each core replaces the one before, and holds only the notes. */
static void prepare_cores(void)
{
	const char *directory = mount_private("tmpfs");

	dumps_core = directory &&
		     !setting_try("/proc/sys/kernel/core_pattern", text("%s/core", directory));
}

static void dump_core(void)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };

	if (!setrlimit(RLIMIT_CORE, &unlimited) && !file_write("/proc/self/coredump_filter", "0"))
		raise(SIGSEGV);
}

static void fork_exec_and_exit(const struct chaos *chaos)
{
	pthread_t thread;
	pid_t pid;

	fail_nth(chaos, random_below(150));
	pid = fork();
	fail_nth(chaos, pid ? 0 : random_below(150));
	if (!pid) {
		/* The exec or the exit kills these, unless they are quicker. */
		for (int i = random_below(3); i > 0; i--)
			pthread_create(&thread, NULL, do_nothing, NULL);
		if (one_in(2))
			execl(program, program, NULL);
		if (dumps_core && one_in(4))
			dump_core();
		_exit(0);
	}
	if (pid > 0 && one_in(4))
		kill(pid, SIGKILL);
	if (pid > 0)
		waitpid(pid, NULL, 0);
	usleep(random_below(5000));
}

/* A tracepoint with a branch stack arms what it watches; a period of 1 takes BTS. */
static void trace_a_victim(const struct chaos *chaos)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, 1);
	bool whole_cpu = false;
	int fd;

	if (tracefs && !one_in(4)) {
		attr.type = PERF_TYPE_TRACEPOINT;
		attr.config = file_number(text("%s/events/sched/sched_switch/id", tracefs));
		attr.exclude_kernel = 0;
		attr.inherit = 1;
		if (one_in(2))
			attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER |
						  PERF_SAMPLE_BRANCH_CALL_STACK;
		whole_cpu = one_in(3);
	} else {
		attr.sample_type = PERF_SAMPLE_IP;
		attr.branch_sample_type = 0;
	}
	/* Not among the settings: ftrace itself warns if this write runs out of memory. */
	if (tracefs && one_in(4))
		file_write(file_below(tracefs, TRACE_EVENT), PICK("0", "1"));
	fd = whole_cpu ? event_try(&attr, -1, test_cpu(0), -1) :
			 event_try(&attr, pick_victim(chaos), -1, -1);
	usleep(random_below(100000));
	if (fd >= 0)
		close(fd);
	usleep(random_below(400000));
}

struct chaos *chaos_start(void)
{
	static void (*const jobs[NR_JOBS])(const struct chaos *) = {
		[JOB_READ] = read_every_task,
		[JOB_ARM] = change_a_setting,
		[JOB_FORK] = fork_exec_and_exit,
		[JOB_TRACE] = trace_a_victim,
	};
	static const char *const settings[] = {
		"bts_entries", "bts_kernel", "max_frames", "override", "switch_path"
	};
	struct chaos *chaos = shared_memory(sizeof(*chaos));

	for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++) {
		const char *path = text(LBR_SYSFS "%s", settings[i]);

		if (file_exists(path))
			cleanup_write(path, file_read(path));
	}
	cgroup = cgroup_create(NULL);
	tracefs = mount_private("tracefs");
	if (tracefs)
		cleanup_write(file_below(tracefs, TRACE_EVENT), "0");
	prepare_cores();
	/* A copy, so that failed allocations do not test the file system that it is on. */
	program = install_copy("puppet64", "brief", 0755);
	chaos->inject_faults = slab_faults_prepare();
	/* To perf and to a cgroup, 0 would mean the worker itself. */
	memset(chaos->victims, 0x7f, sizeof(chaos->victims));

	for (int job = 0; job < NR_JOBS; job++) {
		pid_t pid;

		/* Each worker starts at another place in the sequence. */
		random_below(2);
		pid = spawn();
		if (!pid) {
			for (;; chaos->rounds[job]++)
				jobs[job](chaos);
		}
		chaos->workers[job] = pid;
	}
	return chaos;
}

bool chaos_goes_on(const struct chaos *chaos)
{
	for (int job = 0; job < NR_JOBS; job++)
		if (waitpid(chaos->workers[job], NULL, WNOHANG))
			return false;
	return true;
}

void chaos_stop(const struct chaos *chaos)
{
	for (int job = 0; job < NR_JOBS; job++)
		kill_spawned(chaos->workers[job]);
}
