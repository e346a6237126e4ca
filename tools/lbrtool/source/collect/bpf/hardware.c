// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "host/bpf.h"
#include "host/machine.h"
#include "host/perf_event.h"
#include "source/collect/bpf/hardware.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"

#define THREAD_FILE	"/proc/%d/task/%d/"
#define CALL_STACK	"call-stack"

bool records_available(void)
{
	char *modes = file_read_line(LBR_SYSFS "/available_modes");
	bool available = modes && strstr(modes, CALL_STACK);

	free(modes);
	return available && kernel_has_function("bpf_lbr_stack_read");
}

/* Frees @line. */
static bool line_is(char *line, const char *word)
{
	bool same = line && !strcmp(line, word);

	free(line);
	return same;
}

/* Neither it, nor its cgroup, nor the system has a setting for ours to override. */
static bool thread_is_unset(const struct thread_slot *slot)
{
	char *record;
	bool off;

	if (!line_is(file_read_line(THREAD_FILE "lbr_mode", slot->pid, slot->tid), "default"))
		return false;
	record = file_read(NULL, THREAD_FILE "lbr_stack", slot->pid, slot->tid);
	off = record && strstr(record, "mode:\toff\n");
	free(record);
	return off;
}

static void arm_threads(struct thread_slot *slots)
{
	for (struct thread_slot *slot = slots; slot < slots + NR_THREADS; slot++) {
		if (!slot->tid || !thread_is_unset(slot))
			continue;
		/* First, so that no child inherits the setting without the mark. */
		slot->armed = true;
		file_write(CALL_STACK, THREAD_FILE "lbr_mode", slot->pid, slot->tid);
	}
}

static bool disarm_thread(pid_t pid, pid_t tid)
{
	return line_is(file_read_line(THREAD_FILE "lbr_mode", pid, tid), CALL_STACK) &&
	       !file_write("default", THREAD_FILE "lbr_mode", pid, tid);
}

/* Returns how many. A thread that has another mode by now was given it by someone else. */
static size_t disarm_threads(const struct thread_slot *slots)
{
	size_t count = 0;

	for (const struct thread_slot *slot = slots; slot < slots + NR_THREADS; slot++)
		count += slot->tid && slot->armed && disarm_thread(slot->pid, slot->tid);
	return count;
}

/* Takes @path. */
static void arm_shared(struct temporary_arming *arming, char *path, const char *unset_word)
{
	if (!line_is(file_read_line("%s", path), unset_word) ||
	    file_write(CALL_STACK, "%s", path)) {
		free(path);
		return;
	}
	arming->shared_setting = path;
	arming->old_word = unset_word;
}

/* Nor has any ancestor, nor the system, a setting. The root has no such file. */
static bool cgroup_is_unset(int cgroup_fd)
{
	char *directory = xasprintf("/proc/self/fd/%d", cgroup_fd), *word, *parent;
	bool unset = line_is(file_read_line(LBR_SYSFS "/mode"), "off");

	while (unset && (word = file_read_line("%s/perf_event.lbr_mode", directory))) {
		unset = line_is(word, "default");
		parent = xasprintf("%s/..", directory);
		free(directory);
		directory = parent;
	}
	free(directory);
	return unset;
}

void arming_begin(struct temporary_arming *arming, const struct collector_options *options,
		  struct thread_slot *slots)
{
	int cgroup_fd = options->cgroup_fd;

	if (options->target == TARGET_ALL) {
		arm_shared(arming, xstrdup(LBR_SYSFS "/mode"), "off");
	} else if (options->target != TARGET_CGROUP) {
		arming->slots = slots;
		arm_threads(slots);
	} else if (cgroup_is_unset(cgroup_fd)) {
		arm_shared(arming, xasprintf("/proc/self/fd/%d/perf_event.lbr_mode", cgroup_fd),
			   "default");
	}
}

void arming_end(struct temporary_arming *arming)
{
	const char *path = arming->shared_setting;

	/* A thread may fork just before its turn. */
	while (arming->slots && disarm_threads(arming->slots))
		;
	if (path && line_is(file_read_line("%s", path), CALL_STACK) &&
	    file_write(arming->old_word, "%s", path))
		pr_warn("the tasks are still armed: run 'lbrtool disarm'");
	free(arming->shared_setting);
	*arming = (struct temporary_arming){ };
}

int open_call_stack_event(pid_t pid)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		/* It has to be a sampling event, but no sample is wanted. */
		.sample_period = 1ULL << 60,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				      PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.pinned = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return perf_event_open(&attr, pid, -1, -1);
}
