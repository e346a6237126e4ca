// SPDX-License-Identifier: GPL-2.0
/* Which processes a target has, and what the table of features says. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "host/features.h"
#include "host/proc.h"
#include "host/target.h"
#include "tests/unit.h"
#include "util/duration.h"
#include "util/file.h"

static void *wait_for_end_of_file(void *fd)
{
	char byte;

	_exit(read(*(int *)fd, &byte, 1) != 0);
}

/* Returns once the first thread of the child has exited. Any other ends with the test. */
static pid_t start_zombie(bool with_second_thread)
{
	static int ends[2];
	pthread_t thread;
	char state = 0;
	pid_t pid;

	ck_assert_int_eq(pipe(ends), 0);
	pid = fork();
	ck_assert_int_ge(pid, 0);
	if (!pid) {
		close(ends[1]);
		if (!with_second_thread)
			_exit(0);
		pthread_create(&thread, NULL, wait_for_end_of_file, &ends[0]);
		pthread_exit(NULL);
	}
	while (state != 'Z') {
		char *status = file_read(NULL, "/proc/%d/status", pid);

		state = *status_field(status, "State");
		free(status);
		sleep_ns(NSEC_PER_MSEC);
	}
	return pid;
}

static bool is_among_all(pid_t pid)
{
	const struct target all = { .kind = TARGET_ALL };
	struct pid_list list = target_processes(&all);
	bool found = false;

	for (size_t i = 0; i < list.count; i++)
		found |= list.pids[i] == pid;
	free(list.pids);
	return found;
}

TEST(a_process_outlives_its_first_thread)
{
	pid_t pid = start_zombie(true);

	ck_assert_int_eq(target_process_of(pid), pid);
	ck_assert(is_among_all(pid));
}

TEST(a_process_that_has_ended_is_no_target)
{
	pid_t pid = start_zombie(false);

	ck_assert_int_eq(target_process_of(pid), -1);
	ck_assert(!is_among_all(pid));
	ck_assert(is_among_all(getpid()));
}

/* Whether status says that source bpf lacks something, in words that hold @text. */
static bool bpf_lacks(struct machine machine, const char *text)
{
	struct finding finding = feature_assess(FEATURE_BPF_SOURCE, &machine);
	bool found = finding.fix && strstr(finding.detail, text);

	free(finding.detail);
	return found;
}

TEST(names_the_capabilities_that_bpf_needs)
{
	struct machine stock = { .has_btf = true };
	struct machine patched = { .has_btf = true, .has_lbr_stack = true };

	ck_assert(bpf_lacks(patched, "CAP_BPF and CAP_PERFMON"));
	patched.may_load_bpf = true;
	ck_assert(!bpf_lacks(patched, ""));

	ck_assert(bpf_lacks(stock, "CAP_SYS_ADMIN"));
	stock.may_load_bpf = true;
	ck_assert(bpf_lacks(stock, "CAP_SYS_ADMIN"));
	stock.may_read_kernel_stacks = true;
	ck_assert(!bpf_lacks(stock, ""));
}

TEST(an_empty_name_is_not_the_root_cgroup)
{
	ck_assert_int_eq(target_open_cgroup(""), -1);
}
